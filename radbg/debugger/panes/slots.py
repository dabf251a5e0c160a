"""Each spill slot: who owns it, who is in it now, its stores and reloads. Then the frame's variables."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from ra_engine.ir.tables import Variable
from ra_engine.plurals import counted
from radbg.debugger import words
from radbg.debugger.answers import Answer, Row, chained, lazy_rows, row
from radbg.debugger.panes.outline import about_cursor, names_text, outline, recorded, site_spans
from radbg.debugger.queries.here import content_tone, contents_text
from radbg.debugger.state import Debugger


def slots_pane(debugger: Debugger) -> Answer:
    owner, table, intro = recorded(debugger, "slots", lambda snapshot: snapshot.slots)
    frame = _frame(debugger)
    if not table:
        return Answer("slots", chained(intro, frame))
    shown, target, concrete = debugger.snapshot, debugger.target, debugger.concrete_here
    state = shown.state_before(debugger.position)

    def head(index: int) -> Row:
        slot = table[index]
        contents = state.read(slot.location)
        return row(
            (f"{target.describe(slot.location):<9} ", "location"),
            ("now ", "faint"),
            (f"{contents_text(contents):<8} ", content_tone(contents[0])),
            (f"{concrete[slot.location]} " if slot.location in concrete else "", "constant"),
            ("owner ", "faint"),
            (names_text(slot.owners) or "nobody", "name" if slot.owners else "bad"),
            (f"  {counted(len(slot.stores), 'store')}, {counted(len(slot.reloads), 'reload')}", "faint"),
            link=next((f"goto :{id}" for id in chain(slot.stores, slot.reloads)), None),
        )

    def access(verb: str, id: int) -> Row:
        return row("    ", (f"{verb:<7}", "move"), *site_spans(shown, owner, id), link=f"goto :{id}")

    def details(index: int) -> Sequence[Row]:
        stores, reloads = table[index].stores, table[index].reloads
        return chained(
            lazy_rows(stores, partial(access, "store")), lazy_rows(reloads, partial(access, "reload"))
        )

    answer = outline("slots", intro, len(table), head, details, about_cursor(debugger, table))
    unfolded = answer.unfolded or list
    return answer._replace(rows=chained(answer.rows, frame), unfolded=lambda: chain(unfolded(), frame))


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
