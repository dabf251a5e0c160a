"""What spills cost, and why. That takes a walk of a whole function, so it arrives as an answer's sequel."""

from collections.abc import Callable, Iterator, Sequence

from ra_engine.explain.spills.records import FunctionSpills, Loop, Pressure, SpilledValue
from ra_engine.explain.spills.wording import (
    Group,
    advice_text,
    limit_text,
    loop_figures,
    loop_name,
    reason_text,
    spilled_text,
)
from ra_engine.ir.code import Instruction, Role
from ra_engine.ir.target import Target
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, Labelled, Progress, Row, Span, aligned, row
from radbg.debugger.state import Debugger

_BARS = " ▁▂▃▄▅▆▇█"
_COLUMNS = 36


def counting(debugger: Debugger, indexes: Sequence[int], answer: Callable[[], Answer]) -> Job:
    trace, known = debugger.trace, debugger.spills

    def work(progress: Progress) -> dict[int, FunctionSpills]:
        from ra_engine.explain.spills.loops import spills_of  # a stored trace opens without the validator

        found = {}
        for done, index in enumerate(indexes):
            progress(done / len(indexes), trace.functions[index].name)
            found[index] = spills_of(trace.model(index), with_pressure=True)
        return found

    def finish(found: dict[int, FunctionSpills]) -> Answer:
        known.update(found)
        return answer()

    return Job("counting spills", work, finish)


def access_link(debugger: Debugger, index: int, value: SpilledValue) -> str:
    """To its most frequent spill or reload."""
    name = debugger.spills[index].pass_name
    place = f"goto :{value.accesses[0].instruction}" + f" in {words.quote(name)}" * name.isprintable()
    is_alone = len(debugger.trace.functions) == 1
    return place if is_alone else f"{place} of {addresses.function_word(debugger.trace, index)}"


def is_spill_code(instruction: Instruction, target: Target) -> bool:
    places = (operand.location for operand in instruction.defs + instruction.uses)
    return instruction.role in (Role.SPILL, Role.RELOAD) or any(
        place and target.files[place.file].is_memory for place in places
    )


def with_spill_reasons(
    debugger: Debugger, head: Row, steps: Sequence[Labelled], variable: str | None = None
) -> Answer:
    """`why` on a spill or a reload, or else on a variable that may be spilled. `steps` come last."""
    index, instruction = debugger.cursor.function, debugger.instruction
    known, block = debugger.spills, debugger.snapshot.block_at(debugger.position).name

    def is_meant(value: SpilledValue) -> bool:
        if variable:
            return value.term.variable == variable
        return any(site.instruction == instruction.id for site in value.accesses)

    def answer() -> Answer:
        paid = [(loop, value) for loop in known[index].loops for value in loop.values if is_meant(value)]
        if not paid:
            return Answer("why", [head, *aligned(steps)])
        loop, value = min(paid, key=lambda found: all(site.block != block for site in found[1].accesses))
        reasons = list(_reason_steps(loop, value))
        rows, pressure = aligned([*reasons, *steps]), loop.pressure.get(value.reason.file)
        chart = _chart(loop, pressure, instruction.id, rows[0].hang) if pressure else []
        return Answer("why", [head, *rows[: len(reasons)], *chart, *rows[len(reasons) :]])

    if index in known:
        return answer()
    waiting = aligned([("spills", "Counting them…", None), *steps])
    return Answer("why", [head, *waiting], sequel=counting(debugger, [index], answer))


def _reason_steps(loop: Loop, value: SpilledValue) -> Iterator[Labelled]:
    group, site = Group(value.reason, [value]), value.reason.site
    link = f"goto :{site.instruction}" if site else None
    yield value.reason.cause, f"{spilled_text(value.term)} {reason_text(group, loop)}", link
    if advice := advice_text(group, loop):
        yield "try", advice, None
    name = loop_name(loop)
    yield "cost", f"{name[0].upper()}{name[1:]}: {loop_figures(loop)}.", "info spills"


def _chart(loop: Loop, pressure: Pressure, here: int, indent: int) -> list[Row]:
    """The lower row is full at the limit, and the upper one shows what is over it."""
    count = len(pressure.ids)
    width = count * (_COLUMNS // count) if count <= _COLUMNS else _COLUMNS
    points = list(zip(pressure.needs, pressure.limits, strict=True))
    columns = [
        max(points[start : max(start + 1, end)], key=lambda point: point[0] - point[1])
        for column in range(width)
        for start, end in [(column * count // width, (column + 1) * count // width)]
    ]
    most = max(need - limit for need, limit in columns)

    def bar(part: int, whole: int) -> str:
        return _BARS[min(len(_BARS) - 1, -(-part * (len(_BARS) - 1) // max(1, whole)))] if part > 0 else " "

    def line(label: str, bars: Sequence[Span], remark: str) -> Row:
        return row((f"  {label}".ljust(indent), "faint"), *bars, (f"  {remark}", "faint"), hang=indent)

    over: list[Span] = [(bar(need - limit, most), "bad") for need, limit in columns]
    under: list[Span] = [
        (bar(need, limit) if limit else _BARS[-1], "warning" if need >= limit else "graph")
        for need, limit in columns
    ]
    rows = [line("over", over, f"up to {most} too many")] if most > 0 else []
    rows.append(line("live", under, limit_text(pressure)))
    if here in pressure.ids:
        column = (2 * pressure.ids.index(here) + 1) * width // (2 * count)
        whole = "loop" if loop.depth else "function"
        rows.append(line("here", [(("─" * column + "◆").ljust(width, "─"), "link")], f"in the {whole}"))
    return rows
