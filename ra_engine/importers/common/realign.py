"""Put an allocator's output back on its input's control-flow graph, after blocks vanished or merged.

    input    a -> b -> c -> d       b held only a copy, and is gone; d was appended to c
    output   a ------> c+d          so an empty b goes back on the edge, and c+d is cut in two

An edge is redirected only where both listings arrive at the same code, so the validator still sees any other.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Piece(NamedTuple):
    """A stretch of the output. It has the name of the input's block that it stands for, or a new one."""

    exits: Sequence[str]  # in the order of the input block's own
    is_empty: bool  # it has no code but a plain jump
    has_branch: bool = False
    unordered: int = 0  # so many of its last exits may come in any order, as those of a computed jump


def realigned(inputs: Mapping[str, Sequence[str]], pieces: Mapping[str, Piece]) -> dict[str, list[str]]:
    """The exits of every piece, and of each input block that has none and so comes back empty."""
    destinations = _Destinations(inputs, pieces)
    exits = {name: list(targets) for name, targets in inputs.items()}
    exits |= {name: list(piece.exits) for name, piece in pieces.items()}
    claimed: dict[str, str] = {}  # added blocks, each with the input's block that it was led to

    def lead(source: str, index: int, wanted: str) -> None:
        passed = set()
        while (target := exits[source][index]) not in inputs and target not in passed:
            if len(exits[target]) != 1 or claimed.setdefault(target, wanted) != wanted:
                return
            passed.add(target)
            source, index = target, 0
        if target in inputs and destinations[target] == destinations[wanted]:
            exits[source][index] = wanted

    for name, piece in pieces.items():
        wanted = inputs.get(name, ())
        if len(wanted) == len(piece.exits):
            if piece.unordered > 1:
                ranks = {destinations[target]: rank for rank, target in enumerate(wanted)}
                free = exits[name][-piece.unordered :]
                free.sort(key=lambda to: ranks.get(destinations[to], -1) if to in inputs else -1)
                exits[name][-piece.unordered :] = free
            for index, target in enumerate(wanted):
                lead(name, index, target)
        elif len(piece.exits) == 1 and not piece.has_branch and len({destinations[to] for to in wanted}) == 1:
            lead(name, 0, wanted[0])
            if exits[name] == [wanted[0]]:  # both legs of a branch became empty, and it was deleted
                exits[name] = list(wanted)
    return exits


class _Destinations(dict[str, str]):
    """For each of the input's blocks, the first with code that all its paths reach in the output."""

    def __init__(self, inputs: Mapping[str, Sequence[str]], pieces: Mapping[str, Piece]) -> None:
        self._inputs, self._pieces = inputs, pieces

    def __missing__(self, start: str) -> str:
        pending = [start]
        entered = {start}
        while pending:
            name = pending[-1]
            is_empty = name not in self._pieces or self._pieces[name].is_empty
            onward = self._inputs[name] if is_empty else ()
            if fresh := next((to for to in onward if to not in self and to not in entered), None):
                entered.add(fresh)
                pending.append(fresh)
                continue
            ends = {self.get(to, to) for to in onward}
            self[pending.pop()] = ends.pop() if len(ends) == 1 else name
        return self[start]
