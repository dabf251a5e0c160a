"""The passes around the allocator: real miscompiles, and the rewrites that are no fault."""

import lzma
import re
from pathlib import Path

import pytest

from ra_engine.checking import check
from ra_engine.explain.passes import checked_passes
from ra_engine.importers.llvm import read_functions
from radbg.cli.main import main
from tests.benchmarks import pass_mutations
from tests.ra_engine.importers.llvm.listings import listing

LOGS = Path(__file__).parents[3] / "fixtures/llvm-passes"
MASK = "<regmask $bh $bl $bp $bph $bpl $bx $ebp $ebx $hbp $hbx>"


def after_pass(name, before, after, properties="NoPHIs"):
    lines = ["Pass Arguments:  -machinemoduleinfo"]
    lines += listing("Before", name, properties, before) + listing("After", name, properties, after)
    (function,) = read_functions(enumerate(lines, 1))
    return function


def kinds(name, before, after, properties="NoPHIs"):
    function = after_pass(name, before, after, properties)
    assert not function.unchecked and not function.passes_not_checked
    return {failure.kind for checked in checked_passes(function) for failure in checked.failures}


@pytest.mark.parametrize(
    ("log", "guilty"),
    [
        ("real_base_pointer.llvm14", "prologepilog"),
        ("real_before_pad_label.llvm19", "phi-node-elimination"),
        ("real_coalescer.llvm19", "register-coalescer"),
        ("real_copy_prop.llvm19", "machine-cp"),
        ("real_exec_mask.llvm22", "greedy#2"),
        ("real_late_pass.llvm22", "remove-loads-into-fake-uses"),
        ("real_restore_over_result.llvm22", "prologepilog"),
        ("real_second_return.llvm22", "stack-slot-coloring#setjmp"),
    ],
)
def test_a_real_miscompile_fails_in_its_pass(log, guilty):
    assert check(LOGS / f"{log}.log.xz").findings[0].first_pass == guilty


@pytest.mark.parametrize("log", sorted(log.name for log in LOGS.glob("*.xz") if "real_" not in log.name))
def test_right_code_is_clean(log):
    assert check(LOGS / log).verdict == "clean"


def test_a_pass_without_rules_is_named_and_the_next_is_still_checked(tmp_path):
    text = lzma.decompress((LOGS / "mix.llvm22.armv7.log.xz").read_bytes()).decode()
    assert (
        "frames are not followed"
        in check(LOGS / "mix.llvm22.armv7.log.xz").passes_not_checked["prologepilog"][0]
    )
    start = text.index("After Post-RA pseudo")
    (log := tmp_path / "f.log").write_text(text[:start] + text[start:].replace("@step", "@note", 1))
    assert check(log).findings[0].first_pass == "postrapseudos"


def test_a_restore_that_a_pass_after_the_prologue_loses_fails_at_the_return(tmp_path):
    text = lzma.decompress((LOGS / "mix.llvm22.riscv64.log.xz").read_bytes()).decode()
    start = text.index("After Post-RA pseudo")
    (log := tmp_path / "f.log").write_text(
        text[:start] + text[start:].replace("$x9 = frame-destroy LD", "$x5 = frame-destroy LD", 1)
    )
    assert check(log).findings[0].first_pass == "postrapseudos"


def test_two_mir_files_are_compared(tmp_path, capsys):
    before, after = LOGS / "mix.before.mir", LOGS / "mix.after.mir"
    assert main(["check", str(before), str(after)]) == 0
    assert "taken for twoaddressinstruction" in capsys.readouterr().out
    (wrong := tmp_path / "wrong.mir").write_text(after.read_text().replace("305419896", "305419897"))
    assert main(["check", str(before), str(wrong)]) == 1


SUM = "%0:gr32 = COPY $edi\n%1:gr32 = COPY $esi\n{}\n$eax = COPY %2:gr32\nRET 0, $eax"
SELECT = (
    "%0:gpr = COPY $r0\n%1:gpr = COPY $r1\nCMPri %0:gpr, 0, 14, $noreg, implicit-def $cpsr\n{}\n"
    "$r0 = COPY %2:gpr\nBX_RET 14, $noreg, implicit $r0"
)
PRODUCT = (
    "%0:fp128bit = COPY $f0q\n%1:fp128bit = COPY $f1q\n{}\n$f0q = COPY %2:fp128bit\nReturn implicit $f0q"
)
VECTOR = "%0:vr = COPY $v8\n%1:vr = COPY $v9\n%3:vr = COPY $v10\n{}\n$v8 = COPY %2:vr\nPseudoRET implicit $v8"


@pytest.mark.parametrize(
    ("frame", "before", "after", "right", "wrong"),
    [
        (
            SUM,
            "%2:gr32 = ADD32rr %0:gr32(tied-def 0), %1:gr32, implicit-def dead $eflags",
            "undef %3.sub_32bit:gr64 = COPY %1:gr32\nundef %4.sub_32bit:gr64_nosp = COPY %0:gr32\n"
            "%2:gr32 = LEA64_32r %3:gr64, 1, %4:gr64_nosp, 0, $noreg",
            "COPY %0:gr32",
            "COPY %1:gr32",
        ),
        (
            SELECT,
            "%2:gpr = MOVCCr %0:gpr(tied-def 0), %1:gpr, 12, $cpsr",
            "%2:gpr = COPY %1:gpr\n%2:gpr = MOVCCr %2:gpr(tied-def 0), %0:gpr, 13, $cpsr",
            ", 13,",
            ", 12,",
        ),
        (
            PRODUCT,
            "%2:fp128bit = MXBR %0:fp128bit(tied-def 0), %1:fp128bit, implicit $fpc",
            "%2:fp128bit = COPY %1:fp128bit\n"
            "%2:fp128bit = MXBR %2:fp128bit(tied-def 0), %0:fp128bit, implicit $fpc",
            "COPY %1:fp128bit",
            "COPY %0:fp128bit",
        ),
        (
            VECTOR,
            "%2:vr = PseudoVMADD_VV_M1 %0:vr(tied-def 0), %1:vr, %3:vr, -1, 3, 1",
            "%2:vr = COPY %1:vr\n%2:vr = PseudoVMADD_VV_M1 %2:vr(tied-def 0), %0:vr, %3:vr, -1, 3, 1",
            "%0:vr, %3:vr",
            "%3:vr, %0:vr",
        ),
    ],
    ids=["a sum as an address", "a select", "tuples", "a number for a register"],
)
def test_an_operation_may_be_commuted_but_not_changed(frame, before, after, right, wrong):
    assert right in after
    assert not kinds("twoaddressinstruction", frame.format(before), frame.format(after))
    assert kinds("twoaddressinstruction", frame.format(before), frame.format(after.replace(right, wrong)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("$x10 = OR $x8, $x11", "$x10 = ADDI $x11, 0"),
        ("$x10 = SH2ADD $x11, $x8", "$x10 = SLLI $x11, 2"),
        ("$x10 = SLL $x8, $x11", "$x10 = ADDI $x0, 0"),
        ("BLTU $x8, $x11, %bb.1", "BNE $x11, $x0, %bb.1"),
    ],
)
def test_an_operation_may_be_simplified_only_where_it_reads_zero(before, after):
    code = "bb.0:\nsuccessors: %bb.1\n$x8 = ADDI $x0, {}\n{}\nbb.1:\nPseudoRET implicit $x10"
    assert not kinds("machine-cp", code.format(0, before), code.format(0, after), "NoVRegs")
    assert kinds("machine-cp", code.format(1, before), code.format(1, after), "NoVRegs")


def test_a_real_move_keeps_the_other_registers_of_its_tuple():
    end = "BX_RET 14, $noreg, implicit $d0"
    moves = "$s0 = VMOVS $s8, 14, $noreg\n$s1 = VMOVS $s9, 14, $noreg, implicit-def $d0"
    assert not kinds("postrapseudos", f"$d0 = COPY $d4\n{end}", f"{moves}\n{end}", "NoVRegs")
    assert kinds("postrapseudos", f"$d0 = COPY $d4\n{end}", f"{moves.replace('s8', 's7')}\n{end}", "NoVRegs")


def test_a_move_zeroes_the_rest_of_its_register_but_not_the_next_of_its_tuple():
    code = "$z4 = {}, implicit $z4_z5, implicit-def $z4_z5\nRET_ReallyLR implicit $z4_z5"
    assert not kinds("postrapseudos", code.format("COPY $z1"), code.format("ORR_ZZZ $z1, $z1"), "NoVRegs")


def test_the_end_of_a_call_sequence_is_never_dead():
    start = "ADJCALLSTACKDOWN 0, 0, implicit-def dead $x2, implicit $x2\n%0:gpr = COPY $x10\n"
    end = "ADJCALLSTACKUP 0, 0, implicit-def dead $x2, implicit $x2\n"
    assert kinds("dead-mi-elimination", f"{start}{end}PseudoRET", f"{start}PseudoRET")


def test_nothing_is_saved_in_the_callers_frame():
    call = "PseudoCALL @abort, <regmask $x1 $x8 $x9>, implicit-def dead $x1"
    save = "frame-setup SD $x1, $x2, 8 :: (store (s64) into %stack.0)"
    assert not kinds("prologepilog", call, f"$x2 = frame-setup ADDI $x2, -16\n{save}\n{call}", "NoVRegs")
    assert kinds("prologepilog", call, f"{save}\n{call}", "NoVRegs") == {"bounds"}


def test_an_i386_frame_pointer_survives_a_call():
    def call(*around):
        code = f"CALLpcrel32 @g, {MASK}, implicit $esp, implicit-def $esp"
        return "\n".join([around[0], code, around[1], "RET 0"])

    stack = "implicit-def dead $esp, implicit-def dead $eflags, implicit $esp"
    before = call(f"ADJCALLSTACKDOWN32 0, 0, 0, {stack}", f"ADJCALLSTACKUP32 0, 0, {stack}")
    after = call(
        "frame-setup PUSH32r $ebp, implicit-def $esp, implicit $esp\n$ebp = frame-setup MOV32rr $esp\n"
        "$esp = frame-setup AND32ri $esp(tied-def 0), -32, implicit-def dead $eflags",
        "$esp = MOV32rr $ebp\n$ebp = frame-destroy POP32r implicit-def $esp, implicit $esp",
    )
    before, after = (code.replace("$hbx", "$hbx $edi $esi") for code in (before, after))
    assert not kinds("prologepilog", before, after, "NoVRegs")
    assert kinds("prologepilog", before, after.replace("$esp = MOV32rr $ebp\n", ""), "NoVRegs")


def test_mutants_of_each_pass_are_noticed():
    tally, passes = pass_mutations.measure(sorted(LOGS.glob("mix.*.xz")), mutants=12, seed=1, max_lines=3000)
    assert {"phi-node-elimination", "register-coalescer", "prologepilog", "postrapseudos"} <= set(passes)
    assert all(tally.count([name], outcomes=["fails"]) for name in passes)
    assert [text for text, _ in tally.those("unexplained", "crash")] == []


def first_failure(log):
    return check(LOGS / f"{log}.log.xz").findings[0].description


def test_a_commuted_operation_on_a_sub_register_is_the_cause_of_its_wrong_upper_bytes():
    failure = first_failure("real_coalescer.llvm19")
    assert "XOR16rr" in failure.mistake.text and "writes only bytes 0:2" in failure.mistake.text
    assert failure.actual != failure.expected


def test_a_repair_puts_nothing_after_a_return_nor_in_a_register_that_the_cpu_may_lack():
    failure = first_failure("real_restore_over_result.llvm22")
    assert "expects ADD32rm's result in $eax" in failure.message
    assert failure.repairs and not any(re.search("after RET|r16", step.text) for step in failure.repairs)


def test_of_two_like_comparisons_only_the_first_can_be_dead():
    compare, read = "CMP32ri %0:gr32, 0, implicit-def $eflags\n", "%{}:gr8 = SETCCr 4, implicit $eflags\n"
    start, end = "%0:gr32 = COPY $edi\n", "$al = COPY %2:gr8\nRET 0, $al"
    dead = f"{compare}{read.format(1)}{compare}%3:gr32 = NOT32r %0:gr32(tied-def 0)\n"
    assert not kinds(
        "dead-mi-elimination", start + dead + read.format(2) + end, start + compare + read.format(2) + end
    )
    assert kinds("dead-mi-elimination", start + dead + read.format(2) + end, start + read.format(2) + end)


def test_a_scheduler_may_rename_registers_but_not_over_a_live_one():
    add = "${} = LEA64r ${}, 1, $noreg, 8, $noreg\n"
    store = "MOV64mr $rdx, 1, $noreg, {}, $noreg, ${}\n"
    before = (
        add.format("rax", "rdi") + store.format(0, "rax") + add.format("rax", "rsi") + store.format(8, "rax")
    )
    after = (
        add.format("rax", "rsi") + add.format("rcx", "rdi") + store.format(0, "rcx") + store.format(8, "rax")
    )
    assert not kinds("post-RA-sched", f"{before}RET64", f"{after}RET64", "NoVRegs")
    assert kinds("post-RA-sched", f"{before}RET64", f"{after.replace('rcx', 'rax')}RET64", "NoVRegs")
