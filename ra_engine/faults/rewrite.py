"""Bugs in the rewriting passes."""

from collections.abc import Iterable

from ra_engine.faults.fault import fault
from ra_engine.ir.code import Value
from ra_engine.passes.rewrite.address_modes import is_ssa
from ra_engine.passes.rewrite.materialize_variables import Pending, in_declaration_order


@fault(is_ssa, "address matching folds through a mutable register", fails_in="color")
def chase_non_ssa(value: Value) -> bool:
    """Midgard's bug: folding a shift of the loop index pinned the index to a load/store register."""
    return True


@fault(in_declaration_order, "variables materialize in hash order", fails_in=None)
def unordered_variables(pending: Iterable[Pending]) -> list[Pending]:
    """Reactor's bug: pending variables were kept in a hash set, so the frame changed from run to run."""
    by_name = {entry.variable.name: entry for entry in pending}
    return [by_name[name] for name in set(by_name)]
