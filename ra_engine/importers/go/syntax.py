"""Go's listing of a function in SSA form. Values and blocks go by their printed names.

Walk func(int) int
  b2: <- b1 b4
    (9) v10 = Phi <int> v11 v24 : CX (i[int])
    (+10) v15 = CALLstatic <int,mem> {AuxCall{p.step}} [8] v22 v28 : <AX>
    GT v25 -> b4 b5 (likely)
name i[int]: [v9 v10 v24]
"""

import re
from collections.abc import Iterable

from msgspec import Struct

from ra_engine.importers.common.listings import Line
from ra_engine.ir.errors import InputError

# Types and aux fields hold spaces, brackets and quoted text, so each ends only where the rest can follow.
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_AUX = rf'((?: \{{[^"}}]*+(?:(?:{_QUOTED}|\}})[^"}}]*+)*?\}})?(?: ?\[[^\]]*+\])?)'
_VALUE = (
    rf'(v\d{{1,9}}) = (\w++) <([^>"]*+(?:{_QUOTED}[^>"]*+)*+)>{_AUX}((?: v\d++)*+)'
    r"(?: : (\w++(?![^ ])|<[\w,]*+>|[^ \[]++\[.*?\]))?(?: tmp=(\w++))?(?: \(.*\]\))?(?: DEAD)?"
)
_LISTED_VALUE = re.compile(rf"    \((?:[+-]?(\d{{1,9}})|\?)\) ({_VALUE})\s*")
PROCESSING = "  processing "
_PROCESSED_VALUE = re.compile(rf"{PROCESSING}()({_VALUE})\s*")
_BLOCK = re.compile(r"  (b\d{1,9}):(?: <-((?: b\d+)+))?(?: DEAD)?\s*")
_BLOCK_END = re.compile(rf"    ((\w+){_AUX}((?: v\d+)*)(?: ->((?: b\d+)+))?(?: \(((?:un)?likely)\))?)\s*")
_VARIABLE = re.compile(r"name (.+): \[([v\d ]*)\]\s*")


class Row(Struct, gc=False):
    """One value of a listing."""

    name: str
    opcode: str
    type: str
    aux: str  # both fields, each with the space before it
    operands: list[str]
    location: str | None
    temporary: str | None
    source_line: str | None
    text: str
    line: int


class BlockEnd(Struct):
    kind: str
    aux: str
    controls: list[str]
    successors: list[str]
    likelihood: str | None  # of the first successor
    text: str
    line: int


class ListedBlock(Struct):
    name: str
    predecessors: list[str]
    rows: list[Row]
    end: BlockEnd
    line: int


class Listing(Struct):
    blocks: list[ListedBlock]
    variables: list[tuple[str, list[str]]]  # each as its slot would print, with its values
    line: int

    def rows(self) -> list[Row]:
        return [row for block in self.blocks for row in block.rows]


def parse_listing(lines: Iterable[Line], heading_line: int) -> Listing:
    """Lines that are not indented as the listing's are some other output, and are passed over."""
    listing = Listing([], [], heading_line)
    opened: tuple[str, list[str], int] | None = None
    rows: list[Row] = []
    for number, line in lines:
        if line.startswith("    (") and opened:
            rows.append(_row(_LISTED_VALUE.fullmatch(line), line, number))
        elif line.startswith("    ") and opened and not line.isspace():
            listing.blocks.append(ListedBlock(*opened[:2], rows, _block_end(line, number), opened[2]))
            opened, rows = None, []
        elif found := _BLOCK.fullmatch(line):
            if opened:
                raise InputError(f"block {opened[0]} has no last line", number)
            opened = found[1], (found[2] or "").split(), number
        elif found := _VARIABLE.fullmatch(line):
            listing.variables.append((found[1], found[2].split()))
        elif _LISTED_VALUE.fullmatch(line) or (_BLOCK_END.fullmatch(line) and " -> b" in line):
            raise InputError("this line stands in no block", number)
    names = {block.name for block in listing.blocks}
    if opened or not names or not all(names.issuperset(block.end.successors) for block in listing.blocks):
        raise InputError("this listing is cut short, or leads to a block that it lacks", heading_line)
    return listing


def parse_processed(line: str, number: int) -> Row:
    """A value as a trace echoes it, before the allocator changes it."""
    return _row(_PROCESSED_VALUE.fullmatch(line), line, number)


def _row(found: re.Match[str] | None, line: str, number: int) -> Row:
    if found is None:
        raise InputError(f"cannot read the value {line.strip()[:80]!r}", number)
    source_line, text, name, opcode, type, aux, operands, location, temporary = found.groups()
    return Row(name, opcode, type, aux, operands.split(), location, temporary, source_line, text, number)


def _block_end(line: str, number: int) -> BlockEnd:
    found = _BLOCK_END.fullmatch(line)
    if found is None:
        raise InputError(f"cannot read {line.strip()[:80]!r} as the end of a block", number)
    text, kind, aux, controls, successors, likelihood = found.groups()
    return BlockEnd(kind, aux, controls.split(), (successors or "").split(), likelihood, text, number)
