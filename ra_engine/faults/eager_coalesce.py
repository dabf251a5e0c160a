"""The parts of a split or a collect are joined to their tuple unchecked, as if that were always safe."""

from ra_engine.faults.fault import Fault
from ra_engine.ir.code import Role, Value
from ra_engine.passes.color.coalesce import interference
from ra_engine.passes.joins import Joins, Link


def _only_of_copies(joins: Joins, link: Link) -> tuple[Value, Value] | None:
    return None if link.instruction.role in (Role.SPLIT, Role.COLLECT) else interference(joins, link)


FAULT = Fault(
    "eager-coalesce",
    "tuples are joined although their parts interfere",
    "coalesce",
    interference,
    _only_of_copies,
)
