"""One pass of a trace. Nothing here but `load` decodes more than a few chunks.

Positions count the instructions in listing order, from 0. Lists of positions are sorted, ready for `bisect`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Generic, TypeVar

from ra_engine.explain.coverage import UNCHECKED_USE, gap_text
from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Block, Instruction
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.source import SourceMap
from ra_engine.ir.tables import AffinityGroup, Decision, Interval, MergedGroup, Slot, Tables, Variable
from ra_engine.ir.target import Location, Target
from ra_engine.ir.well_formed import require_well_formed
from ra_engine.trace.pages import Chunks, Lookup, Rows, UnevenPages
from ra_engine.trace.read_state import Arrival, State, StateReader
from ra_engine.trace.records import (
    BlockEntry,
    Change,
    Listing,
    PassBody,
    PassEntry,
    PlacesRecord,
    PressureRecord,
    Rename,
    Sites,
    TableName,
    TableRecord,
)
from ra_engine.validate.failures import Gap

T = TypeVar("T")
Numbers = tuple[int, ...]
Loaded = dict[object, Any]  # what `load` has made of chunks so far, for later snapshots to share


class Table(Rows[T], Generic[T]):
    """Rows, and the indexes of those that are about something."""

    def __init__(self, chunks: Chunks, record: TableRecord, row: type[T]) -> None:
        super().__init__(chunks, record.rows, row)
        self.by_value = Lookup(chunks, record.by_value, str, Numbers)  # any table; a value's name has no %
        self.by_instruction = Lookup(chunks, record.by_instruction, int, Numbers)  # decisions and slots
        self.by_kind = Lookup(chunks, record.by_kind, str, Numbers)  # decisions


class Pressure(Rows[int]):
    """How many registers or slots of one file are in use at each position. Reserved ones do not count."""

    def __init__(self, chunks: Chunks, record: PressureRecord) -> None:
        super().__init__(chunks, record.counts, int)
        self.profile = record.profile  # at most 1,024 points: the most in each run of `stride` positions
        self.stride, self.peak = max(1, record.stride), max(record.profile, default=0)


class TracedSnapshot:
    def __init__(
        self,
        chunks: Chunks,
        target: Target,
        entry: PassEntry,
        index: int,
        read_source: Callable[[], SourceMap],
    ) -> None:
        self._chunks, self._read_source = chunks, read_source
        self._body = body = chunks.get(entry.body, PassBody)
        self._listing = listing = chunks.get(body.listing, Listing)
        self.target, self.index, self.name, self.reference = target, index, entry.name, entry.reference
        self.line, self.phi_copies, self.errors = body.line, body.phi_copies, body.errors

        self.instructions = Rows(
            chunks, UnevenPages(listing.count, listing.starts, listing.code), Instruction
        )
        self.blocks = Rows(chunks, listing.blocks, BlockEntry)
        self.block_starts = Rows(chunks, listing.block_starts, int)
        self.block_indexes = Lookup(chunks, listing.block_indexes, str, int)  # by name
        self.ids = Lookup(chunks, listing.ids, int, int)  # positions by instruction id,
        self.lines = Lookup(chunks, listing.lines, int, int)  # by line,
        self.opcodes = Lookup(chunks, listing.opcodes, str, Numbers)  # and by opcode
        self.values = Lookup(chunks, listing.values, str, Sites)  # by name, without the %
        self.renames = Lookup(chunks, listing.renames, str, tuple[Rename, ...])  # from and to each value
        self.pressure = {file: Pressure(chunks, record) for file, record in listing.pressure.items()}

        self.failures = Rows(chunks, body.failures, Explanation)  # in the order of
        self.failure_positions = Rows(chunks, body.failure_positions, int)
        # Against the pass before: by position, how it differs; and the positions in that pass of what is
        # gone, by the position here that they would come before (which may be one past the last).
        self.changes = Lookup(chunks, body.changes, int, Change)
        self.removed = Lookup(chunks, body.removed, int, Numbers)
        self._unproven = Lookup(chunks, body.unproven, int, tuple[Gap, ...])

        # None where it was not recorded.
        self.intervals = self._table("intervals", Interval)
        self.merged = self._table("merged", MergedGroup)
        self.affinities = self._table("affinities", AffinityGroup)
        self.slots = self._table("slots", Slot)
        self.frame = self._table("frame", Variable)
        self.joins = self._table("joins", tuple[str, Join])
        self.decisions = self._table("decisions", Decision)
        self.recovered = body.recovered

    @cached_property
    def source(self) -> SourceMap:
        """That of its function."""
        return self._read_source()

    def _table(self, name: TableName, row: type[T]) -> Table[T] | None:
        record = self._body.tables.get(name)
        return None if record is None else Table(self._chunks, record, row)

    def block_index_at(self, position: int) -> int:
        index = bisect_right(self.block_starts, max(0, position)) - 1
        if not 0 <= index < len(self.blocks):
            raise self._chunks.damaged(f"an instruction of pass {self.name} is in no block")
        return index

    def block_at(self, position: int) -> BlockEntry:
        return self.blocks[self.block_index_at(position)]

    def instruction(self, id: int) -> Instruction | None:
        position = self.ids.get(id)
        return None if position is None else self.instructions[position]

    def failures_at(self, position: int) -> range:
        """Their indexes."""
        return range(
            bisect_left(self.failure_positions, position), bisect_right(self.failure_positions, position)
        )

    @cached_property
    def unchecked_positions(self) -> list[int]:
        return [position for position, _ in self._unproven.items()]

    def why_unchecked(self, position: int) -> str | None:
        gaps = self._unproven.get(position)
        return None if gaps is None else "; ".join(map(gap_text, gaps)) or UNCHECKED_USE

    @cached_property
    def _places(self) -> PlacesRecord:
        return self._chunks.get(self._listing.places, PlacesRecord)

    @property
    def registers(self) -> Sequence[Location]:
        """The whole registers and slots that the code touches, sorted. All others are undef throughout."""
        return self._places.registers

    @cached_property
    def operand_registers(self) -> Sequence[Location]:
        """Without those that are only clobbered, as most of a CPU's are by any call."""
        others = set(self._places.only_clobbered)
        return [register for index, register in enumerate(self.registers) if index not in others]

    def location_sites(self, location: Location) -> Sites:
        """Where any of its bytes is written or clobbered, and read."""
        rows = Rows(self._chunks, self._listing.location_sites, Sites)
        named = self._places.locations
        first, last = (bisect_left(named, Location(location.file, start, 0)) for start in (0, location.end))
        found = [rows[index] for index in range(first, last) if named[index].end > location.start]
        return Sites(
            sorted(set(chain.from_iterable(sites.definitions for sites in found))),
            sorted(set(chain.from_iterable(sites.uses for sites in found))),
        )

    @cached_property
    def _states(self) -> StateReader:
        return StateReader(self._chunks, self._listing, self.target, self._places, self.instructions)

    def state_before(self, position: int) -> State:
        return self._states.around(position)[0]

    def state_after(self, position: int) -> State:
        return self._states.around(position)[1]

    def arrivals(self, block: str, location: Location) -> list[Arrival]:
        """What each predecessor brings in a location: why its bytes are overdefined or merged."""
        index = self.block_indexes.get(block)
        return [] if index is None else self._states.arrivals(self.blocks[index].predecessors, location)

    def load(self, loaded: Loaded | None = None) -> Snapshot:
        """The whole snapshot as the model."""
        loaded = {} if loaded is None else loaded
        is_new = self._body.listing not in loaded
        if is_new:
            loaded[self._body.listing] = tuple(self._load_blocks(loaded))
        snapshot = Snapshot(
            self.name,
            loaded[self._body.listing],
            self.reference,
            self.phi_copies,
            None if self.joins is None else dict(self.joins),
            Tables(
                _whole(self.intervals),
                _whole(self.merged),
                _whole(self.affinities),
                _whole(self.slots),
                _whole(self.frame),
                self.recovered,
            ),
            _whole(self.decisions),
            self.errors,
            self.line,
            own_rules=self._body.own_rules,
            scheduled=self._body.scheduled,
            trusted=self._body.trusted,
            given=self._body.given,
            chained=self._body.chained,
            spill_slots=self._body.spill_slots,
        )
        if is_new or self.slots or self.affinities:
            require_well_formed(snapshot, self.target)
        return snapshot

    def _load_blocks(self, loaded: Loaded) -> Iterator[Block]:
        instructions: list[Instruction] = []
        for index, offset in enumerate(self._listing.code):
            if ("code", offset) not in loaded:
                loaded["code", offset] = self.instructions.page(index)
            instructions += loaded["code", offset]
        mismatch = f"the blocks of pass {self.name} do not match its instructions"
        end = 0
        for entry in self.blocks:
            if not end == entry.start <= entry.end:
                raise self._chunks.damaged(mismatch)
            end = entry.end
            yield Block(entry.name, tuple(instructions[entry.start : end]), entry.successors, entry.line)
        if end != len(instructions):
            raise self._chunks.damaged(mismatch)


def _whole(table: Table[T] | None) -> tuple[T, ...] | None:
    return None if table is None else tuple(table)
