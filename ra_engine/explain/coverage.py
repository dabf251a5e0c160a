"""How much of a function was proven, and what was not, for `check` and the debugger alike."""

from collections.abc import Hashable, Sequence

from msgspec import Struct, structs

from ra_engine.explain.identity import failure_keys
from ra_engine.ir.run import Snapshot
from ra_engine.ir.text.write import value_text
from ra_engine.plurals import counted
from ra_engine.validate.failures import Gap, GapKind, Site, Verdict
from ra_engine.validate.rules.gaps import first_gap

_LINES_SHOWN = 5
UNCHECKED_USE = "the listing does not tell what a use should read"
_TRUSTED = (
    "Opcodes, immediates and branches are not compared in a pass that is headed `trusted`, "
    "nor in a file of format version 1."
)
_GAPS = {
    GapKind.UNJUDGED: "{site}: {detail}",
    GapKind.OPCODE: (
        "{opcode} at {site} is {detail} in the reference; if it does the same, "
        "give it signature({original}), or head the pass `trusted`"
    ),
    GapKind.SUCCESSOR_ORDER: (
        "{opcode} at {site} has its successors in another order than in the reference; "
        "if it still branches alike, head the pass `trusted`"
    ),
    GapKind.EFFECT_ORDER: (
        "{opcode} at {site} now follows the {detail} that it preceded; if it may, head the pass `scheduled`"
    ),
    GapKind.UNREACHABLE: (
        "no edge leads to {block}, so {opcode} at {site} is not checked; "
        "write the edge, or head the pass `trusted` if the block is dead"
    ),
    GapKind.NO_LOCATION: "{value} still has no register or slot at {site}, in the last pass",
    GapKind.NOTHING_CHECKED: (
        "no use could be checked, from {site} on: that takes a listing with values' names to compare with"
    ),
}


def gap_text(gap: Gap) -> str:
    """With its remedy."""
    return _GAPS[gap.kind].format(
        site=gap.site or "the entry",
        opcode=gap.site and gap.site.opcode,
        block=gap.site and gap.site.block,
        detail=gap.detail,
        original=gap.detail.partition(" ")[0],
        value=value_text(gap.detail),
    )


class Totals(Struct, frozen=True, array_like=True):
    """A failure counts once, however many passes show it.

    Uses are those of the allocator's last pass. To the unchecked ones come those of other links in the proof.
    """

    functions: int = 0
    passes: int = 0
    failures: int = 0
    checked: int = 0
    written_only: int = 0
    unchecked: int = 0
    first_unchecked_lines: tuple[int, ...] = ()

    def __add__(self, other: "Totals") -> "Totals":
        *counts, lines = (
            ours + theirs for ours, theirs in zip(structs.astuple(self), structs.astuple(other), strict=True)
        )
        return structs.replace(Totals(*counts), first_unchecked_lines=lines[: _LINES_SHOWN + 1])

    @property
    def sizes(self) -> str:
        parts = [counted(self.functions, "function"), counted(self.passes, "pass")]
        parts.append(f"{counted(self.checked, 'use')} checked")
        parts += [f"{self.written_only:,} written only"] if self.written_only else []
        parts += [f"{self.unchecked:,} unchecked"] if self.unchecked else []
        return ", ".join(parts)

    def proof(self, has_notes: bool) -> str:
        """What a clean verdict says, and what it does not."""
        proven = "nothing reads a value"
        if self.checked:
            reads = "1 use reads" if self.checked == 1 else f"{self.checked:,} uses read"
            proven = f"{reads} the right value on every path"
        open_ends = []
        if self.written_only:
            open_ends.append(f"{counted(self.written_only, 'reload')}, known only to follow a store")
        if self.unchecked:
            open_ends.append(counted(self.unchecked, "use") + _at_lines(self.first_unchecked_lines))
        if has_notes:
            open_ends.append("what the notes name")
        if not open_ends:
            return f"Proven: {proven}. No use is left unproven."
        return f"Proven: {proven}. Not proven: {'; '.join(open_ends)}."


def _at_lines(lines: Sequence[int]) -> str:
    shown = ", ".join(map(str, lines[:_LINES_SHOWN])) + ", …" * (len(lines) > _LINES_SHOWN)
    return f" (line{'s' * (len(lines) > 1)} {shown})" if lines else ""


class Coverage:
    """Of one function, as far as its passes have been added."""

    def __init__(self) -> None:
        self.notes: dict[str, None] = {}
        self._verdicts: list[Verdict] = []
        self._chained: list[Verdict] = []  # of the passes around the allocator's own
        self._links: dict[
            str, Verdict
        ] = {}  # for each reference, of the last pass that is checked against it
        self._passes = 0
        self._failures: set[Hashable] = set()

    def add(self, snapshot: Snapshot, verdict: Verdict) -> None:
        self._passes += 1
        if not snapshot.given:
            (self._chained if snapshot.chained else self._verdicts).append(verdict)
            if snapshot.reference not in (None, snapshot.name):
                self._links[snapshot.reference or ""] = verdict
        self._failures.update(failure_keys(verdict.failures))
        if snapshot.trusted and snapshot.reference not in (None, snapshot.name):
            self.notes[_TRUSTED] = None
        if verdict.unreachable:
            self.notes["A block that no edge leads to is not checked."] = None

    @property
    def gap(self) -> str | None:
        """Why the function is not proven even if nothing fails."""
        gap = first_gap([*self._chained, *self._verdicts])
        return gap_text(gap) if gap else None

    @property
    def _last(self) -> Verdict:
        return (self._verdicts or self._chained or [Verdict((), 0, 0)])[-1]

    @property
    def _unchecked_elsewhere(self) -> list[Site]:
        """Each instruction once."""
        counted_already = {site.instruction for site in self._last.unchecked_sites}
        sites = {site.instruction: site for link in self._links.values() for site in link.unchecked_sites}
        return [site for number, site in sites.items() if number not in counted_already]

    @property
    def unchecked_lines(self) -> list[int]:
        sites = (*self._last.unchecked_sites, *self._unchecked_elsewhere)
        return sorted({site.line for site in sites if site.line})

    @property
    def totals(self) -> Totals:
        last = self._last
        return Totals(
            functions=1,
            passes=self._passes,
            failures=len(self._failures),
            checked=last.checked,
            written_only=last.written_only,
            unchecked=last.unchecked + len(self._unchecked_elsewhere),
            first_unchecked_lines=tuple(self.unchecked_lines[: _LINES_SHOWN + 1]),
        )
