"""Bugs in spilling and in giving out slots."""

from collections.abc import Iterable, Sequence

from ra_engine.faults.fault import fault
from ra_engine.ir.code import Value
from ra_engine.passes.spill.assign_slots import (
    AffinityPair,
    interfering_members,
    reloaded_members,
    united_groups,
)
from ra_engine.passes.spill.plan import SpillPoint
from ra_engine.passes.spill.spill import coupling_stores


@fault(
    "pairwise-affinities",
    "affinities are not united into groups",
    first_fails_in="assign-slots",
    replaces=united_groups,
)
def _pairs(spills: Iterable[Value], affinities: Sequence[AffinityPair]) -> list[list[Value]]:
    """Each affinity is a pair with a slot of its own, so the ends of a chain a-b-c get different slots."""
    paired = {value for pair in affinities for value in pair}
    return [list(pair) for pair in affinities] + [[value] for value in spills if value not in paired]


@fault(
    "shared-slot",
    "a group ignores its other members' interferences",
    first_fails_in="assign-slots",
    replaces=interfering_members,
)
def _first_member(group: list[Value]) -> list[Value]:
    """A group's slot is chosen for its first member alone, so a spill that overlaps others may get it."""
    return group[:1]


@fault(
    "dropped-store",
    '"is reloaded" does not spread through a group',
    first_fails_in="assign-slots",
    replaces=reloaded_members,
)
def _reloaded_themselves(group: list[Value], reloaded: set[Value]) -> list[Value]:
    """A store is kept only if its own id is reloaded, so those that feed a phi in memory are dropped."""
    return [value for value in group if value in reloaded]


@fault(
    "missing-coupling",
    "no spill on an edge where the successor expects one",
    first_fails_in="spill",
    replaces=coupling_stores,
)
def _no_stores(stores: list[SpillPoint]) -> list[SpillPoint]:
    """Values are stored only where they are evicted, so a leg that keeps one in a register stores none."""
    return []
