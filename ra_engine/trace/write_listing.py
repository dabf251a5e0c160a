"""A snapshot's code in chunks, with its states and the indexes that spare a reader all scanning."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise

from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Instruction
from ra_engine.ir.target import Target
from ra_engine.reaching.locations import index_locations
from ra_engine.reaching.segments import Segment, split_into_segments
from ra_engine.trace.changes import Code
from ra_engine.trace.frames import FrameWriter
from ra_engine.trace.pages import SMALL_ROWS, write_lookup, write_rows
from ra_engine.trace.records import BlockEntry, Listing, Offset, PlacesRecord, PressureRecord
from ra_engine.trace.write_sites import SiteIndex
from ra_engine.trace.write_states import Reference, States
from ra_engine.validate.validator import Validation

_FEWEST, _USUAL, _MOST = 96, 256, 512  # instructions in a chunk
_PROFILE_POINTS = 1024
_LOCATIONS_PER_PAGE = 16


class ListingWriter:
    """For the snapshots of one function, in order."""

    def __init__(self, frames: FrameWriter, target: Target) -> None:
        self._frames, self._target = frames, target
        self._last_chunks: dict[int, tuple[list[Instruction], Offset]] = {}  # by their first id

    def write(self, code: Code, reference: Reference, validation: Callable[[], Validation]) -> Offset:
        frames, instructions = self._frames, code.instructions
        starts = _chunk_starts(instructions)
        segments = split_into_segments(code.blocks, starts)
        segment_starts = [segment.start for segment in segments]
        first_segments = [bisect_left(segment_starts, start) for start in starts]
        sites = SiteIndex(instructions)
        places = index_locations(self._target, sites.locations, instructions)
        states = States(code, segments, sites, places, reference, validation)
        locations = sorted(sites.locations)
        clobbered, named = (
            {span[0] for location in some for span in places.spans(location)}
            for some in (sites.locations.keys() - sites.operand_locations, sites.operand_locations)
        )
        unnamed = tuple(sorted(clobbered - named))
        blocks = _block_entries(code, segments)
        lines = {
            instruction.line: code.positions[instruction.id]
            for instruction in reversed(instructions)
            if instruction.line is not None
        }
        listing = Listing(
            count=len(instructions),
            starts=tuple(starts),
            first_segments=tuple(first_segments),
            code=self._code_chunks(instructions, starts),
            states=tuple(
                frames.chunk(states.chunk(range(*span)))
                for span in pairwise([*first_segments, len(segments)])
            ),
            blocks=write_rows(frames, blocks),
            block_starts=write_rows(frames, [block.start for block in blocks], SMALL_ROWS),
            block_indexes=write_lookup(frames, {block.name: index for index, block in enumerate(blocks)}),
            ids=write_lookup(frames, code.positions),
            lines=write_lookup(frames, lines),
            opcodes=write_lookup(frames, sites.opcodes),
            values=write_lookup(frames, sites.values),
            renames=write_lookup(frames, sites.renames),
            places=frames.chunk(
                PlacesRecord(tuple(places.registers), tuple(places.atoms), tuple(locations), unnamed)
            ),
            location_sites=write_rows(frames, [sites.locations[at] for at in locations], _LOCATIONS_PER_PAGE),
            pressure={file: self._pressure(counts) for file, counts in states.liveness.pressure().items()},
        )
        return frames.chunk(listing)

    def _code_chunks(self, instructions: list[Instruction], starts: Sequence[int]) -> tuple[Offset, ...]:
        chunks = {}
        for start, end in pairwise([*starts, len(instructions)]):
            chunk = instructions[start:end]
            first = chunk[0].id if chunk else -1
            last = self._last_chunks.get(first)
            chunks[first] = last if last and last[0] == chunk else (chunk, self._frames.chunk(chunk))
        self._last_chunks = chunks
        return tuple(offset for _, offset in chunks.values())

    def _pressure(self, counts: list[int]) -> PressureRecord:
        stride = max(1, -(-len(counts) // _PROFILE_POINTS))
        profile = tuple(max(counts[at : at + stride]) for at in range(0, len(counts), stride))
        return PressureRecord(write_rows(self._frames, counts, SMALL_ROWS), profile, stride)


def _chunk_starts(instructions: Sequence[Instruction]) -> list[int]:
    """Ids choose the cuts, not positions, so that an insertion leaves the chunks after it as they were."""
    starts = [0]
    wanted = [position for position, instruction in enumerate(instructions) if instruction.id % _USUAL == 0]
    for position in [*wanted, len(instructions)]:
        while position - starts[-1] > _MOST:
            starts.append(starts[-1] + _USUAL)
        if position - starts[-1] >= _FEWEST and position < len(instructions):
            starts.append(position)
    return starts


def _block_entries(code: Code, segments: Sequence[Segment]) -> list[BlockEntry]:
    depths = ControlFlow(code.blocks).depth
    return [
        BlockEntry(
            segment.block.name,
            segment.start,
            segment.start + len(segment.block.instructions),
            segment.block.successors,
            tuple(segment.predecessors),
            depths[segment.block.name],
            segment.block.line,
        )
        for segment in segments
        if segment.is_first
    ]
