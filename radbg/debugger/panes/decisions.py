"""The decisions behind the cursor's instruction, and then all of the function's, pass by pass."""

from collections.abc import Iterator, Sequence

from ra_engine.ir.tables import Decision
from ra_engine.plurals import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, LazyRows, Row, chained, prose, row, sentence
from radbg.debugger.queries.decisions import behind, deciding
from radbg.debugger.state import Debugger


def decisions_pane(debugger: Debugger) -> Answer:
    function, last = debugger.function, debugger.cursor.snapshot
    if all(entry.decisions is None for entry in function.passes):
        return Answer("decisions", [sentence("Not recorded in this run.", "faint")])
    own = [
        line for taken in behind(function, last, debugger.instruction) for line in _in_full(taken.decision)
    ]
    intro = [row(("behind this instruction", "heading")), *(own or [row(("  none", "faint"))])]
    snapshots = list(deciding(function, last))[::-1]

    def unfolded() -> Iterator[Row]:
        yield from intro
        for snapshot in snapshots:
            yield _heading(snapshot)
            yield from (line for decision in snapshot.decisions or () for line in _in_full(decision))

    return Answer("decisions", chained(intro, *map(_of_pass, snapshots)), None, unfolded)


def _heading(snapshot: TracedSnapshot) -> Row:
    count = counted(len(snapshot.decisions or ()), "decision")
    return row((snapshot.name, "heading"), (f"  {count}", "faint"), link=addresses.pass_link(snapshot))


def _of_pass(snapshot: TracedSnapshot) -> Sequence[Row]:
    table = snapshot.decisions or ()
    return chained([_heading(snapshot)], LazyRows(len(table), lambda index: _head(table[index])))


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
