"""An allocator's run: functions, each with the snapshot that every pass left."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from ra_engine.ir.code import Block, Instruction
from ra_engine.ir.source import SourceMap
from ra_engine.ir.tables import Decision, Tables
from ra_engine.ir.target import Location, Target


class Join(Struct, frozen=True, array_like=True, gc=False):
    """Where coalescing put a value. The offset is negative where it starts before its representative."""

    representative: str
    offset: int


class PassError(Struct, frozen=True, omit_defaults=True):
    """A failure that the allocator itself reports."""

    kind: str  # out-of-registers or crash
    message: str
    instruction: int | None = None
    line: int | None = None
    values: tuple[str, ...] = ()  # out-of-registers: those that compete
    raised_at: str | None = None  # a crash: its file and line


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The function after one pass. The first block is the entry."""

    name: str  # unique in its function
    blocks: tuple[Block, ...]
    reference: str | None = None  # the earlier snapshot whose program this must compute; None is itself
    phi_copies: bool = False  # phis are still to become copies, even those that have locations
    joins: Mapping[str, Join] | None = None  # once coalesced: values with no location live in these
    tables: Tables = field(default_factory=Tables)
    decisions: Sequence[Decision] | None = None  # None where they were not recorded
    errors: tuple[PassError, ...] = ()
    line: int | None = None
    own_rules: bool = False  # its operations keep none of the reference's constraints
    scheduled: bool = False  # its effects may have changed places within their blocks
    trusted: bool = False  # opcodes with no signature, and the order of effects and edges, are not compared
    spill_slots: tuple[Location, ...] | None = None  # all that exist, where the listing tells their sizes
    given: bool = False  # only a reference for what follows: it is not judged, not even against itself
    # One link of a chain, each the next one's reference. So what it calls undefined holds nothing, its moves
    # are judged only by what operations read, and its values need no locations.
    chained: bool = False

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def has_slot_for(self, access: Location) -> bool:
        """Whether an access to spill memory lies within one slot, as far as the listing tells."""
        slots = self._sorted_slots
        index = bisect_left(slots, Location(access.file, access.start + 1, 0))
        return self.spill_slots is None or (index > 0 and slots[index - 1].contains(access))

    @cached_property
    def _sorted_slots(self) -> list[Location]:
        return sorted(self.spill_slots or ())

    def is_copy(self, phi: Instruction) -> bool:
        """Whether a phi still moves its sources. If not, they must arrive in its own location."""
        return self.phi_copies or (self.joins is None and phi.defs[0].location is None)


class Excerpt(Struct, frozen=True):
    """The lines of a log that a function came from."""

    first_line: int
    lines: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    target: Target
    snapshots: tuple[Snapshot, ...]
    notes: tuple[str, ...] = ()  # what this kind of log cannot show, and what had to be assumed
    unchecked: str | None = None  # why its allocation cannot be checked, with the line
    registers: Mapping[str, int] = field(default_factory=dict)  # by file, from the compiler's statistics
    excerpt: Excerpt | None = None
    read_source: Callable[[], SourceMap] = SourceMap  # put off, since a verdict needs none of it
    passes_not_checked: Mapping[str, str] = field(default_factory=dict)  # by name, why not, with the line

    @cached_property
    def source(self) -> SourceMap:
        return self.read_source()

    @property
    def allocation(self) -> tuple[Snapshot, ...]:
        """The allocator's own passes, without the chains of other passes around them, if it has any."""
        return tuple(s for s in self.snapshots if not (s.given or s.chained)) or self.snapshots

    def reference_of(self, snapshot: Snapshot) -> Snapshot:
        return next((other for other in self.snapshots if other.name == snapshot.reference), snapshot)


@dataclass(frozen=True, eq=False)
class Run:
    """`functions` may be a generator, so that a long log is never in memory at once: iterate it once."""

    producer: str  # engine, aco, ir3, llvm, nv50, or an allocator's own name
    functions: Iterable[Function]
    source: str | None = None  # the name of the file that line numbers count in
    options: Mapping[str, str] = field(default_factory=dict)  # enough to repeat an engine run
    engine_version: int | None = None  # of the engine that can repeat it; None if another allocator made it
