"""Logs of Go's compiler. docs/compilers/go.md says how to get one."""

import re
from collections.abc import Iterable, Iterator

from ra_engine.ir.run import Function

SIGNS = ("Begin processing block b", ") v", "</head><body><h1>", "dumped SSA ")
_TELLING = re.compile(
    r"Begin processing block b\d|    \([-+\d?]+\) v\d+ = \w+ <|</head><body><h1>|dumped SSA (?:for .* )?to "
)


def recognizes(line: str) -> bool:
    return _TELLING.match(line) is not None


def read_functions(lines: Iterable[tuple[int, str]]) -> Iterator[Function]:
    from ra_engine.importers.go.reading import functions_in  # other compilers' logs need not load it

    return functions_in(lines)
