"""Values are stored only where they are evicted, so a leg that kept one in its register never stores it."""

from ra_engine.faults.fault import Fault
from ra_engine.passes.spill import coupling_stores
from ra_engine.passes.spilling.plan import Step


def _no_stores(stores: list[Step]) -> list[Step]:
    return []


FAULT = Fault(
    "missing-coupling",
    "no spill on an edge where the successor expects one",
    "spill",
    coupling_stores,
    _no_stores,
)
