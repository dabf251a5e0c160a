"""Logs of ir3, Mesa's compiler for Adreno GPUs. docs/compilers/ir3.md says how to get one."""

from collections.abc import Iterable, Iterator
from functools import partial

from ra_engine.importers.ir3.function import FLAG_ADVICE, function_of, halves_are_separate
from ra_engine.importers.ir3.log import PREFIX, read_programs
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function

SIGNS = (
    "AFTER: nir->ir3:",
    "AFTER: ir3_",
    "AFTER: create_parallel_copies:",
    "AFTER: register allocation:",
    "NIR (final form) for ",
    "RA: merge sets:",
)


def recognizes(line: str) -> bool:
    return line.removeprefix(PREFIX).startswith(SIGNS)


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    return (read() for read in deferred_functions(lines))


def deferred_functions(lines: Iterable[tuple[int, str]]) -> Iterator[partial[Function]]:
    separate_halves = None  # one log is one GPU's, so what a program shows holds for those after it
    has_listings = False
    for number, program in enumerate(read_programs(lines), 1):
        has_listings |= program.began
        if has_listings:
            if separate_halves is None:
                separate_halves = halves_are_separate(program)
            yield partial(function_of, program, program.name or f"program {number}", separate_halves)
    if not has_listings:
        raise InputError(f"this ir3 log has no listings: {FLAG_ADVICE}")
