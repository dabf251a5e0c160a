"""A function that its log leaves open to two readings. `sources.decided` picks one by the verdict."""

from collections.abc import Callable
from dataclasses import dataclass

from ra_engine.ir.run import Function


@dataclass(frozen=True, eq=False)
class Undecided(Function):
    if_clean: Function | None = None  # stands in if this reading's last pass has no failure
    if_wrong: Callable[[], Function] | None = None  # stands in if this reading fails and that one does not
