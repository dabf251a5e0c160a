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


@fault(united_groups, "affinities are not united into groups", fails_in="assign-slots")
def pairwise_affinities(spills: Iterable[Value], affinities: Sequence[AffinityPair]) -> list[list[Value]]:
    """Each affinity is a pair with a slot of its own, so the ends of a chain a-b-c get different slots."""
    paired = {value for pair in affinities for value in pair}
    return [list(pair) for pair in affinities] + [[value] for value in spills if value not in paired]


@fault(interfering_members, "a group ignores its other members' interferences", fails_in="assign-slots")
def shared_slot(group: list[Value]) -> list[Value]:
    """A group's slot is chosen for its first member alone, so a spill that overlaps others may get it."""
    return group[:1]


@fault(reloaded_members, '"is reloaded" does not spread through a group', fails_in="assign-slots")
def dropped_store(group: list[Value], reloaded: set[Value]) -> list[Value]:
    """A store is kept only if its own id is reloaded, so those that feed a phi in memory are dropped."""
    return [value for value in group if value in reloaded]


@fault(coupling_stores, "no spill on an edge where the successor expects one", fails_in="spill")
def missing_coupling(stores: list[SpillPoint]) -> list[SpillPoint]:
    """Values are stored only where they are evicted, so a leg that keeps one in a register stores none."""
    return []
