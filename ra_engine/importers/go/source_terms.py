"""Variables, lines and files.

A listing gives each value a line but no file, and inlined code keeps the lines of its own file. The messages
that end a package's trace have both, for each spill that an instruction reloads:

    (9) v19 = StoreReg <int> v8 : bias[int]          ./walk.go:9:2: load spill for v8 from v19
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from ra_engine.importers.go.pairing import Pairing
from ra_engine.importers.go.slots import ARGUMENTS, TEMPORARY
from ra_engine.importers.go.types import split_slot
from ra_engine.ir.source import SourceLine, SourceMap
from ra_engine.ir.target import Location

_MESSAGE = re.compile(r"(.+?):(\d+)(?::\d+)?: load spill for v\d+ from (v\d+)")
_SPILL = re.compile(r"    \([+-]?(\d+)\) (v\d+) = StoreReg ")
_NEVER_INLINED = (*ARGUMENTS, "MakeResult")
_WIDEST_GAP = 25  # lines without code, within one function


class SpillFiles:
    def __init__(self, messages: Iterable[str]) -> None:
        self._files: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for found in filter(None, map(_MESSAGE.match, messages)):
            self._files[found[2], found[3]].add(found[1])

    def file_of(self, spill_lines: Iterable[str]) -> str | None:
        """Of the function that has these. Another file may have a spill of the same id on the same line."""
        spills = filter(None, map(_SPILL.match, spill_lines if self._files else ()))
        votes = Counter(file for spill in spills for file in self._files.get(spill.groups(), ()))
        first, second, *_ = [*votes.most_common(2), (None, 0), (None, 0)]
        return first[0] if first[1] > second[1] else None


def source_map(pairing: Pairing, file: str | None, registers: tuple[Location, ...]) -> SourceMap:
    """A file that the log does not tell is the empty string."""
    variables: dict[str, dict[str, None]] = defaultdict(dict)
    for text, values in pairing.before.listing.variables:
        if not text.startswith(TEMPORARY):
            for value in values:
                variables[value][split_slot(text)[0]] = None
    # Moves and constants have the line of whatever they were made for.
    numbered = [
        (row, int(row.source_line))
        for row in pairing.after.rows.values()
        if row.source_line and row.name in pairing.before.rows and row.name not in pairing.before.constants
    ]
    own = {number for _, number in numbered}
    if any(row.opcode == "InlMark" for row, _ in numbered):
        own = _around({number for row, number in numbered if row.opcode in _NEVER_INLINED}, own)
    lines, call = {}, None
    for row, number in numbered:
        if number in own:
            call = lines[int(row.name[1:])] = SourceLine(file or "", number)
        else:
            lines[int(row.name[1:])] = SourceLine("", number, inlined_at=call)
    named = {value: tuple(names) for value, names in variables.items()}
    return SourceMap(lines=lines, variables=named, registers=registers)


def _around(certain: set[int], numbers: set[int]) -> set[int]:
    """Those between the certain ones, and those that run on from them without a wide gap."""
    if not certain:
        return set()
    first, last = min(certain), max(certain)
    for number in sorted(numbers):
        last = number if 0 < number - last <= _WIDEST_GAP else last
    for number in sorted(numbers, reverse=True):
        first = number if 0 < first - number <= _WIDEST_GAP else first
    return {number for number in numbers if first <= number <= last}
