"""Work out from a listing the tables that its compiler does not print."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec import structs

from ra_engine.analysis.components import connected
from ra_engine.importers.common.slot_flow import Content, MemoryPhi, SlotFlow, Store
from ra_engine.ir.code import Role, Transfer, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Affinity, AffinityGroup, Member, MergedGroup, Slot
from ra_engine.ir.target import Location, Target


def with_recovered_tables(snapshot: Snapshot, target: Target) -> Snapshot:
    """Only tables that are None are filled, and only where the listing has the locations to tell."""
    tables = snapshot.tables
    results = [
        result for instruction in snapshot.instructions() for result in instruction.defs if result.location
    ]
    files = {result.location.file for result in results if result.location}
    is_allocated = any(result.value and not result.fixed for result in results)
    found: dict[str, Any] = {}
    if is_allocated or any(target.files[file].is_memory for file in files):
        flow = SlotFlow(snapshot, target, only_shared=True)
        found.update(slots=_slots(flow), affinities=_affinities(flow))
    if is_allocated and tables.merged is None:
        found.update(merged=_merged(snapshot, target))
    found = {name: rows for name, rows in found.items() if getattr(tables, name) is None}
    recovered = structs.replace(tables, recovered=(*tables.recovered, *found), **found)
    return dataclasses.replace(snapshot, tables=recovered)


def _stored_name(store: Store) -> str:
    instruction = store.instruction
    moved = transfers(instruction) if instruction.is_move else ()
    sources = [transfer.source for transfer in moved if transfer.definition is store.slot]
    value = next((operand.value for operand in (*sources, store.slot) if operand.value), None)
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
    """Stores that reach a common reload must share a slot. A phi goes by the first store behind it."""
    edges: list[tuple[Content, Content]] = [
        (phi, source) for phi in flow.phis for source in phi.sources.values() if source
    ]
    groups = []
    for members in connected(chain(*edges), edges):
        phis = [member for member in members if isinstance(member, MemoryPhi)]
        names = {store: _stored_name(store) for store in members if isinstance(store, Store)}
        if len(set(names.values())) < len(names):  # one value, spilled on several legs
            names = {
                store: f"{name}.{store.instruction.line or store.instruction.id}"
                for store, name in names.items()
            }
        links = []
        for phi in phis:
            stores = list(dict.fromkeys(_first_stores(phi, names)))
            links += [Affinity(stores[0], other, phi.block) for other in stores[1:]]
        if links:
            groups.append(AffinityGroup(dict.fromkeys(names.values(), phis[0].slot), tuple(links)))
    return tuple(groups)


def _first_stores(phi: MemoryPhi, names: dict[Store, str]) -> Iterator[str]:
    for source in phi.sources.values():
        passed = {phi}
        behind: Content = source
        while isinstance(behind, MemoryPhi):
            passed.add(behind)
            options = [option for option in behind.sources.values() if option and option not in passed]
            behind = min(options, key=lambda option: isinstance(option, MemoryPhi), default=None)
        if behind:
            yield names[behind]


def _merged(snapshot: Snapshot, target: Target) -> tuple[MergedGroup, ...]:
    """Values are merged where a phi or move between them needs no copy. The widest represents them."""
    definitions: dict[str, list[int]] = defaultdict(list)
    homes: dict[str, Location] = {}
    pairs: list[tuple[str, str]] = []
    for instruction in snapshot.instructions():
        for result in instruction.defs:
            if result.value and result.location and not target.files[result.location.file].is_memory:
                definitions[result.value.name].append(instruction.id)
                homes.setdefault(result.value.name, result.location.part(-result.offset, result.value.size))
        if instruction.role is Role.PHI:
            pairs += _in_place(Transfer(instruction.defs[0], 0, use, 0, use.size) for use in instruction.uses)
        elif instruction.is_move:
            pairs += _in_place(transfers(instruction))
    groups = []
    pairs = [pair for pair in pairs if pair[0] != pair[1] and homes.keys() >= set(pair)]
    for names in connected(chain(*pairs), pairs):
        leader = max(names, key=lambda name: homes[name].size)
        members = tuple(
            Member(name, homes[name].start - homes[leader].start, tuple(definitions[name]))
            for name in names
            if name != leader
        )
        groups.append(MergedGroup(leader, tuple(definitions[leader]), members, "committed"))
    return tuple(groups)


def _in_place(moved: Iterable[Transfer]) -> Iterator[tuple[str, str]]:
    for transfer in moved:
        source, result = transfer.source, transfer.definition
        if not (source.value and source.location and result.value and result.location):
            continue
        start = source.location.part(transfer.source_offset, 0)
        if start == result.location.part(transfer.definition_offset, 0):
            yield source.value.name, result.value.name
