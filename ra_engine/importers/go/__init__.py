"""Logs of Go's compiler. docs/compilers/go.md says how to get one."""

import re
from collections.abc import Callable, Iterable, Iterator

from ra_engine.ir.run import Function

SIGNS = ("Begin processing block b", "live values at end", ") v", "</head><body><h1>", "dumped SSA ")
_TELLING = re.compile(
    r"Begin processing block b\d|(?:after dfs walk: )?live values at end of each block"
    r"|    \([-+\d?]+\) v\d+ = \w+ <|</head><body><h1>|dumped SSA (?:for .* )?to "
)


def recognizes(line: str) -> bool:
    return _TELLING.match(line) is not None


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    return (read() for read in deferred_functions(lines))


def deferred_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Callable[[], Function]]:
    from ra_engine.importers.go.packages import functions_in  # other compilers' logs need not load it

    return functions_in(lines)
