"""LLVM's machine IR listings, as llc and clang print them around register allocation."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from ra_engine.importers.common.listings import NamedCall
from ra_engine.importers.llvm import mir
from ra_engine.importers.llvm.function import function_of
from ra_engine.importers.llvm.log import BANNER, SLOT_COLORING, START, FunctionLog, function_logs
from ra_engine.importers.llvm.machines import machine_of
from ra_engine.importers.llvm.source_terms import with_source_terms
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function
from ra_engine.llvm_passes import ALLOCATOR_FLAGS, CAPTURE_FLAGS
from ra_engine.targets.llvm import machine

__all__ = ["CAPTURE_FLAGS", "SIGNS", "deferred_functions", "read_functions", "recognizes"]

SIGNS = (START, "*** IR Dump ", mir.SIGN)


def recognizes(line: str) -> bool:
    return line.startswith((START, BANNER, "*** IR Dump ", "; *** IR Dump ")) or mir.recognizes(line)


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    return (read() for read in deferred_functions(lines))


def deferred_functions(lines: Iterable[tuple[int, str]]) -> Iterator[NamedCall]:
    lines, opening = iter(lines), []
    for numbered in lines:
        opening.append(numbered)
        if mir.recognizes(numbered[1]):
            for log, own in mir.function_logs(chain(opening, lines)):
                yield NamedCall(log.name, partial(_function, log, own.name if own else None, False))
            return
        if "*** IR Dump " in numbered[1] or START in numbered[1]:
            break
    yield from _logged_functions(chain(opening, lines))


def _logged_functions(lines: Iterable[tuple[int, str]]) -> Iterator[NamedCall]:
    colors_slots = found = allocates = False
    previous = None  # the machine of the function before, for one that is too small to tell its own
    for log in function_logs(lines):
        # Other passes list functions too. Only the last one may have been cut off on its way to allocation.
        is_cut = found and log.is_last and not log.listings[-1].is_allocated
        is_run_alone = log.has_checked_pass and not allocates and (log.is_last or _is_part_of_pipeline(log))
        allocates |= log.reaches_allocation
        if log.reaches_allocation or is_cut or is_run_alone:
            first = next((listing for listing in log.listings if listing.is_of_allocation), log.listings[0])
            own = machine_of(first.lines, previous)
            yield NamedCall(log.name, partial(_function, log, own.name if own else None, colors_slots))
            previous = own or previous
            colors_slots = any(listing.follows(SLOT_COLORING) for listing in log.listings)
            found = True
    if not found:
        raise InputError(
            f"this LLVM log does not list register allocation; add {' '.join(ALLOCATOR_FLAGS)} "
            "(for clang, put -mllvm before each)"
        )


def _is_part_of_pipeline(log: FunctionLog) -> bool:
    return log.pipeline[-1].is_stated_whole or log.pipeline[0].is_allocated


def _function(log: FunctionLog, machine_name: str | None, colors_slots: bool) -> Function:
    own = machine(machine_name) if machine_name else None
    return with_source_terms(function_of(log, own, colors_slots), machine_name)
