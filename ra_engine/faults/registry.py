"""Every fault, by name."""

from ra_engine.faults.fault import Fault

_ALL: tuple[Fault, ...] = ()

FAULTS = {fault.name: fault for fault in _ALL}
