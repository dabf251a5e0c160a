"""Which function of one run is which of another, and which pass."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot


class IndexedFunction(NamedTuple):
    number: int  # in its run, from 0
    function: Function


def function_pairs(
    left: Iterable[Function], right: Iterable[Function]
) -> Iterator[tuple[IndexedFunction | None, IndexedFunction | None]]:
    """By name, as soon as both are read. The rest go in order, for a name may hold a line number."""
    waiting: list[dict[str, deque[IndexedFunction]]] = [defaultdict(deque), defaultdict(deque)]
    for number, functions in enumerate(zip_longest(left, right)):
        for side, function in enumerate(functions):
            if function:
                waiting[side][function.name].append(IndexedFunction(number, function))
                if all(queues[function.name] for queues in waiting):
                    yield waiting[0][function.name].popleft(), waiting[1][function.name].popleft()
    ours, theirs = (sorted(indexed for queue in side.values() for indexed in queue) for side in waiting)
    if len(ours) == len(theirs):
        yield from zip(ours, theirs, strict=True)
    else:
        yield from [*((indexed, None) for indexed in ours), *((None, indexed) for indexed in theirs)]


def find_function(wanted: IndexedFunction, functions: Iterable[Function]) -> Function:
    """The function of that name, the nearest in place if there are several; else the one in its place."""
    candidates = [
        (function.name != wanted.function.name, abs(number - wanted.number), function)
        for number, function in enumerate(functions)
        if function.snapshots and (number == wanted.number or function.name == wanted.function.name)
    ]
    if not candidates:
        raise InputError(f"the other run has no code for function {wanted.function.name}")
    return min(candidates, key=lambda candidate: candidate[:2])[2]


def counterpart(snapshot: Snapshot, function: Function, other: Function) -> Snapshot | None:
    """The other function's pass of the same name. The last passes go together whatever they are called."""
    is_last = snapshot is function.snapshots[-1] and other.snapshots
    namesakes = (candidate for candidate in other.snapshots if candidate.name == snapshot.name)
    return next(namesakes, other.snapshots[-1] if is_last else None)


def find_pass(function: Function, wanted: str) -> Snapshot:
    """By its name, in any case, or by its index from 0."""
    for index, snapshot in enumerate(function.snapshots):
        if wanted.casefold() in (snapshot.name.casefold(), str(index)):
            return snapshot
    known = ", ".join(f"{index} {snapshot.name}" for index, snapshot in enumerate(function.snapshots))
    raise InputError(f"{function.name} has no pass {wanted!r}; it has {known or 'none'}")
