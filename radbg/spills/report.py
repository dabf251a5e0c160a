"""The ranking of functions and loops, for people and for programs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import wrap

from ra_engine.explain.source_terms import line_json
from ra_engine.explain.spills.records import FunctionSpills, Loop, SpilledValue
from ra_engine.explain.spills.wording import (
    Group,
    advice_text,
    cost_text,
    groups_of,
    loop_figures,
    loop_name,
    reason_text,
)
from ra_engine.plurals import counted
from radbg.spills.survey import FileSpills

TOP = 10  # functions or changes that are listed, unless the user asks for more
_LOOPS_SHOWN = 4
_GROUPS_SHOWN = 3
_SKIPPED_SHOWN = 5
_WIDTH = 100
_MINOR = 0.1  # the share of a function's cost below which a loop is only listed


def ranking_lines(files: Sequence[FileSpills], top: int) -> Iterator[str]:
    paying = [(found.file, function) for found in files for function in found.functions if function.loops]
    paying.sort(key=lambda entry: -entry[1].cost)
    for file, function in paying[:top]:
        yield f"{function.name}{f' ({file})' * (len(files) > 1)}: cost {cost_text(function.cost)}"
        for index, loop in enumerate(function.loops[:_LOOPS_SHOWN]):
            yield f"  {loop_name(loop)}: {loop_figures(loop)}"
            if not index or loop.cost >= _MINOR * function.cost:
                yield from reason_lines(loop)
        if rest := function.loops[_LOOPS_SHOWN:]:
            cost = sum(loop.cost for loop in rest)
            yield f"  and {counted(len(rest), 'more loop')}: cost {cost_text(cost)}"
        yield ""
    if rest_cost := sum(function.cost for _, function in paying[top:]):
        more = counted(len(paying) - top, "more function")
        yield f"and {more}: cost {cost_text(rest_cost)}; --top N or --json lists them"
    yield from gap_lines(files)
    yield from _summary(files, [function for _, function in paying])


def reason_lines(loop: Loop, groups_shown: int = _GROUPS_SHOWN) -> Iterator[str]:
    def wrapped(text: str, indent: int, hang: int) -> list[str]:
        first, later = " " * indent, " " * (indent + hang)
        return wrap(text, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)

    groups, advised = groups_of(loop), set[str]()
    for group in groups[:groups_shown]:
        yield from wrapped(f"{group.reason.cause}: {group.subject}", 4, 4)
        yield from wrapped(reason_text(group, loop), 6, 0)
        if (advice := advice_text(group, loop)) and group.reason.cause not in advised:
            advised.add(group.reason.cause)
            yield from wrapped(f"Try: {advice[0].lower()}{advice[1:]}", 6, 0)
    if rest := groups[groups_shown:]:
        causes = Counter(value.reason.cause for group in rest for value in group.values)
        counts = ", ".join(f"{count} {cause}" for cause, count in causes.most_common())
        yield f"    and {counted(causes.total(), 'more value')}: {counts}"


def gap_lines(files: Sequence[FileSpills]) -> Iterator[str]:
    """What the figures leave out."""
    yield from (f"! {found.error}" for found in files if found.error is not None)
    skipped = [function for found in files for function in found.skipped]
    yield from (
        f"? {function.name} is not counted: {function.skipped}" for function in skipped[:_SKIPPED_SHOWN]
    )
    if len(skipped) > _SKIPPED_SHOWN:
        yield f"? nor are {len(skipped) - _SKIPPED_SHOWN:,} more"


def _summary(files: Sequence[FileSpills], paying: Sequence[FunctionSpills]) -> Iterator[str]:
    count = sum(len(found.functions) - len(found.skipped) for found in files)
    if not paying:
        yield from [f"Nothing is spilled in {counted(count, 'function')}."] if count else []
        return
    causes: Counter[str] = Counter()
    values = [value for function in paying for loop in function.loops for value in loop.values]
    for value in values:
        causes[value.reason.cause] += value.cost  # type: ignore[assignment]  # a Counter sums floats too
    total = sum(function.cost for function in paying)
    shares = ", ".join(f"{cause} {_percent(cost / total)}" for cause, cost in causes.most_common() if cost)
    yield f"Total cost {cost_text(total)} in {len(paying):,} of {counted(count, 'function')}: {shares}."
    is_estimated = all(function.has_frequencies for function in paying)
    basis = "by the compiler's estimate" if is_estimated else "if each loop runs ten times"
    yield f"A cost is how many spills and reloads run in one call, {basis}."
    if not any(loop.source for function in paying for loop in function.loops) and not any(
        value.term.variable or value.term.line for value in values
    ):
        yield "To see source lines and variables, have the compiler add debug information (-g)."


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else f"{share:.0%}"


def file_json(found: FileSpills) -> dict[str, object]:
    counted_functions = (function for function in found.functions if function.skipped is None)
    return {
        "file": found.file,
        "cost": rounded(found.cost),
        "functions": list(map(_function_json, sorted(counted_functions, key=lambda each: -each.cost))),
        "not_counted": [
            {"function": function.name, "reason": function.skipped} for function in found.skipped
        ],
        "error": found.error,
    }


def rounded(cost: float) -> float:
    return round(cost, 6)


def _function_json(function: FunctionSpills) -> dict[str, object]:
    outside = next((loop for loop in function.loops if not loop.depth), None)
    return {
        "name": function.name,
        "cost": rounded(function.cost),
        "spills": sum(loop.spills for loop in function.loops),
        "reloads": sum(loop.reloads for loop in function.loops),
        "loops": [loop_json(loop) for loop in function.loops if loop.depth],
        "outside_loops": loop_json(outside) if outside else None,
    }


def loop_json(loop: Loop) -> dict[str, object]:
    return {
        "header": loop.header,
        "depth": loop.depth,
        "source": line_json(loop.source),
        "spills": loop.spills,
        "reloads": loop.reloads,
        "cost": rounded(loop.cost),
        "values": [_value_json(value, loop) for value in loop.values],
    }


def _value_json(value: SpilledValue, loop: Loop) -> dict[str, object]:
    return {
        "name": value.term.name,
        "variable": value.term.variable,
        "computed_from": list(value.term.inputs),
        "reason": value.reason.cause,
        "explanation": reason_text(Group(value.reason, [value]), loop),
        "spills": value.spills,
        "reloads": value.reloads,
        "cost": rounded(value.cost),
    }
