"""Each representative, with its own definitions and those that were merged into it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ra_engine.ir.tables import MergedGroup
from ra_engine.ir.target import Location
from ra_engine.plurals import counted
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, Tone, chained, lazy_rows, row
from radbg.debugger.panes.inspector import DEAD, Inspector
from radbg.debugger.panes.outline import ranges_text, site_spans
from radbg.debugger.queries.suspects import UNMARKED
from radbg.debugger.state import Debugger

_STATES: dict[str, Tone] = {"pending": "warning", "committed": "good", "rolled back": "bad"}
_EVIDENCE_SHOWN = 5


class _Definition(NamedTuple):
    kind: str
    value: str
    offset: int
    id: int


def merged_pane(debugger: Debugger) -> Answer:
    return _Merged(debugger).answer()


def _definitions(group: MergedGroup) -> list[_Definition]:
    own = [_Definition("own", group.representative, 0, id) for id in group.own]
    return own + [
        _Definition(kind, member.value, member.offset, id)
        for kind, members in (("purged", group.purged), ("merged", group.members))
        for member in members
        for id in member.definitions
    ]


class _Merged(Inspector[MergedGroup]):
    name = "merged"

    @staticmethod
    def keys(group: MergedGroup) -> tuple[Iterable[str], Iterable[Location]]:
        return [group.representative, *(member.value for member in group.members)], ()

    @cached_property
    def _position(self) -> int:
        """The cursor's, in the pass that has the table."""
        debugger = self.debugger
        return addresses.counterpart(
            debugger.snapshot, debugger.position, debugger.instruction.id, self.owner
        )

    def is_dead(self, group: MergedGroup) -> bool:
        return bool(group.ranges) and not any(first <= self._position <= last for first, last in group.ranges)

    def head(self, group: MergedGroup) -> Row:
        is_dead, mark = self.is_dead(group), self.mark(group.representative)
        definitions = self._suspect_definitions(group) or [
            definition for definition in _definitions(group) if definition.kind != "purged"
        ]
        return row(
            (
                f"{'%' + group.representative:<8} ",
                mark[1] if mark != UNMARKED else "faint" if is_dead else "value",
            ),
            *[DEAD] * is_dead,
            (f"{group.state} ", _STATES[group.state]),
            ("+ ", "faint"),
            *self.names([member.value for member in group.members]),
            link=f"goto :{definitions[0].id}" if definitions else None,
            hang=4,
            most_lines=2,
        )

    def details(self, group: MergedGroup) -> Sequence[Row]:
        definitions = _definitions(group)
        counts = Counter(definition.kind for definition in definitions)
        facts = [f"{counted(counts['own'], 'own definition')}, {counts['merged']:,} merged"]
        facts += [f"{counts['purged']:,} purged"] if group.purged else []
        facts += [f"weight {group.weight:.3g}"] if group.weight is not None else []
        facts += [f"live {ranges_text(group.ranges)}"] if group.ranges else []
        summary = row((f"    {', '.join(facts)}", "faint"), link=self.head(group).link, hang=4, most_lines=2)
        return chained([summary], lazy_rows(definitions, self._definition))

    def evidence(self, group: MergedGroup) -> Sequence[Row]:
        return [self._definition(definition) for definition in self._suspect_definitions(group)]

    def _suspect_definitions(self, group: MergedGroup) -> list[_Definition]:
        """One of each side before the second of any."""
        definitions = _definitions(group) if self.suspects else []
        involved = self.marked(definition.value for definition in definitions)
        firsts = {self.mark(name): name for name in reversed(involved)}.values()
        found = [definition for definition in definitions if definition.value in involved]
        found.sort(key=lambda definition: (definition.value not in firsts, involved.index(definition.value)))
        return found[:_EVIDENCE_SHOWN]

    def _definition(self, definition: _Definition) -> Row:
        return row(
            "  ",
            self.mark(definition.value),
            (f"{definition.kind:<6} ", "warning" if definition.kind == "purged" else "faint"),
            (f"{'%' + definition.value:<8} ", "value"),
            (f"{definition.offset:<+3} ", "constant"),
            *site_spans(self.debugger.snapshot, self.owner, definition.id),
            link=f"goto :{definition.id}",
            hang=6,
        )
