"""What each machine adds to the general rules, and telling the machines apart."""

import pytest

from ra_engine.importers.llvm import read_functions
from ra_engine.validate.failures import GapKind
from tests.ra_engine.importers.llvm.listings import allocated, assert_told_apart, listing
from tests.validating import explained_verdicts


@pytest.mark.parametrize(
    ("code", "machine"),
    [
        ("RET 0", "x86"),
        ("RET implicit $r1", "avr"),
        ("%1:gpr = COPY $r2\n$r0 = COPY %1:gpr\nRET implicit $r0", "bpf"),
        ("%0:gr16 = COPY $r12\n$r12b = COPY %0.subreg_8bit:gr16\nRET implicit $r12b", "msp430"),
        ("%0:fpr32 = COPY $f0\n$f0 = FDIV_S %0:fpr32, $f1\nPseudoRET implicit $f0", "loongarch64"),
        ('INLINEASM &"addi.d $$zero, $$ra, 1" [sideeffect], implicit-def $r0\nPseudoRET', "loongarch64"),
    ],
)
def test_a_tiny_function_tells_its_machine(code, machine):
    assert allocated(code, code).target.name == f"llvm-{machine}"


def test_a_block_may_have_any_name():
    code = "bb.0.core::char::<impl char>::len (x).exit (align 16):\nRET 0"
    assert [block.name for block in allocated(code, code).snapshots[-1].blocks] == ["bb.0"]


def test_the_rewriter_may_follow_the_fast_allocator():
    before, after = "%0:gr64 = COPY $rdi\nRET 0, %0:gr64", "$rax = COPY $rdi\nRET 0, $rax"
    lines = listing("Before", "regallocfast", "NoPHIs", before) + listing(
        "After", "regallocfast", "NoVRegs", after
    )
    lines += listing("After", "virtregrewriter", "NoVRegs", after.replace("0, $rax", "0, $rcx"))
    (function,) = read_functions(enumerate(lines, 1))
    assert function.unchecked is None
    assert [len(verdict.failures) for verdict in explained_verdicts(function)] == [0, 0, 1]


def test_a_constant_written_to_a_part_of_a_tuple_keeps_the_rest():
    before = """
        undef %4.qsub1:qq = MOVIv4i32 2, 0
        %4.qsub0:qq = MOVIv2d_ns 255
        ST1Twov2d %4:qq, $x0
        RET_ReallyLR"""
    after = """
        $q3 = MOVIv4i32 2, 0, implicit-def $q2_q3
        $q2 = MOVIv2d_ns 255, implicit killed $q2_q3, implicit-def $q2_q3
        ST1Twov2d $q2_q3, $x0
        RET_ReallyLR"""
    assert_told_apart(before, after, "255", "254")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("0, 8, $r2d, 16", "0, 4, $r2d, 16"), ("$r2d, 16", "$r2d, 24"), ("8, %stack.0", "8, %stack.1")],
)
def test_systemz_moves_a_spilled_value_from_memory_to_memory(right, wrong):
    before = """
        %0:gr64bit = LG $r2d, 16, $noreg :: (load (s64) from %ir.p)
        STG %0:gr64bit, $r3d, 0, $noreg :: (store (s64) into %ir.q)
        Return"""
    after = """
        MVC %stack.0, 0, 8, $r2d, 16 :: (load (s64) from %ir.p), (store (s64) into %stack.0)
        MVC $r3d, 0, 8, %stack.0, 0 :: (store (s64) into %ir.q)
        Return"""
    assert_told_apart(before, after, right, wrong)


def test_a_whole_wave_register_is_spilled_like_any_other():
    before = """
        %0:vgpr_32 = SI_SPILL_S32_TO_VGPR $sgpr0, 0, undef %0:vgpr_32(tied-def 0)
        $sgpr1 = SI_RESTORE_S32_FROM_VGPR %0:vgpr_32, 0
        S_ENDPGM 0, implicit $sgpr1"""
    after = """
        $vgpr0 = SI_SPILL_S32_TO_VGPR $sgpr0, 0, undef $vgpr0(tied-def 0)
        SI_SPILL_WWM_V32_SAVE $vgpr0, %stack.0, $sgpr32, 0, implicit $exec
        $vgpr1 = SI_SPILL_WWM_V32_RESTORE %stack.0, $sgpr32, 0, implicit $exec
        $sgpr1 = SI_RESTORE_S32_FROM_VGPR $vgpr1, 0
        S_ENDPGM 0, implicit $sgpr1"""
    assert_told_apart(before, after, "RESTORE %stack.0", "RESTORE %stack.1")


@pytest.mark.parametrize(
    ("part", "register", "fails"), [("0", "$s2", False), ("0", "$s0", True), ("2", "$s2", True)]
)
def test_lanes_that_were_undefined_before_the_coalescer_may_hold_another_value(part, register, fails):
    def numbered(code, indexes):
        return "\n".join(f"{index}B\t{line}" for index, line in zip(indexes, code, strict=True))

    add = "$q2 = MVE_VADDf16 {0}, {0}, 0, $noreg, $noreg, undef $q2(tied-def 0)"
    other, end = "%3:spr = VMOVH $s4", "tBX_RET 14, $noreg, implicit $q2, implicit %3:spr"
    copy = f"undef %2.ssub_{part}:mqpr = COPY %1.ssub_{part}:mqpr"
    apart = numbered(["%1:mqpr = COPY $q0", copy, other, add.format("%2:mqpr"), end], range(5))
    joined = numbered(["%2:mqpr = COPY $q0", other, add.format("%2:mqpr"), end], (0, 2, 3, 4))
    after = "\n".join([other, add.format("$q0"), end]).replace("%3:spr", register)
    lines = listing("Before", "register-coalescer", "NoPHIs", apart)
    lines += listing("After", "register-coalescer", "NoPHIs", joined)
    lines += listing("Before", "greedy", "NoPHIs", joined) + listing("After", "greedy", "NoVRegs", after)
    (function,) = read_functions(enumerate(lines, 1))
    assert bool(explained_verdicts(function)[-1].failures) == fails


def test_z_os_has_another_frame_pointer():
    frame = "  fi#0: variable sized, align=1, at location [SP]"
    before = "%0:gr64bit = LGR $r1d\n$r3d = LCGR %0:gr64bit, implicit-def $cc\nReturn_XPLINK implicit $r3d"
    assert_told_apart(before, before.replace("%0:gr64bit", "$r11d"), "$r11d", "$r8d", header=frame)


def test_systemz_copies_one_slot_to_another():
    before = "%0:gr64bit = COPY $r2d\n%1:fp64bit = LDGR %0:gr64bit\nReturn implicit %1:fp64bit"
    after = """
        STG $r2d, %stack.0, 0, $noreg
        MVC %stack.1, 0, 8, %stack.0, 0
        $f0d = LD %stack.1, 0, $noreg
        Return implicit $f0d"""
    assert_told_apart(before, after, "8, %stack.0", "4, %stack.0")


def test_a_reserved_register_is_worth_copying_after_a_call_that_does_not_preserve_it():
    before = """
        CALLk @f, <regmask $r28 $r29>, implicit $sp
        %0:ld8 = COPY $r1
        CPIRdK %0:ld8, 0, implicit-def $sreg
        RET implicit $sreg"""
    assert_told_apart(before, before.replace("%0:ld8", "$r24"), "$r24 = COPY", "$r25 = COPY")


@pytest.mark.parametrize(
    ("before", "right", "wrong"),
    [
        ("%0:fpr128 = COPY $q1\n$d0 = COPY %0.dsub:fpr128\nRET_ReallyLR implicit $d0", "$d0 =", "$q0 ="),
        ("$x0 = ADDXri $x0, 1, 0\nRET_ReallyLR implicit $x0", "1, 0", "1, 0, implicit killed %3:gpr64"),
        ("$v8 = PseudoVMV_V_I_M1 undef $v8(tied-def 0), 3, -1, 5, 0\nPseudoRET implicit $v8", "$v8(", "$v9("),
    ],
)
def test_a_malformed_instruction_is_not_clean_though_it_moves_the_right_values(before, right, wrong):
    def is_clean(after):
        function = allocated(before, after)
        return not function.unchecked and not any(
            verdict.failures or any(gap.kind is GapKind.UNJUDGED for gap in verdict.gaps)
            for verdict in explained_verdicts(function)
        )

    assert is_clean(before)
    assert not is_clean(before.replace(right, wrong))
