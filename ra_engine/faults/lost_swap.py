"""The copies of a cycle run one after the other, so the last reads what the first has overwritten."""

from ra_engine.faults.fault import Fault
from ra_engine.passes.editing import Pair
from ra_engine.passes.lower.lower_copies import rotate


def _in_sequence(cycle: list[Pair]) -> list[list[Pair]]:
    return [[pair] for pair in cycle]


FAULT = Fault("lost-swap", "a cycle of copies is emitted in sequence", "lower-copies", rotate, _in_sequence)
