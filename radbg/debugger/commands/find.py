"""`find`, forwards and backwards. Only a search for text reads the code; the others ask the indexes."""

from bisect import bisect_left
from itertools import chain

from ra_engine.ir.errors import InputError
from ra_engine.ir.text.write import instruction_text
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Progress, sentence
from radbg.debugger.commands.cursor import arrive
from radbg.debugger.queries.here import selected
from radbg.debugger.queries.positions import nearest, value_positions
from radbg.debugger.queries.renames import named
from radbg.debugger.queries.subjects import subject_named
from radbg.debugger.state import Debugger, Subject

_SEARCHED_AT_ONCE = 2000  # instructions; a longer search is a job


def find(debugger: Debugger, text: str, backwards: bool = False) -> Answer | Job:
    """A value's definitions and uses, a register's or slot's, or else text. It wraps round."""
    wanted = text or debugger.search
    about = _subject(debugger, wanted) if wanted else selected(debugger)
    if about is not None:
        answer = _find_subject(debugger, about, backwards)
        debugger.search, debugger.selection = None, about
        return answer
    if not wanted:
        raise InputError("find needs a %value, a register, a slot or some text")
    snapshot, start, count = debugger.snapshot, debugger.position, len(debugger.snapshot.instructions)
    needle = wanted[1:-1] if len(wanted) > 2 and wanted[0] == wanted[-1] in "\"'" else wanted

    def search(progress: Progress, most: int = count) -> int | None:
        for distance in range(1, min(count, most) + 1):
            position = (start - distance if backwards else start + distance) % count
            if needle.lower() in instruction_text(snapshot.instructions[position], snapshot.target).lower():
                return position
            if not distance % _SEARCHED_AT_ONCE:
                progress(distance / count, "")
        return None

    def finish(position: int | None) -> Answer:
        if position is None:
            raise InputError(f"no instruction of pass {snapshot.name} has the text {needle!r}")
        debugger.search = wanted
        return _found(debugger, position, backwards, f"Found {needle!r}")

    near = search(lambda _share, _text: None, _SEARCHED_AT_ONCE)
    return finish(near) if near is not None or count <= _SEARCHED_AT_ONCE else Job("find", search, finish)


def _subject(debugger: Debugger, text: str) -> Subject | None:
    try:
        return subject_named(debugger, text) if not text.isdigit() else None
    except InputError:
        return None


def _find_subject(debugger: Debugger, about: Subject, backwards: bool) -> Answer:
    snapshot, name = debugger.snapshot, words.subject_name(about, debugger.target)
    if about.value is not None:
        positions = value_positions(debugger.function, snapshot, named(debugger, about.value))
    else:
        assert about.location is not None
        sites = snapshot.location_sites(about.location)
        positions = sorted(set(chain(sites.definitions, sites.uses)))
    if not positions:
        raise InputError(f"pass {snapshot.name} does not mention {name}")
    position = nearest(positions, debugger.position + (-1 if backwards else 1), backwards)
    if position is None:
        position = positions[-1 if backwards else 0]
    return _found(
        debugger, position, backwards, f"{name}: {bisect_left(positions, position) + 1} of {len(positions)}"
    )


def _found(debugger: Debugger, position: int, backwards: bool, text: str) -> Answer:
    has_wrapped = position >= debugger.position if backwards else position <= debugger.position
    wrapped = f", going on from the {'end' if backwards else 'start'}" if has_wrapped else ""
    return arrive(debugger, debugger.at(position), sentence(f"{text}{wrapped}.", "faint"))
