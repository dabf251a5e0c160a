"""Values are stored only where they are evicted, so a leg that kept one in its register never stores it."""

from ra_engine.faults.fault import Fault
from ra_engine.passes.spill.plan import Step
from ra_engine.passes.spill.spill import coupling_stores


def _no_stores(stores: list[Step]) -> list[Step]:
    return []


FAULT = Fault(
    "missing-coupling",
    "no spill on an edge where the successor expects one",
    "spill",
    coupling_stores,
    _no_stores,
)
