"""The failures of the cursor's pass, grouped by cause."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from ra_engine.explain.source_terms import expected_variable, line_at, short_line_text
from ra_engine.explain.wording import describe
from ra_engine.plurals import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, LazyRows, Row, prose, row, sentence
from radbg.debugger.panes.listing import FAILURES_MARKED
from radbg.debugger.panes.outline import outline
from radbg.debugger.state import Debugger


@lru_cache(8)
def _groups(snapshot: TracedSnapshot) -> tuple[list[list[int]], dict[int, int]]:
    """The indexes of failures that share a cause, and the group of each."""
    groups: dict[object, list[int]] = {}
    for index, failure in enumerate(islice(snapshot.failures, FAILURES_MARKED)):
        groups.setdefault(failure.cause or index, []).append(index)
    return list(groups.values()), {index: at for at, group in enumerate(groups.values()) for index in group}


def failures_pane(debugger: Debugger) -> Answer:
    function, snapshot = debugger.function, debugger.snapshot
    if not snapshot.failures:
        return Answer("failures", _elsewhere(debugger))
    groups, group_of = _groups(snapshot)
    ungrouped = len(snapshot.failures) - len(group_of)

    def members(group: int) -> Sequence[int]:
        return groups[group] if group < len(groups) else [group - len(groups) + len(group_of)]

    def head(group: int) -> Row:
        index = members(group)[0]
        failure = snapshot.failures[index]
        description = describe(failure, function.target)
        if not (failure.cause and description.mistake):
            place = addresses.link_at(snapshot, snapshot.failure_positions[index])
            return row(("✗ ", "bad"), *prose(description.message), link=place, hang=4)
        link = addresses.site_link(function, snapshot, failure.cause)
        count = f" ×{len(members(group))}" if len(members(group)) > 1 else ""
        return row((f"!{count} ", "warning"), *prose(description.mistake.text), link=link, hang=4)

    def member(index: int) -> Row:
        failure, position = snapshot.failures[index], snapshot.failure_positions[index]
        _, where, expected, actual, *_ = describe(failure, function.target)
        line = line_at(failure.site, function.source)
        in_source = (
            expected_variable(failure, function.source),
            f"at {short_line_text(line)}" if line else None,
        )
        return row(
            ("    ✗ ", "bad"),
            (f"{failure.site or addresses.site_at(snapshot, position)} ", "link"),
            (failure.kind, "bad"),
            (f" in {where}" if where else "", "location"),
            (f"  expected {expected}, actual {actual}" if actual else "", "faint"),
            (f"  {' '.join(filter(None, in_source))}".rstrip(), "note"),
            link=addresses.link_at(snapshot, position),
            hang=6,
        )

    def details(group: int) -> Sequence[Row]:
        indexes = members(group)
        return LazyRows(len(indexes), lambda at: member(indexes[at]))

    count = len(groups) + ungrouped
    summary = (
        f"{counted(len(snapshot.failures), 'failure')} in {snapshot.name}, from {counted(count, 'cause')}."
    )
    here = snapshot.failures_at(debugger.position)
    current = (group_of.get(index, index - len(group_of) + len(groups)) for index in here)
    return outline("failures", [row((summary, "faint"), hang=2)], count, head, details, current)


def _elsewhere(debugger: Debugger) -> list[Row]:
    function = debugger.function
    rows = [row(("✓ ", "good"), f"No failure in {debugger.snapshot.name}.")]
    if function.unchecked:
        rows = [row(("? ", "warning"), f"Unchecked: {function.unchecked}", hang=2)]
    for index, entry in enumerate(function.passes):
        if entry.failures:
            rows.append(
                row(
                    ("✗ ", "bad"),
                    f"{counted(entry.failures, 'failure')} in {entry.name}",
                    link=f"pass {index}",
                )
            )
    if others := len(debugger.trace.failing) - bool(debugger.trace.functions[function.index].failures):
        rows.append(
            sentence(f"Failures in {counted(others, 'other function')}.", "warning", "info functions")
        )
    return rows
