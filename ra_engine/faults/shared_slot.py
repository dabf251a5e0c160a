"""A group's slot is chosen for its first member alone, so a spill that meets only others may get it too."""

from ra_engine.faults.fault import Fault
from ra_engine.ir.code import Value
from ra_engine.passes.spill.assign_slots import interfering_members


def _first_member(group: list[Value]) -> list[Value]:
    return group[:1]


FAULT = Fault(
    "shared-slot",
    "a group ignores its other members' interferences",
    "assign-slots",
    interfering_members,
    _first_member,
)
