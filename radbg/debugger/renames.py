"""Follow a value through the names that copies, spills and reloads give it."""

from collections.abc import Iterator
from functools import lru_cache

from ra_engine.ir.code import Instruction, Role
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction

MOST_NAMES = 64
_RENAMING = (Role.COPY, Role.PARALLEL_COPY, Role.SPILL, Role.RELOAD)


@lru_cache(4096)
def first_name(snapshot: TracedSnapshot, name: str) -> str:
    """The value that this one is a copy or a part of. It reads no code, so it is cheap."""
    for _ in range(MOST_NAMES):
        sources = {each.source for each in snapshot.renames.get(name) or () if each.result == name}
        if len(sources) != 1:
            break
        name = sources.pop()
    return name


@lru_cache(64)
def family(function: TracedFunction, snapshot: TracedSnapshot, name: str) -> tuple[str, ...]:
    """The names that this pass has for the value, in the order of their definitions."""
    names = dict.fromkeys(_seeds(function, snapshot, name))
    work = list(names)
    while work and len(names) < MOST_NAMES:
        for other in _relatives(function, snapshot, work.pop(0)):
            if other not in names and len(names) < MOST_NAMES:
                names[other] = None
                work.append(other)
    sites = {each: found for each in names if (found := snapshot.values.get(each))}
    return tuple(sorted(sites, key=lambda each: (sites[each].definitions or sites[each].uses)[0]))


def _seeds(function: TracedFunction, snapshot: TracedSnapshot, name: str) -> tuple[str, ...]:
    """A pass that lacks the name may have another that some pass gives the same value."""
    if name in snapshot.values:
        return (name,)
    nearest = sorted(range(len(function.passes)), key=lambda index: abs(index - snapshot.index))
    owner = next((each for each in map(function.snapshot, nearest) if name in each.values), None)
    return family(function, owner, name) if owner else ()


def _relatives(function: TracedFunction, snapshot: TracedSnapshot, name: str) -> Iterator[str]:
    reference = function.reference_of(snapshot)
    for rename in (snapshot.renames.get(name) or ())[: 2 * MOST_NAMES]:
        move = snapshot.instructions[rename.position]
        if move.role in _RENAMING or (move.role is Role.PHI and move.id not in reference.ids):
            yield rename.result if rename.source == name else rename.source
    if (sites := snapshot.values.get(name)) and (slots := snapshot.slots):
        for position in sites.definitions[:1]:
            yield from _stored_name(snapshot, position)
        for index in slots.by_value.get(name) or ():
            for reload in filter(None, map(snapshot.ids.get, slots[index].reloads[:MOST_NAMES])):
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
    return [each.value.name for each in instruction.defs if each.value]
