"""Follow a value through the names that copies, spills and reloads give it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ra_engine.ir.code import Instruction, Role
from ra_engine.ir.copies import Originals
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.state import Debugger

_MOST_NAMES = 64
_RENAMING = (Role.COPY, Role.PARALLEL_COPY, Role.SPILL, Role.RELOAD)


def first_name(snapshot: TracedSnapshot, name: str) -> str:
    """The value that this one is a copy or a part of. It reads no code, so it is cheap."""
    return _originals(snapshot)[name]


@lru_cache(32)
def _originals(snapshot: TracedSnapshot) -> Originals[str]:
    def copied_from(name: str) -> str | None:
        sources = {rename.source for rename in snapshot.renames.get(name) or () if rename.result == name}
        return sources.pop() if len(sources) == 1 else None

    return Originals(copied_from)


class Named(NamedTuple):
    """A value by its name in one pass. A pass that starts a new reference may give that name to another."""

    name: str
    snapshot: int


def named(debugger: Debugger, name: str) -> Named:
    """As the nearest pass that has the name means it."""
    owners = (snapshot.index for snapshot in debugger.snapshots_nearest_first() if name in snapshot.values)
    return Named(name, next(owners, debugger.cursor.snapshot))


def family(function: TracedFunction, snapshot: TracedSnapshot, value: Named) -> tuple[str, ...]:
    """The names that this pass has for the value, in the order of their definitions."""
    direction = 1 if snapshot.index > value.snapshot else -1
    names = _spread(function, value.snapshot, (value.name,))
    for index in range(value.snapshot, snapshot.index, direction):
        names = _spread(function, index + direction, _carried(function, index, index + direction, names))
    sites = {name: found for name in names if (found := snapshot.values.get(name))}
    return tuple(sorted(sites, key=lambda name: (sites[name].definitions or sites[name].uses)[0]))


@lru_cache(256)
def _spread(function: TracedFunction, index: int, seeds: tuple[str, ...]) -> tuple[str, ...]:
    names = list(seeds)
    for name in names:  # which grows
        if len(names) < _MOST_NAMES:
            names += dict.fromkeys(
                other for other in _relatives(function, function.snapshot(index), name) if other not in names
            )
    return tuple(names[:_MOST_NAMES])


@lru_cache(256)
def _carried(function: TracedFunction, source: int, target: int, names: tuple[str, ...]) -> tuple[str, ...]:
    """Into a neighbouring pass. Those with one reference share names; all share instructions."""
    ours, theirs = function.snapshot(source), function.snapshot(target)
    carried = list(names if function.reference_of(ours).index == function.reference_of(theirs).index else ())
    for name in names:
        sites = ours.values.get(name)
        if not sites or not sites.definitions or (name in carried and name in theirs.values):
            continue
        definition = ours.instructions[sites.definitions[0]]
        if (same := theirs.instruction(definition.id)) and len(same.defs) == len(definition.defs):
            pairs = zip(definition.defs, same.defs, strict=True)
            carried += [
                new.value.name for old, new in pairs if old.value and old.value.name == name and new.value
            ]
    return tuple(dict.fromkeys(carried))


def _relatives(function: TracedFunction, snapshot: TracedSnapshot, name: str) -> Iterator[str]:
    reference = function.reference_of(snapshot)
    for rename in (snapshot.renames.get(name) or ())[: 2 * _MOST_NAMES]:
        move = snapshot.instructions[rename.position]
        if move.role in _RENAMING or (move.role is Role.PHI and move.id not in reference.ids):
            yield rename.result if rename.source == name else rename.source
    if (sites := snapshot.values.get(name)) and (slots := snapshot.slots):
        for position in sites.definitions[:1]:
            yield from _stored_name(snapshot, position)
        for index in slots.by_value.get(name) or ():
            for reload in filter(None, map(snapshot.ids.get, slots[index].reloads[:_MOST_NAMES])):
                if first_name(snapshot, name) in _stored_name(snapshot, reload):
                    yield from _defined(snapshot.instructions[reload])


def _stored_name(snapshot: TracedSnapshot, position: int) -> Iterator[str]:
    """What a reload brings back from a slot that its text gives no name."""
    reload = snapshot.instructions[position]
    for use in reload.uses if reload.role is Role.RELOAD else ():
        if use.location and not use.value and not use.address:
            origin = snapshot.state_before(position).read(use.location)[0].origin
            if origin.name.startswith("%"):
                yield origin.name[1:]


def _defined(instruction: Instruction) -> list[str]:
    return [result.value.name for result in instruction.defs if result.value]
