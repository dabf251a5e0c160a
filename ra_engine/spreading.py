"""Spread one log's functions over cores.

This process only cuts the log into functions, which is a few percent of the work. Workers parse them, and
send back what is wanted of each. Results and errors come in the log's order, as on one core.
"""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function
from ra_engine.sources import LogFunctions

Result = TypeVar("Result")
Read = Callable[[], Function]
Batch = list[bytes]  # pickled reads

BATCH_BYTES = 1 << 17  # some tens of milliseconds of work


def map_functions(
    work: Callable[[Function], Result], functions: Iterable[Function], cores: int = 1
) -> Generator[Result, None, None]:
    """`map`, for an open run's functions. `work` and its results must pickle. Close this when done."""
    reads = functions.deferred() if cores > 1 and isinstance(functions, LogFunctions) else None
    if reads is None:
        yield from map(work, functions)
        return
    errors: list[Exception] = []
    reads = _until_error(reads, errors)
    first = list(islice(reads, 2))
    if len(first) < 2:  # a log of one huge function is spared a copy
        yield from (work(read()) for read in first)
    else:
        batches = _batches(chain(iter(first), reads))
        del first
        yield from _results(work, batches, cores)
    if errors:
        raise errors[0]


def _until_error(reads: Iterator[Read], errors: list[Exception]) -> Iterator[Read]:
    """The functions before a log's damage still count."""
    try:
        yield from reads
    except (InputError, OSError) as error:
        errors.append(error)


def _batches(reads: Iterable[Read]) -> Iterator[Batch]:
    batch, size = [], 0
    for read in reads:
        batch.append(pickle.dumps(read, pickle.HIGHEST_PROTOCOL))
        size += len(batch[-1])
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _results(work: Callable[[Function], Result], batches: Iterator[Batch], cores: int) -> Iterator[Result]:
    first = list(islice(batches, 2))
    if len(first) < 2:  # less work than starting a worker
        yield from _each(work, first[0])
        return
    from ra_engine.workers import Lost, as_completed  # slower to import than a small file is to check

    batches = chain(iter(first), batches)
    del first
    done: dict[int, tuple[list[Result], Batch] | None] = {}  # with what is left of the batch
    due = 0
    with closing(as_completed(partial(_up_to_error, work), batches, cores)) as completed:
        for index, batch, results in completed:
            done[index] = None if isinstance(results, Lost) else (results, batch[len(results) :])
            while due in done:
                if (answer := done.pop(due)) is None:
                    raise InputError("the process that was reading it was killed")
                yield from answer[0]
                yield from _each(work, answer[1])
                due += 1


def _each(work: Callable[[Function], Result], batch: Batch) -> Iterator[Result]:
    return (work(pickle.loads(read)()) for read in batch)


def _up_to_error(work: Callable[[Function], Result], batch: Batch) -> list[Result]:
    """The parent does the rest itself, and so meets the error with its traceback."""
    results = []
    with suppress(Exception):
        for result in _each(work, batch):
            results.append(result)
    return results
