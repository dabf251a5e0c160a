"""The allocator's rewrites, each in a listing small enough to read, done right and done wrong."""

import pytest

from tests.ra_engine.importers.llvm.listings import allocated, assert_told_apart, verdict


def test_a_slot_folded_as_both_input_and_result():
    before = """
        %0:gr64 = COPY $rdi
        %0:gr64 = ADD64rr %0:gr64(tied-def 0), $rsi, implicit-def dead $eflags
        $rax = COPY %0:gr64
        RET 0, $rax"""
    after = """
        MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi
        ADD64mr %stack.0, 1, $noreg, 0, $noreg, $rsi, implicit-def dead $eflags
        $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg
        RET 0, $rax"""
    assert_told_apart(before, after, "ADD64mr %stack.0", "ADD64mr %stack.1")


@pytest.mark.parametrize(("opcode", "fails"), [("VMULSS", False), ("VSUBSS", True)])
def test_only_commutative_inputs_may_swap_to_be_folded_even_from_a_wider_class(opcode, fails):
    before = f"""
        %0:vr128 = COPY $xmm0
        %1:fr32 = COPY $xmm1
        %2:fr32 = {opcode}rr %0:vr128, %1:fr32
        RET 0, %2:fr32"""
    after = f"""
        VMOVAPSmr %stack.0, 1, $noreg, 0, $noreg, $xmm0
        %1:fr32 = COPY $xmm1
        %2:fr32 = {opcode}rm %1:fr32, %stack.0, 1, $noreg, 0, $noreg
        RET 0, %2:fr32"""
    assert bool(verdict(before, after).failures) == fails


def test_a_broadcast_constant_folded_into_its_reader():
    before = """
        %0:vr128x = VPBROADCASTDZ128rm $rip, 1, $noreg, %const.0, $noreg :: (load (s32) from constant-pool)
        $xmm0 = VPXORDZ128rr $xmm0, %0:vr128x
        RET 0, $xmm0"""
    after = """
        $xmm0 = VPXORDZ128rmb $xmm0, $rip, 1, $noreg, %const.0, $noreg :: (load (s32) from constant-pool)
        RET 0, $xmm0"""
    assert_told_apart(before, after, "%const.0", "%const.1")
    assert_told_apart(before, after, "128rmb", "128rm")


def test_a_register_of_zeros_folded_as_a_new_entry_of_the_pool():
    before = """
        %0:vr128 = V_SET0
        $xmm0 = PUNPCKLDQrr $xmm0(tied-def 0), %0:vr128
        RET 0, $xmm0"""
    after = """
        $xmm0 = PUNPCKLDQrm $xmm0(tied-def 0), $rip, 1, $noreg, %const.1, $noreg
        RET 0, $xmm0"""
    pool = "  cp#0: <i64 1, i64 0>, align=16\n  cp#1: zeroinitializer, align=16"
    assert_told_apart(before, after, "%const.1", "%const.0", header=pool)


def test_an_invariant_load_folded_into_its_reader_counts_as_unchecked():
    before = """
        %0:gr64 = MOV64rm $rdi, 1, $noreg, 8, $noreg :: (dereferenceable invariant load (s64) from %ir.0)
        $rsi = ADD64rr $rsi(tied-def 0), %0:gr64, implicit-def dead $eflags
        RET 0, $rsi"""
    after = """
        $rsi = ADD64rm $rsi(tied-def 0), $rdi, 1, $noreg, 8, $noreg, implicit-def $eflags :: (load (s64))
        RET 0, $rsi"""
    found = verdict(before, after)
    assert (found.failures, found.unchecked) == ((), 1)


def test_a_rematerialized_zero_must_not_destroy_live_flags():
    before = """
        %0:gr32 = MOV32r0 implicit-def dead $eflags
        TEST64rr $rdi, $rdi, implicit-def $eflags
        $eax = CMOV32rr $eax(tied-def 0), %0:gr32, 4, implicit $eflags
        RET 0, $eax"""
    after = """
        TEST64rr $rdi, $rdi, implicit-def $eflags
        %1:gr32 = MOV32ri 0
        $eax = CMOV32rr $eax(tied-def 0), %1:gr32, 4, implicit $eflags
        RET 0, $eax"""
    assert_told_apart(before, after, "MOV32ri 0", "MOV32r0 implicit-def dead $eflags")


def test_look_alike_rematerializations_in_reverse_order_are_told_apart_by_what_others_teach():
    before = """
        %0:gpr = LD $x10, 0 :: (load (s64))
        %1:gpr = LD $x11, 0 :: (load (s64))
        %2:gpr = ADDI %0:gpr, 8
        %3:gpr = ADDI %1:gpr, 8
        %4:gpr = ADDI %2:gpr, 16
        %5:gpr = ADDI %3:gpr, 24
        PseudoRET implicit %4:gpr, implicit %5:gpr"""
    after = """
        %10:gpr = LD $x10, 0 :: (load (s64))
        %11:gpr = LD $x11, 0 :: (load (s64))
        %13:gpr = ADDI %11:gpr, 8
        %12:gpr = ADDI %10:gpr, 8
        %4:gpr = ADDI %12:gpr, 16
        %5:gpr = ADDI %13:gpr, 24
        PseudoRET implicit %4:gpr, implicit %5:gpr"""
    assert_told_apart(before, after, "%12:gpr = ADDI %10", "%12:gpr = ADDI %11")


def test_rematerializations_of_two_copies_of_one_register_are_told_apart():
    before = """
        %0:gpr = COPY $x10
        %1:gpr = COPY %0:gpr
        %1:gpr = SRLI %1:gpr, 1
        %2:gpr = ADDI %0:gpr, 8
        %3:gpr = ADDI %1:gpr, 8
        PseudoRET implicit %2:gpr, implicit %3:gpr"""
    after = """
        %0:gpr = COPY $x10
        %11:gpr = COPY %0:gpr
        %11:gpr = SRLI %11:gpr, 1
        %13:gpr = ADDI %11:gpr, 8
        %12:gpr = ADDI %0:gpr, 8
        PseudoRET implicit %12:gpr, implicit %13:gpr"""
    assert_told_apart(before, after, "%13:gpr = ADDI %11", "%13:gpr = ADDI %0")


def test_an_operation_in_its_own_place_is_not_taken_for_a_rematerialization_of_its_twin():
    code = """
        bb.0:
        successors: %bb.1, %bb.2
        %0:gpr = COPY $x10
        bb.1:
        successors: %bb.3
        {merged} = ADDI %0:gpr, 8
        bb.2:
        successors: %bb.3
        {own} = ADDI %0:gpr, 8
        {merged} = COPY {own}
        bb.3:
        PseudoRET implicit {merged}"""
    before, after = code.format(merged="%1:gpr", own="%2:gpr"), code.format(merged="%11:gpr", own="%12:gpr")
    assert_told_apart(before, after, "COPY %12", "COPY %0")


def test_a_rematerialization_must_find_its_input_unchanged():
    before = """
        bb.0:
        successors: %bb.1
        %0:gpr = COPY $x10
        %1:gpr = ADDI %0:gpr, 8
        bb.1:
        %0:gpr = SRLI %0:gpr, 1
        PseudoRET implicit %0:gpr, implicit %1:gpr"""
    remat, shift = "%2:gpr = ADDI %0:gpr, 8\n", "%0:gpr = SRLI %0:gpr, 1\n"
    after = f"""
        bb.0:
        successors: %bb.1
        %0:gpr = COPY $x10
        bb.1:
        {remat}{shift}PseudoRET implicit %0:gpr, implicit %2:gpr"""
    assert_told_apart(before, after, remat + shift, shift + remat)


def test_a_rematerialization_may_run_under_another_exec_mask():
    code = """
        bb.0:
        successors: %bb.1
        {}
        $exec = S_MOV_B64_term $sgpr0_sgpr1
        bb.1:
        {}
        S_ENDPGM 0, implicit %1:vgpr_32"""
    add = "%1:vgpr_32 = V_ADD_U32_e32 24, %0:vgpr_32, implicit $exec"
    first = "%0:vgpr_32 = COPY $vgpr0\n"
    assert_told_apart(code.format(first + add, ""), code.format(first, add), "COPY $vgpr0", "COPY $vgpr1")


def test_exec_is_saved_and_restored_around_a_whole_wave_copy():
    before = """
        %0:vgpr_32 = COPY $vgpr0
        S_ENDPGM 0, implicit %0:vgpr_32, implicit $exec"""
    after = """
        $sgpr4_sgpr5 = S_OR_SAVEEXEC_B64 -1, implicit-def $exec, implicit-def dead $scc, implicit $exec
        $vgpr1 = COPY $vgpr0
        $exec = S_MOV_B64 killed $sgpr4_sgpr5
        S_ENDPGM 0, implicit $vgpr1, implicit $exec"""
    assert_told_apart(before, after, "killed $sgpr4_sgpr5", "killed $sgpr6_sgpr7")


def test_a_call_keeps_only_the_bytes_that_its_mask_lists():
    code = """
        {0} = COPY {1}
        BL @g, <regmask $d8 $x19>
        {1} = COPY {0}
        RET_ReallyLR implicit {1}"""
    fast = {"pass_name": "regallocfast"}
    assert not verdict(code.format("%0:fpr64", "$d0"), code.format("$d8", "$d0"), **fast).failures
    assert verdict(code.format("%0:fpr128", "$q0"), code.format("$q8", "$q0"), **fast).failures


def test_a_tuple_of_half_registers_that_wraps_around():
    before = """
        %0:dd = LD2Twov8b $x0 :: (load (s128))
        $d5 = COPY %0.dsub1:dd
        RET_ReallyLR implicit $d5"""
    after = """
        $d31_d0 = LD2Twov8b $x0 :: (load (s128))
        ST1Twov1d $d31_d0, %stack.0
        $d4_d5 = LD1Twov1d %stack.0
        RET_ReallyLR implicit $d5"""
    assert_told_apart(before, after, "$d4_d5 =", "$d5_d6 =", pass_name="regallocfast")


def test_a_landing_pad_does_not_see_what_is_spilled_after_the_call():
    code = """
        bb.0:
        successors: %bb.1
        {}
        bb.1 (%ir-block.2, landing-pad):
        EH_LABEL <mcsymbol .L0>
        {}
        RET 0, $rax, $rcx"""
    call, spill = "CALL64pcrel32 @g, <regmask $rbx>\n", "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rbx\n"
    before = code.format(f"%0:gr64 = COPY $rbx\n{call}", "$rcx = COPY %0:gr64")
    reload = "$rcx = MOV64rm %stack.0, 1, $noreg, 0, $noreg"
    after = code.format(spill + call, reload)
    assert_told_apart(before, after, spill + call, call + spill)
    assert_told_apart(before, after, reload, f"{reload}\n$rax = COPY $rcx")  # the exception itself


def test_riscv_spills_words_only_on_the_32_bit_machine():
    before = "%0:gpr = COPY $x10\n$x11 = COPY %0:gpr\nPseudoRET implicit $x11"
    after = "SW $x10, %stack.0, 0\n$x11 = LW %stack.0, 0\nPseudoRET implicit $x11"
    assert allocated(before, after, slot_size=4).target.name == "llvm-riscv32"
    assert not verdict(before, after, slot_size=4).failures
    assert allocated(before, after.replace("W ", "D ")).target.name == "llvm-riscv64"


def test_a_deleted_store_is_a_failure():
    before = "SD $x10, $x11, 0 :: (store (s64))\nPseudoRET"
    assert [failure.kind for failure in verdict(before, "PseudoRET").failures] == ["missing-operation"]


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("%0:intregs = COPY $i0\nRETL 8", "RETL 8", "line 2: the target is unknown"),
        ("%0:gr128 = COPY $rax\nRET 0", "RET 0", "line 4: the register class gr128 is unknown"),
        ("RET 0", "$rax = NEW64r $rax\nRET 0", "line 9: the opcode NEW64r is unknown"),
    ],
)
def test_what_is_unknown_is_unchecked_with_its_line_and_can_still_be_read(before, after, reason):
    function = allocated(before, after)
    assert function.unchecked.startswith(reason)
    assert [found.text for found in function.snapshots[-1].instructions()] == after.splitlines()


def test_a_results_own_operation_names_it_rather_than_a_copy_of_it():
    code = """
        %0:gpr = LD $x10, 0 :: (load (s64))
        %{0}:gpr = SLLI %0:gpr, 2
        %{1}:gpr = COPY %{0}:gpr
        %{1}:gpr = LD %{1}:gpr, 8 :: (load (s64))
        %{2}:gpr = ADDI %{0}:gpr, 8
        %{3}:gpr = ADDI %{1}:gpr, 8
        SD %{1}:gpr, $x10, 0 :: (store (s64))
        $x10 = XOR %{2}:gpr, $x11
        $x11 = XORI %{3}:gpr, 1
        PseudoRET implicit $x10, implicit $x11"""
    assert_told_apart(code.format(1, 2, 3, 4), code.format(11, 12, 13, 14), "ADDI %11", "ADDI %12")


def test_a_rematerialization_is_not_taken_for_its_look_alike_further_down():
    first = (
        "%0:gpr = LD $x10, 0 :: (load (s64))\n%1:gpr = ADDI %0:gpr, -1\nSD %1:gpr, $x10, 0 :: (store (s64))\n"
    )
    rest = (
        "%2:gpr = SUB %{}:gpr, %0:gpr\n%3:gpr = ADDI %0:gpr, -1\nPseudoRET implicit %2:gpr, implicit %3:gpr"
    )
    again = "%9:gpr = ADDI %0:gpr, -1\n"
    before = first + rest.format(1)
    after = first + again + rest.format(9).replace("%3:", "%8:")
    assert_told_apart(before, after, "%9:gpr = ADDI %0", "%9:gpr = ADDI %1")
