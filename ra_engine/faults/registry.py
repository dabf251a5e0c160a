"""Every fault, by name."""

from ra_engine.faults import (
    chase_non_ssa,
    dropped_store,
    eager_coalesce,
    half_overlap,
    logical_liveness,
    lost_swap,
    missing_coupling,
    pairwise_affinities,
    shared_slot,
    stale_merged_defs,
    unordered_variables,
)

_ALL = (
    pairwise_affinities.FAULT,
    shared_slot.FAULT,
    dropped_store.FAULT,
    missing_coupling.FAULT,
    stale_merged_defs.FAULT,
    eager_coalesce.FAULT,
    logical_liveness.FAULT,
    half_overlap.FAULT,
    lost_swap.FAULT,
    chase_non_ssa.FAULT,
    unordered_variables.FAULT,
)

FAULTS = {fault.name: fault for fault in _ALL}
