"""Functions whose logs end in no plain allocation: it was given up, or it can be read in two ways."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ra_engine.ir.run import Function, PassError


@dataclass(frozen=True, eq=False)
class Undecided(Function):
    """`sources.decided` picks a reading by the verdict."""

    if_clean: Function | None = None  # stands in if this reading's last pass has no failure
    if_wrong: Callable[[], Function] | None = None  # stands in if this reading fails and that one does not


def given_up(function: Function, pass_name: str, line: int) -> Function:
    """The allocator reports failure and prints no listing, so its pass shows the code that it was given."""
    last = function.snapshots[-1]
    error = PassError("out-of-registers", "The allocator reports that it found no allocation.", line=line)
    failed = replace(last, name=pass_name, decisions=None, errors=(error,), line=line)
    return replace(function, snapshots=(*function.snapshots, failed), unchecked=None)
