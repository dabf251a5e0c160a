"""Every fault, by name."""

from ra_engine.faults import chase_non_ssa, unordered_variables
from ra_engine.faults.fault import Fault

_ALL: tuple[Fault, ...] = (chase_non_ssa.FAULT, unordered_variables.FAULT)

FAULTS = {fault.name: fault for fault in _ALL}
