"""Which function of one run is which of another, and which pass."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot


def function_pairs(
    left: Iterable[Function], right: Iterable[Function]
) -> Iterator[tuple[int, Function | None, Function | None]]:
    """By name, as soon as both are read. The rest go in order, for a name may hold a line number.

    Each pair comes with its index in the left run, or in the right if only that has it.
    """
    waiting: list[dict[str, deque[tuple[int, Function]]]] = [defaultdict(deque), defaultdict(deque)]
    for number, functions in enumerate(zip_longest(left, right)):
        for queues, function in zip(waiting, functions, strict=True):
            if function:
                queues[function.name].append((number, function))
                if waiting[0][function.name] and waiting[1][function.name]:
                    yield *waiting[0][function.name].popleft(), waiting[1][function.name].popleft()[1]
    ours, theirs = (sorted(chain(*queues.values())) for queues in waiting)
    if len(ours) == len(theirs):
        yield from ((*one, other[1]) for one, other in zip(ours, theirs, strict=True))
    else:
        yield from ((number, function, None) for number, function in ours)
        yield from ((number, None, function) for number, function in theirs)


def find_function(name: str, index: int, functions: Iterable[Function]) -> Function:
    """The function of that name, the nearest to the index if there are several; else the one there."""
    candidates = [
        (function.name != name, abs(number - index), number, function)
        for number, function in enumerate(functions)
        if function.snapshots and (number == index or function.name == name)
    ]
    if not candidates:
        raise InputError(f"the other run has no code for function {name}")
    return min(candidates)[-1]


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
