"""A failure's explanation, as data. wording.py puts it into words; traces store it."""

from enum import StrEnum, auto
from typing import TYPE_CHECKING, Generic, TypeVar, Union

from msgspec import Struct

from ra_engine.ir.code import Instruction, Operand
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Location
from ra_engine.validate.failures import AllocatorError, Failure, Site, WrongRead

if TYPE_CHECKING:
    AnyFailure = Failure
else:  # a trace tells them apart by their classes' names
    AnyFailure = Union[tuple(Failure.__subclasses__())]  # noqa: UP007


class Content(StrEnum):
    """What a wrong read finds."""

    VALUE = auto()
    UNDEF = auto()
    ENTRY_VALUE = auto()
    LEFTOVER = auto()  # of a clobber, or of a result that has no name
    UNPAIRED_RESULT = auto()
    EARLIER_ITERATION = auto()
    OLDER_DEFINITION = auto()
    OTHER_PART = auto()
    LOW_PART = auto()


class Writer(StrEnum):
    """How the wrong data came to a place."""

    COPY = auto()
    SPILL = auto()
    RELOAD = auto()
    DEFINITION = auto()
    NAMELESS_DEFINITION = auto()
    CLOBBER = auto()
    NOTHING = auto()
    STORED_ON_OTHER_PATHS = auto()


class Fate(StrEnum):
    """What became of the right value."""

    DEFINED = auto()  # before it has a register
    PLACED = auto()
    INTACT = auto()
    SURVIVES = auto()
    LOST = auto()


class Mistake(StrEnum):
    """What the cause does wrong."""

    CHANGED_OPERAND = auto()
    WRONG_CONSTANT = auto()
    PARTIAL_RESULT = auto()
    UNKNOWN_MOVE = auto()
    OVERWRITES = auto()
    OVERLAPS = auto()
    CLOBBERS = auto()
    LIVE_ACROSS_CALL = auto()
    RESULTS_COLLIDE = auto()
    NO_RESULT = auto()
    LATE_DEFINITION = auto()
    DELETED_DEFINITION = auto()
    DEFINITION_OFF_PATH = auto()
    ABOVE_DEFINITION = auto()
    NO_DEFINITION = auto()
    UNPLACED_DEFINITION = auto()
    UNPLACED_USE = auto()
    MISPLACED_PHI_SOURCE = auto()
    WRONG_REGISTER = auto()
    MISSING_COPY = auto()
    MISSING_RELOAD = auto()
    NEVER_PUT_THERE = auto()
    WRONG_SLOT_STORED = auto()
    WRONG_SLOT_ON_THIS_PATH = auto()
    WRONG_SLOT_RELOADED = auto()
    DESTROYS_SLOT = auto()
    TEARS_SLOT = auto()
    LATE_STORE = auto()
    STORE_OFF_PATH = auto()
    STORE_BEFORE_DEFINITION = auto()
    MISSING_STORE = auto()
    PLACES_PHI_SOURCE = auto()
    STALE_ENTRY = auto()
    WRONG_DESTINATION = auto()
    NOT_STORED = auto()
    NOT_RELOADED = auto()
    NOT_COPIED = auto()
    NOT_REMATERIALIZED = auto()
    DELETED_MOVE = auto()
    TOO_NARROW = auto()
    TRUNCATES = auto()  # a move that leaves the rest of its destination undefined
    NARROW_SOURCE = auto()
    PLACES_OPERAND = auto()
    PLACES_IN_WIDER_FILE = auto()
    BREAKS_RULE = auto()


class Change(StrEnum):
    """What a repair does."""

    USE = auto()
    RESULT = auto()
    REASSIGN = auto()  # a result and all its uses
    STORE = auto()
    RELOAD = auto()
    COPY = auto()
    REMATERIALIZE = auto()
    RESTORE = auto()
    WIDEN = auto()
    OWN_SLOT = auto()  # a second, whole store, and the reload from there
    CONSTANT = auto()
    MOVE = auto()
    AS_IN_REFERENCE = auto()
    EXCHANGE_USES = auto()
    EXCHANGE_RESULTS = auto()


What = TypeVar("What", Content, Writer, Fate, Mistake, Change)


class Place(Struct, frozen=True, array_like=True):
    """A register or slot. Before those are assigned, the location's file is a value's name."""

    location: Location
    is_spill_id: bool = False


class Fact(Struct, Generic[What], frozen=True, omit_defaults=True):
    """One finding on the failing path. Its sentence in wording.py shows what each field is to it."""

    what: What
    site: Site | None = None
    place: Place | None = None
    name: Operand | None = None  # a value or constant besides the expected one
    other: Site | None = None
    other_places: tuple[Place, ...] = ()
    count: int = 0  # of instructions
    is_after: bool = False  # a place in the code: after the instruction, not before it
    part: tuple[int, int] | None = None  # from and to a byte of the value
    value: Operand | None = None  # where it is about another failure's right value


class Edit(Struct, frozen=True, array_like=True):
    block: str
    instruction: int | None  # None is the block's end
    replacement: tuple[Instruction, ...]


class Repair(Struct, frozen=True):
    """A single change with which the validator finds the failure gone, and no new one."""

    change: Fact[Change]
    edits: tuple[Edit, ...]
    cures: int  # failures of the pass


class Blame(Struct, frozen=True, omit_defaults=True):
    """The pass that broke it, and the decision."""

    pass_index: int
    original: "Explanation | None" = None  # the failure in that pass, if it is at another instruction there
    decision: Decision | None = None
    decision_pass: str = ""
    contradicted: Decision | None = None  # would be to blame, had it been carried out


class Explanation(Struct, frozen=True, omit_defaults=True):
    """A failure that breaks a rule by itself has no path, and nothing that lies on one."""

    failure: AnyFailure
    blame: Blame = Blame(0)
    place: Place | None = None  # that it reads
    expected: Operand | None = None
    reloaded: Operand | None = None  # the result of a reload whose slot has no name
    actual: Fact[Content] | None = None
    path: tuple[str, ...] = ()  # blocks from the entry, on which it goes wrong
    writers: tuple[Fact[Writer], ...] = ()  # back from the read
    fate: tuple[Fact[Fate], ...] = ()  # where the right value was put, and which copies of it survive
    mistake: Fact[Mistake] | None = None
    suspect: Fact[Mistake] | None = None  # what the path alone shows, where a repair overruled that
    victim: Operand | None = None  # the use, here or of a move on the way, that the mistake deprives
    repairs: tuple[Repair, ...] | None = None  # the likeliest first; None where none was looked for
    involved: tuple[int, ...] = ()  # ids of the right value's definition and the moves on its way

    @property
    def kind(self) -> str:
        return self.failure.kind

    @property
    def site(self) -> Site | None:
        return self.failure.site

    @property
    def operand(self) -> int | None:
        return self.failure.operand

    @property
    def location(self) -> Location | None:
        return self.failure.location

    @property
    def cause(self) -> Site | None:
        """None where the allocator reports the failure itself, and for wrong reads that are only listed."""
        if self.mistake:
            return self.mistake.site
        return None if isinstance(self.failure, AllocatorError | WrongRead) else self.site

    @property
    def sites(self) -> list[Site]:
        """All that it mentions."""
        sites = [
            self.site,
            self.cause,
            *(fact.site for fact in self.writers),
            *(fact.site for fact in self.fate),
        ]
        return list(dict.fromkeys(filter(None, sites)))
