"""What a trace's frames hold, beside the model's own records. A field of type Offset refers to a chunk.

A position counts a snapshot's instructions in listing order, from 0.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

from msgspec import Struct, field

from ra_engine.explain.coverage import Totals
from ra_engine.ir.code import Edge, Value
from ra_engine.ir.run import PassError
from ra_engine.ir.target import Convention, Location, RegisterClass, RegisterFile
from ra_engine.reaching.locations import Key
from ra_engine.reaching.segments import IncomingEdge
from ra_engine.reaching.state import Origin, Pieces
from ra_engine.trace.pages import Count, KeyedPages, Pages

Offset = int
TableName = Literal["intervals", "merged", "affinities", "slots", "frame", "joins", "decisions"]


class Header(Struct, frozen=True):
    producer: str
    source: str | None
    options: dict[str, str]
    engine_version: int | None = None


class TargetRecord(Struct, frozen=True):
    name: str
    files: tuple[RegisterFile, ...]
    classes: tuple[RegisterClass, ...]
    names: dict[str, Location]
    convention: Convention = field(default_factory=Convention)


class FunctionRecord(Struct, frozen=True):
    name: str
    target: Offset
    notes: tuple[str, ...]
    unchecked: str | None
    registers: dict[str, int]
    first_line: int | None  # of the excerpt; None where there is none
    excerpt: Pages
    source: Offset | None = None
    passes_not_checked: dict[str, str] = field(default_factory=dict)


class PassEntry(Struct, frozen=True):
    """All that a strip of passes shows."""

    name: str
    reference: str | None
    instructions: Count
    failures: Count
    checked: Count  # uses
    unchecked: Count
    decisions: Count | None
    body: Offset
    written_only: Count = 0
    # Of the function, were this its last pass, as it is in a trace that is cut short here:
    totals: Totals = field(default_factory=Totals)
    gap: str | None = None
    notes: tuple[str, ...] = ()


class FunctionEntry(Struct, frozen=True, array_like=True):
    """All that a list of functions shows."""

    name: str
    instructions: Count  # in its last pass
    failures: Count  # each once, however many passes show it
    first_failing_pass: str | None
    unchecked: str | None
    record: Offset
    passes: tuple[Offset, ...]
    totals: Totals = field(default_factory=Totals)

    @classmethod
    def of(cls, offset: Offset, record: FunctionRecord, passes: dict[Offset, PassEntry]) -> "FunctionEntry":
        last = passes[max(passes)] if passes else None
        return cls(
            name=record.name,
            instructions=last.instructions if last else 0,
            failures=last.totals.failures if last else 0,
            first_failing_pass=next((entry.name for entry in passes.values() if entry.failures), None),
            unchecked=last.gap if last and record.unchecked is None else record.unchecked,
            record=offset,
            passes=tuple(passes),
            totals=last.totals if last else Totals(functions=1),
        )


class Index(Struct, frozen=True):
    functions: Pages
    by_name: KeyedPages[str]
    failing: Pages  # the indexes of functions with a failure,
    unchecked: Pages  # and of those that cannot be checked
    totals: Totals = field(default_factory=Totals)


class BlockEntry(Struct, frozen=True, array_like=True, gc=False):
    name: str
    start: Count  # positions, the end not included
    end: Count
    successors: tuple[Edge, ...]
    predecessors: tuple[IncomingEdge, ...]
    loop_depth: Count
    line: int | None


class Sites(Struct, frozen=True, array_like=True, gc=False):
    """Sorted positions. An instruction that names the thing twice is there twice."""

    definitions: Sequence[int]
    uses: Sequence[int]


class Rename(Struct, frozen=True, array_like=True, gc=False):
    """A move or phi that passes one value on as another."""

    position: int
    source: str
    result: str


class Change(IntEnum):
    ADDED = 1
    CHANGED = 2


class PressureRecord(Struct, frozen=True):
    counts: Pages  # at each position
    profile: tuple[int, ...]  # the most in each run of `stride` positions
    stride: Count


class PlacesRecord(Struct, frozen=True):
    registers: tuple[Location, ...]
    atoms: tuple[Location, ...]
    locations: tuple[Location, ...]  # sorted: each that an operand or a clobber names
    only_clobbered: tuple[Count, ...] = ()  # the indexes of the registers that no operand touches


class SegmentState(Struct, frozen=True, array_like=True):
    """A run of one block within one chunk. Its state is given as changes to that of the one before it."""

    block: str
    start: Count
    end: Count
    is_reached: bool
    contents: tuple[tuple[Count, Pieces], ...]  # at its entry, by register
    now_live: tuple[Key, ...]  # at its exit
    now_dead: tuple[Key, ...]


class StateChunk(Struct, frozen=True):
    """What it takes to enter one chunk of code."""

    segments: tuple[SegmentState, ...]
    values: tuple[tuple[Value, Origin], ...]  # that have no location and are live into a segment
    names: tuple[tuple[int, tuple[str, ...]], ...]  # by id: the reference's names for nameless definitions


class Listing(Struct, frozen=True):
    """The code, and all that follows from it alone. Passes that leave the code as it was share one."""

    count: Count
    starts: tuple[Count, ...]  # of each chunk: its first position,
    first_segments: tuple[Count, ...]  # its first segment,
    code: tuple[Offset, ...]  # its instructions
    states: tuple[Offset, ...]  # and its StateChunk
    blocks: Pages
    block_starts: Pages
    block_indexes: KeyedPages[str]
    ids: KeyedPages[int]
    lines: KeyedPages[int]
    opcodes: KeyedPages[str]
    values: KeyedPages[str]
    renames: KeyedPages[str]
    places: Offset
    location_sites: Pages  # in the order of PlacesRecord.locations
    pressure: dict[str, PressureRecord]

    def __post_init__(self) -> None:
        if not 0 < len(self.starts) == len(self.first_segments) == len(self.code) == len(self.states):
            raise ValueError("chunks are missing")
        if self.starts[0]:
            raise ValueError("the first instruction is missing")


class TableRecord(Struct, frozen=True):
    rows: Pages
    by_value: KeyedPages[str]
    by_instruction: KeyedPages[int]
    by_kind: KeyedPages[str]


class PassBody(Struct, frozen=True):
    line: int | None
    phi_copies: bool
    errors: tuple[PassError, ...]
    listing: Offset
    tables: dict[TableName, TableRecord]  # those that were recorded
    recovered: tuple[str, ...]
    failures: Pages
    failure_positions: Pages
    changes: KeyedPages[int]
    removed: KeyedPages[int]
    unproven: KeyedPages[int] = field(default_factory=lambda: KeyedPages(0, (), ()))
    own_rules: bool = True  # version 1 stored each pass with all its constraints
    trusted: bool = True  # and compared no opcodes
    scheduled: bool = False
    given: bool = False
    chained: bool = False
    spill_slots: tuple[Location, ...] | None = None
