"""What the validator answers."""

from enum import StrEnum

from msgspec import Struct

from ra_engine.ir.code import Instruction
from ra_engine.ir.target import Location


class Kind(StrEnum):
    """docs/reference/validator.md says what each means."""

    WRONG_VALUE = "wrong-value"
    OVERDEFINED = "overdefined"
    UNDEF = "undef"
    UNWRITTEN_SLOT = "unwritten-slot"
    TORN_SLOT = "torn-slot"
    UNDEFINED_VALUE = "undefined-value"
    REDEFINED_VALUE = "redefined-value"
    MISNAMED_OPERAND = "misnamed-operand"
    SLEEPING_CLOBBER = "sleeping-clobber"
    PHI_LOCATION = "phi-location"
    PHI_SOURCES = "phi-sources"
    BOUNDS = "bounds"
    CLASS = "class"
    ALIGNMENT = "alignment"
    FIXED = "fixed"
    TIED = "tied"
    EARLY_CLOBBER = "early-clobber"
    OVERLAPPING_DEFINITIONS = "overlapping-definitions"
    MISSING_OPERATION = "missing-operation"
    CHANGED_OPERATION = "changed-operation"
    CONTROL_FLOW = "control-flow"
    STALE_MERGED_DEFINITION = "stale-merged-definition"
    SPLIT_AFFINITY = "split-affinity"
    OUT_OF_REGISTERS = "out-of-registers"
    CRASH = "crash"


class Site(Struct, frozen=True, omit_defaults=True):
    """An instruction of the checked snapshot, or one that only its reference has."""

    instruction: int
    block: str
    line: int | None = None
    in_reference: bool = False

    @classmethod
    def of(cls, instruction: Instruction, block: str, in_reference: bool = False) -> "Site":
        return cls(instruction.id, block, instruction.line, in_reference)

    def __str__(self) -> str:
        return f"line {self.line}" if self.line else f"{self.block}:{self.instruction}"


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
