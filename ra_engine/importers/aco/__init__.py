"""Logs of ACO, Mesa's compiler for AMD GPUs. docs/compilers/aco.md says what they show."""

from collections.abc import Iterable, Iterator
from functools import partial

from ra_engine.importers.aco.log import HEADINGS, read_programs
from ra_engine.importers.aco.program import to_function
from ra_engine.ir.run import Function

SIGNS = ("ACO shader stage:", *HEADINGS)


def recognizes(line: str) -> bool:
    return line.startswith("ACO shader stage:") or line.rstrip() in HEADINGS


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    return map(to_function, read_programs(lines))


def deferred_functions(lines: Iterable[tuple[int, str]]) -> Iterator[partial[Function]]:
    return (partial(to_function, program) for program in read_programs(lines))
