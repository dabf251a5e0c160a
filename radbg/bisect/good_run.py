"""The first difference from a good run that a failure depends on.

A failure depends on its read and its cause, on the moves that brought the wrong data, and on those that
bring the right value along the same path in the good run. The last finds a copy or a store that is gone.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from ra_engine.ir.code import Instruction, Operand, Role, transfers
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Location
from ra_engine.validate.verdict import Site
from radbg.bisect.passes import Failing
from radbg.diff.alignment import Alignment, Entry, Side
from radbg.diff.comparison import Divergence, divergence_at
from radbg.diff.counterparts import counterpart
from radbg.diff.differences import Row, rows


def relevant_difference(failing: Failing, good: Function) -> tuple[Divergence | None, Site | None]:
    """With its place in the failing run: of an instruction that is gone, the one that it stood before."""
    snapshot = counterpart(failing.snapshot, failing.function, good) or good.snapshots[-1]
    alignment = Alignment(Side(good, snapshot), failing.side)
    failure = failing.failure
    sites = [failure.site, failure.cause, *(step.site for step in failure.steps)]
    ours = {*failure.involved, *(site.instruction for site in sites if site and not site.in_reference)}
    theirs = _suppliers_in_good_run(failing, alignment)
    if gone := {site.instruction for site in sites if site and site.in_reference}:
        references = Alignment(
            Side(failing.function, failing.side.reference), Side(good, alignment.left.reference)
        )
        theirs.update(
            references.instructions[each].instruction.id for each in gone & references.instructions.keys()
        )
    following = rows(alignment)
    for row in following:
        if (_id(row.right) in ours or _id(row.left) in theirs) and _matters(row, failing):
            present = (each.right.site for each in chain([row], following) if each.right)
            return divergence_at(row, alignment), next(present, None)
    return None, None


def _id(entry: Entry | None) -> int | None:
    return entry.instruction.id if entry else None


def _matters(row: Row, failing: Failing) -> bool:
    """What an operation reads does not, unless it is the failing read."""
    failure = failing.failure
    if row.right is None or row.right.instruction.role is not Role.OPERATION:
        return bool(row.changes)
    is_reader = failure.site is not None and failure.site.instruction == row.right.instruction.id
    return any(
        each.use is None or (is_reader and failure.operand in (None, each.use)) for each in row.changes
    )


def _suppliers_in_good_run(failing: Failing, alignment: Alignment) -> set[int]:
    site, use = failing.failure.site, failing.failure.operand
    if site is None or use is None:
        return set()
    readers = (number for number, entry in alignment.instructions.items() if entry.site == site)
    names = {ours: theirs for theirs, ours in alignment.blocks.items()}
    path = [names[each] for each in failing.failure.path or (site.block,) if each in names]
    return set(_suppliers(alignment.left.snapshot, path, next(readers, None), use))


def _suppliers(snapshot: Snapshot, path: Sequence[str], reader: int | None, use: int) -> Iterator[int]:
    """Back along a path from a use, through moves and phis to the operation that made what it reads."""
    wanted: list[Location] | None = None
    for instruction, predecessor in _backwards(snapshot, path):
        if wanted is None:
            if instruction.id == reader:
                wanted = [place for each in instruction.uses[use : use + 1] if (place := _place(each))]
            continue
        written = [place for each in instruction.defs if (place := _place(each))]
        if any(one.overlaps(other) for one in wanted for other in written):
            yield instruction.id
            kept = [one for one in wanted if not any(other.contains(one) for other in written)]
            wanted = list(dict.fromkeys([*kept, *_sources(instruction, predecessor, wanted)]))


def _backwards(snapshot: Snapshot, path: Sequence[str]) -> Iterator[tuple[Instruction, str | None]]:
    blocks = {block.name: block for block in snapshot.blocks}
    for index in reversed(range(len(path))):
        for instruction in reversed(blocks[path[index]].instructions):
            yield instruction, path[index - 1] if index else None


def _sources(instruction: Instruction, predecessor: str | None, wanted: list[Location]) -> Iterator[Location]:
    if instruction.role is Role.PHI:
        uses = zip(instruction.uses, instruction.sources, strict=True)
        yield from filter(None, (_place(use) for use, source in uses if source == predecessor))
    for move in transfers(instruction) if instruction.is_move else ():
        result, source = _place(move.definition), _place(move.source)
        if result and source and any(map(result.part(move.definition_offset, move.size).overlaps, wanted)):
            yield source.part(move.source_offset, move.size)


def _place(operand: Operand) -> Location | None:
    """A value with no location is its own."""
    if operand.location is None and operand.value:
        return Location(f"%{operand.value.name}", operand.offset, operand.size)
    return operand.location
