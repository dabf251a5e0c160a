"""What may stand for a command's argument. It may be more than fits the text typed so far."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from ra_engine.trace.pages import Lookup
from ra_engine.validate.failures import Kind
from radbg.debugger import words
from radbg.debugger.commands.breakpoints import KINDS, decision_kinds
from radbg.debugger.panes.registry import TOPICS
from radbg.debugger.queries import here
from radbg.debugger.state import Debugger

_MOST = 100


def _keys(lookup: Lookup[str, Any], start: str, prefix: str = "") -> Iterator[str]:
    keys = (key for key, _ in lookup.items(start))
    return (prefix + key for key in islice(takewhile(lambda key: key.startswith(start), keys), _MOST))


def choices(debugger: Debugger, argument: str, text: str) -> Iterator[str]:
    """`argument` is as the command's usage names it."""
    snapshot = debugger.snapshot
    if argument in ("WHAT", "LOCATION"):
        yield from _subjects(debugger, text)
    if argument in ("WHAT", "LOCATION", "PLACE") and text.startswith("%"):
        yield from _keys(snapshot.values, text[1:], "%")
    elif argument == "PLACE":
        yield from (*debugger.bookmarks, "start", "end", "decision ", *_keys(snapshot.block_indexes, text))
    elif argument == "PASS":
        yield from (entry.name for entry in debugger.function.passes)
        yield from ("failing", "first", "last", "next", "previous")
    elif argument == "FUNCTION":
        names = (entry.name for entry in islice(debugger.trace.functions, 20_000))
        yield from islice((name for name in names if name.startswith(text)), _MOST)
    elif argument in ("STEP", "previous"):
        yield from ("next", "previous")
    elif argument == "PANE":
        yield from TOPICS
    elif argument == "WHERE":
        yield from _breakpoints(debugger, text)
    elif argument == "N|NAME|all":
        yield from (*map(str, debugger.breakpoints), *debugger.bookmarks, "all")


def _subjects(debugger: Debugger, text: str) -> Iterator[str]:
    snapshot, target = debugger.snapshot, debugger.target
    for about in here.subjects(debugger):
        yield words.subject_name(about, target)
        if about.location:
            yield target.describe(about.location)
    yield from sorted({name for names in snapshot.source.variables.values() for name in names})
    registers = map(target.describe, snapshot.registers if text else ())
    yield from islice((name for name in registers if name.startswith(text)), _MOST)


def _breakpoints(debugger: Debugger, text: str) -> Iterator[str]:
    kind, space, rest = text.partition(" ")
    snapshot = debugger.snapshot
    if not space:
        yield from (f"{name} " for name in KINDS)
    elif kind in ("block", "opcode"):
        yield from _keys(snapshot.block_indexes if kind == "block" else snapshot.opcodes, rest, f"{kind} ")
    elif kind == "value":
        yield from _keys(snapshot.values, rest.removeprefix("%"), "value %")
    elif kind in ("failure", "decision"):
        yield from (f"{kind} {name}" for name in (Kind if kind == "failure" else decision_kinds(debugger)))
