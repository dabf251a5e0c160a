"""`break`, `watch` and `delete`."""

from collections.abc import Callable
from typing import Any

from ra_engine.ir.errors import InputError
from ra_engine.validate.failures import Kind
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, said
from radbg.debugger.queries.breakpoints import on_instruction, stop_count, stops
from radbg.debugger.queries.pressure import tightest_files
from radbg.debugger.queries.renames import named
from radbg.debugger.queries.subjects import subject_named
from radbg.debugger.source_lines import FileLine, file_line, function_lines, no_code_text
from radbg.debugger.state import Breakpoint, Debugger


def set_breakpoint(debugger: Debugger, text: str) -> Answer:
    kind, _, rest = text.partition(" ")
    if place := file_line(words.phrase(rest if kind == "line" else text), debugger.snapshot):
        return _add(debugger, _on_source_line(debugger, place))
    if kind not in KINDS:
        kind, rest = _guessed_kind(debugger, words.phrase(text)), text
    if not kind:
        return _add(debugger, _at(debugger, text or f":{debugger.instruction.id}"))
    if not (name := words.phrase(rest)) and kind != "failure":
        raise InputError(f"break {kind} needs {'a number' if kind in ('line', 'pressure') else 'a name'}")
    return _add(debugger, KINDS[kind](debugger, name))


def _guessed_kind(debugger: Debugger, name: str) -> str:
    known: dict[str, Any] = {
        "block": debugger.snapshot.block_indexes,
        "opcode": debugger.snapshot.opcodes,
        "failure": tuple(Kind),
    }
    return next((kind for kind, names in known.items() if name in names), "value" * name.startswith("%"))


def _at(debugger: Debugger, place: str) -> Breakpoint:
    """On the instruction, so that it holds in every pass although each has lines of its own."""
    return on_instruction(debugger.trace, addresses.resolve(debugger, place))


def _on_source_line(debugger: Debugger, place: FileLine) -> Breakpoint:
    """In every function, since the line may be inlined into any."""
    lines = function_lines(debugger.function)
    if not place.ids_in(lines) and (_is_alone(debugger) or not lines):
        raise InputError(no_code_text(debugger.function, place))
    return Breakpoint("source", place, str(place))


def _on_failure(_: Debugger, kind: str) -> Breakpoint:
    if kind and kind not in tuple(Kind):
        raise words.unknown("kind of failure", kind, Kind)
    return Breakpoint("failure", kind or None, f"failures of kind {kind}" if kind else "any failure")


def _on_block(debugger: Debugger, name: str) -> Breakpoint:
    if not any(name in snapshot.block_indexes for snapshot in debugger.snapshots_nearest_first()):
        raise words.unknown("block", name, (key for key, _ in debugger.snapshot.block_indexes.items()))
    return Breakpoint("block", name, f"block {name}", debugger.cursor.function)


def _on_value(debugger: Debugger, word: str) -> Breakpoint:
    name = subject_named(debugger, f"%{word.removeprefix('%')}").value
    value = named(debugger, name or "")
    return Breakpoint("value", value, f"definitions and uses of %{name}", debugger.cursor.function)


def _is_alone(debugger: Debugger) -> bool:
    return len(debugger.trace.functions) == 1 and debugger.trace.unread is None


def _on_opcode(debugger: Debugger, opcode: str) -> Breakpoint:
    if _is_alone(debugger) and not any(
        opcode in snapshot.opcodes for snapshot in debugger.snapshots_nearest_first()
    ):
        raise words.unknown("opcode", opcode, (key for key, _ in debugger.snapshot.opcodes.items()))
    return Breakpoint("opcode", opcode, f"opcode {opcode}")


def decision_kinds(debugger: Debugger) -> list[str]:
    tables = (snapshot.decisions for snapshot in debugger.snapshots_nearest_first())
    return sorted({kind for table in tables if table for kind, _ in table.by_kind.items()})


def _on_decision(debugger: Debugger, kind: str) -> Breakpoint:
    if _is_alone(debugger) and kind not in (kinds := decision_kinds(debugger)):
        if not kinds:
            raise InputError("no decision is recorded")
        raise words.unknown("kind of decision", kind, kinds)
    return Breakpoint("decision", kind, f"decisions of kind {kind}")


def _on_pressure(debugger: Debugger, text: str) -> Breakpoint:
    parts = [word for word in text.replace(">", " ").split() if word != "above"]
    if not 0 < len(parts) <= 2:
        raise InputError("break pressure takes a register file, which may be left out, and a number")
    files = [*tightest_files(debugger.function, debugger.snapshot), *debugger.target.files]
    file = parts[0] if len(parts) == 2 else files[0]
    most = words.number(parts[-1], "the pressure")
    if file not in files:
        raise words.unknown("register file", file, debugger.target.files)
    return Breakpoint("pressure", (file, most), f"pressure in {file} rising above {most}")


KINDS: dict[str, Callable[[Debugger, str], Breakpoint]] = {
    "failure": _on_failure,
    "line": lambda debugger, line: _at(debugger, str(words.number(line, "a line"))),
    "block": _on_block,
    "value": _on_value,
    "opcode": _on_opcode,
    "decision": _on_decision,
    "pressure": _on_pressure,
}


def watch(debugger: Debugger, text: str) -> Answer:
    if not text:
        raise InputError("watch needs a register or a slot")
    location = subject_named(debugger, words.phrase(text)).location
    if location is None:
        return _add(debugger, _on_value(debugger, words.phrase(text)))
    return _add(debugger, Breakpoint("watch", location, f"writes to {debugger.target.describe(location)}"))


def _add(debugger: Debugger, point: Breakpoint) -> Answer:
    for number, other in debugger.breakpoints.items():
        if other[:2] == point[:2] and other.function == point.function:
            return said(f"Breakpoint {number} is already on {point.text}.", title="break")
    count = len(stops(point, debugger.function, debugger.snapshot))
    number = debugger.breakpoints_made = debugger.breakpoints_made + 1
    debugger.breakpoints[number] = point
    return said(f"Breakpoint {number} on {point.text}: {stop_count(count)}.", title="break")


def delete(debugger: Debugger, text: str) -> Answer:
    parts = words.split(text)
    if parts == ["all"]:
        debugger.breakpoints.clear()
        return said(
            "Deleted all breakpoints. `break failure` brings back the one on failures.", title="delete"
        )
    if not parts:
        raise InputError("delete needs the numbers of breakpoints, the names of bookmarks, or all")
    known = {str(number): "breakpoint" for number in debugger.breakpoints} | dict.fromkeys(
        debugger.bookmarks, "bookmark"
    )
    for word in parts:
        if word not in known:
            noun = "breakpoint" if words.is_number(word) else "bookmark"
            raise words.unknown(noun, word, (name for name in known if known[name] == noun))
    debugger.breakpoints = {
        key: point for key, point in debugger.breakpoints.items() if str(key) not in parts
    }
    debugger.bookmarks = {name: cursor for name, cursor in debugger.bookmarks.items() if name not in parts}
    return said(
        f"Deleted {', '.join(f'{known[word]} {word}' for word in known if word in parts)}.", title="delete"
    )
