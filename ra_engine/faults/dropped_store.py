"""A store is kept only if its own id is reloaded, so those that feed a phi in memory are dropped."""

from ra_engine.faults.fault import Fault
from ra_engine.ir.code import Value
from ra_engine.passes.spill.assign_slots import reloaded_members


def _reloaded_themselves(group: list[Value], reloaded: set[Value]) -> list[Value]:
    return [value for value in group if value in reloaded]


FAULT = Fault(
    "dropped-store",
    '"is reloaded" does not spread through a group',
    "assign-slots",
    reloaded_members,
    _reloaded_themselves,
)
