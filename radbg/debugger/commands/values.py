"""`select` and `print`: a value through all its names and all passes, or what a location holds."""

from collections.abc import Iterator
from itertools import groupby

from ra_engine.explain.wording import listed
from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Labelled, Row, aligned, chained, lazy_rows, row, sentence
from radbg.debugger.panes.registers import content_row
from radbg.debugger.queries.here import here, instruction_row, selected, subjects
from radbg.debugger.queries.positions import value_positions
from radbg.debugger.queries.renames import family, named
from radbg.debugger.queries.source import live_places, values_of, where_variables_are_named
from radbg.debugger.queries.subjects import subject_named
from radbg.debugger.queries.why_held import explain_value
from radbg.debugger.state import Debugger

_NAMES_SHOWN = 6


def select(debugger: Debugger, text: str) -> Answer:
    word = words.phrase(text)
    if word in ("", "none"):
        debugger.selection = None
        return here(debugger, sentence("The selection follows the cursor.", "faint"))
    if word in ("next", "previous"):
        if not (choices := subjects(debugger)):
            raise InputError("this instruction has no operand to select")
        at = choices.index(debugger.selection) if debugger.selection in choices else 0
        about = choices[(at + (1 if word == "next" else -1)) % len(choices)]
    else:
        about = subject_named(debugger, word)
    debugger.selection = about
    name = words.subject_name(about, debugger.target)
    return here(debugger, sentence(f"Selected {name}, for `why`, `print` and `find`.", "faint"))


def print_subject(debugger: Debugger, text: str) -> Answer:
    return where_variables_are_named(debugger, words.phrase(text), lambda there: _printed(there, text))


def _printed(debugger: Debugger, text: str) -> Answer:
    about = subject_named(debugger, words.phrase(text)) if text else selected(debugger)
    if about is None:
        raise InputError("print needs a %value, a register or a slot")
    title, snapshot = words.subject_name(about, debugger.target), debugger.snapshot
    if about.value is None and about.location:
        contents = snapshot.state_before(debugger.position).read(about.location)
        return Answer(title, [content_row(debugger, content) for content in contents])
    name = about.value or ""
    positions = value_positions(debugger.function, snapshot, named(debugger, name))
    verbs = "defines or uses" if len(positions) == 1 else "define or use"
    head = [
        *_variable_rows(debugger, words.phrase(text)),
        sentence(explain_value(debugger, name)[0], "strong"),
        *aligned(_through_passes(debugger, name)),
        row((f"{counted(len(positions), 'instruction')} of {snapshot.name} {verbs} it", "heading")),
    ]
    return Answer(title, chained(head, lazy_rows(positions, lambda at: instruction_row(snapshot, at, "  "))))


def _variable_rows(debugger: Debugger, variable: str) -> Iterator[Row]:
    """It may be several values, each in a part of the code."""
    for rank, name in enumerate(values_of(debugger, variable)[:_NAMES_SHOWN]):
        places = list(map(debugger.target.describe, live_places(debugger.snapshot, debugger.position, name)))
        where = f", live here in {listed(places)}" if places else ""
        if not rank:
            yield sentence(f"The variable {variable} is %{name}{where}.", "strong")
        else:
            yield sentence(f"  It is also %{name}{where}.", "faint", f"print {words.quote(f'%{name}')}")


def _through_passes(debugger: Debugger, name: str) -> Iterator[Labelled]:
    """A step for each run of passes in which it has the same names and places."""
    function, value = debugger.function, named(debugger, name)
    snapshots = map(function.snapshot, range(len(function.passes)))
    for text, run in groupby(snapshots, lambda snapshot: _homes(snapshot, family(function, snapshot, value))):
        first, *others = run
        names = family(function, first, value)
        link = f"goto {words.quote(f'%{names[0]}')} in {addresses.pass_word(first)}" if names else None
        yield first.name + (f" … {others[-1].name}" if others else ""), text, link


def _homes(snapshot: TracedSnapshot, names: tuple[str, ...]) -> str:
    homes = []
    for name in names[:_NAMES_SHOWN]:
        sites = snapshot.values.get(name)
        results = snapshot.instructions[sites.definitions[0]].defs if sites and sites.definitions else ()
        location = next(
            (result.location for result in results if result.value and result.value.name == name), None
        )
        homes.append(f"%{name}" + (f" in {snapshot.target.describe(location)}" if location else ""))
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(homes) + more if homes else "not there"
