"""Carry the cursor, breakpoints, bookmarks and notes over to another run of the program."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import chain

from ra_engine.trace.reader import Trace
from radbg.debugger import addresses
from radbg.debugger.queries.breakpoints import on_instruction
from radbg.debugger.queries.renames import Named
from radbg.debugger.session import anchors
from radbg.debugger.state import Breakpoint, Cursor, Debugger, first_cursor

_TRAIL_KEPT = 100


def function_map(old: Trace, new: Trace) -> dict[int, int]:
    """By name. The rest go in order if they are equally many, for a name may hold a line number."""
    namesakes: dict[str, deque[int]] = defaultdict(deque)
    for index, entry in enumerate(new.functions):
        namesakes[entry.name].append(index)
    later = {
        at: namesakes[entry.name].popleft() for at, entry in enumerate(old.functions) if namesakes[entry.name]
    }
    ours, theirs = (
        [at for at in range(len(old.functions)) if at not in later],
        sorted(chain(*namesakes.values())),
    )
    return later | dict(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else later


def carry_over(debugger: Debugger, new: Trace, functions: Sequence[int] | None) -> list[str]:
    """Gives what was lost, in sentences. If it raises, the debugger is as it was."""
    old, later, losses = debugger.trace, function_map(debugger.trace, new), list[str]()

    def carried(cursor: Cursor, owner: str | None) -> Cursor | None:
        anchor, index = anchors.anchor_at(old, cursor), later.get(cursor.function)
        found = None if index is None else anchors.find_in(new.function(index), anchor)
        if owner and found is None:
            losses.append(f"{owner} was in {old.functions[cursor.function].name}, which is gone.")
        elif owner and found and found.is_gone:
            site = addresses.site_at(found.cursor.snapshot_in(new), found.cursor.position)
            losses.append(f"{owner} was on {anchors.described(anchor)}, which is gone; now it is at {site}.")
        return found.cursor if found else None

    def carried_breakpoint(number: int, point: Breakpoint) -> Breakpoint | None:
        if point.cursor:
            cursor = carried(point.cursor, f"Breakpoint {number}")
            return on_instruction(new, cursor) if cursor else None
        if point.function is None:
            return point
        if point.function not in later or not (passes := new.function(later[point.function]).passes):
            losses.append(f"Breakpoint {number} was in {old.functions[point.function].name}, which is gone.")
            return None
        moved = point._replace(function=later[point.function])
        if not isinstance(point.what, Named):
            return moved
        name = old.function(point.function).passes[point.what.snapshot].name
        index = next((at for at, entry in enumerate(passes) if entry.name == name), len(passes) - 1)
        return moved._replace(what=point.what._replace(snapshot=index))

    opening = first_cursor(new, range(len(new.functions)) if functions is None else functions)
    start, cursor = carried(debugger.start, None), carried(debugger.cursor, "The cursor")
    points = {number: carried_breakpoint(number, point) for number, point in debugger.breakpoints.items()}
    bookmarks = {name: carried(place, f"Bookmark {name}") for name, place in debugger.bookmarks.items()}
    notes = [(note, carried(note.cursor, f"The note {note.text!r}")) for note in debugger.notes]
    trail = [carried(place, None) for place in debugger.trail[-_TRAIL_KEPT:]]

    debugger.trace, debugger.start = new, start or opening
    debugger.repaired, debugger.spills = {}, {}
    debugger.breakpoints = {number: point for number, point in points.items() if point}
    debugger.bookmarks = {name: place for name, place in bookmarks.items() if place}
    debugger.notes = [note._replace(cursor=place) for note, place in notes if place]
    debugger.trail = list(filter(None, trail))
    debugger.selection = debugger.concrete = debugger.path_step = debugger.last_failure = None
    debugger.move(cursor or opening)
    return losses
