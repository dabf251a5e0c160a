"""Compare files, a function at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from ra_engine.files import OnProgress
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Run
from ra_engine.sources import naming_errors, open_run
from radbg.diff.comparison import Comparison, compare_runs


def compare_files(
    left: str,
    right: str | None,
    function: str | None = None,
    passes: tuple[str, str] | None = None,
    on_progress: OnProgress | None = None,
) -> Comparison:
    with open_both(left, right, function, on_progress) as runs, naming_errors(left):
        return compare_runs(*runs, passes)


@contextmanager
def open_both(
    path: str, other: str | None, function: str | None, on_progress: OnProgress | None
) -> Iterator[tuple[Run, Run | None]]:
    if path == other == "-":
        raise InputError("only one of the two files can be standard input")
    with (
        open_named(path, function, on_progress) as run,
        open_named(other, function) if other else nullcontext() as second,
    ):
        yield run, second


@contextmanager
def open_named(
    path: str, function: str | None = None, on_progress: OnProgress | None = None
) -> Iterator[Run]:
    """A run whose errors name its own file, although another is being read beside it."""

    def functions() -> Iterator[Function]:
        with naming_errors(path):
            yield from run.functions

    with open_run(path, function, on_progress, recover_tables=False) as run:
        yield replace(run, functions=functions())
