"""A snapshot as straight segments: blocks, cut where an edge leaves early and wherever the caller asks."""

from bisect import bisect_right
from collections.abc import Sequence

from msgspec import Struct

from ra_engine.ir.cfg import postorder
from ra_engine.ir.code import Block


class IncomingEdge(Struct, frozen=True, array_like=True, gc=False):
    """An edge, as its target sees it."""

    block: str  # that it comes from
    segment: int  # at whose end it leaves
    logical: bool = True
    physical: bool = True


class Segment(Struct):
    block: Block
    start: int  # positions, the end not included
    end: int
    is_first: bool  # of its block
    predecessors: list[IncomingEdge]


def split_into_segments(blocks: Sequence[Block], cuts: Sequence[int]) -> list[Segment]:
    """In listing order. `cuts` are sorted positions. Only an empty block gives an empty segment."""
    segments: list[Segment] = []
    arriving: dict[str, list[IncomingEdge]] = {block.name: [] for block in blocks}
    start = 0
    for block in blocks:
        end = start + len(block.instructions)
        leaves_at: dict[int | None, int] = {None: end}
        if early := {edge.after for edge in block.successors if edge.after is not None}:
            leaves_at |= {i.id: at for at, i in enumerate(block.instructions, start + 1) if i.id in early}
        ending_at: dict[int, int] = {}
        for stop in sorted({*cuts[bisect_right(cuts, start) : bisect_right(cuts, end)], *leaves_at.values()}):
            links = [IncomingEdge(block.name, len(segments) - 1)] if ending_at else arriving[block.name]
            segments.append(Segment(block, start, stop, not ending_at, links))
            ending_at[stop], start = len(segments) - 1, stop
        for edge in block.successors:
            link = IncomingEdge(block.name, ending_at[leaves_at[edge.after]], edge.logical, edge.physical)
            arriving[edge.target].append(link)
    return segments


def reverse_postorder(segments: Sequence[Segment]) -> list[int]:
    """Of the segments that the entry reaches."""
    successors: list[list[int]] = [[] for _ in segments]
    for index, segment in enumerate(segments):
        for link in segment.predecessors:
            successors[link.segment].append(index)
    return postorder(0, lambda index: reversed(successors[index]))[::-1]
