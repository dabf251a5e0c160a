"""What changed between two builds.

Functions pair by name. Loops pair by their source line, and the copies that a compiler makes of one loop
count as one. Where an edit has moved the lines, or there are none, what is left pairs in order.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePath

from ra_engine.explain.source_terms import line_json
from ra_engine.explain.spills.records import FunctionSpills, Loop
from ra_engine.explain.spills.wording import cost_text, loop_name, traffic
from radbg.spills.report import gap_lines, loop_json, reason_lines, rounded
from radbg.spills.survey import NOISE, FileSpills, exceeds


@dataclass(frozen=True)
class LoopChange:
    function: str
    old: Sequence[Loop]  # the copies of one loop, the most expensive first
    new: Sequence[Loop]

    @property
    def growth(self) -> float:
        return _cost(self.new) - _cost(self.old)

    @property
    def loop(self) -> Loop:
        return (self.new or self.old)[0]


@dataclass(frozen=True)
class Comparison:
    old: Sequence[FileSpills]
    new: Sequence[FileSpills]
    tolerance: float  # in percent

    @property
    def costs(self) -> tuple[float, float]:
        return sum(found.cost for found in self.old), sum(found.cost for found in self.new)

    @property
    def has_grown(self) -> bool:
        old, new = self.costs
        return exceeds(new, old * (1 + self.tolerance / 100))

    def changes(self) -> list[LoopChange]:
        """The worst first."""
        old, new = _by_name(self.old), _by_name(self.new)
        changes = (
            LoopChange(name, *pair) for name in {**new, **old} for pair in _paired(old[name], new[name])
        )
        changed = (c for c in changes if abs(c.growth) > NOISE * max(_cost(c.old), _cost(c.new)))
        return sorted(changed, key=lambda change: -change.growth)


def _cost(loops: Sequence[Loop]) -> float:
    return sum(loop.cost for loop in loops)


def _by_name(files: Sequence[FileSpills]) -> dict[str, list[FunctionSpills]]:
    functions = defaultdict(list)
    for found in files:
        for function in found.functions:
            functions[function.name].append(function)
    return functions


def _by_place(functions: Sequence[FunctionSpills]) -> dict[Hashable, list[Loop]]:
    """A checkout may lie in another folder, so a file goes by its last name."""
    loops: dict[Hashable, list[Loop]] = defaultdict(list)
    for function in functions:
        for loop in function.loops:
            place = loop.source and (PurePath(loop.source.file).name, loop.source.line)
            loops[(place or (loop.header, loop.depth)) if loop.depth else None].append(loop)
    return {place: sorted(copies, key=lambda loop: -loop.cost) for place, copies in loops.items()}


def _paired(
    old_functions: Sequence[FunctionSpills], new_functions: Sequence[FunctionSpills]
) -> Iterator[tuple[list[Loop], list[Loop]]]:
    old, new = _by_place(old_functions), _by_place(new_functions)
    yield old.pop(None, []), new.pop(None, [])
    for place in [place for place in new if place in old]:
        yield old.pop(place), new.pop(place)
    # A loop that is listed on one side alone may simply not spill on the other.
    lines = [
        {line for function in side for line in function.loop_lines} for side in (old_functions, new_functions)
    ]
    for place, copies in list(old.items()):
        if copies[0].source and copies[0].source.line in lines[1]:
            yield old.pop(place), []
    for place, copies in list(new.items()):
        if copies[0].source and copies[0].source.line in lines[0]:
            yield [], new.pop(place)
    rest = [sorted(side.values(), key=_position) for side in (old, new)]
    if len(rest[0]) == len(rest[1]):
        yield from zip(*rest, strict=True)
    else:
        yield from zip_longest(rest[0], (), fillvalue=[])
        yield from zip_longest((), rest[1], fillvalue=[])


def _position(copies: list[Loop]) -> tuple[int, int, str]:
    loop = copies[0]
    return loop.source.line if loop.source else 0, len(loop.header), loop.header


def comparison_lines(comparison: Comparison, top: int) -> Iterator[str]:
    changes = comparison.changes()
    worse = [change for change in changes if change.growth > 0]
    better = [change for change in reversed(changes) if change.growth < 0]
    for heading, listed in (("Worse", worse), ("Better", better)):
        if listed:
            yield f"{heading}:"
        for change in listed[:top]:
            costs = f"{cost_text(_cost(change.old))} → {cost_text(_cost(change.new))}"
            yield f"  {_signed(change.growth)}  {change.function}, {loop_name(change.loop)}: cost {costs}"
            yield f"    {_traffic(change.old)} → {_traffic(change.new)}{_trips(change)}"
            if listed is worse:
                yield from reason_lines(change.loop, groups_shown=1)
        if rest := listed[top:]:
            yield f"  and {len(rest):,} more: {_signed(sum(c.growth for c in rest))}"
        if listed:
            yield ""
    yield from gap_lines([*comparison.new, *comparison.old])
    old, new = comparison.costs
    share = f" ({new / old - 1:+.1%})" if old and new != old else ""
    verdict = "grew" if comparison.has_grown else "did not grow"
    allowed = f" by more than {comparison.tolerance:g}%" if comparison.tolerance else ""
    mark = "✗" if comparison.has_grown else "✓"
    yield f"{mark} The cost {verdict}{allowed}: {cost_text(old)} → {cost_text(new)}{share}."


def _signed(growth: float) -> str:
    return f"{'+' if growth > 0 else '-'}{cost_text(abs(growth))}"


def _traffic(loops: Sequence[Loop]) -> str:
    return traffic(sum(loop.spills for loop in loops), sum(loop.reloads for loop in loops)) or "none"


def _trips(change: LoopChange) -> str:
    """The cost also moves with the compiler's guess of how often a loop runs."""
    old, new = (cost_text(sum(loop.frequency for loop in side)) for side in (change.old, change.new))
    return f"; expected trips {old} → {new}" if change.old and change.new and old != new else ""


def comparison_json(comparison: Comparison, file: str, baseline: str) -> dict[str, object]:
    old, new = comparison.costs
    return {
        "file": file,
        "baseline": baseline,
        "cost": rounded(new),
        "baseline_cost": rounded(old),
        "grew": comparison.has_grown,
        "changes": [
            {
                "function": change.function,
                "source": line_json(change.loop.source),
                "cost": rounded(_cost(change.new)),
                "baseline_cost": rounded(_cost(change.old)),
                "loops": list(map(loop_json, change.new)),
                "baseline_loops": list(map(loop_json, change.old)),
            }
            for change in comparison.changes()
        ],
        "errors": [found.error for found in (*comparison.new, *comparison.old) if found.error is not None],
    }
