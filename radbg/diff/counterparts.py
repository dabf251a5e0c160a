"""Which function of one run is which of another, and which pass."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot


class Numbered(NamedTuple):
    number: int  # in its run, from 0
    function: Function


def function_pairs(
    left: Iterable[Function], right: Iterable[Function]
) -> Iterator[tuple[Numbered | None, Numbered | None]]:
    """By name, as soon as both are read. The rest go in order, for a name may hold a line number."""
    waiting: list[dict[str, deque[Numbered]]] = [defaultdict(deque), defaultdict(deque)]
    for number, functions in enumerate(zip_longest(left, right)):
        for side, function in enumerate(functions):
            if function:
                waiting[side][function.name].append(Numbered(number, function))
                if all(each[function.name] for each in waiting):
                    yield waiting[0][function.name].popleft(), waiting[1][function.name].popleft()
    ours, theirs = (sorted(each for queue in side.values() for each in queue) for side in waiting)
    if len(ours) == len(theirs):
        yield from zip(ours, theirs, strict=True)
    else:
        yield from [*((each, None) for each in ours), *((None, each) for each in theirs)]


def find_twin(wanted: Numbered, functions: Iterable[Function]) -> Function:
    """The function of that name, the nearest in place if there are several; else the one in its place."""
    candidates = [
        (function.name != wanted.function.name, abs(number - wanted.number), function)
        for number, function in enumerate(functions)
        if function.snapshots and (number == wanted.number or function.name == wanted.function.name)
    ]
    if not candidates:
        raise InputError(f"the other run has no code for function {wanted.function.name}")
    return min(candidates, key=lambda each: each[:2])[2]


def counterpart(snapshot: Snapshot, function: Function, other: Function) -> Snapshot | None:
    """The other function's pass of the same name. The last passes go together whatever they are called."""
    is_last = snapshot is function.snapshots[-1] and other.snapshots
    namesakes = (each for each in other.snapshots if each.name == snapshot.name)
    return next(namesakes, other.snapshots[-1] if is_last else None)


def find_pass(function: Function, wanted: str) -> Snapshot:
    """By its name, in any case, or by its index from 0."""
    for index, snapshot in enumerate(function.snapshots):
        if wanted.casefold() in (snapshot.name.casefold(), str(index)):
            return snapshot
    known = ", ".join(f"{index} {each.name}" for index, each in enumerate(function.snapshots))
    raise InputError(f"{function.name} has no pass {wanted!r}; it has {known or 'none'}")
