import lzma
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.ir.code import Role
from ra_engine.ir.matching import Matching
from ra_engine.ir.text.parse import parse_ra
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import open_run
from radbg.diff.alignment import Alignment, Side
from radbg.diff.comparison import compare_runs
from radbg.diff.files import compare_files
from radbg.diff.reassignments import Reassignment

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROGRAM = """
target plain
function f
pass allocate
b0:
  %a@r0, %b@r1 = input ; effect
  %c@r2 = add %a@r0, 1
  %d@r3 = add %b@r1, 1
  %c@slot0 = spill %c@r2
  branch %a@r0 -> b1, b2
b1:
  store %d@r3
  jump -> b2
b2:
  %c@r2 = reload %c@slot0
  store %c@r2, %d@r3
"""


def differences(left, right):
    return compare_runs(parse_ra(left), parse_ra(right)).differences


def test_other_names_for_values_and_blocks_and_other_lines_are_no_difference():
    renamed = PROGRAM.translate(str.maketrans({"\n": "\n\n"}))
    for old, new in (("%c", "%t"), ("%d", "%c"), ("%t", "%d"), ("b2", "b3"), ("b1", "b2")):
        renamed = renamed.replace(old, new)
    assert differences(PROGRAM, renamed) == []


def test_it_gives_the_first_divergence_and_what_moved():
    [found] = differences(PROGRAM, PROGRAM.replace("r3", "r5").replace("slot0", "slot2"))
    assert (found.first.right.text, found.first.description) == ("%d@r5 = add %b@r1, 1", "writes r3 → r5")
    assert found.reassignments.registers == [Reassignment("%d", "r3", "r5")]
    assert found.reassignments.slots == [Reassignment("%c", "slot0", "slot2")]
    assert [figures["registers in r"] for figures in found.figures] == [4, 6]


def test_an_added_reload_is_one_difference_and_shows_in_the_cost():
    [found] = differences(PROGRAM, PROGRAM.replace("b1:\n", "b1:\n  %c@r2 = reload %c@slot0\n"))
    assert (found.differing, found.first.left, found.first.description) == (1, None, "it is new")
    assert found.figures[1]["cost"] - found.figures[0]["cost"] == 4


def test_reading_a_value_by_its_copys_name_is_no_difference_but_reading_another_is():
    copied = PROGRAM.replace("b1:\n", "b1:\n  %e@r3 = copy %d@r3\n")
    assert differences(copied, copied.replace("store %d@r3", "store %e@r3")) == []
    [found] = differences(copied, copied.replace("store %d@r3", "store %b@r3"))
    assert found.first.description == "reads %d → %b"


def test_a_value_with_several_definitions_moves_once():
    twice = PROGRAM.replace("b1:\n", "b1:\n  %c@slot0 = spill %c@r2\n")
    [found] = differences(twice, twice.replace("slot0", "slot1"))
    assert found.reassignments.slots == [Reassignment("%c", "slot0", "slot1")]


def test_an_instruction_that_is_scheduled_elsewhere_is_still_itself():
    first, second = "  %c@r2 = add %a@r0, 1\n", "  %d@r3 = add %b@r1, 1\n"
    [found] = differences(PROGRAM, PROGRAM.replace(first + second, second + first))
    assert (found.differing, found.first.description) == (1, "it stands elsewhere in its block")


def test_a_failure_that_stays_is_neither_fixed_nor_introduced_although_it_moved():
    broken = PROGRAM.replace("store %d@r3\n", "store %d@r4\n")
    left = broken.replace("branch %a@r0", "branch %a@r6")
    right = broken.replace("b0:\n", "b0:\n  nop\n").replace("store %c@r2", "store %c@r7")
    [found] = differences(left, right)
    assert [finding.instruction for finding in found.fixed] == ["branch %a@r6"]
    assert [finding.instruction for finding in found.introduced] == ["store %c@r7, %d@r3"]


def test_functions_pair_by_name_and_a_missing_one_is_a_difference():
    other = PROGRAM.replace("function f", "function g").replace("r3", "r4")
    assert differences(PROGRAM + other, other + PROGRAM) == []
    [found] = differences(PROGRAM + other, other)
    assert (found.name, found.first.description) == ("f", "only the first run has this function's code")


def test_a_real_log_is_the_same_as_its_renumbered_self(tmp_path):
    log = FIXTURES / "aco" / "spill_sgpr_small.mesa25.vega10.w64.log.xz"
    text = re.sub(
        r"%([1-9]\d*)", lambda found: f"%{int(found[1]) + 1}", lzma.decompress(log.read_bytes()).decode()
    )
    (tmp_path / "other.log").write_text("\n\n" + text)
    assert compare_files(str(log), str(tmp_path / "other.log")).differences == []


@pytest.mark.parametrize(
    "log", ["aco/spill_sgpr_small.mesa25.vega10.w64", "aco/vectors.mesa25.vega10.w64", "ir3/textures.a750"]
)
def test_the_engines_operations_align_with_the_compilers(log):
    with open_run(FIXTURES / f"{log}.log.xz") as run:
        theirs = next(iter(run.functions))
    ours = allocate(allocator_input(theirs), Options())
    alignment = Alignment(Side(ours, ours.snapshots[-1]), Side(theirs, theirs.snapshots[-1]))
    # The engine keeps the compiler's ids, which the alignment of two runs never looks at.
    shared = {
        instruction.id
        for instruction in theirs.snapshots[-1].instructions()
        if instruction.role is Role.OPERATION
    }
    ids = [instruction.id for instruction in ours.snapshots[0].instructions() if instruction.id in shared]
    assert len(ids) > 20
    assert [alignment.instructions[number].instruction.id for number in ids] == ids


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("abcde", max_size=12), st.text("abcde", max_size=12))
def test_every_item_is_in_one_match_and_those_that_stay_keep_their_order(left, right):
    matching = Matching(list(enumerate(left)), list(enumerate(right)))
    matching.pair_unique(lambda item: item[1])
    matching.pair_in_gaps(lambda item: item[1])
    matching.pair_by_rank(lambda item: item[1], in_gaps=False)
    matches = list(matching.matches())
    staying = [match.right for match in matches if match.right and not match.is_moved]
    assert [match.left for match in matches if match.left] == list(enumerate(left))
    assert sorted(match.right for match in matches if match.right) == list(enumerate(right))
    assert staying == sorted(staying)
    assert all(match.left[1] == match.right[1] for match in matches if match.left and match.right)
