"""Register pressure against the limit, over a whole pass."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from ra_engine.ir.code import Operand
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.answers import Span, Spans, Tone
from radbg.debugger.queries.positions import failing_uses
from radbg.debugger.queries.suspects import suspects_at
from radbg.debugger.state import Debugger, Subject

_BARS = "▁▂▃▄▅▆▇█"


@lru_cache(64)
def limit(function: TracedFunction, file: str) -> int:
    """As many registers as the compiler's statistics give, else up to the last that may be handed out."""
    layout = function.target.files[file]
    ends = (layout.numbers(register).stop for register in function.source.registers if register.file == file)
    return min(function.registers.get(file) or max(ends, default=layout.limit), layout.limit)


@lru_cache(16)
def tightest_files(function: TracedFunction, snapshot: TracedSnapshot) -> list[str]:
    """The register files in use, those that come nearest to their limits first."""
    peaks = {name: used.peak for name, used in snapshot.pressure.items() if name in function.target.files}
    files = [name for name, peak in peaks.items() if peak and limit(function, name)]
    files.sort(key=lambda name: -peaks[name] / limit(function, name))
    return [name for name in files if limit(function, name) > 1 or peaks[name] > 1] or files  # no lone flag


def files_at_stake(debugger: Debugger) -> list[str]:
    """First that of the selection, else of the failure last stopped at or next to come; then the tightest."""
    snapshot, selection = debugger.snapshot, debugger.selection
    first = None if selection is None else _file_of(debugger, selection)
    if first is None and snapshot.failures:
        last = debugger.last_failure
        position = (
            last.position if last and last[:2] == debugger.cursor[:2] else snapshot.failure_positions[0]
        )
        first = _failing_file(snapshot, position)
    files = tightest_files(debugger.function, snapshot)
    is_drawn = (
        first in snapshot.pressure and first in debugger.target.files and limit(debugger.function, first)
    )
    return [first, *(file for file in files if file != first)] if first and is_drawn else files


def _register_file(snapshot: TracedSnapshot, operands: Iterable[Operand]) -> str | None:
    for operand in operands:
        cls = snapshot.target.classes.get(operand.value.cls) if operand.value else None
        file = operand.location.file if operand.location else cls.file if cls else None
        if file in snapshot.pressure:
            return file
    return None


def _file_of(debugger: Debugger, about: Subject) -> str | None:
    if about.location:
        return about.location.file if about.location.file in debugger.snapshot.pressure else None
    return _value_file(debugger.snapshot, about.value or "")


@lru_cache(16)
def _value_file(snapshot: TracedSnapshot, name: str) -> str | None:
    """For a spill id, that of the value which is stored or reloaded."""
    sites = snapshot.values.get(name)
    if not sites:
        return None
    instruction = snapshot.instructions[(sites.definitions or sites.uses)[0]]
    operands = (*instruction.defs, *instruction.uses)
    return _register_file(snapshot, sorted(operands, key=lambda operand: not Subject(name).is_in(operand)))


@lru_cache(16)
def _failing_file(snapshot: TracedSnapshot, position: int) -> str | None:
    found, instruction = suspects_at(snapshot, position), snapshot.instructions[position]
    files = chain(
        (place.file for place in (found.failure.location, *found.locations) if place),
        [_register_file(snapshot, failing_uses(instruction, found.failure))],
        (_value_file(snapshot, name) for name in found.values),
    )
    return next((file for file in files if file in snapshot.pressure), None)


def column_of(position: int, width: int, count: int) -> int:
    return min(width - 1, ((2 * position + 1) * width) // (2 * count))


@lru_cache(16)
def graph(function: TracedFunction, snapshot: TracedSnapshot, file: str, width: int) -> Spans:
    """A bar for each column. A full one is at the limit, or at the peak where that is higher."""
    pressure, most = snapshot.pressure[file], limit(function, file)
    top, bars = max(most, pressure.peak), list[Span]()
    for column in range(width):
        first, last = (edge * len(pressure.profile) // width for edge in (column, column + 1))
        count = max(pressure.profile[first : max(last, first + 1)], default=0)
        bar = _BARS[min(count * (len(_BARS) - 1) // top, len(_BARS) - 1)]
        bars.append((bar, _tone(count, most)))
    return tuple(bars)


def _tone(count: int, most: int) -> Tone:
    if count > most:
        return "bad"
    return "warning" if count == most else "graph"
