"""Bugs in the coloring rounds."""

from collections.abc import Container

from ra_engine.analysis.intervals import follows_physical_edges
from ra_engine.faults.fault import fault
from ra_engine.ir.code import Role, Value
from ra_engine.ir.target import RegisterClass
from ra_engine.passes.color.coalesce import interference
from ra_engine.passes.color.merged_definitions import Table, without_definitions
from ra_engine.passes.color.select import overlap_space
from ra_engine.passes.joins import CopyHint, Joins


@fault(
    "stale-merged-defs",
    "a deleted instruction's definitions stay in the table",
    first_fails_in="spill-code",
    replaces=without_definitions,
)
def _unchanged(table: Table, deleted: Container[int]) -> Table:
    """Spill code deletes a phi or a copy without telling the table of merged definitions."""
    return table


@fault(
    "eager-coalesce",
    "tuples are joined although their parts interfere",
    first_fails_in="coalesce",
    replaces=interference,
)
def _only_of_copies(joins: Joins, hint: CopyHint) -> tuple[Value, Value] | None:
    """The parts of a split or a collect are joined to their tuple unchecked, as if that were always safe."""
    return None if hint.instruction.role in (Role.SPLIT, Role.COLLECT) else interference(joins, hint)


@fault(
    "logical-liveness",
    "shared registers are live along logical edges only",
    first_fails_in="color",
    replaces=follows_physical_edges,
)
def _never(cls: RegisterClass) -> bool:
    """A shared value that only the second leg reads seems dead in the first, which the wave also runs."""
    return False


@fault(
    "half-overlap",
    "half and full registers are taken not to overlap",
    first_fails_in="color",
    replaces=overlap_space,
)
def _by_size(cls: RegisterClass) -> str:
    """Each size of register is colored as a file of its own, even where halves overlay the full ones."""
    return f"{cls.file} {cls.size}"
