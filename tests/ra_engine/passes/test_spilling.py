import pytest

from ra_engine.analysis.cost import figures
from ra_engine.ir.code import Role
from tests.engine_checks import allocated, decisions, snapshot_named


def blocks_with(function, role):
    blocks = function.snapshots[-1].blocks
    return [block.name for block in blocks for code in block.instructions if code.role is role]


def test_the_value_whose_next_use_is_farthest_is_spilled():
    function = allocated(
        """
        target plain
        function f
        b0:
          %far = input ; effect
          %near = input ; effect
          %x = input ; effect
          store %x
          store %near
          store %far
        """,
        registers={"r": 2},
    )
    (decision,) = decisions(function, "spill")
    assert decision.values[0] == "far"
    assert "3 instructions away" in decision.reason
    assert "%near, whose next use is 2 instructions away" in decision.alternatives


CONSTANT = """
target plain
function f
b0:
  %k = remat 42
  store %k
  %x, %y = input ; effect
  store %x, %y
  store %k
"""


def test_a_constant_is_repeated_and_never_stored():
    function = allocated(CONSTANT, registers={"r": 2})
    assert (blocks_with(function, Role.REMAT), blocks_with(function, Role.SPILL)) == (["b0", "b0"], [])


def test_past_the_limit_on_decisions_a_constant_is_stored():
    function = allocated(CONSTANT, registers={"r": 2}, max_decisions=0)
    assert blocks_with(function, Role.SPILL) == blocks_with(function, Role.RELOAD) == ["b0"]


def test_what_a_loop_never_reads_is_spilled_around_it():
    function = allocated(
        """
        target plain
        function f
        before:
          %kept = input ; effect
          jump -> loop
        loop:
          %x, %y = input ; effect
          branch %x, %y -> loop, after
        after:
          return %kept
        """,
        registers={"r": 2},
    )
    assert (blocks_with(function, Role.SPILL), blocks_with(function, Role.RELOAD)) == (["before"], ["after"])


def test_a_value_that_is_stored_on_two_legs_has_two_ids_in_one_slot():
    function = allocated(
        """
        target plain
        function f
        entry:
          jump -> loop
        loop:
          %x = input ; effect
          branch %x -> loop, fork
        fork:
          branch -> busy, calm
        busy:
          %a, %b = input ; effect
          store %a, %b
          jump -> merge
        calm:
          jump -> merge
        merge:
          return %x
        """,
        registers={"r": 2},
    )
    (group,) = function.snapshots[-1].tables.affinities
    assert blocks_with(function, Role.SPILL) == ["busy", "calm"]
    assert (len(group.slots), len(set(group.slots.values()))) == (3, 1)
    assert {link.block for link in group.links} == {"merge"}


def test_spilled_phis_that_swap_are_copied_on_the_edge():
    function = allocated(
        """
        target plain
        function f
        entry:
          %x, %y = input ; effect
          jump -> loop
        loop:
          %a = phi %x from entry, %b from loop
          %b = phi %y from entry, %a from loop
          %p, %q = input ; effect
          branch %p, %q -> loop, done
        done:
          return %a, %b
        """,
        registers={"r": 2},
    )
    assert any("interferes" in decision.reason for decision in decisions(function, "affinity"))


def test_scalars_spill_to_lanes_whose_holder_the_vectors_then_avoid():
    function = allocated(
        """
        target amd
        function f
        b0:
          %wide:s*2, %u:v, %v:v = input ; effect
          %other:s*2 = input ; effect
          store %other, %u
          store %wide, %v
        """,
        registers={"s": 2, "v": 2},
    )
    slots = {function.target.describe(slot.location) for slot in function.snapshots[-1].tables.slots}
    assert slots == {"v1.lane[0-1]", "scratch0"}


@pytest.mark.parametrize("registers", [2, 3])
def test_no_move_has_a_value_in_the_register_whose_lanes_it_uses(registers):
    function = allocated(
        """
        target amd
        function f
        entry:
          %s:s, %x:v, %y:v = input ; effect
          jump -> loop
        loop:
          %t:s = phi %s from entry, %next from loop
          %a:v = phi %x from entry, %b from loop
          %b:v = phi %y from entry, %a from loop
          %busy:s = input ; effect
          store %busy, %a
          %next:s = add %t, 1
          branch %b -> loop, done
        done:
          return
        """,
        registers={"s": 1, "v": registers},
        prespill=False,
    )
    holder = function.target.register("v", registers - 1)
    colored = function.snapshots[-2].instructions()
    places = [{operand.location for operand in code.defs + code.uses if operand.location} for code in colored]
    with_lanes = [used for used in places if any(location.file == "lane" for location in used)]
    assert with_lanes
    assert not any(holder in used for used in with_lanes)


def test_a_store_that_nothing_reloads_is_dropped():
    function = allocated("""
        target plain
        function f
        b0:
          %x = input ; effect
          %kept:slot = spill %x ; effect
          return
    """)
    assert blocks_with(function, Role.SPILL) == []
    assert "nothing reloads" in decisions(function, "slot")[0].reason


def test_without_the_spill_pass_a_round_fails_and_its_joins_are_rolled_back():
    function = allocated(
        """
        target plain
        function f
        entry:
          %start = input ; effect
          jump -> loop
        loop:
          %i = phi %start from entry, %next from loop
          %p, %q = input ; effect
          store %p, %q
          %next = add %i, 1
          branch %next -> loop, done
        done:
          return
        """,
        registers={"r": 2},
        prespill=False,
    )
    states = [
        {group.state for group in snapshot_named(function, name).tables.merged}
        for name in ("coalesce", "spill-code", "intervals#2")
    ]
    assert states == [{"pending"}, {"pending"}, {"rolled back"}]
    assert figures(function.snapshots[-1], function.target).counts["reload"] == 1
