"""A shared value that only the second leg reads seems dead in the first, which the wave runs before it."""

from ra_engine.analysis.intervals import follows_physical_edges
from ra_engine.faults.fault import Fault
from ra_engine.ir.target import RegisterClass


def _never(cls: RegisterClass) -> bool:
    return False


FAULT = Fault(
    "logical-liveness",
    "shared registers are live along logical edges only",
    "color",
    follows_physical_edges,
    _never,
)
