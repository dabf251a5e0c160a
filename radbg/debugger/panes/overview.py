"""The verdict of the whole run, that of each pass, and the pressure over this one."""

from collections.abc import Sequence
from itertools import starmap
from pathlib import Path

from ra_engine.plurals import counted
from ra_engine.trace.reader import Trace, TracedFunction
from ra_engine.trace.records import PassEntry
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, Span, row
from radbg.debugger.queries.pressure import files_at_stake, graph, limit
from radbg.debugger.state import Debugger

_UNCHECKED_SHOWN = 5
_GRAPH_WIDTH = 60


def pass_mark(function: TracedFunction, entry: PassEntry) -> Span:
    if entry.failures:
        return "✗", "bad"
    return ("?", "warning") if function.unchecked else ("✓", "good")


def run_verdict(trace: Trace) -> Span:
    """With `check`'s counts."""
    totals = trace.totals
    if trace.unread is not None:
        found = counted(totals.failures, "failure") if trace.failing else "no failure"
        read = (
            f"{min(0.99, 1 - trace.unread):.0%} {'that could be read' if trace.stopped_by else 'read so far'}"
        )
        mark: Span = ("✗", "bad") if trace.failing else ("?" if trace.stopped_by else "…", "warning")
        return f"{mark[0]} {found} in the {read}", mark[1]
    if trace.failing:
        spread = f" in {len(trace.failing):,} of {len(trace.functions):,} functions" * (
            len(trace.failing) > 1
        )
        return f"✗ {counted(totals.failures, 'failure')}{spread}", "bad"
    if trace.unchecked:
        return f"? {counted(len(trace.unchecked), 'function')} unchecked", "warning"
    unproven = totals.unchecked + totals.written_only
    return "✓ clean" + f", {counted(unproven, 'use')} unproven" * bool(unproven), "good"


def file_name(trace: Trace) -> str:
    return "standard input" if trace.name == "-" else Path(trace.name).name


def run_description(trace: Trace) -> str:
    options = "".join(f" --{flag} {value}".rstrip() for flag, value in trace.options.items())
    return f"{trace.producer}{options}"


def verdict_answer(debugger: Debugger, advice: Sequence[Row] = ()) -> Answer:
    trace, function = debugger.trace, debugger.function
    about = f" ({run_description(trace)}; {trace.totals.sizes})"
    rows = [row(run_verdict(trace), f" in {file_name(trace)}", (about, "faint"), hang=2)]
    if first := trace.functions[function.index].first_failing_pass:
        rows.append(
            row(f"  {function.name} first fails in ", (first, "strong"), ".", link="pass failing", hang=2)
        )
    for index in trace.unchecked[:_UNCHECKED_SHOWN]:
        entry = trace.functions[index]
        link = f"function #{index}" if entry.instructions else None
        rows.append(row((f"  {entry.name} is unchecked: {entry.unchecked}", "warning"), link=link, hang=2))
    if len(trace.unchecked) > _UNCHECKED_SHOWN:
        more = f"  and so are {len(trace.unchecked) - _UNCHECKED_SHOWN:,} more"
        rows.append(row((more, "warning"), link="info functions"))
    if trace.stopped_by:
        rows.append(row((f"  The rest could not be read: {trace.stopped_by}", "warning"), hang=2))
    if not trace.failing and not trace.unchecked and trace.unread is None:
        rows.append(
            row(
                f"  {trace.totals.proof(bool(function.notes))}",
                link="unchecked" if trace.totals.unchecked else None,
                hang=2,
            )
        )
    rows += (row("  ", *line.spans, link=line.link, hang=2) for line in advice)
    if not trace.failing:
        rows += [row((f"  note: {note}", "faint"), hang=8) for note in function.notes]
    return Answer("verdict", rows)


def passes_answer(debugger: Debugger) -> Answer:
    function = debugger.function
    width = max(len(entry.name) for entry in function.passes)

    def make(index: int, entry: PassEntry) -> Row:
        facts = [counted(entry.instructions, "instruction"), f"{counted(entry.checked, 'use')} checked"]
        facts += [f"{entry.written_only:,} written only"] if entry.written_only else []
        facts += [f"{entry.unchecked:,} unchecked"] if entry.unchecked else []
        facts += [counted(entry.decisions, "decision")] if entry.decisions else []
        return row(
            ("▸ " if index == debugger.cursor.snapshot else "  ", "link"),
            pass_mark(function, entry),
            f" {entry.name:<{width}}  ",
            (f"{counted(entry.failures, 'failure')}, " if entry.failures else "", "bad"),
            (", ".join(facts), "faint"),
            link=addresses.pass_index_link(function, index),
        )

    rows, total = (
        list(starmap(make, enumerate(function.passes))),
        debugger.trace.functions[function.index].failures,
    )
    if sum(entry.failures for entry in function.passes) != total:
        rows.append(
            row(
                (f"  {counted(total, 'failure')} in all: one that several passes show counts once.", "faint"),
                hang=2,
            )
        )
    if function.unchecked:
        rows.append(row((f"  Unchecked: {function.unchecked}", "warning"), hang=2))
    return Answer("passes", rows, debugger.cursor.snapshot)


def pressure_answer(debugger: Debugger) -> Answer:
    function, snapshot = debugger.function, debugger.snapshot
    rows = []
    for file in files_at_stake(debugger):
        pressure = snapshot.pressure[file]
        figures = (
            f"{pressure[debugger.position]} here, at most {pressure.peak}, limit {limit(function, file)}"
        )
        rows.append(
            row((f"{file:<6}", "location"), *graph(function, snapshot, file, _GRAPH_WIDTH), f"  {figures}")
        )
    return Answer("pressure", rows or [row("No register is in use.")])
