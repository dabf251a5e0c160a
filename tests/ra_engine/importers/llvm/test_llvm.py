"""Real logs of llc and clang."""

import lzma
import re
from pathlib import Path

import pytest

from ra_engine.importers.llvm import read_functions
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_ra
from ra_engine.ir.text.write import write_ra
from ra_engine.ir.well_formed import require_well_formed
from tests.validating import explained_verdicts

FIXTURES = Path(__file__).parents[3] / "fixtures" / "llvm"
TINYSPILL = "tinyspill.llvm22.x86_64"


def text_of(name):
    return lzma.decompress((FIXTURES / f"{name}.log.xz").read_bytes()).decode()


def read(text):
    return list(read_functions(enumerate(text.splitlines(), 1)))


def without_listings(text, *banners):
    listings = text.split("# *** IR Dump ")
    kept = [
        listing for listing in listings if not any(banner in listing.partition("\n")[0] for banner in banners)
    ]
    return "# *** IR Dump ".join(kept)


def failures_of(functions):
    return [failure for function in functions for failure in explained_verdicts(function)[-1].failures]


@pytest.mark.parametrize(
    "name",
    [
        TINYSPILL,
        "tinyspill.llvm14.aarch64",
        "tinyremat.llvm22.riscv64",
        "calls.llvm14.x86_64",
        "calls-shortmask.llvm22.aarch64",
        "calls-fast.llvm19.riscv64",
        "asm.llvm14.aarch64",
        "asmgoto.llvm22.x86_64",
        "unwind.llvm22.x86_64",
        "tiny-all.llvm19.riscv64",
        "vectors.llvm22.aarch64",
        "vectors-rvv.llvm22.riscv64",
        "vectors-avx512.llvm22.x86_64",
        "gpu.llvm22.amdgcn",
        "signext.llvm14.mips64el",
    ],
)
def test_a_right_allocation_is_clean_at_every_pass_with_every_use_checked(name):
    checked = 0
    for function in read(text_of(name)):
        assert function.unchecked is None
        for snapshot in function.snapshots:
            require_well_formed(snapshot, function.target)
        verdicts = explained_verdicts(function)
        assert [failure.message for verdict in verdicts for failure in verdict.failures] == []
        assert verdicts[-1].unchecked == 0
        checked += verdicts[-1].checked
    assert checked > 5


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("reload_wrong_slot.tinyspill.llvm22.x86_64", 706, 711),
        ("early_clobber.asm.llvm19.aarch64", 105, 105),
        ("tied_operand.asm.llvm14.riscv64", 53, 53),
        ("live_across_call_in_clobbered_register.tiny.llvm22.riscv64", 825, 819),
        ("wrong_remat.tinyremat.llvm14.x86_64", 191, 190),
    ],
)
def test_an_edited_allocation_fails_at_the_wrong_read_and_blames_the_edit(name, line, cause):
    first = failures_of(read(text_of(name)))[0]
    assert (first.site.line, first.cause.line) == (line, cause)


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("real_reload_before_spill.asmgoto.llvm19.x86_64", 87, "one line too late"),
        ("real_dropped_instruction.signext.llvm22.mips64el", 228, "SLL64_64 at line 25"),
        ("real_dropped_reload.narrow.llvm14.avr", 3727, "not reloaded"),
    ],
)
def test_real_miscompiles_are_explained(name, line, words):
    first = failures_of(read(text_of(name)))[0]
    assert first.site.line == line
    assert words in first.steps[-1].text


def test_each_listing_of_a_round_is_a_pass_and_an_instruction_keeps_its_id():
    function = read(text_of(TINYSPILL))[0]
    names = [snapshot.name for snapshot in function.snapshots]
    assert names == ["before-greedy", "greedy", "virtregrewriter", "stack-slot-coloring"]
    subtractions = [
        next(i for i in snapshot.instructions() if "SUB64" in i.opcode) for snapshot in function.snapshots
    ]
    assert [found.opcode for found in subtractions] == ["SUB64rr", "SUB64rm", "SUB64rm", "SUB64rm"]
    assert len({found.id for found in subtractions}) == 1


def test_registers_and_slots_carry_the_names_from_before_allocation():
    function = read(text_of(TINYSPILL))[0]
    folded = next(found for found in function.snapshots[-1].instructions() if found.opcode == "SUB64rm")
    held = [(use.value.name, function.target.describe(use.location)) for use in folded.uses]
    assert held == [("2", "$rax"), ("1", "%stack.0")]
    assert "$xmm0" not in function.target.names


def test_an_instruction_is_found_in_the_excerpt_by_its_line():
    for function in read(text_of("tiny-all.llvm19.riscv64")):
        excerpt = function.excerpt
        for instruction in (found for snapshot in function.snapshots for found in snapshot.instructions()):
            if instruction.opcode != "ENTRY":  # which stands for the caller, and is in no listing
                assert excerpt.lines[instruction.line - excerpt.first_line].endswith(instruction.text)


def test_each_round_has_its_own_reference_and_idle_ones_are_left_out():
    references = {snapshot.reference for snapshot in read(text_of("gpu.llvm22.amdgcn"))[0].snapshots}
    assert references == {None, "before-greedy", "before-greedy#2"}


def test_merged_definitions_name_what_the_coalescer_joined():
    before = read(text_of("swap-coalescer.llvm22.x86_64"))[0].allocation[0]
    groups = {
        group.representative: {member.value for member in group.members} for group in before.tables.merged
    }
    assert groups["15"] == {"6", "0", "12"}
    assert before.tables.recovered == ("merged",)


def test_merged_definitions_name_the_pieces_of_a_spilled_register():
    function = read(text_of(TINYSPILL))[0]
    (group,) = [group for group in function.snapshots[-1].tables.merged if group.representative == "2"]
    opcodes = {found.id: found.opcode for found in function.snapshots[-1].instructions()}
    (piece,) = group.members
    assert (piece.value, [opcodes[id_] for id_ in piece.definitions]) == ("4", ["MOV64rm", "SUB64rm"])


@pytest.mark.parametrize("name", [TINYSPILL, "unwind.llvm22.x86_64"])
def test_a_log_round_trips_through_ra_text(name):
    functions = read(text_of(name))
    again = parse_ra(write_ra(Run("llvm", functions, "a.log"))).functions
    for ours, theirs in zip(functions, again, strict=True):
        assert ours.target == theirs.target
        assert [snapshot.blocks for snapshot in ours.snapshots] == [
            snapshot.blocks for snapshot in theirs.snapshots
        ]


def test_a_cut_mask_that_is_not_the_c_conventions_leaves_its_call_unchecked():
    text = re.sub(r"and \d+ more", "and 7 more", text_of("calls-shortmask.llvm22.aarch64"))
    gaps = [gap for function in read(text) for gap in explained_verdicts(function)[-1].gaps]
    assert gaps
    assert all("-print-regmask-num-regs=-1" in gap.detail for gap in gaps)


@pytest.mark.parametrize(
    ("missing", "flag"),
    [
        (["Before"], "-print-before=greedy"),
        (["(virtregrewriter)", "(stack-slot-coloring)"], "-print-after=greedy,virtregrewriter"),
    ],
)
def test_a_log_that_lacks_a_listing_names_the_flag(missing, flag):
    functions = read(without_listings(text_of("tinyspill.llvm14.aarch64"), *missing))
    assert len(functions) == 4
    assert all(flag in function.unchecked for function in functions)


@pytest.mark.parametrize("missing", ["After Greedy", "(virtregrewriter)", "(stack-slot-coloring)"])
def test_a_log_that_lacks_only_a_listing_between_is_still_checked(missing):
    functions = read(without_listings(text_of("tinyspill.llvm14.aarch64"), missing))
    assert [function.unchecked for function in functions] == [None] * 4
    assert failures_of(functions) == []


def test_a_log_of_other_passes_names_the_flags():
    with pytest.raises(InputError, match="-print-before=greedy"):
        read(without_listings(text_of("tiny-all.llvm19.riscv64"), "greedy", "virtreg", "stack-slot"))


def test_a_log_cut_within_a_function_is_never_clean():
    lines = text_of("tinyspill.llvm14.aarch64").splitlines()
    starts = [number for number, line in enumerate(lines) if line.startswith("# *** IR Dump Before")]
    for cut in range(starts[1] + 1, starts[2] - 1, 3):
        whole, torn = read("\n".join(lines[:cut]))
        assert whole.unchecked is None
        assert torn.unchecked.startswith("line ")


def test_functions_of_one_name_stay_apart():
    text = text_of("asmgoto.llvm22.x86_64")
    assert [(function.name, len(function.snapshots)) for function in read(text + text)] == [("bump", 2)] * 2


def test_other_output_between_and_within_listings_is_skipped():
    text = text_of(TINYSPILL).replace("\n\n", "\nwarning: unused variable\n")
    functions = read(text)
    assert [function.unchecked for function in functions] == [None] * 4
    assert failures_of(functions) == []


def test_an_opcode_that_the_rewriter_changed_is_a_failure():
    head, banner, rest = text_of(TINYSPILL).partition("After Virtual Register Rewriter")
    function = read(head + banner + rest.replace("SUB64rm", "ADD64rm"))[0]
    (failure,) = explained_verdicts(function)[2].failures
    assert (failure.kind, failure.site.line) == ("altered-operation", 84)
