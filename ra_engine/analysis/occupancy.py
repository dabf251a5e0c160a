"""Which bytes of a file are taken during a range of points, without an interference graph.

Two ranges overlap exactly when one holds the other's start. So there are two segment trees: one
knows what covers a point, the other what starts within a range. All operations are logarithmic.
"""

from collections.abc import Iterable

from ra_engine.analysis.intervals import Range


class Occupancy:
    def __init__(self, points: int) -> None:
        self._leaves = points
        self._covering = [0] * (2 * points)
        self._starting = [0] * (2 * points)

    def take(self, ranges: Iterable[Range], mask: int) -> None:
        covering, starting = self._covering, self._starting
        for start, end in ranges:
            node = low = start + self._leaves
            high = end + self._leaves
            while node and starting[node] & mask != mask:
                starting[node] |= mask
                node >>= 1
            while low < high:
                if low & 1:
                    covering[low] |= mask
                if high & 1:
                    covering[high - 1] |= mask
                low = (low + 1) >> 1
                high >>= 1

    def taken(self, ranges: Iterable[Range]) -> int:
        covering, starting = self._covering, self._starting
        mask = 0
        for start, end in ranges:
            node = low = start + self._leaves
            high = end + self._leaves
            while node:
                if covering[node]:
                    mask |= covering[node]
                node >>= 1
            while low < high:
                if low & 1:
                    mask |= starting[low]
                if high & 1:
                    mask |= starting[high - 1]
                low = (low + 1) >> 1
                high >>= 1
        return mask
