"""Where an engine fault struck, found without any explanation. It is the truth that blame is scored on.

Most faults answer wrongly for one decision at a time. Such a decision is guilty if the fault, switched on
for it alone, makes the pass fail, or switched off for it alone, removes a failure. The others make a pass
overlook interference. There a decision is guilty if it is the later of two that give one location to
values whose true intervals overlap, or if it joins values that the sound check finds to interfere.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import combinations
from unittest.mock import patch

from msgspec import structs

from ra_engine.analysis.intervals import Intervals
from ra_engine.explain.passes import checked_passes
from ra_engine.faults.registry import FAULTS
from ra_engine.ir.code import Role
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
    if options.fault == "missing-coupling":
        decision = _with_phi_sources(decision, function, index)
    if options.fault == "eager-coalesce":
        return decision.number in _interfering_joins(function, options)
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


def _interfering_joins(function, options):
    numbers = set()
    fault = FAULTS["eager-coalesce"]

    def piece(context, sound):
        def compared(*arguments):
            if sound(*arguments) and not fault.replacement(*arguments):
                numbers.add(context._decided + 1)
            return fault.replacement(*arguments)

        return compared if sound is fault.piece else sound

    with patch.object(Context, "piece", piece):
        allocate(function, options)
    return numbers


def _with_phi_sources(decision, function, index):
    """A source that is stored only for a phi in memory has no decision but the phi's."""
    decided = {name for made in function.snapshots[index].decisions for name in made.values}
    phis = (code for code in function.snapshots[index - 1].instructions() if code.role is Role.PHI)
    sources = (use.value for phi in phis if phi.defs[0].value.name in decision.values for use in phi.uses)
    names = (value.name for value in sources if value and value.name not in decided)
    return structs.replace(decision, values=(*decision.values, *names))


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
    snapshot = function.snapshots[index]
    placing = {
        (number, name): decision.number
        for decision in snapshot.decisions
        if decision.kind in ("slot", "split") or decision.location
        for number in decision.instructions
        for name in decision.values
    }
    ranges = Intervals(snapshot.blocks, function.target).ranges
    results = [
        (code, result, placing.get((code.id, result.value.name), 0))
        for code in snapshot.instructions()
        for result in code.defs
        if result.value and result.location
    ]
    by_byte = defaultdict(set)
    for code, result, number in results:
        sources = {use.value for use in code.uses} if code.role is Role.PHI else ()  # which place their phi
        numbers = (
            {number, *(other for _, source, other in results if source.value in sources)}
            if sources
            else {number}
        )
        for byte in range(result.location.start, result.location.end):
            by_byte[result.location.file, byte].update((number, result.value) for number in numbers)
    return {
        max(number, other_number)
        for placed in by_byte.values()
        for (number, value), (other_number, other) in combinations(placed, 2)
        if number != other_number and value != other and _overlap(ranges[value], ranges[other])
    }


def _overlap(ours, theirs):
    return any(
        start < other_end and other_start < end for start, end in ours for other_start, other_end in theirs
    )
