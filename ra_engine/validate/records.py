"""The rules about what a pass recorded beside its code: its errors and its tables."""

from collections.abc import Callable, Iterator

from ra_engine.ir.run import Snapshot
from ra_engine.validate.failures import AllocatorError, Failure, Site, SplitAffinity, StaleMergedDefinition


def allocator_errors(snapshot: Snapshot) -> Iterator[Failure]:
    for error in snapshot.errors:
        site = _first(snapshot, lambda instruction, number=error.instruction: instruction.id == number)
        yield AllocatorError(
            kind=error.kind, site=site, text=error.message, values=error.values, raised_at=error.raised_at
        )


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
