"""Places in a trace as users type them and as links spell them: PLACE [in PASS] [of FUNCTION]."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ra_engine.ir.errors import InputError
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import Trace, TracedFunction
from ra_engine.validate.failures import Site
from radbg.debugger import words
from radbg.debugger.source_lines import file_line, function_lines, line_starts, no_code_text
from radbg.debugger.state import Cursor, Debugger

_NEIGHBOURS_TRIED = 200


def pass_index(function: TracedFunction, word: str) -> int:
    """By name, by index from 0, or by a part of one name."""
    names = [entry.name for entry in function.passes]
    if (index := words.index_in(word, len(names))) is not None:
        return index
    if word in names:
        return names.index(word)
    if words.is_number(word) and int(word) < len(names):
        return int(word)
    partial = [index for index, name in enumerate(names) if word.lower() in name.lower()]
    if len(partial) != 1:
        raise words.unknown("pass", word, names)
    return partial[0]


def function_named(trace: Trace, word: str) -> int | None:
    """`main#2` is the second function of that name."""
    if (index := words.index_in(word, len(trace.functions))) is not None:
        return index
    name, _, rank = word.rpartition("#")
    found = trace.find_functions(word)
    if not found and name and words.is_number(rank) and int(rank):
        found = trace.find_functions(name)[int(rank) - 1 :]
    return found[0] if found else None


def function_index(trace: Trace, word: str) -> int:
    if (index := function_named(trace, word)) is None:
        trace.require_whole()
        raise words.unknown("function", word, (entry.name for entry in trace.functions))
    return index


def resolve(debugger: Debugger, text: str) -> Cursor:
    """Where no pass is named, the nearest that has the place."""
    parts = words.split(text)
    function, wanted = debugger.function, None
    if len(parts) > 2 and parts[-2] == "of":
        function, parts = debugger.trace.function(function_index(debugger.trace, parts[-1])), parts[:-2]
    if len(parts) > 2 and "in" in parts[1:]:
        at = parts.index("in", 1)
        wanted, parts = pass_index(function, " ".join(parts[at + 1 :])), parts[:at]
    kind = parts.pop(0) if len(parts) > 1 and parts[0] in ("line", "block", "bookmark") else None
    place = " ".join(parts)
    if kind == "bookmark" and place not in debugger.bookmarks:
        raise words.unknown("bookmark", place, debugger.bookmarks)
    if kind == "bookmark" or (place in debugger.bookmarks and words.split(text) == [place]):
        return debugger.bookmarks[place]
    for index, snapshot in _candidates(debugger, function, wanted, place):
        if kind != "block" and (line := file_line(place, snapshot)) and function.source.lines:
            if starts := line_starts(function, snapshot, line):
                return Cursor(
                    index, snapshot.index, _next_of(starts, debugger, Cursor(index, snapshot.index, 0))
                )
            if not line.ids_in(function_lines(function)):
                raise InputError(no_code_text(function, line))
            continue
        position = _block_start(snapshot, place) if kind == "block" else _position(snapshot, place)
        if snapshot.instructions and position is not None:
            return Cursor(index, snapshot.index, min(position, len(snapshot.instructions) - 1))
    where = function.name if wanted is None else f"pass {function.passes[wanted].name} of {function.name}"
    raise InputError(f"{where} has no {f'block {place!r}' if kind == 'block' else _described(place)}")


def _next_of(positions: Sequence[int], debugger: Debugger, start: Cursor) -> int:
    """The first; but from one of them, the next, so that repeating a `goto` visits all."""
    if debugger.cursor[:2] != start[:2] or debugger.position not in positions:
        return positions[0]
    return positions[(positions.index(debugger.position) + 1) % len(positions)]


def _described(place: str) -> str:
    if words.is_number(place):
        return f"instruction on line {place}"
    if place.startswith("%"):
        return f"value {place}"
    return f"instruction {place}" if ":" in place else f"block or bookmark {place!r}"


def _candidates(
    debugger: Debugger, function: TracedFunction, wanted: int | None, place: str
) -> Iterator[tuple[int, TracedSnapshot]]:
    if wanted is not None:
        yield function.index, function.snapshot(wanted)
        return
    may_come = False
    if function.index == debugger.cursor.function:
        yield from ((function.index, snapshot) for snapshot in debugger.snapshots_nearest_first())
        if not words.is_number(place):
            return
        trace = debugger.trace
        after = bisect_right(range(len(trace.functions)), int(place), key=trace.first_line)
        function, may_come = trace.function(max(0, after - 1)), after == len(trace.functions)
    yield from ((function.index, function.snapshot(at)) for at in reversed(range(len(function.passes))))
    if may_come:
        debugger.trace.require_whole()


def _block_start(snapshot: TracedSnapshot, name: str) -> int | None:
    index = snapshot.block_indexes.get(name)
    return None if index is None else snapshot.block_starts[index]


def _position(snapshot: TracedSnapshot, place: str) -> int | None:
    if words.is_number(place):
        return snapshot.lines.get(int(place))
    if (start := _block_start(snapshot, place)) is not None:
        return start
    if place in ("start", "end"):
        return 0 if place == "start" else len(snapshot.instructions)
    if place.endswith("%") and words.is_number(place[:-1]):
        return len(snapshot.instructions) * int(place[:-1]) // 100
    if ":" in place and words.is_number(number := place.rpartition(":")[2]):
        return snapshot.ids.get(int(number))
    sites = snapshot.values.get(place.removeprefix("%"))
    return (sites.definitions or sites.uses)[0] if sites else None


def counterpart(origin: TracedSnapshot, position: int, id: int, other: TracedSnapshot) -> int:
    """The position in another pass of that instruction, else of the nearest one that both passes have."""
    if (found := other.ids.get(id)) is not None:
        return found
    block = origin.block_at(position)
    ahead, behind = range(position, block.end), range(position - 1, block.start - 1, -1)
    for at in (*ahead[:_NEIGHBOURS_TRIED], *behind[:_NEIGHBOURS_TRIED]):
        if (found := other.ids.get(origin.instructions[at].id)) is not None:
            return found
    last = len(other.instructions) - 1
    index = other.block_indexes.get(block.name)
    if index is None:
        return position * last // len(origin.instructions)
    return min(last, other.block_starts[index])


def first_pass_with(function: TracedFunction, snapshot: TracedSnapshot, instruction: int) -> TracedSnapshot:
    while snapshot.index and instruction in (earlier := function.snapshot(snapshot.index - 1)).ids:
        snapshot = earlier
    return snapshot


def site_at(snapshot: TracedSnapshot, position: int) -> Site:
    instruction = snapshot.instructions[position]
    return Site(
        instruction.id,
        snapshot.block_at(position).name,
        instruction.line,
        shares_line=instruction.shares_line,
    )


def pass_word(snapshot: TracedSnapshot) -> str:
    return words.quote(snapshot.name) if snapshot.name.isprintable() else f"#{snapshot.index}"


def pass_link(snapshot: TracedSnapshot) -> str:
    return f"pass {pass_word(snapshot)}"


def pass_index_link(function: TracedFunction, index: int) -> str:
    is_taken = any(entry.name == str(index) for entry in function.passes)
    return f"pass {'#' * is_taken}{index}"


def block_link(name: str) -> str:
    return f"goto block {words.quote(name)}"


def link(snapshot: TracedSnapshot, instruction: int) -> str:
    return f"goto :{instruction} in {pass_word(snapshot)}"


def link_at(snapshot: TracedSnapshot, position: int) -> str:
    return link(snapshot, snapshot.instructions[position].id)


def last_pass_with(
    function: TracedFunction, snapshot: TracedSnapshot, instruction: int
) -> TracedSnapshot | None:
    """This one, or else the nearest before it."""
    earlier = map(function.snapshot, range(snapshot.index, -1, -1))
    return next((holder for holder in earlier if instruction in holder.ids), None)


def site_link(function: TracedFunction, snapshot: TracedSnapshot, site: Site | None) -> str | None:
    if site is None:
        return None
    if site.in_reference and site.instruction in (reference := function.reference_of(snapshot)).ids:
        return link(reference, site.instruction)
    holder = last_pass_with(function, snapshot, site.instruction)
    return link(holder, site.instruction) if holder else None


@lru_cache(16)
def function_name(trace: Trace, index: int) -> str:
    """One that no other function answers to, and that holds in another run where it can."""
    name = trace.functions[index].name
    namesakes = trace.find_functions(name)
    choices = [name, f"{name}#{bisect_right(namesakes, index)}"] if name.isprintable() else []
    return next((word for word in choices if function_named(trace, word) == index), f"#{index}")


def function_word(trace: Trace, index: int) -> str:
    return words.quote(function_name(trace, index))


def address(trace: Trace, cursor: Cursor) -> str:
    """In full, as `resolve` takes it."""
    snapshot = cursor.snapshot_in(trace)
    site = site_at(snapshot, cursor.position)
    place = words.quote(f"{site.block if site.block.isprintable() else ''}:{site.instruction}")
    function = f" of {function_word(trace, cursor.function)}" if len(trace.functions) > 1 else ""
    return f"{place} in {pass_word(snapshot)}{function}"


def follow(debugger: Debugger, goto: str) -> None:
    """Jump to where a `goto` link leads."""
    debugger.jump(resolve(debugger, goto.removeprefix("goto ")))
