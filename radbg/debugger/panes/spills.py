"""The ranking of `radbg spills`. A row leads to the most frequent spill or reload that it stands for."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from ra_engine.explain.spills.records import FunctionSpills
from ra_engine.explain.spills.wording import cost_text, groups_of, loop_name, traffic
from ra_engine.plurals import counted
from ra_engine.trace.reader import Trace
from radbg.debugger.answers import Answer, LazyRows, Row, chained, row
from radbg.debugger.queries.spills import access_link, counting
from radbg.debugger.state import Debugger

_LEAST_BATCH = 16  # functions counted before the list is shown again; later batches double


def spills_pane(debugger: Debugger) -> Answer:
    trace, known, current = debugger.trace, debugger.spills, debugger.cursor.function
    ranking, starts, summary = _ranking(debugger, trace, len(known), len(trace.functions))

    def make(at: int) -> Row:
        rank = bisect_right(starts, at) - 1
        rows = _rows(debugger, trace, ranking[rank], ranking[rank] == current)
        return rows[at - starts[rank]]

    focus = 1 + starts[ranking.index(current)] if current in known and known[current].loops else None
    answer = Answer("spills", chained([summary], LazyRows(starts[-1], make)), focus)
    if len(known) == len(trace.functions):
        return answer
    waiting = [index for index in range(len(trace.functions)) if index not in known]
    batch = waiting[: max(_LEAST_BATCH, len(known))] if current in known else [current]
    return answer._replace(sequel=counting(debugger, batch, lambda: spills_pane(debugger)))


@lru_cache(1)
def _ranking(debugger: Debugger, _trace: Trace, done: int, count: int) -> tuple[list[int], list[int], Row]:
    """The functions that pay, the row that each starts on, and their sum. The counts key the cache."""
    known = debugger.spills
    ranking = sorted((index for index in known if known[index].loops), key=lambda at: (-known[at].cost, at))
    sizes = (1 + sum(1 + len(groups_of(loop)) for loop in known[index].loops) for index in ranking)
    skipped = sum(found.skipped is not None for found in known.values())
    text = f"Nothing is spilled in {counted(done - skipped, 'function')}."
    if ranking:
        total = cost_text(sum(known[index].cost for index in ranking))
        text = f"Cost {total}, in {len(ranking):,} of {counted(done - skipped, 'function')}."
    text = text * (done > skipped) + f" {skipped:,} cannot be counted." * bool(skipped)
    text += f" Counting {count - done:,}{' more' * bool(done)}…" * (done < count)
    return ranking, [0, *accumulate(sizes)], row((text.strip(), "faint"), hang=2)


@lru_cache(64)
def _rows(debugger: Debugger, _trace: Trace, index: int, is_current: bool) -> list[Row]:
    return list(_function_rows(debugger, index, debugger.spills[index], is_current))


def _function_rows(debugger: Debugger, index: int, found: FunctionSpills, is_current: bool) -> Iterator[Row]:
    yield row(
        ("▸ " if is_current else "  ", "link"),
        (found.name, "strong"),
        (f"  cost {cost_text(found.cost)}", "warning"),
        link=access_link(debugger, index, found.loops[0].values[0]),
        hang=4,
        most_lines=2,
    )
    for loop in found.loops:
        yield row(
            (f"   {loop_name(loop)}", "heading"),
            (f"  {cost_text(loop.cost)}", "warning"),
            (f"  {traffic(loop.spills, loop.reloads)}", "faint"),
            link=access_link(debugger, index, loop.values[0]),
            hang=5,
        )
        for group in groups_of(loop):
            yield row(
                (f"     {group.reason.cause}: ", "move"),
                group.subject,
                link=access_link(debugger, index, group.values[0]),
                hang=7,
                most_lines=3,
            )
