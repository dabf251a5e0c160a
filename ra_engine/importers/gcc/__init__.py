"""GCC's RTL dumps around its two allocators, IRA and LRA."""

from collections.abc import Iterable, Iterator

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function

__all__ = ["read_functions", "recognizes"]

SIGNS = (";; Function ",)


def recognizes(line: str) -> bool:
    return line.startswith(";; Function ") and "funcdef_no=" in line


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    from ra_engine.importers.gcc.function import Importer  # slow to load, and other logs need none of it
    from ra_engine.importers.gcc.log import function_logs

    importer, found = Importer(), False
    for log in function_logs(lines):
        if found or log.ira or log.lra:
            found = True
            yield importer.function(log)
    if not found:
        raise InputError(
            "this GCC dump does not list register allocation; `radbg flags gcc` gives the options"
        )
