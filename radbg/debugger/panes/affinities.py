"""Each group of spills that must share a slot: its members, and the merge block that made each link."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from ra_engine.ir.tables import Affinity
from ra_engine.ir.target import Location
from radbg.debugger import words
from radbg.debugger.answers import Answer, Row, Tone, chained, lazy_rows, row
from radbg.debugger.panes.outline import about_cursor, names_text, outline, recorded
from radbg.debugger.state import Debugger


def affinities_pane(debugger: Debugger) -> Answer:
    owner, table, intro = recorded(debugger, "affinities", lambda snapshot: snapshot.affinities)
    if not table:
        return Answer("affinities", intro)
    target = debugger.target

    def slot_name(slot: Location | None) -> str:
        return target.describe(slot) if slot else "no slot"

    def head(index: int) -> Row:
        group = table[index]
        slots = list(dict.fromkeys(filter(None, group.slots.values())))
        is_split = len(slots) > 1
        return row(
            ("✗ " if is_split else "", "bad"),
            (f"{' ≠ '.join(map(slot_name, slots)) or 'no slot':<10} ", "bad" if is_split else "location"),
            (names_text(list(group.slots)), "name"),
            link=f"goto {words.quote(group.links[0].block)}" if group.links else None,
        )

    def details(index: int) -> Sequence[Row]:
        group = table[index]
        usual = Counter(filter(None, group.slots.values())).most_common(1)

        def member(name: str) -> Row:
            slot = group.slots[name]
            is_astray = slot is not None and slot != usual[0][0]
            tone: Tone = "location" if slot else "faint"
            return row(
                (f"    {'%' + name:<12} ", "value"),
                (slot_name(slot), "bad" if is_astray else tone),
                (" ✗ disagrees" if is_astray else "", "bad"),
                link=f"goto {words.quote(f'%{name}')}" if name in owner.values else head(index).link,
            )

        def link(affinity: Affinity) -> Row:
            ends = {group.slots.get(affinity.first), group.slots.get(affinity.second)} - {None}
            return row(
                (f"    %{affinity.first} ~ %{affinity.second}", "name"),
                (" meet in ", "faint"),
                (affinity.block, "link"),
                (" ✗" if len(ends) > 1 else "", "bad"),
                link=f"goto {words.quote(affinity.block)}",
            )

        return chained(lazy_rows(list(group.slots), member), lazy_rows(group.links, link))

    slots = owner.slots
    used = (slots[at] for at in slots.by_instruction.get(debugger.instruction.id) or ()) if slots else ()
    by_slot = (at for slot in used for name in slot.owners for at in table.by_value.get(name) or ())
    current = chain(about_cursor(debugger, table), by_slot)
    return outline("affinities", intro, len(table), head, details, current)
