"""Two passes in two columns, with each instruction beside its counterpart."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from ra_engine.report import printable
from ra_engine.validate.validator import Validator
from radbg.debugger.answers import Span, Tone
from radbg.diff.alignment import Alignment, Entry, Side
from radbg.diff.differences import rows

_WORD = re.compile(r"([\w.$%#]+(?:\[[\d:-]+\])*)")
_LONGEST_TEXT = 400


class Half(NamedTuple):
    number: str  # its line, or else its id
    text: str
    fails: bool


class Pair(NamedTuple):
    """With neither half, it is the head of a block."""

    block: str
    left: Half | None
    right: Half | None
    change: str  # empty where they are the same
    place: str  # on the right side, the nearest, as `goto` takes it


class SideBySide(NamedTuple):
    titles: tuple[str, str]
    pairs: list[Pair]
    changed: list[int]  # indexes of pairs
    scope: str  # of the right side, to follow a place: in PASS of FUNCTION

    def link(self, index: int) -> str:
        return f"goto {self.pairs[index].place} {self.scope}"


def side_by_side(alignment: Alignment, titles: tuple[str, str], scope: str) -> SideBySide:
    failing = [_failing_ids(side) for side in (alignment.left, alignment.right)]

    def half(entry: Entry | None, text: str, fails: set[int]) -> Half | None:
        if entry is None:
            return None
        code = entry.instruction
        text = printable(text[:_LONGEST_TEXT].replace("\t", " "))
        return Half(
            str(code.line) if code.line and not code.shares_line else f":{code.id}", text, code.id in fails
        )

    pairs, place = [], "end"
    for row in reversed(list(rows(alignment))):
        place = f":{row.right.instruction.id}" if row.right else place
        left, right = map(half, (row.left, row.right), row.texts(alignment), failing)
        pairs.append(Pair(printable(row.block), left, right, printable(row.description), place))
    pairs.reverse()
    return SideBySide(titles, pairs, [index for index, pair in enumerate(pairs) if pair.change], scope)


def _failing_ids(side: Side) -> set[int]:
    failures = Validator(side.function.target).check(side.snapshot, side.reference).failures
    return {
        failure.site.instruction for failure in failures if failure.site and not failure.site.in_reference
    }


def toned(pair: Pair) -> tuple[list[Span], list[Span]]:
    """Each half's text. Where the two differ, the words that the other lacks stand out."""
    left, right = (half.text if half else "" for half in (pair.left, pair.right))
    if not pair.change:
        return [(left, "faint")], [(right, "faint")]
    ours, theirs = _WORD.split(left), _WORD.split(right)
    spans: tuple[list[Span], list[Span]] = [], []
    for kind, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        tones: tuple[Tone, Tone] = ("plain", "plain") if kind == "equal" else ("bad", "good")
        spans[0].append(("".join(ours[start:end]), tones[0]))
        spans[1].append(("".join(theirs[other_start:other_end]), tones[1]))
    return spans
