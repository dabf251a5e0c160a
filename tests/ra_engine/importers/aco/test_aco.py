import lzma
import re
from pathlib import Path

import pytest

from ra_engine.importers.aco import read_functions
from ra_engine.importers.common.recover import with_recovered_tables
from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.ir.code import Role
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.write import function_text
from ra_engine.oracle.interpreter import disagreement
from tests.validating import explained_verdicts

LOGS = Path(__file__).parents[3] / "fixtures" / "aco"

# The first wrong read and its cause. The labels are model-labelled.
BROKEN = {
    "def_on_live_subdword.half16": (751, 737),
    "linear_clobber_sgpr.leg_scalars": (280, 265),
    "linear_clobber_vgpr.spill_sgpr_small": (911, 896),
    "phi_def_on_live.two_legs": (341, 335),
    "phi_operands_swapped.two_legs": (339, 339),
    "real_reload_before_spill.reduce_loop.mesa25.polaris10": (1161, 1166),
    "real_reload_before_spill.reduce_loop.mesa25.vega10": (1167, 1172),
    "reload_wrong_slot.spill_sgpr_small": (929, 929),
    "slot_shared.spill_sgpr_small": (914, 780),
    "tied_operand.saxpy": (157, 157),
    "use_wrong_register.collatz": (348, 348),
}


def text_of(name):
    return lzma.decompress(min(LOGS.glob(f"{name}*.log.xz")).read_bytes()).decode()


def functions(text):
    return list(read_functions(enumerate(text.splitlines(), 1)))


def last_failures(function):
    return explained_verdicts(function)[-1].failures


@pytest.mark.parametrize(
    "name",
    [
        "saxpy.mesa25",
        "collatz.mesa22",
        "swap_loop.mesa25.gfx1200",
        "two_legs.mesa22",
        "vectors.mesa25",
        "half16.mesa25",
        "bytes8.mesa22",
        "discard.mesa25",
        "images.mesa22",
        "spill_sgpr_small.mesa25",
        "spill_sgpr_small_plain.mesa22",
        "spill_exec.mesa22",
        "spill_constants.mesa25",
    ],
)
def test_a_right_allocation_is_clean_in_every_listing(name):
    for function in functions(text_of(name)):
        verdicts = explained_verdicts(function)
        assert function.unchecked is None
        assert [verdict.failures for verdict in verdicts] == [()] * len(verdicts)
        assert verdicts[-1].checked > 0 == verdicts[-1].unchecked


@pytest.mark.parametrize("name", BROKEN)
def test_a_wrong_allocation_fails_at_its_read_with_its_cause(name):
    [function] = functions(text_of(name))
    first = last_failures(function)[0]
    assert (first.site.line, first.cause.line) == BROKEN[name]


def test_the_real_miscompile_is_already_wrong_after_spilling():
    [function] = functions(text_of("real_reload_before_spill.reduce_loop.mesa25.vega10"))
    selected, spilled, allocated = explained_verdicts(function)
    assert (len(selected.failures), len(spilled.failures)) == (0, 2)
    assert allocated.failures[0].actual == "undef"
    assert "five lines too late" in allocated.failures[0].steps[-1].text


def test_each_program_gets_its_own_title_and_statistics():
    pixel, vertex = functions(text_of("discard.mesa25"))
    assert (pixel.name, vertex.name) == ("Pixel Shader", "Vertex Shader as ESGS")
    counts = re.findall(r"^VGPRs: (\d+)", text_of("discard.mesa25"), re.MULTILINE)
    assert [vertex.registers, pixel.registers] == [{"s": 106, "v": int(count)} for count in counts]


def test_a_log_round_trips_through_ra_text():
    [function] = functions(text_of("spill_sgpr_small.mesa25"))
    again = parse_function(function_text(function))
    assert function_text(again) == function_text(function)
    assert not last_failures(again)


def test_a_log_cut_short_opens_as_far_as_it_goes_and_is_not_clean():
    text = text_of("two_legs.mesa22")
    start = text.index("After RA:")
    for end in range(start, text.index("s_endpgm", start), 97):
        [function] = functions(text[:end])
        assert [snapshot.name for snapshot in function.snapshots] == [
            "After Instruction Selection",
            "After Spilling",
        ]
        assert function.unchecked


def test_other_output_and_empty_lines_within_a_listing_change_nothing():
    text = text_of("two_legs.mesa22")
    for changed in (text.replace("\n", "\n\n"), text.replace("\nBB3\n", "\nWARNING: vsync is off\nBB3\n")):
        [function] = functions(changed)
        assert explained_verdicts(function) == explained_verdicts(functions(text)[0])


def test_an_unknown_construct_leaves_the_function_unchecked_with_its_line():
    [function] = functions(text_of("two_legs.mesa22").replace("v1: %34:v[2]", "q1: %34:v[2]"))
    assert function.unchecked == "line 343: cannot read the definition 'q1: %34:v[2]'"


def test_stores_that_meet_through_a_chain_of_merges_are_one_affinity_group():
    [function] = functions(text_of("spill_exec.mesa25"))
    tables = with_recovered_tables(function.snapshots[-1], function.target).tables
    assert set(tables.recovered) == {"slots", "affinities", "merged"}
    assert max(len({link.block for link in group.links}) for group in tables.affinities) > 1
    assert all(len(set(group.slots.values())) == 1 for group in tables.affinities)
    assert all(slot.stores and slot.reloads for slot in tables.slots)


def test_a_phi_and_its_sources_in_one_register_are_recovered_as_merged():
    [function] = functions(text_of("two_legs.mesa22"))
    groups = with_recovered_tables(function.snapshots[-1], function.target).tables.merged
    assert {"33", "19", "29"} in [{g.representative, *(member.value for member in g.members)} for g in groups]


@pytest.mark.parametrize("name", ["spill_sgpr_small.mesa25", "spill_exec.mesa22", "spill_exec.mesa25"])
def test_undoing_spill_code_leaves_a_valid_program_that_computes_the_same(name):
    [function] = functions(text_of(name))
    undone = allocator_input(function)
    [program] = undone.snapshots
    assert not [
        instruction for instruction in program.instructions() if instruction.role in (Role.SPILL, Role.RELOAD)
    ]
    assert not [instruction for instruction in program.instructions() if "linear_vgpr" in instruction.opcode]
    assert not last_failures(undone)
    assert disagreement(function.target, program, function.snapshots[1]) is None
    assert undone.target.files["v"].limit == function.registers["v"]


@pytest.mark.parametrize(("literal", "is_right"), [("0x4b804b80", True), ("0x4b80", False)])
def test_a_packed_literal_may_have_its_swizzle_applied_by_the_allocator(literal, is_right):
    listing = "After {}:\nBB0\n\t v1: %1:v[0] = p_startpgm\n\t v1: %2{} = {}\n\ts_endpgm\n\n"
    before = listing.format("Spilling", "", "v_pk_fma_f16 0x4b80.xx, %1, %1")
    after = listing.format("RA", ":v[0]", f"v_pk_fmac_f16 {literal}, %1:v[0], %1:v[0]")
    assert (not last_failures(functions(before + after)[0])) == is_right
