"""`path`: walk the path on which a failure goes wrong, with what its places hold in each block."""

from functools import lru_cache, partial

from ra_engine.explain.wording import describe
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import words
from radbg.debugger.answers import Answer, Row, Span, chained, lazy_rows, row
from radbg.debugger.queries.here import instruction_row
from radbg.debugger.queries.path import FailingPath
from radbg.debugger.queries.suspects import CULPRIT, UNMARKED, VICTIM, suspects_at
from radbg.debugger.state import Debugger

_DIRECTIONS = {"": 0, "next": 1, "previous": -1}
_COLUMN = 24


class _Walk:
    """Of the first failure at a position. It follows the place that is read, and that of the mistake."""

    def __init__(self, snapshot: TracedSnapshot, position: int) -> None:
        self._snapshot, self._read = snapshot, position
        self.failure = failure = suspects_at(snapshot, position).failure
        self._path = FailingPath(snapshot, failure, position)
        self.visits, self._expected = self._path.visits, describe(failure, snapshot.target).needed
        self.last, self._width = (
            len(self.visits) - 1,
            max((len(visit.block) for visit in self.visits), default=0),
        )
        places = [
            place.location for place in (failure.mistake and failure.mistake.place, failure.place) if place
        ]
        self._places = places[1:] if len(places) == 2 and places[0].overlaps(places[1]) else places
        cause = snapshot.ids.get(failure.cause.instruction) if failure.cause else None
        steps = (step for step, visit in enumerate(self.visits) if cause in range(visit.start, visit.end))
        self._cause = cause, max(steps, default=None)

    def _write(self, place: Location, step: int) -> int | None:
        write = self._path.last_write(place, step)
        return write[1] if write and write[0] == step else None

    def writes(self, step: int) -> list[int]:
        """The positions of the cause and of each place's last write, if they lie in that block."""
        found = {self._write(place, step) for place in self._places}
        found |= {self._cause[0]} if step == self._cause[1] else set()
        return sorted(position for position in found if position is not None)

    def stop(self, step: int) -> int:
        """The read, the cause, the block's last write to a place, or else its last instruction."""
        cause, cause_step = self._cause
        if step == self.last:
            return self._read
        if step == cause_step and cause is not None:
            return cause
        return max(self.writes(step), default=max(0, self.visits[step].end - 1))

    def row(self, step: int, current: int) -> Row:
        target, spans = self._snapshot.target, list[Span]()
        for place in self._places:
            name = target.describe(place) if place.file in target.files else f"%{place.file}"
            held = " + ".join(self._path.contents(place, step)).ljust(_COLUMN - len(name) - 3)
            if self._write(place, step) is None:
                spans += [(name, "location"), (f" = {held} ", "faint")]
            else:
                spans += [(name, "location"), (" ← ", "good"), (f"{held} ", "value")]
        if step == self._cause[1]:
            spans.append((f"the cause is at {self.failure.cause}. ", "warning"))
        if step == self.last:
            spans.append((f"{self.failure.site} expects {self._expected}.", "bad"))
        number = f"{step + 1:>{len(str(self.last + 1))}} "
        return row(
            VICTIM if step == self.last else CULPRIT if step == self._cause[1] else UNMARKED,
            (f"▸{number}", "strong") if step == current else (f" {number}", "faint"),
            (f"{self.visits[step].block:<{self._width}}  ", "heading" if step == current else "link"),
            *spans,
            link=f"path {step + 1}",
            hang=8,
        )


_walk_at = lru_cache(4)(_Walk)


def path(debugger: Debugger, text: str) -> Answer:
    origin, snapshot = debugger.last_failure, debugger.snapshot
    if origin is None or origin[:2] != debugger.cursor[:2]:
        raise InputError("path follows a failure of this pass: `continue` goes to one")
    walk = _walk_at(snapshot, origin.position)
    if not walk.visits:
        raise InputError(f"this failure, of kind {walk.failure.kind}, lies on no one path: `why` explains it")
    left_at, step = debugger.path_step or (None, 0)
    step = step if left_at == debugger.cursor else walk.last
    step = step + _DIRECTIONS[text] if text in _DIRECTIONS else words.number(text, "a step") - 1
    step = max(0, min(step, walk.last))
    debugger.move(debugger.at(walk.stop(step)))
    # It may pass over other failures, and stays with its own.
    debugger.last_failure, debugger.path_step = origin, (debugger.cursor, step)
    before, after = (
        lazy_rows(steps, partial(walk.row, current=step))
        for steps in (range(step + 1), range(step + 1, walk.last + 1))
    )
    writes = [
        instruction_row(snapshot, position, " " * 8)._replace(most_lines=1) for position in walk.writes(step)
    ]
    return Answer(f"path, step {step + 1} of {walk.last + 1}", chained(before, writes, after), focus=step)
