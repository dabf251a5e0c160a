"""`path`: walk the path on which a failure goes wrong, with what its places hold in each block."""

from functools import lru_cache

from ra_engine.explain.wording import describe
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import words
from radbg.debugger.answers import Answer, LazyRows, Row, Span, row
from radbg.debugger.queries.path import FailingPath
from radbg.debugger.queries.suspects import CULPRIT, UNMARKED, VICTIM, suspects_at
from radbg.debugger.state import Debugger

_DIRECTIONS = {"": 0, "next": 1, "previous": -1}
_COLUMN = 24


@lru_cache(4)
def _walked(snapshot: TracedSnapshot, position: int) -> tuple[FailingPath, list[Location]]:
    """The path, and the place that is read, after the one where the mistake is made."""
    failure = suspects_at(snapshot, position).failure
    places = [place.location for place in (failure.mistake and failure.mistake.place, failure.place) if place]
    if len(places) == 2 and places[0].overlaps(places[1]):
        del places[0]
    return FailingPath(snapshot, failure, position), places


def path(debugger: Debugger, text: str) -> Answer:
    origin = debugger.last_failure
    if origin is None or origin[:2] != debugger.cursor[:2]:
        raise InputError("path follows a failure of this pass: `continue` goes to one")
    snapshot, target = debugger.snapshot, debugger.target
    failure, (walk, places) = (
        suspects_at(snapshot, origin.position).failure,
        _walked(snapshot, origin.position),
    )
    if not walk.visits:
        raise InputError(
            f"this failure, of kind {failure.kind}, does not depend on a path: `why` explains it"
        )
    last = len(walk.visits) - 1
    step = debugger.path_step[1] if debugger.path_step and debugger.path_step[0] == debugger.cursor else last
    step = step + _DIRECTIONS[text] if text in _DIRECTIONS else words.number(text, "a step") - 1
    step = max(0, min(step, last))
    cause = snapshot.ids.get(failure.cause.instruction) if failure.cause else None
    visits = list(enumerate(walk.visits))
    cause_step = max(
        (at for at, visit in visits if cause is not None and visit.start <= cause < visit.end), default=None
    )

    def position_of(at: int) -> int:
        """The read, the cause, the block's last write to a place, or else its last instruction."""
        writes = [write[1] for place in places if (write := walk.last_write(place, at)) and write[0] == at]
        if at == last or (at == cause_step and cause is not None):
            return origin.position if at == last else cause or 0
        return max(writes, default=max(0, walk.visits[at].end - 1))

    def make(at: int) -> Row:
        spans: list[Span] = []
        for place in places:
            name = target.describe(place) if place.file in target.files else f"%{place.file}"
            held, write = " + ".join(walk.contents(place, at)), walk.last_write(place, at)
            is_written = write is not None and write[0] == at
            spans += [(name, "location"), (" ← " if is_written else " = ", "good" if is_written else "faint")]
            spans.append((f"{held:<{max(0, _COLUMN - len(name) - 3)}} ", "value" if is_written else "faint"))
        if at == cause_step:
            spans.append((f"the cause is at {failure.cause}. ", "warning"))
        if at == last:
            spans.append((f"{failure.site} expects {description.expected}.", "bad"))
        return row(
            VICTIM if at == last else CULPRIT if at == cause_step else UNMARKED,
            (
                f"{'▸' if at == step else ' '}{at + 1:>{len(str(last + 1))}} ",
                "strong" if at == step else "faint",
            ),
            (f"{walk.visits[at].block:<{width}}  ", "heading" if at == step else "link"),
            *spans,
            link=f"path {at + 1}",
            hang=8,
        )

    description, width = describe(failure, target), max(len(visit.block) for visit in walk.visits)
    debugger.move(debugger.at(position_of(step)))
    # It may pass over other failures, and stays with its own.
    debugger.last_failure, debugger.path_step = origin, (debugger.cursor, step)
    return Answer(f"path, step {step + 1} of {last + 1}", LazyRows(last + 1, make), focus=step)
