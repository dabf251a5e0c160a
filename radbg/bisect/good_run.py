"""The first difference from a good run that a failure depends on.

A failure depends on its read and its cause, on the moves that brought the wrong data, and on those that
bring the right value along the same path in the good run. The last finds a copy or a store that is gone.
"""

from dataclasses import dataclass
from itertools import chain

from ra_engine.ir.code import Role
from ra_engine.ir.copies import suppliers
from ra_engine.ir.run import Run
from ra_engine.validate.failures import Site
from radbg.bisect.passes import Failing, first_failing_pass
from radbg.diff.alignment import Alignment, Entry, aligner
from radbg.diff.comparison import Divergence, divergence_at
from radbg.diff.counterparts import counterpart, find_function
from radbg.diff.differences import Row, rows


@dataclass(frozen=True)
class AgainstGood:
    also_fails_in: str | None  # a pass of the run that was to be good
    difference: Divergence | None = None  # the first that the failure depends on
    place: Site | None = None  # in the failing pass; of an instruction that is gone, the one it stood before


def against_good(failing: Failing, run: Run) -> AgainstGood:
    good = find_function(failing.function.name, failing.number, run.functions)
    also = first_failing_pass(good)
    also_fails_in = also.snapshot.name if also else None
    align = aligner(good, failing.function)
    snapshot = counterpart(failing.snapshot, failing.function, good) or good.snapshots[-1]
    alignment, sites = align(snapshot, failing.snapshot), failing.failure.sites
    ours = {*failing.failure.involved, *(site.instruction for site in sites if not site.in_reference)}
    theirs = _suppliers_in_good_run(failing, alignment)
    if gone := {site.instruction for site in sites if site.in_reference}:
        references = align(alignment.left.reference, alignment.right.reference).instructions
        theirs.update(number for number, entry in references.items() if entry.instruction.id in gone)
    following = rows(alignment)
    for row in following:
        if (_id(row.right) in ours or _id(row.left) in theirs) and _matters(row, failing):
            present = (later.right.site for later in chain([row], following) if later.right)
            return AgainstGood(also_fails_in, divergence_at(row, alignment), next(present, None))
    return AgainstGood(also_fails_in)


def _id(entry: Entry | None) -> int | None:
    return entry.instruction.id if entry else None


def _matters(row: Row, failing: Failing) -> bool:
    """What an operation reads does not, unless it is the failing read."""
    failure = failing.failure
    if row.right is None or row.right.instruction.role is not Role.OPERATION:
        return bool(row.changes)
    is_reader = failure.site is not None and failure.site.instruction == row.right.instruction.id
    return any(
        change.use is None or (is_reader and failure.operand in (None, change.use)) for change in row.changes
    )


def _suppliers_in_good_run(failing: Failing, alignment: Alignment) -> set[int]:
    site, use = failing.failure.site, failing.failure.operand
    if site is None or use is None:
        return set()
    reader = next((number for number, entry in alignment.instructions.items() if entry.site == site), None)
    blocks = {alignment.blocks.get(block.name): block for block in alignment.left.snapshot.blocks}
    path = [blocks[name] for name in failing.failure.path or (site.block,) if name in blocks]
    found = suppliers(path, reader, use) if reader is not None else ()
    return {instruction.id for instruction in found}
