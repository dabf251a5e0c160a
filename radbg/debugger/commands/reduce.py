"""The debugger's `reduce`."""

from dataclasses import replace
from pathlib import Path

from ra_engine.files import require_other_file
from ra_engine.ir.errors import InputError
from ra_engine.report import printable
from radbg.bisect.passes import first_failing_pass
from radbg.debugger import words
from radbg.debugger.answers import Job, Progress, row
from radbg.debugger.commands.bisect import Found, failing_function, landed, link_to
from radbg.debugger.state import Debugger
from radbg.reduce.reduction import NOTHING_TO_REDUCE, Reduction

_LINES_SHOWN = 200


def reduce(debugger: Debugger, text: str) -> Job:
    trace, index = debugger.trace, failing_function(debugger)
    output = words.expanded(words.phrase(text))
    if not output.endswith(".ra"):
        raise InputError("reduce needs the path of a .ra file to write")
    if debugger.source:
        require_other_file(output, str(debugger.source.path))
    if index is None:
        raise InputError(NOTHING_TO_REDUCE)

    def work(progress: Progress) -> Found:
        run = trace.load([index])
        failing = first_failing_pass(next(iter(run.functions)))
        if failing is None:
            raise InputError(NOTHING_TO_REDUCE)
        reduction = Reduction(replace(run, source=run.source or Path(trace.name).name), failing, output)
        reduction.shrink(lambda status: progress(None, f"{status}; the best so far is in {output}"))
        program = Path(output).read_text(encoding="utf-8").splitlines()
        start = next(number for number, line in enumerate(program) if line.startswith("function"))
        rows = [*map(row, reduction.lines()), row()]
        rows += (row((printable(line), "faint"), hang=6) for line in program[start:][:_LINES_SHOWN])
        return rows, link_to(failing.failure.site, failing, index)

    return Job("reducing", work, lambda found: landed(debugger, "reduce", found))
