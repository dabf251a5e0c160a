"""Logs of nv50_ir, the compiler of Mesa's nouveau driver. docs/compilers/nv50.md says how to get one."""

from collections.abc import Iterable, Iterator
from functools import partial

from ra_engine.importers.nv50.function import FLAG_ADVICE, function_of
from ra_engine.importers.nv50.log import PROGRAM_START, read_programs
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function

SIGNS = (PROGRAM_START, "MAIN:-1 (", "nv50_ir_generate_code: ret")


def recognizes(line: str) -> bool:
    return line.startswith(SIGNS)


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    return (read() for read in deferred_functions(lines))


def deferred_functions(lines: Iterable[tuple[int, str]]) -> Iterator[partial[Function]]:
    has_attempts = False
    for number, program in enumerate(read_programs(lines), 1):
        has_attempts |= bool(program.attempts)
        if has_attempts:
            yield partial(
                function_of, program, f"{program.stage} {program.name}".strip() or f"program {number}"
            )
    if not has_attempts:
        raise InputError(f"this nv50 log does not trace register allocation: {FLAG_ADVICE}")
