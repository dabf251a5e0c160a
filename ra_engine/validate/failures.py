"""What the validator finds, a record for each rule. They hold no sentence: explain/ words them."""

from enum import StrEnum

from msgspec import Struct

from ra_engine.ir.code import Edge, Instruction, Operand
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
    ALTERED_OPERATION = "altered-operation"
    CONTROL_FLOW = "control-flow"
    SKIPPED_CODE = "skipped-code"
    STALE_MERGED_DEFINITION = "stale-merged-definition"
    SHORT_INTERVAL = "short-interval"
    SPLIT_AFFINITY = "split-affinity"
    OUT_OF_REGISTERS = "out-of-registers"
    CRASH = "crash"


class Site(Struct, frozen=True, omit_defaults=True):
    """An instruction of the checked snapshot, or one that only its reference has."""

    instruction: int
    block: str
    line: int | None = None
    in_reference: bool = False
    opcode: str = ""
    shares_line: bool = False

    @classmethod
    def of(cls, instruction: Instruction, block: str, in_reference: bool = False) -> "Site":
        return cls(
            instruction.id, block, instruction.line, in_reference, instruction.opcode, instruction.shares_line
        )

    def __str__(self) -> str:
        return (
            f"line {self.line}" if self.line and not self.shares_line else f"{self.block}:{self.instruction}"
        )


class Failure(Struct, frozen=True, omit_defaults=True, kw_only=True, tag=True):
    kind: str  # a Kind; an allocator's own error may have another
    site: Site | None = None
    operand: int | None = None  # the index of the use at fault
    location: Location | None = None  # None before registers are assigned


class WrongRead(Failure, frozen=True, kw_only=True):
    """Some path brings the use something else. Its kind tells what the paths bring."""

    expected: Operand  # the reference's


class UnreachedUse(Failure, frozen=True, kw_only=True):
    kind: str = Kind.UNDEFINED_VALUE
    value: str


class Redefinition(Failure, frozen=True, kw_only=True):
    kind: str = Kind.REDEFINED_VALUE
    value: str
    first: Site


class MisnamedOperand(Failure, frozen=True, kw_only=True):
    kind: str = Kind.MISNAMED_OPERAND
    expected: str
    actual: str


class InactiveLaneClobber(Failure, frozen=True, kw_only=True):
    kind: str = Kind.SLEEPING_CLOBBER
    victim: Location  # the reference's name for what is lost
    edge: tuple[str, str]  # on which those lanes wait


class MisplacedOperand(Failure, frozen=True, kw_only=True):
    """It breaks the rule of its kind: bounds, fixed, class or alignment."""

    actual: Operand


class BrokenTie(Failure, frozen=True, kw_only=True):
    kind: str = Kind.TIED
    use: Operand
    result: Operand


class EarlyClobber(Failure, frozen=True, kw_only=True):
    kind: str = Kind.EARLY_CLOBBER
    use: Operand
    result: Operand


class OverlappingResults(Failure, frozen=True, kw_only=True):
    kind: str = Kind.OVERLAPPING_DEFINITIONS
    results: tuple[Operand, Operand]
    of_two_phis: bool = False


class MisplacedPhiSource(Failure, frozen=True, kw_only=True):
    kind: str = Kind.PHI_LOCATION
    use: Operand
    result: Operand
    predecessor: str


class MissingPhiSource(Failure, frozen=True, kw_only=True):
    kind: str = Kind.PHI_SOURCES
    predecessor: str


class MissingOperation(Failure, frozen=True, kw_only=True):
    kind: str = Kind.MISSING_OPERATION


class ChangedOperation(Failure, frozen=True, kw_only=True):
    """With neither field, the reference lacks it, and it has an effect."""

    kind: str = Kind.CHANGED_OPERATION
    reference_block: str | None = None
    reference_uses: int | None = None


class ReorderedEffect(Failure, frozen=True, kw_only=True):
    kind: str = Kind.CHANGED_OPERATION
    passed: Site  # the effect that came after it in the reference


class AlteredOperation(Failure, frozen=True, kw_only=True):
    kind: str = Kind.ALTERED_OPERATION
    expected: tuple[str, ...]  # signatures
    actual: tuple[str, ...]


class ChangedControlFlow(Failure, frozen=True, kw_only=True):
    kind: str = Kind.CONTROL_FLOW
    block: str | None  # None for the way into the function
    expected: tuple[Edge, ...]
    actual: tuple[Edge, ...]


class SkippedCode(Failure, frozen=True, kw_only=True):
    kind: str = Kind.SKIPPED_CODE
    entry: Site  # on which the edge lands
    predecessor: str


class StaleMergedDefinition(Failure, frozen=True, kw_only=True):
    kind: str = Kind.STALE_MERGED_DEFINITION
    representative: str
    value: str
    deleted: int  # the id of the instruction that defined `value`


class ShortInterval(Failure, frozen=True, kw_only=True):
    """The site is the first instruction across which the value is live, and its interval is not."""

    kind: str = Kind.SHORT_INTERVAL
    value: str
    ranges: tuple[tuple[int, int], ...]  # as recorded
    position: int  # of the site
    use: Site  # that still needs the value


class SplitAffinity(Failure, frozen=True, kw_only=True):
    kind: str = Kind.SPLIT_AFFINITY
    members: tuple[str, str]  # the first is in `location`
    expected: Location  # where the second is


class AllocatorError(Failure, frozen=True, kw_only=True):
    text: str  # the allocator's own words
    values: tuple[str, ...] = ()  # out-of-registers: those that are live there
    raised_at: str | None = None  # of a crash


class GapKind(StrEnum):
    UNJUDGED = "unjudged"  # `detail` is the importer's reason
    OPCODE = "opcode"  # or attributes; `detail` is the reference's
    SUCCESSOR_ORDER = "successor-order"
    EFFECT_ORDER = "effect-order"  # `detail` is the opcode of the effect that it passed
    UNREACHABLE = "unreachable"
    NO_LOCATION = "no-location"  # `detail` is the value
    NOTHING_CHECKED = "nothing-checked"


class Gap(Struct, frozen=True, omit_defaults=True):
    """A part of the proof that is missing. It makes the function unchecked."""

    kind: GapKind
    site: Site | None = None
    detail: str = ""


class Verdict(Struct, frozen=True):
    failures: tuple[Failure, ...]  # in listing order
    checked: int  # uses
    unchecked: int
    unreachable: tuple[str, ...] = ()  # blocks with code that no edge leads to; their uses are unchecked
    written_only: int = 0  # reloads known only to follow a store of their extent; not among `checked`
    unchecked_sites: tuple[Site, ...] = ()  # the instructions with the unchecked uses, in listing order
    gaps: tuple[Gap, ...] = ()
