"""What the validator answers."""

from msgspec import Struct

from ra_engine.ir.target import Location
from ra_engine.validate.failures import Kind, Site

__all__ = ["Failure", "Kind", "Site", "Step", "Verdict"]


class Step(Struct, frozen=True, omit_defaults=True):
    """One sentence of an explanation, and the place that it is about."""

    text: str
    site: Site | None = None
    of_expected: bool = False  # it tells where the right value went, not where the wrong data came from


class Failure(Struct, frozen=True, omit_defaults=True):
    kind: str
    message: str  # one sentence that stands alone
    site: Site | None = None
    operand: int | None = None  # the index of the use, for a wrong read
    location: Location | None = None  # None before registers are assigned
    where: str | None = None  # the location, or the value that stands for one, as users know it
    expected: str | None = None
    actual: str | None = None
    cause: Site | None = None
    path: tuple[str, ...] = ()  # blocks from the entry on which it goes wrong
    steps: tuple[Step, ...] = ()  # who wrote it, where the right value went, and the cause
    involved: tuple[int, ...] = ()  # ids of the right value's definition and the moves on its way


class Verdict(Struct, frozen=True):
    failures: tuple[Failure, ...]  # in listing order
    checked: int  # uses
    unchecked: int
    unreachable: tuple[str, ...] = ()  # blocks with code that no edge leads to; their uses are unchecked
