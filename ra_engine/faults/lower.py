"""Bugs in lowering copies."""

from ra_engine.faults.fault import fault
from ra_engine.passes.lower.lower_copies import rotate
from ra_engine.passes.operands import Pair


@fault(rotate, "a cycle of copies is emitted in sequence", fails_in="lower-copies")
def lost_swap(cycle: list[Pair]) -> list[list[Pair]]:
    """The copies of a cycle run one after the other, so the last reads what the first has overwritten."""
    return [[pair] for pair in cycle]
