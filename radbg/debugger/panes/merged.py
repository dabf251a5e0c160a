"""Each representative, with its own definitions and those that were merged into it."""

from collections.abc import Sequence
from itertools import chain

from ra_engine.plurals import counted
from radbg.debugger.answers import Answer, LazyRows, Row, Tone, chained, row
from radbg.debugger.panes.outline import about_cursor, names_text, outline, ranges_text, recorded, site_spans
from radbg.debugger.state import Debugger

_STATES: dict[str, Tone] = {"pending": "warning", "committed": "good", "rolled back": "bad"}


def merged_pane(debugger: Debugger) -> Answer:
    owner, table, intro = recorded(debugger, "merged", lambda snapshot: snapshot.merged)
    if not table:
        return Answer("merged", intro)
    shown = debugger.snapshot

    def head(index: int) -> Row:
        group = table[index]
        definitions = chain(group.own, *(member.definitions for member in group.members))
        return row(
            (f"{'%' + group.representative:<8} ", "value"),
            (f"{group.state} ", _STATES[group.state]),
            ("+ ", "faint"),
            (names_text([member.value for member in group.members]), "name"),
            link=next((f"goto :{id}" for id in definitions), None),
        )

    def details(index: int) -> Sequence[Row]:
        group = table[index]
        own = [("own   ", group.representative, 0, id) for id in group.own]
        merged = [
            ("merged", member.value, member.offset, id)
            for member in group.members
            for id in member.definitions
        ]
        facts = [f"{counted(len(own), 'own definition')}, {len(merged):,} merged"]
        facts += [f"weight {group.weight:.3g}"] if group.weight is not None else []
        facts += [f"live {ranges_text(group.ranges)}"] if group.ranges else []
        definitions = [*own, *merged]

        def make(at: int) -> Row:
            kind, name, offset, id = definitions[at]
            return row(
                (f"    {kind} ", "faint"),
                (f"{'%' + name:<8} ", "value"),
                (f"{offset:<+3} ", "constant"),
                *site_spans(shown, owner, id),
                link=f"goto :{id}",
            )

        summary = row((f"    {', '.join(facts)}", "faint"), link=head(index).link, hang=4)
        return chained([summary], LazyRows(len(definitions), make))

    return outline("merged", intro, len(table), head, details, about_cursor(debugger, table))
