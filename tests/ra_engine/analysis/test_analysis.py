import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.analysis.cost import figures
from ra_engine.analysis.intervals import Intervals
from ra_engine.analysis.next_use import LOOP_EXIT, NextUses
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.text.parse import parse_function

NESTED = """
target plain
function nested
entry:
  %n, %late = input
  jump -> outer
outer:
  jump -> inner
inner:
  branch %n -> inner, latch
latch:
  branch %n -> outer, done
done:
  return %late
"""


def cost_of(code):
    function = parse_function(f"target plain\nfunction f\n{code}")
    return figures(function.snapshots[-1], function.target)


def test_loops_nest():
    flow = ControlFlow(parse_function(NESTED).snapshots[0].blocks)
    assert flow.depth == {"entry": 0, "outer": 1, "inner": 2, "latch": 1, "done": 0}


def test_a_use_beyond_a_loop_is_farther_than_any_within_it():
    function = parse_function(NESTED)
    blocks = function.snapshots[0].blocks
    n, late = (result.value for result in blocks[0].instructions[0].defs)
    distances = NextUses(ControlFlow(blocks), {n, late}).at_entry["inner"]
    assert distances[n] == 0
    assert distances[late] // LOOP_EXIT == 2


def test_only_a_shared_value_is_live_in_the_leg_that_its_lanes_skip():
    function = parse_function("""
        target merged
        function legs
        b0:
          %x:r, %k:s = input
          branch -> b1, b2
        b1:
          work
          jump -> b3 logical, b2 physical
        b2:
          store %x, %k
          jump -> b3
        b3:
          return
    """)
    intervals = Intervals(function.snapshots[0].blocks, function.target)
    found = {value.name: intervals.in_listing(ranges) for value, ranges in intervals.ranges.items()}
    assert found == {"x": ((0, 1), (4, 4)), "k": ((0, 4),)}


RANGES = st.tuples(st.integers(0, 36), st.integers(1, 37)).filter(lambda ends: ends[0] < ends[1])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(RANGES, max_size=12), RANGES)
def test_occupancy_finds_exactly_the_ranges_that_overlap(ranges, query):
    occupancy = Occupancy(37)
    for bit, live in enumerate(ranges):
        occupancy.take([live], 1 << bit)
    overlapping = [bit for bit, (start, end) in enumerate(ranges) if start < query[1] and query[0] < end]
    assert occupancy.taken([query]) == sum(1 << bit for bit in overlapping)


@pytest.mark.parametrize(
    ("move", "cost"),
    [
        ("%b@r1 = copy %a@r0", 0.2),
        ("%b@r0 = copy %a@r0", 0),
        ("%b@r1 = remat 7", 1),
        ("%b@slot0 = spill %a@r0", 1),
        ("%b@r1 = reload %a@slot0", 4),
        ("%b@slot1 = copy %a@slot0", 5),
        ("%b:r*2@r[0-1] = collect %a@r0, %a@r0", 0.2),
        ("%b:r*2@r[2-3] = reload %c:r*2@slot[0-1]", 8),
    ],
)
def test_each_32_bits_moved_have_their_price(move, cost):
    assert cost_of(f"b0:\n  {move}\n").cost == pytest.approx(cost)


def test_a_phi_costs_the_copies_that_it_implies_at_their_loop_depth():
    found = cost_of("""
        b0:
          %a@r0 = input
          jump -> b1
        b1:
          %b@r1 = phi %a@r0 from b0, %c@r2 from b1
          %c@r2 = step %b@r1
          branch %c@r2 -> b1, b2
        b2:
          return
    """)
    assert (found.counts["copy"], found.registers["r"]) == (2, 3)
    assert found.cost == pytest.approx(0.2 + 2)
