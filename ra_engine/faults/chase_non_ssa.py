"""Midgard's bug: a shift of the loop index was folded, which pinned the index to a load/store register."""

from ra_engine.faults.fault import Fault
from ra_engine.ir.code import Value
from ra_engine.passes.rewrite.address_modes import is_ssa


def _takes_any_value_for_ssa(value: Value) -> bool:
    return True


FAULT = Fault(
    "chase-non-ssa",
    "address matching folds through a mutable register",
    "color",
    is_ssa,
    _takes_any_value_for_ssa,
)
