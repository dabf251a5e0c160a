"""Each affinity is a pair with a slot of its own, so the ends of a chain a-b-c get different slots."""

from collections.abc import Iterable, Sequence

from ra_engine.faults.fault import Fault
from ra_engine.ir.code import Value
from ra_engine.passes.spill.assign_slots import Tie, united_groups


def _pairs(spills: Iterable[Value], affinities: Sequence[Tie]) -> list[list[Value]]:
    paired = {value for pair in affinities for value in pair}
    return [list(pair) for pair in affinities] + [[value] for value in spills if value not in paired]


FAULT = Fault(
    "pairwise-affinities", "affinities are not united into groups", "assign-slots", united_groups, _pairs
)
