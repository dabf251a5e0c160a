"""A stored snapshot's instructions and pressure, by position."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import overload

from ra_engine.ir.code import Instruction
from ra_engine.trace.pages import Chunks, Rows
from ra_engine.trace.records import Listing, PressureRecord

_Chunk = tuple[Instruction, ...]


class Code(Sequence[Instruction]):
    def __init__(self, chunks: Chunks, listing: Listing) -> None:
        self._chunks, self._listing = chunks, listing
        self._bounds = (*listing.starts, listing.count)
        if listing.starts[0]:
            raise chunks.damaged("a pass has no first instruction")

    def __len__(self) -> int:
        return self._listing.count

    @overload
    def __getitem__(self, index: int) -> Instruction: ...
    @overload
    def __getitem__(self, index: slice) -> list[Instruction]: ...
    def __getitem__(self, index: int | slice) -> Instruction | list[Instruction]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        position = range(len(self))[index]
        number = bisect_right(self._listing.starts, position) - 1
        return self.chunk(number)[position - self._bounds[number]]

    def __iter__(self) -> Iterator[Instruction]:
        for number in range(len(self._listing.code)):
            yield from self.chunk(number)

    def chunk(self, number: int) -> _Chunk:
        chunk = self._chunks.get(self._listing.code[number], _Chunk)
        if len(chunk) != self._bounds[number + 1] - self._bounds[number]:
            raise self._chunks.damaged("a chunk has the wrong number of instructions")
        return chunk


class Pressure(Rows[int]):
    """How many registers or slots of one file are in use at each position. Reserved ones do not count."""

    def __init__(self, chunks: Chunks, record: PressureRecord) -> None:
        super().__init__(chunks, record.counts, int)
        self.profile = record.profile  # at most 1,024 points: the most in each run of `stride` positions
        self.stride = max(1, record.stride)

    @property
    def peak(self) -> int:
        return max(self.profile, default=0)
