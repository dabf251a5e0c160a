"""The rules about what a pass recorded beside its code: its errors and its tables."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator

from ra_engine.ir.code import PHI
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target
from ra_engine.validate.failures import (
    AllocatorError,
    Failure,
    Kind,
    ShortInterval,
    Site,
    SplitAffinity,
    StaleMergedDefinition,
)
from ra_engine.validate.rules.liveness import Liveness


def allocator_errors(snapshot: Snapshot, reference: Snapshot, target: Target) -> Iterator[Failure]:
    for error in snapshot.errors:
        site = _first(snapshot, lambda instruction, number=error.instruction: instruction.id == number)
        values = error.values
        if error.kind == Kind.OUT_OF_REGISTERS and site and not values:
            is_original = any(instruction.id == site.instruction for instruction in reference.instructions())
            values = Liveness(reference if is_original else snapshot, target).live_at(site.instruction)
        yield AllocatorError(
            kind=error.kind, site=site, text=error.message, values=values, raised_at=error.raised_at
        )


def short_intervals(snapshot: Snapshot, target: Target) -> Iterator[Failure]:
    """Allocators differ on whether an interval includes its definition, last use and phis. It need not."""
    if not snapshot.tables.intervals or "intervals" in snapshot.tables.recovered or snapshot.trusted:
        return
    liveness = Liveness(snapshot, target)
    listing = [(instruction, block.name) for block in snapshot.blocks for instruction in block.instructions]
    phis = {position for position, (instruction, _) in enumerate(listing) if instruction.role is PHI}
    recorded: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for interval in snapshot.tables.intervals:
        recorded[interval.value] += interval.ranges
    for value, ranges in recorded.items():
        covered = _coalesced(ranges)
        holes = [
            (position, use)
            for first, last, use in liveness.segments(value)
            if (position := _first_hole(covered, first, phis)) < last
        ]
        if holes:
            position, use = min(holes)
            site, reader = Site.of(*listing[position]), Site.of(*listing[use])
            yield ShortInterval(site=site, value=value, ranges=tuple(ranges), position=position, use=reader)


def _coalesced(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    whole: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if whole and first <= whole[-1][1] + 1:
            whole[-1] = whole[-1][0], max(whole[-1][1], last)
        else:
            whole.append((first, last))
    return whole


def _first_hole(ranges: list[tuple[int, int]], position: int, phis: set[int]) -> int:
    while True:
        index = bisect_left(ranges, (position + 1,))
        position = max(position, ranges[index - 1][1] + 1) if index else position
        if position not in phis:
            return position
        position += 1


def stale_merged_definitions(snapshot: Snapshot) -> Iterator[Failure]:
    present = {instruction.id for instruction in snapshot.instructions()} if snapshot.tables.merged else ()
    for group in snapshot.tables.merged or ():
        entries = [(group.representative, group.own), *((m.value, m.definitions) for m in group.members)]
        for value, definitions in entries:
            for number in (number for number in definitions if number not in present):
                site = _first_definition(snapshot, {name for name, _ in entries})
                yield StaleMergedDefinition(
                    site=site, representative=group.representative, value=value, deleted=number
                )


def split_affinities(snapshot: Snapshot) -> Iterator[Failure]:
    for group in snapshot.tables.affinities or ():
        placed = [(name, slot) for name, slot in group.slots.items() if slot]
        for name, slot in placed[1:]:
            first, expected = placed[0]
            if (slot.file, slot.start) != (expected.file, expected.start):
                site = _first_definition(snapshot, {name}) or _first_definition(snapshot, set(group.slots))
                yield SplitAffinity(site=site, location=slot, members=(name, first), expected=expected)
                break


def _first_definition(snapshot: Snapshot, names: set[str]) -> Site | None:
    return _first(
        snapshot, lambda instruction: any(d.value and d.value.name in names for d in instruction.defs)
    )


def _first(snapshot: Snapshot, is_wanted: Callable[..., bool]) -> Site | None:
    for block in snapshot.blocks:
        for instruction in filter(is_wanted, block.instructions):
            return Site.of(instruction, block.name)
    return None
