"""What may follow each command. Each gets the text typed so far, and may offer more than fits it."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from ra_engine.trace.pages import Lookup
from ra_engine.validate.verdict import Kind
from radbg.debugger import words
from radbg.debugger.commands.breakpoints import KINDS, decision_kinds
from radbg.debugger.queries import here
from radbg.debugger.state import Debugger

_MOST = 100


def _keys(lookup: Lookup[str, Any], start: str, prefix: str = "") -> Iterator[str]:
    keys = (key for key, _ in lookup.items(start))
    return (prefix + key for key in islice(takewhile(lambda key: key.startswith(start), keys), _MOST))


def passes(debugger: Debugger, _: str) -> Iterator[str]:
    yield from (entry.name for entry in debugger.function.passes)
    yield from ("failing", "first", "last", "next", "previous")


def functions(debugger: Debugger, text: str) -> Iterator[str]:
    names = (entry.name for entry in islice(debugger.trace.functions, 20_000))
    return islice((name for name in names if name.startswith(text)), _MOST)


def subjects(debugger: Debugger, text: str) -> Iterator[str]:
    snapshot, target = debugger.snapshot, debugger.target
    for about in here.subjects(debugger):
        yield words.subject_name(about, target)
        if about.location:
            yield target.describe(about.location)
    if text.startswith("%"):
        yield from _keys(snapshot.values, text[1:], "%")
    if text:
        yield from islice(
            (name for name in map(target.describe, snapshot.registers) if name.startswith(text)), _MOST
        )


def places(debugger: Debugger, text: str) -> Iterator[str]:
    yield from (*debugger.bookmarks, "start", "end", "decision ")
    yield from _keys(debugger.snapshot.block_indexes, text)
    if text.startswith("%"):
        yield from _keys(debugger.snapshot.values, text[1:], "%")


def breakpoints(debugger: Debugger, text: str) -> Iterator[str]:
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


def deletable(debugger: Debugger, _: str) -> Iterator[str]:
    yield from (*map(str, debugger.breakpoints), *debugger.bookmarks, "all")
