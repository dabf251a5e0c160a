"""Every fault, by name."""

from ra_engine.faults import color, lower, rewrite, spill
from ra_engine.faults.fault import Fault

FAULTS = {
    fault.name: fault
    for stage in (spill, color, lower, rewrite)
    for fault in vars(stage).values()
    if isinstance(fault, Fault)
}
