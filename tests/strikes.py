"""Where an engine fault struck, found without any explanation. It is the truth that blame is scored on.

Most faults answer wrongly for one decision at a time. Such a decision is guilty if the fault, switched on
for it alone, makes the pass fail, or switched off for it alone, removes a failure. The others make a pass
overlook interference. There a decision is guilty if it is the later of two that give one location to
values whose true intervals overlap.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import combinations
from unittest.mock import patch

from ra_engine.analysis.intervals import Intervals
from ra_engine.explain.passes import checked_passes
from ra_engine.faults.registry import FAULTS
from ra_engine.passes.context import Context
from ra_engine.pipeline import allocate

OVERLOOKING = ("shared-slot", "logical-liveness", "half-overlap")


def is_guilty(decision, function, options):
    """`function` is the run with the fault."""
    index = next(
        index for index, snapshot in enumerate(function.snapshots) if decision in (snapshot.decisions or ())
    )
    if options.fault in OVERLOOKING:
        return decision.number in illegal_placements(function, index)
    if any(failure_counts(_rerun(function, options, decision, alone=True))):
        return True
    first = next(later for later, count in enumerate(failure_counts(function)) if count and later >= index)
    spared = _rerun(function, options, decision, alone=False)
    return sum(failure_counts(spared)[: first + 1]) < sum(failure_counts(function)[: first + 1])


@lru_cache(2)
def failure_counts(function):
    return [len(checked.verdict.failures) for checked in checked_passes(function)]


def _rerun(function, options, decision, alone):
    """With the fault for this decision alone, or for all but this one."""
    fault = FAULTS[options.fault]

    def piece(context, sound):
        if sound is not fault.piece:
            return sound
        if mixed := _MIXED.get(fault.name):
            return lambda *arguments: mixed(fault, decision, alone, *arguments)

        def by_number(*arguments):
            is_next = context._decided + 1 == decision.number
            return (fault.replacement if is_next == alone else sound)(*arguments)

        return by_number

    with patch.object(Context, "piece", piece):
        return allocate(function, options)


def _coupling_stores(fault, decision, alone, stores):
    return [store for store in fault.piece(stores) if (store.value.name in decision.values) != alone]


def _affinity_groups(fault, decision, alone, spills, affinities):
    groups = []
    for group in fault.piece(spills, affinities):
        is_named = any(value.name in decision.values for value in group)
        pairs = [pair for pair in affinities if pair[0] in group]
        groups += fault.replacement(group, pairs) if is_named == alone else [group]
    return groups


def _purged_table(fault, decision, alone, table, deleted):
    return fault.piece(table, {number for number in deleted if (number in decision.instructions) != alone})


# These pieces are asked once for all decisions of their pass.
_MIXED = {
    "missing-coupling": _coupling_stores,
    "pairwise-affinities": _affinity_groups,
    "stale-merged-defs": _purged_table,
}


@lru_cache(4)
def illegal_placements(function, index):
    """The numbers of the decisions of that pass which took a location that was not free."""
    snapshot, joins = function.snapshots[index], function.snapshots[index - 1].joins or {}
    placing = {
        name: decision.number
        for decision in snapshot.decisions
        if decision.kind == "slot" or decision.location
        for name in decision.values
    }
    ranges = Intervals(snapshot.blocks, function.target).ranges
    by_byte = defaultdict(dict)
    for instruction in snapshot.instructions():
        for result in instruction.defs:
            if result.value and result.location:
                name = result.value.name
                number = placing.get(name) or placing.get(
                    joins[name].representative if name in joins else "", 0
                )
                for byte in range(result.location.start, result.location.end):
                    by_byte[result.location.file, byte][result.value] = number
    return {
        max(placed[one], placed[other])
        for placed in by_byte.values()
        for one, other in combinations(placed, 2)
        if placed[one] != placed[other] and _overlap(ranges[one], ranges[other])
    } - {0}


def _overlap(ours, theirs):
    return any(
        start < other_end and other_start < end for start, end in ours for other_start, other_end in theirs
    )
