"""Two runs compared: where they first diverge, which failures came and went, and what moved."""

from dataclasses import dataclass, field, replace
from operator import attrgetter

from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.report import Finding
from ra_engine.validate.failures import Site
from radbg.diff.alignment import Align, Alignment, aligner
from radbg.diff.counterparts import counterpart, find_pass, function_pairs
from radbg.diff.differences import Row, rows
from radbg.diff.failures import compare_failures, findings
from radbg.diff.reassignments import Reassignments, figures_of, frame_reassignments, reassignments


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
    itself = ((number, function, function) for number, function in enumerate(left.functions))
    only_last = right is not None and are_unlike(left.engine_version, right.engine_version)
    differences, unchecked = [], []
    for number, ours, theirs in function_pairs(left.functions, right.functions) if right else itself:
        sides = filter(None, (ours, theirs))
        unchecked += [f"{side.name} is unchecked: {side.unchecked}" for side in sides if side.unchecked]
        if ours and theirs and ours.snapshots and theirs.snapshots:
            differences.append((number, compare_functions(ours, theirs, passes, only_last)))
        else:
            differences.append((number, _one_sided(ours, theirs)))
    found = [difference for _, difference in sorted(differences, key=lambda pair: pair[0]) if difference]
    return Comparison(len(differences), found, list(dict.fromkeys(unchecked)))


def are_unlike(engine_version: int | None, other: int | None) -> bool:
    """The engine's passes and a compiler's do other work, even where they have one name."""
    return (engine_version is None) != (other is None)


def _one_sided(ours: Function | None, theirs: Function | None) -> FunctionDifference | None:
    present = ours if ours and (ours.snapshots or not theirs) else theirs
    if present is None or (ours and theirs and not present.snapshots):
        return None
    name = present.snapshots[0].name if present.snapshots else ""
    found = findings(present)
    run, fixed, introduced = ("first", found, []) if present is ours else ("second", [], found)
    first = Divergence((name, name), f"only the {run} run has this function's code")
    return FunctionDifference(present.name, first, fixed, introduced)


def compare_functions(
    left: Function, right: Function, passes: tuple[str, str] | None = None, only_last: bool = False
) -> FunctionDifference | None:
    """None where they are the same. A pass that one side lacks is no difference: it was not asked for."""
    align = aligner(left, right)
    chosen = (find_pass(left, passes[0]), find_pass(right, passes[1])) if passes else None
    final = chosen or (left.allocation[-1], right.allocation[-1])
    earlier = () if chosen or only_last else left.snapshots
    pairs = [(ours, theirs) for ours in earlier if (theirs := counterpart(ours, left, right))]
    first = next(filter(None, (_divergence(align, *pair) for pair in dict.fromkeys([*pairs, final]))), None)
    if first is None and earlier:
        return None
    fixed, _, introduced = compare_failures(left, right, chosen, align)
    if first is None and not (fixed or introduced):
        return None
    alignment, names = align(*final), (final[0].name, final[1].name)
    gave_up = any(snapshot.errors for snapshot in final)
    return FunctionDifference(
        name=left.name,
        first=first or Divergence(names, "the code is the same, but its verdict is not"),
        fixed=fixed,
        introduced=introduced,
        final=names,
        differing=sum(bool(row.changes) for row in rows(alignment)),
        reassignments=reassignments(alignment),
        figures=({}, {}) if gave_up else (figures_of(alignment.left), figures_of(alignment.right)),
    )


def _divergence(align: Align, ours: Snapshot, theirs: Snapshot) -> Divergence | None:
    compared = attrgetter("blocks", "joins", "tables.frame", "errors")
    if compared(ours) == compared(theirs):
        return None
    passes, alignment = (ours.name, theirs.name), align(ours, theirs)
    first = next((divergence_at(row, alignment) for row in rows(alignment) if row.changes), None)
    if slot := next(frame_reassignments(alignment), None):
        moved = f"variable {slot.name} is the first whose slot moved: {slot.was} → {slot.now}"
        return replace(first, description=moved) if first else Divergence(passes, moved)
    was, now = (", ".join(error.kind for error in side.errors) or "success" for side in (ours, theirs))
    return first or (Divergence(passes, f"the pass ends in {was} → {now}") if was != now else None)


def divergence_at(row: Row, alignment: Alignment) -> Divergence:
    entries = zip((row.left, row.right), row.texts(alignment), strict=True)
    left, right = (Quote(entry.site, text) if entry else None for entry, text in entries)
    description = row.description if row.left or row.right else f"{row.block}: {row.description}"
    passes = alignment.left.snapshot.name, alignment.right.snapshot.name
    return Divergence(passes, description, left, right)
