"""Each spill slot: who owns it, who is in it now, its stores and reloads. Then the frame's variables."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain

from ra_engine.ir.tables import Slot, Variable
from ra_engine.ir.target import Location
from ra_engine.plurals import counted
from ra_engine.reaching.state import Held
from radbg.debugger import words
from radbg.debugger.answers import Answer, Row, Span, chained, lazy_rows, row
from radbg.debugger.panes.inspector import DEAD, Inspector
from radbg.debugger.panes.outline import recorded, site_spans
from radbg.debugger.queries.here import content_tone, contents_text
from radbg.debugger.queries.positions import value_names
from radbg.debugger.queries.suspects import UNMARKED
from radbg.debugger.state import Debugger

_NOBODY: Span = ("nobody", "bad")


def slots_pane(debugger: Debugger) -> Answer:
    answer, frame = _Slots(debugger).answer(), _frame(debugger)
    unfolded = answer.unfolded or (lambda: answer.rows)
    return answer._replace(rows=chained(answer.rows, frame), unfolded=lambda: chain(unfolded(), frame))


class _Slots(Inspector[Slot]):
    name = "slots"

    @staticmethod
    def keys(slot: Slot) -> tuple[Iterable[str], Iterable[Location]]:
        return slot.owners, [slot.location]

    def is_dead(self, slot: Slot) -> bool:
        return not self.state.is_live(slot.location)

    def head(self, slot: Slot) -> Row:
        contents, data = self.state.read(slot.location), self.debugger.concrete_here.get(slot.location)
        is_empty = all(content.origin.kind in (Held.UNDEF, Held.UNKNOWN) for content in contents)
        is_dead = self.is_dead(slot)
        ids = chain(self._suspect_accesses(slot), slot.stores, slot.reloads)
        return row(
            (f"{self.debugger.target.describe(slot.location):<9} ", "faint" if is_dead else "location"),
            DEAD if is_dead and not is_empty else ("now  ", "faint"),
            (f"{contents_text(contents):<8} ", content_tone(contents[0])),
            (f"{data} " if data else "", "constant"),
            ("owner ", "faint"),
            *(self.names(slot.owners) if slot.owners else [_NOBODY]),
            (f"  {counted(len(slot.stores), 'store')}, {counted(len(slot.reloads), 'reload')}", "faint"),
            link=next((f"goto :{id}" for id in ids), None),
            hang=4,
            most_lines=2,
        )._replace(optional=1)

    def details(self, slot: Slot) -> Sequence[Row]:
        return lazy_rows((*slot.stores, *slot.reloads), partial(self._access, slot))

    def evidence(self, slot: Slot) -> Sequence[Row]:
        rows = [self._access(slot, id, with_value=True) for id in self._suspect_accesses(slot)]
        if not slot.stores:
            return [row(("    nothing is ever stored to it", "bad")), *rows]
        sites = {name: self.debugger.snapshot.values.get(name) for name in self.marked(slot.owners)}
        unstored = [name for name, found in sites.items() if found and not found.definitions]
        return [
            *(
                row((f"    %{name} is never stored", "bad"), link=f"goto {words.quote(f'%{name}')}")
                for name in unstored
            ),
            *rows,
        ]

    def _suspect_accesses(self, slot: Slot) -> list[int]:
        """In the order of the listing."""
        ids = [
            id
            for id in (self.suspects.instructions if self.suspects else ())
            if id in slot.stores or id in slot.reloads
        ]
        return sorted(ids, key=lambda id: self.debugger.snapshot.ids.get(id) or 0)

    def _access(self, slot: Slot, id: int, with_value: bool = False) -> Row:
        shown = self.debugger.snapshot
        # Scattered instructions each need a chunk of code decoded, so only a few name their values.
        instruction = shown.instruction(id) if with_value else None
        operands = (*instruction.defs, *instruction.uses) if instruction else ()
        names = sorted(value_names(operands), key=lambda name: name not in slot.owners)[:1]
        mark = self.suspects.instruction_mark(id) if self.suspects else UNMARKED
        return row(
            "  ",
            mark,
            ("store  " if id in slot.stores else "reload ", "move"),
            *(
                (f"{'%' + name:<8} ", "value" if self.mark(name) == UNMARKED else self.mark(name)[1])
                for name in names
            ),
            *site_spans(shown, self.owner, id),
            link=f"goto :{id}",
            hang=6,
        )


def _frame(debugger: Debugger) -> Sequence[Row]:
    table = recorded(debugger, "frame", lambda snapshot: snapshot.frame)[1]

    def make(variable: Variable) -> Row:
        return row(
            (f"  {f'+{variable.offset}':<10} ", "location"),
            (f"%{variable.name}", "value"),
            (f"  {counted(variable.size, 'byte')}", "faint"),
            link=f"goto {words.quote(f'%{variable.name}')}",
        )

    return chained([row(("frame", "heading"))], lazy_rows(table, make)) if table else ()
