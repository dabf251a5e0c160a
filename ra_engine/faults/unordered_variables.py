"""Reactor's bug: pending variables were kept in a hash set, so the frame changed from run to run."""

from collections.abc import Iterable

from ra_engine.faults.fault import Fault
from ra_engine.passes.rewrite.materialize_variables import Pending, in_declaration_order


def _in_hash_order(pending: Iterable[Pending]) -> list[Pending]:
    by_name = {entry.variable.name: entry for entry in pending}
    return [by_name[name] for name in set(by_name)]


FAULT = Fault(
    "unordered-variables", "variables materialize in hash order", None, in_declaration_order, _in_hash_order
)
