"""Work out from a listing the tables that its compiler does not print."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import structs

from ra_engine.importers.common.graphs import components
from ra_engine.importers.common.slot_flow import Content, Meeting, SlotFlow, Store
from ra_engine.ir.code import Role, Transfer, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Affinity, AffinityGroup, Member, MergedGroup, Slot
from ra_engine.ir.target import Location, Target


def with_recovered_tables(snapshot: Snapshot, target: Target) -> Snapshot:
    """Only tables that are None are filled, and only where the listing has the locations to tell."""
    tables = snapshot.tables
    results = [each for instruction in snapshot.instructions() for each in instruction.defs if each.location]
    files = {each.location.file for each in results if each.location}
    is_allocated = any(each.value and not each.fixed for each in results)
    found: dict[str, Any] = {}
    if is_allocated or any(target.files[file].is_memory for file in files):
        flow = SlotFlow(snapshot, target)
        found.update(slots=_slots(flow), affinities=_affinities(flow))
    if is_allocated and tables.merged is None:
        found.update(merged=_merged(snapshot, target))
    found = {name: rows for name, rows in found.items() if getattr(tables, name) is None}
    recovered = structs.replace(tables, recovered=(*tables.recovered, *found), **found)
    return dataclasses.replace(snapshot, tables=recovered)


def _stored_name(store: Store) -> str:
    instruction = store.instruction
    moved = transfers(instruction) if instruction.is_move else ()
    sources = [each.source for each in moved if each.definition is store.slot]
    value = next((each.value for each in (*sources, store.slot) if each.value), None)
    return value.name if value else f"store.{instruction.line or instruction.id}"


def _slots(flow: SlotFlow) -> tuple[Slot, ...]:
    stores: dict[Location, list[Store]] = defaultdict(list)
    loads: dict[Location, list[int]] = defaultdict(list)
    for store in flow.stores:
        if store.slot.location:
            stores[store.slot.location].append(store)
    for load in flow.loads:
        loads[load.slot].append(load.instruction.id)
    return tuple(
        Slot(
            slot,
            tuple(dict.fromkeys(map(_stored_name, stores[slot]))),
            tuple(store.instruction.id for store in stores[slot]),
            tuple(loads[slot]),
        )
        for slot in sorted({*stores, *loads})
    )


def _affinities(flow: SlotFlow) -> tuple[AffinityGroup, ...]:
    """Stores that reach a common reload must share a slot. A meeting goes by the first store behind it."""
    neighbours = [
        (meeting, source) for meeting in flow.meetings for source in meeting.sources.values() if source
    ]
    groups = []
    for members in components(neighbours):
        meetings = [each for each in members if isinstance(each, Meeting)]
        names = {each: _stored_name(each) for each in members if isinstance(each, Store)}
        if len(set(names.values())) < len(names):  # one value, spilled on several legs
            names = {
                each: f"{name}.{each.instruction.line or each.instruction.id}" for each, name in names.items()
            }
        links = []
        for meeting in meetings:
            stores = list(dict.fromkeys(_first_stores(meeting, names)))
            links += [Affinity(stores[0], other, meeting.block) for other in stores[1:]]
        if links:
            groups.append(AffinityGroup(dict.fromkeys(names.values(), meetings[0].slot), tuple(links)))
    return tuple(groups)


def _first_stores(meeting: Meeting, names: dict[Store, str]) -> Iterator[str]:
    for source in meeting.sources.values():
        passed = {meeting}
        behind: Content = source
        while isinstance(behind, Meeting):
            passed.add(behind)
            options = [each for each in behind.sources.values() if each and each not in passed]
            behind = min(options, key=lambda each: isinstance(each, Meeting), default=None)
        if behind:
            yield names[behind]


def _merged(snapshot: Snapshot, target: Target) -> tuple[MergedGroup, ...]:
    """Values are merged where a phi or move between them needs no copy. The widest represents them."""
    definitions: dict[str, list[int]] = defaultdict(list)
    homes: dict[str, Location] = {}
    pairs: list[tuple[str, str]] = []
    for instruction in snapshot.instructions():
        for each in instruction.defs:
            if each.value and each.location and not target.files[each.location.file].is_memory:
                definitions[each.value.name].append(instruction.id)
                homes.setdefault(each.value.name, each.location.part(-each.offset, each.value.size))
        if instruction.role is Role.PHI:
            pairs += _in_place(Transfer(instruction.defs[0], 0, use, 0, use.size) for use in instruction.uses)
        elif instruction.is_move:
            pairs += _in_place(transfers(instruction))
    groups = []
    for names in components(pair for pair in pairs if pair[0] != pair[1] and homes.keys() >= set(pair)):
        leader = max(names, key=lambda name: homes[name].size)
        members = tuple(
            Member(name, homes[name].start - homes[leader].start, tuple(definitions[name]))
            for name in names
            if name != leader
        )
        groups.append(MergedGroup(leader, tuple(definitions[leader]), members, "committed"))
    return tuple(groups)


def _in_place(moved: Iterable[Transfer]) -> Iterator[tuple[str, str]]:
    for each in moved:
        source, result = each.source, each.definition
        if not (source.value and source.location and result.value and result.location):
            continue
        start = source.location.part(each.source_offset, 0)
        if start == result.location.part(each.definition_offset, 0):
            yield source.value.name, result.value.name
