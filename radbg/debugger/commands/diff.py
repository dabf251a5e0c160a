"""The debugger's `diff`. The other run or pass is on the left, and the open one on the right."""

from pathlib import Path

from ra_engine.ir.errors import InputError
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, Progress, Row, Tone, row, sentence
from radbg.debugger.queries.side_by_side import SideBySide, side_by_side
from radbg.debugger.session.file import other_file
from radbg.debugger.state import Debugger
from radbg.diff.alignment import aligner
from radbg.diff.comparison import FunctionDifference, Quote, are_unlike, compare_functions
from radbg.diff.counterparts import counterpart, find_function, find_pass
from radbg.diff.files import open_named
from radbg.diff.report import consequence_lines, divergence_lines, heading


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
        other = function = trace.function(index).load()
        passes, titles, only_last = None, ("", ""), False
        if file is None:
            snapshots = function.snapshots
            passes = snapshots[current - 1 if wanted is None else wanted].name, snapshots[current].name
        else:
            with open_named(file, None, lambda share: progress(share, f"reading {Path(file).name}")) as run:
                other = find_function(function.name, index, run.functions)
            titles = f"{Path(file).name} · ", f"{Path(trace.name).name} · "
            only_last = are_unlike(run.engine_version, trace.engine_version)
            if wanted is not None:
                ours = function.snapshots[wanted]
                passes = (counterpart(ours, function, other) or find_pass(other, ours.name)).name, ours.name
        progress(None, "aligning")
        difference = compare_functions(other, function, passes, only_last)
        last = other.snapshots[-1].name, function.snapshots[-1].name
        shown = difference.first.passes if difference else passes or last
        left, right = find_pass(other, shown[0]), find_pass(function, shown[1])
        scope = f"in {function.snapshots.index(right)} of {index}"
        titles = titles[0] + left.name, titles[1] + right.name
        sides = side_by_side(aligner(other, function)(left, right), titles, scope)
        return _rows(difference, sides), sides

    def finish(result: tuple[list[Row], SideBySide]) -> Answer:
        rows, sides = result
        if sides.changed:
            addresses.follow(debugger, sides.link(sides.changed[0]))
        return Answer("diff", rows, view="diff" if sides.changed else None, payload=sides)

    return Job("comparing", work, finish)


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
