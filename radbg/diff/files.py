"""Compare files, a function at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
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
    require_one_pipe_at_most(left, right)
    with ExitStack() as stack, naming_errors(left):
        ours = open_named(stack, left, function, on_progress)
        return compare_runs(ours, None if right is None else open_named(stack, right, function), passes)


def require_one_pipe_at_most(path: str, other: str | None) -> None:
    if path == other == "-":
        raise InputError("only one of the two files can be standard input")


def open_named(
    stack: ExitStack, path: str, function: str | None, on_progress: OnProgress | None = None
) -> Run:
    """A run whose errors name its own file, although another is being read beside it."""
    run = stack.enter_context(open_run(path, function, on_progress, recover_tables=False))

    def functions() -> Iterator[Function]:
        with naming_errors(path):
            yield from run.functions

    return replace(run, functions=functions())


def side_names(left: str, right: str | None, passes: tuple[str, str] | None) -> tuple[str, str]:
    if passes is None:
        return left, right or left
    return f"{left}, pass {passes[0]}", f"{right or left}, pass {passes[1]}"
