"""GCC's RTL dumps around its two allocators, IRA and LRA. docs/compilers/gcc.md says how to get them."""

from collections.abc import Iterable, Iterator
from functools import partial

from ra_engine.importers.common.listings import NamedCall
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function

SIGNS = (";; Function ",)


def recognizes(line: str) -> bool:
    return line.startswith(";; Function ") and "funcdef_no=" in line


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    return (read() for read in deferred_functions(lines))


def deferred_functions(lines: Iterable[tuple[int, str]]) -> Iterator[NamedCall]:
    from ra_engine.importers.gcc.calls import Callees  # slow to load, and other logs need none of it
    from ra_engine.importers.gcc.function import function_of
    from ra_engine.importers.gcc.log import REMEDY, function_logs

    callees, has_allocation = Callees(), False
    for log in function_logs(lines):
        has_allocation |= bool(log.ira or log.lra)
        if has_allocation:
            yield NamedCall(log.name, partial(function_of, log, callees.called_by(log)))
            callees.add(log)
    if not has_allocation:
        raise InputError(f"this GCC dump does not list register allocation; {REMEDY}")
