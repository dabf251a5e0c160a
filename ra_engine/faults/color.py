"""Bugs in the coloring rounds."""

from collections.abc import Container

from ra_engine.analysis.intervals import follows_physical_edges
from ra_engine.faults.fault import fault
from ra_engine.ir.code import Role, Value
from ra_engine.ir.target import RegisterClass
from ra_engine.passes.color.graph import overlap_space
from ra_engine.passes.joins import CopyHint, Joins
from ra_engine.passes.merged_definitions import MergedDefinitions


@fault(
    MergedDefinitions.purge, "a deleted instruction's definitions stay in the table", fails_in="spill-code"
)
def stale_merged_defs(table: MergedDefinitions, deleted: Container[int]) -> None:
    """Spill code deletes a phi, finds its definition in the table, and stores what it never wrote."""


@fault(Joins.interference, "tuples are joined although their parts interfere", fails_in="coalesce")
def eager_coalesce(joins: Joins, hint: CopyHint) -> tuple[Value, Value] | None:
    """The parts of a split or a collect are joined to their tuple unchecked, as if that were always safe."""
    return None if hint.instruction.role in (Role.SPLIT, Role.COLLECT) else joins.interference(hint)


@fault(follows_physical_edges, "shared registers are live along logical edges only", fails_in="color")
def logical_liveness(cls: RegisterClass) -> bool:
    """A shared value that only the second leg reads seems dead in the first, which the wave also runs."""
    return False


@fault(overlap_space, "half and full registers are taken not to overlap", fails_in="color")
def half_overlap(cls: RegisterClass) -> str:
    """Each size of register is colored as a file of its own, even where halves overlay the full ones."""
    return f"{cls.file} {cls.size}"
