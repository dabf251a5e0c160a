"""Two runs compared: where they first diverge, which failures came and went, and what moved."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from ra_engine.explain.identity import failure_key
from ra_engine.explain.passes import checked_passes
from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.report import Finding, findings_in
from ra_engine.validate.failures import Site
from radbg.diff.alignment import Alignment, Entry, Side
from radbg.diff.counterparts import IndexedFunction, counterpart, find_pass, function_pairs
from radbg.diff.differences import Row, rows
from radbg.diff.reassignments import Reassignments, figures_of, frame_reassignments, reassignments

Align = Callable[[Snapshot, Snapshot], Alignment]


@dataclass(frozen=True)
class Quote:
    site: Site
    text: str


@dataclass(frozen=True)
class Divergence:
    passes: tuple[str, str]
    description: str
    left: Quote | None = None
    right: Quote | None = None


@dataclass(frozen=True)
class FunctionDifference:
    name: str
    number: int  # in the left run, or in the right if only that has it
    first: Divergence
    fixed: list[Finding]
    introduced: list[Finding]
    final: tuple[str, str] | None = None  # the passes that the rest is about
    differing: int = 0  # instructions and blocks
    reassignments: Reassignments = field(default_factory=lambda: Reassignments([], [], []))
    figures: tuple[dict[str, float], dict[str, float]] = ({}, {})


@dataclass(frozen=True)
class Comparison:
    functions: int
    differences: list[FunctionDifference]
    unchecked: list[str]  # why something could not be compared in full


def compare_runs(left: Run, right: Run | None, passes: tuple[str, str] | None = None) -> Comparison:
    """With no right run, two passes of the left."""
    if right is None:
        pairs: Iterator[tuple[IndexedFunction | None, IndexedFunction | None]] = (
            (IndexedFunction(*numbered), IndexedFunction(*numbered)) for numbered in enumerate(left.functions)
        )
    else:
        pairs = function_pairs(left.functions, right.functions)
    only_last = right is not None and are_unlike(left.engine_version, right.engine_version)
    count, differences, unchecked = 0, [], []
    for ours, theirs in pairs:
        count += 1
        functions = [side.function for side in (ours, theirs) if side]
        unchecked += [
            f"{function.name} is unchecked: {function.unchecked}"
            for function in functions
            if function.unchecked
        ]
        if ours and theirs and all(function.snapshots for function in functions):
            differences.append(compare_functions(ours, theirs.function, passes, only_last))
        elif any(function.snapshots for function in functions) or len(functions) == 1:
            differences.append(_one_sided(ours, theirs))
    found = sorted(filter(None, differences), key=lambda difference: difference.number)
    return Comparison(count, found, list(dict.fromkeys(unchecked)))


def are_unlike(engine_version: int | None, other: int | None) -> bool:
    """The engine's passes and a compiler's do other work, even where they have one name."""
    return (engine_version is None) != (other is None)


def _one_sided(ours: IndexedFunction | None, theirs: IndexedFunction | None) -> FunctionDifference:
    is_left = ours is not None and (theirs is None or bool(ours.function.snapshots))
    present = ours if is_left else theirs
    assert present
    findings = _findings(present.function, None)
    name = present.function.snapshots[0].name if present.function.snapshots else ""
    first = Divergence(
        (name, name), f"only the {'first' if is_left else 'second'} run has this function's code"
    )
    fixed, introduced = (findings, []) if is_left else ([], findings)
    return FunctionDifference(present.function.name, present.number, first, fixed, introduced)


def compare_functions(
    numbered: IndexedFunction, right: Function, passes: tuple[str, str] | None = None, only_last: bool = False
) -> FunctionDifference | None:
    """None where they are the same."""
    left = numbered.function
    align: Align = cache(lambda ours, theirs: Alignment(Side(left, ours), Side(right, theirs)))
    chosen = (find_pass(left, passes[0]), find_pass(right, passes[1])) if passes else None
    final = chosen or (left.snapshots[-1], right.snapshots[-1])
    first = _divergence(align, *final) if chosen or only_last else _first_divergence(left, right, align)
    if first is None and not (chosen or only_last):
        return None
    fixed, introduced = _fixed_and_introduced(left, right, chosen, align)
    if first is None and not (fixed or introduced):
        return None
    alignment, gave_up = align(*final), any(snapshot.errors for snapshot in final)
    return FunctionDifference(
        left.name,
        numbered.number,
        first or Divergence((final[0].name, final[1].name), "the code is the same, but its verdict is not"),
        fixed,
        introduced,
        (final[0].name, final[1].name),
        sum(bool(row.changes) for row in rows(alignment)),
        reassignments(alignment),
        ({}, {}) if gave_up else (figures_of(alignment.left), figures_of(alignment.right)),
    )


def _first_divergence(left: Function, right: Function, align: Align) -> Divergence | None:
    """A pass that only one side has is no difference in itself: logs list what they were asked to."""
    pairs = [
        (snapshot, other) for snapshot in left.snapshots if (other := counterpart(snapshot, left, right))
    ]
    pairs.append((left.snapshots[-1], right.snapshots[-1]))
    return next(filter(None, (_divergence(align, *pair) for pair in dict.fromkeys(pairs))), None)


def _divergence(align: Align, ours: Snapshot, theirs: Snapshot) -> Divergence | None:
    kept = [
        (snapshot.blocks, snapshot.joins, snapshot.tables.frame, snapshot.errors)
        for snapshot in (ours, theirs)
    ]
    if kept[0] == kept[1]:
        return None
    passes, alignment = (ours.name, theirs.name), align(ours, theirs)
    row = next((row for row in rows(alignment) if row.changes), None)
    first = None if row is None else divergence_at(row, alignment)
    if slot := next(frame_reassignments(alignment), None):
        moved = f"variable {slot.name} is the first whose slot moved: {slot.was} → {slot.now}"
        return replace(first, description=moved) if first else Divergence(passes, moved)
    was, now = (
        ", ".join(error.kind for error in snapshot.errors) or "success" for snapshot in (ours, theirs)
    )
    return first or (Divergence(passes, f"the pass ends in {was} → {now}") if was != now else None)


def divergence_at(row: Row, alignment: Alignment) -> Divergence:
    def quote(entry: Entry | None, side: Side) -> Quote | None:
        return Quote(entry.site, side.text(entry.instruction)) if entry else None

    description = row.description if row.left or row.right else f"{row.block}: {row.description}"
    passes = alignment.left.snapshot.name, alignment.right.snapshot.name
    return Divergence(passes, description, quote(row.left, alignment.left), quote(row.right, alignment.right))


def _findings(function: Function, only: Snapshot | None) -> list[Finding]:
    passes = checked_passes(function)
    return findings_in(function, [checked for checked in passes if only is None or checked.snapshot is only])


def _fixed_and_introduced(
    left: Function, right: Function, chosen: tuple[Snapshot, Snapshot] | None, align: Align
) -> tuple[list[Finding], list[Finding]]:
    ours, theirs = _findings(left, chosen and chosen[0]), _findings(right, chosen and chosen[1])
    if not ours or not theirs:
        return ours, theirs

    def on_the_right(finding: Finding) -> int | str | None:
        site = finding.failure.site
        if site is None:
            return None
        snapshot = next(candidate for candidate in left.snapshots if candidate.name == finding.last_pass)
        other = chosen[1] if chosen else counterpart(snapshot, left, right) or right.snapshots[-1]
        if site.in_reference:
            snapshot, other = left.reference_of(snapshot), right.reference_of(other)
        entry = align(snapshot, other).instructions.get(site.instruction)
        return entry.instruction.id if entry else "gone"

    our_keys: list[Hashable] = [(on_the_right(finding), failure_key(finding.failure)[1]) for finding in ours]
    their_keys: list[Hashable] = [failure_key(finding.failure) for finding in theirs]
    return _without(ours, our_keys, their_keys), _without(theirs, their_keys, our_keys)


def _without(findings: list[Finding], keys: list[Hashable], others: list[Hashable]) -> list[Finding]:
    spare = Counter(others)
    rest = []
    for finding, key in zip(findings, keys, strict=True):
        spare[key] -= 1
        if spare[key] < 0:
            rest.append(finding)
    return rest
