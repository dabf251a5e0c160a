"""The debugger's `diff`. The other run or pass is on the left, and the open one on the right."""

from contextlib import ExitStack
from pathlib import Path

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, Progress, Row, Tone, row, sentence
from radbg.debugger.queries.side_by_side import SideBySide, side_by_side
from radbg.debugger.state import Debugger
from radbg.diff.alignment import Alignment, Side
from radbg.diff.comparison import FunctionDifference, Quote, are_unlike, compare_functions
from radbg.diff.counterparts import IndexedFunction, counterpart, find_function, find_pass
from radbg.diff.files import open_named
from radbg.diff.report import consequence_lines, divergence_lines, heading


def other_file(debugger: Debugger, name: str) -> str:
    """Also beside the open file, so that a session still finds it after a move."""
    path = Path(words.expanded(name))
    for candidate in [path, *([debugger.source.path.parent / path] if debugger.source else [])]:
        if candidate.is_file():
            return str(candidate.absolute())
    raise InputError(f"there is no file {name}")


def diff(debugger: Debugger, text: str) -> Job:
    parts = words.split(text)
    at = parts.index("pass") if "pass" in parts else len(parts)
    file = other_file(debugger, " ".join(parts[:at])) if at else None
    wanted = addresses.pass_index(debugger.function, " ".join(parts[at + 1 :])) if parts[at:] else None
    trace, (index, current, _) = debugger.trace, debugger.cursor
    if file is None and wanted is None and current == 0:
        raise InputError("this is the first pass: `diff pass PASS` compares it with another")

    def work(progress: Progress) -> tuple[list[Row], SideBySide]:
        progress(None, "loading")
        ours = IndexedFunction(index, trace.function(index).load())
        if file is None:
            snapshots = ours.function.snapshots
            passes = snapshots[current - 1 if wanted is None else wanted].name, snapshots[current].name
            return _compared(ours.function, ours, passes, ("", ""), only_last=False)
        with ExitStack() as stack:
            run = open_named(stack, file, None, lambda share: progress(share, f"reading {Path(file).name}"))
            other = find_function(ours, run.functions)
        progress(None, "aligning")
        chosen = None
        if wanted is not None:
            snapshot = ours.function.snapshots[wanted]
            theirs = counterpart(snapshot, ours.function, other) or find_pass(other, snapshot.name)
            chosen = theirs.name, snapshot.name
        names = f"{Path(file).name} · ", f"{Path(trace.name).name} · "
        return _compared(other, ours, chosen, names, are_unlike(run.engine_version, trace.engine_version))

    def finish(result: tuple[list[Row], SideBySide]) -> Answer:
        rows, sides = result
        if sides.changed:
            addresses.follow(debugger, sides.link(sides.changed[0]))
        return Answer("diff", rows, view="diff" if sides.changed else None, payload=sides)

    return Job("comparing", work, finish)


def _compared(
    other: Function,
    ours: IndexedFunction,
    passes: tuple[str, str] | None,
    names: tuple[str, str],
    only_last: bool,
) -> tuple[list[Row], SideBySide]:
    function = ours.function
    difference = compare_functions(IndexedFunction(ours.number, other), function, passes, only_last)
    shown = passes or (other.snapshots[-1].name, function.snapshots[-1].name)
    if difference:
        shown = difference.first.passes
    left, right = Side(other, find_pass(other, shown[0])), Side(function, find_pass(function, shown[1]))
    titles = names[0] + shown[0], names[1] + shown[1]
    scope = f"in {function.snapshots.index(right.snapshot)} of {ours.number}"
    sides = side_by_side(Alignment(left, right), titles, scope)
    return _rows(difference, sides), sides


def _rows(difference: FunctionDifference | None, sides: SideBySide) -> list[Row]:
    if difference is None:
        return [sentence(f"{sides.titles[0]} and {sides.titles[1]} are the same allocation.", "good")]
    link = sides.link(sides.changed[0]) if sides.changed else None
    first = difference.first
    quoted: list[tuple[Quote | None, Tone]] = [(first.left, "bad"), (first.right, "good")]
    tones = (tone for quote, tone in quoted if quote)
    *quotes, description = divergence_lines(first)
    return [
        row((f"- {sides.titles[0]}".strip(), "bad")),
        row((f"+ {sides.titles[1]}".strip(), "good")),
        row(heading(difference), hang=4),
        *(row((f"  {line}", tone), link=link, hang=4) for line, tone in zip(quotes, tones, strict=True)),
        *(row(line, hang=4) for line in (f"  {description}", *consequence_lines(difference))),
    ]
