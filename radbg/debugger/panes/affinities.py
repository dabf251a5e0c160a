"""Each group of spills that must share a slot: its members, and the merge block that made each link."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ra_engine.ir.tables import Affinity, AffinityGroup
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import Table
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Row, Tone, chained, lazy_rows, row
from radbg.debugger.panes.inspector import DEAD, Inspector
from radbg.debugger.state import Debugger

_EVIDENCE_SHOWN = 4


def affinities_pane(debugger: Debugger) -> Answer:
    return _Affinities(debugger).answer()


def _slots(group: AffinityGroup) -> list[Location]:
    """The usual one first."""
    return [slot for slot, _ in Counter(filter(None, group.slots.values())).most_common()]


def _is_broken(group: AffinityGroup, link: Affinity) -> bool:
    return len({group.slots.get(link.first), group.slots.get(link.second)} - {None}) > 1


class _Affinities(Inspector[AffinityGroup]):
    name = "affinities"

    @staticmethod
    def keys(group: AffinityGroup) -> tuple[Iterable[str], Iterable[Location]]:
        return group.slots, _slots(group)

    def is_dead(self, group: AffinityGroup) -> bool:
        return not any(map(self.state.is_live, _slots(group))) and not any(
            map(self.state.is_value_live, group.slots)
        )

    def related(self, table: Table[AffinityGroup], names: Iterable[str], ids: Iterable[int]) -> Iterator[int]:
        """A log's stores and reloads name no member, so those are found through their slots."""
        yield from (found := list(super().related(table, names, ())))
        if not found and (slots := self.owner.slots):
            used = (slots[at] for id in ids for at in slots.by_instruction.get(id) or ())
            yield from super().related(table, (name for slot in used for name in slot.owners), ())

    def head(self, group: AffinityGroup) -> Row:
        slots, is_dead = list(dict.fromkeys(filter(None, group.slots.values()))), self.is_dead(group)
        tone: Tone = "bad" if len(slots) > 1 else "faint" if is_dead else "location"
        members = [*self.marked(group.slots), *group.slots]
        return row(
            ("✗ " if len(slots) > 1 else "", "bad"),
            (f"{' ≠ '.join(map(self._slot_name, slots)) or 'no slot':<10} ", tone),
            *[DEAD] * is_dead,
            *self.names(list(group.slots)),
            link=self._member_link(group, members[0]) if members else None,
            hang=4,
            most_lines=2,
        )

    def details(self, group: AffinityGroup) -> Sequence[Row]:
        members = lazy_rows(list(group.slots), partial(self._member, group))
        return chained(members, lazy_rows(group.links, partial(self._link, group)))

    def evidence(self, group: AffinityGroup) -> Sequence[Row]:
        """The members involved, and the links that their slots break."""
        involved = self.marked(group.slots)
        broken = [link for link in group.links if _is_broken(group, link)]
        broken.sort(key=lambda link: link.first not in involved and link.second not in involved)
        ends = [name for link in broken[:1] for name in (link.first, link.second) if name in group.slots]
        members = list(dict.fromkeys([*ends, *involved]))[:_EVIDENCE_SHOWN]
        return [
            *(self._member(group, name) for name in members),
            *(self._link(group, link) for link in broken[:2]),
        ]

    def _slot_name(self, slot: Location | None) -> str:
        return self.debugger.target.describe(slot) if slot else "no slot"

    def _member_link(self, group: AffinityGroup, name: str) -> str | None:
        if name in self.owner.values:
            return f"goto {words.quote(f'%{name}')}"
        return addresses.block_link(group.links[0].block) if group.links else None

    def _member(self, group: AffinityGroup, name: str) -> Row:
        slot = group.slots[name]
        is_astray = slot is not None and slot != _slots(group)[0]
        return row(
            "  ",
            self.mark(name),
            (f"{'%' + name:<12} ", "value"),
            (self._slot_name(slot), "bad" if is_astray else "location" if slot else "faint"),
            (" ✗ disagrees" if is_astray else "", "bad"),
            link=self._member_link(group, name),
            hang=6,
        )

    def _link(self, group: AffinityGroup, link: Affinity) -> Row:
        return row(
            (f"    %{link.first} ~ %{link.second}", "name"),
            (" meet in ", "faint"),
            (link.block, "link"),
            (" ✗" if _is_broken(group, link) else "", "bad"),
            link=addresses.block_link(link.block),
            hang=6,
        )
