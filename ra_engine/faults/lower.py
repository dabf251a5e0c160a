"""Bugs in lowering copies."""

from ra_engine.faults.fault import fault
from ra_engine.passes.editing import Pair
from ra_engine.passes.lower.lower_copies import rotate


@fault(
    "lost-swap", "a cycle of copies is emitted in sequence", first_fails_in="lower-copies", replaces=rotate
)
def _in_sequence(cycle: list[Pair]) -> list[list[Pair]]:
    """The copies of a cycle run one after the other, so the last reads what the first has overwritten."""
    return [[pair] for pair in cycle]
