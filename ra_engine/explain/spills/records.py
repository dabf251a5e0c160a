"""A function's spills, as data. A cost is how many spills and reloads run in one call of the function."""

from enum import StrEnum, auto

from msgspec import Struct

from ra_engine.ir.source import SourceLine
from ra_engine.validate.failures import Site


class Cause(StrEnum):
    PRESSURE = auto()
    CALL = auto()
    CONSTRAINT = auto()
    AVOIDABLE = auto()
    UNKNOWN = auto()


class Term(Struct, frozen=True):
    """A value as a programmer may know it."""

    name: str  # the listing's: %9, or else its slot or register
    variable: str | None = None
    inputs: tuple[str, ...] = ()  # a temporary: the variables that it is computed from,
    line: SourceLine | None = None  # and where


class Reason(Struct, frozen=True):
    cause: Cause
    site: Site | None = None  # where registers run short
    line: SourceLine | None = None
    file: str = ""  # of registers
    need: int = 0  # registers that the values live there would take
    limit: int = 0  # registers that they may have there
    idle: int = 0  # of the live values, those that the paying loop neither reads nor writes
    holders: tuple[Term, ...] = ()  # the values that have one,
    losers: tuple[Term, ...] = ()  # and those that are in memory
    registers: tuple[str, ...] = ()  # the one that is free, or those that the instruction takes
    callee: str | None = None
    is_outside: bool = False  # of the loop that pays
    has_tuples: bool = False  # some values of this file take several registers


class SpilledValue(Struct, frozen=True):
    term: Term
    reason: Reason
    spills: int
    reloads: int
    cost: float
    accesses: tuple[Site, ...]  # the most frequent first


class Pressure(Struct, frozen=True):
    """Of one register file, at each instruction of a loop and its inner loops."""

    ids: tuple[int, ...]
    needs: tuple[int, ...]  # registers that the live values would take,
    limits: tuple[int, ...]  # and that they may have: fewer across a call
    registers: int  # the limit elsewhere


class Loop(Struct, frozen=True):
    """Its own blocks, without those of inner loops. The code outside all loops is one of depth 0."""

    header: str
    depth: int
    source: SourceLine | None
    frequency: float  # of its header
    values: tuple[SpilledValue, ...]  # the most expensive first
    pressure: dict[str, Pressure] = {}  # by file, where it was asked for

    @property
    def spills(self) -> int:
        return sum(value.spills for value in self.values)

    @property
    def reloads(self) -> int:
        return sum(value.reloads for value in self.values)

    @property
    def cost(self) -> float:
        return sum(value.cost for value in self.values)


class FunctionSpills(Struct, frozen=True):
    name: str
    pass_name: str  # the listing that was counted
    loops: tuple[Loop, ...] = ()  # those that pay, the most expensive first
    has_frequencies: bool = False  # the compiler's; if not, a loop is taken to run ten times
    loop_lines: tuple[int, ...] = ()  # of all its loops, whether they pay or not
    skipped: str | None = None  # why it has no allocation to count

    @property
    def cost(self) -> float:
        return sum(loop.cost for loop in self.loops)
