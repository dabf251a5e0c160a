"""The decisions behind a failure and the cursor's instruction, then all others, pass by pass."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from ra_engine.ir.tables import Decision
from ra_engine.plurals import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, chained, lazy_rows, prose, row, sentence
from radbg.debugger.panes.filters import Filter, filter_of
from radbg.debugger.panes.inspector import failure_heading
from radbg.debugger.queries.decisions import behind, deciding, on_values
from radbg.debugger.queries.suspects import CULPRIT, UNMARKED, VICTIM, suspects
from radbg.debugger.state import Debugger

_VICTIMS_ASKED = 4


def decisions_pane(debugger: Debugger) -> Answer:
    function, last = debugger.function, debugger.cursor.snapshot
    if all(entry.decisions is None for entry in function.passes):
        return Answer("decisions", [sentence("Not recorded in this run.", "faint")])
    own = [
        line for taken in behind(function, last, debugger.instruction) for line in _in_full(taken.decision)
    ]
    intro = [row(("behind this instruction", "heading")), *(own or [row(("  none", "faint"))])]
    involved = list(_involved_rows(debugger))
    intro, snapshots = [*involved, *intro], list(deciding(function, last))[::-1]
    wanted = filter_of(debugger, "decisions")
    shown = {snapshot: _fitting(snapshot, wanted) for snapshot in snapshots}
    if wanted.text:
        count = sum(len(snapshot.decisions or ()) for snapshot in snapshots)
        intro = [wanted.summary("decisions", sum(map(len, shown.values())), count)]

    def unfolded() -> Iterator[Row]:
        yield from intro
        for snapshot, decisions in shown.items():
            yield from _heading(snapshot, decisions)
            yield from (line for decision in decisions for line in _in_full(decision))

    parts = (chained(_heading(*listed), lazy_rows(listed[1], _head)) for listed in shown.items())
    return Answer("decisions", chained(intro, *parts), 0 if involved else None, unfolded)


def _involved_rows(debugger: Debugger) -> Iterator[Row]:
    """The decision to blame, and the last about the value that suffers from it."""
    if (found := suspects(debugger)) is None:
        return
    blame = found.failure.blame
    placing = on_values(debugger.function, blame.pass_index, found.victims[:_VICTIMS_ASKED])
    marks = {taken.decision.number: (taken.decision, VICTIM) for taken in placing[-1:]}
    if blame.decision:
        marks[blame.decision.number] = blame.decision, CULPRIT
    if marks:
        yield failure_heading(debugger, found)
    for decision, mark in marks.values():
        for index, line in enumerate(_in_full(decision)):
            yield line._replace(spans=(UNMARKED if index else mark, *line.spans), hang=line.hang + 2)


@lru_cache(32)
def _fitting(snapshot: TracedSnapshot, wanted: Filter) -> Sequence[Decision]:
    decisions = snapshot.decisions or ()
    if not wanted.text:
        return decisions
    # A decision names its register in its text alone.
    places = tuple(snapshot.target.describe(location).lower() for location in wanted.locations)
    wanted = wanted._replace(locations=(), fragments=(*wanted.fragments, *places))
    return [
        decision
        for decision in decisions
        if wanted.fits(snapshot.target, decision.values, text=f"{decision.kind} {decision.text}")
    ]


def _heading(snapshot: TracedSnapshot, decisions: Sequence[Decision]) -> list[Row]:
    count = counted(len(decisions), "decision")
    heading = row((snapshot.name, "heading"), (f"  {count}", "faint"), link=addresses.pass_link(snapshot))
    return [heading] if decisions else []


def _head(decision: Decision) -> Row:
    number, link = f"{decision.number:>4} ", f"goto decision {decision.number}"
    return row(
        (number, "link"), (f"{decision.kind} ", "move"), *prose(decision.text), link=link, hang=len(number)
    )


def _in_full(decision: Decision) -> Iterator[Row]:
    head = _head(decision)
    yield head
    for label, text in (("reason: ", decision.reason), ("instead of: ", decision.alternatives)):
        if text:
            yield row(
                (" " * head.hang + label, "faint"), *prose(text, "faint"), link=head.link, hang=head.hang
            )
