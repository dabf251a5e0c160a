"""What all registers and slots hold at a position, with neighbours that hold one thing as one."""

from collections.abc import Iterator
from functools import lru_cache

from ra_engine.ir.target import Location, Target
from ra_engine.reaching.state import Held
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import Content

_DEFINITIONS_TRIED = 4


@lru_cache(16)
def touched_runs(snapshot: TracedSnapshot) -> dict[str, list[Location]]:
    """By file, the runs of registers that the code touches. One with a name of its own stays apart."""
    runs: dict[str, list[Location]] = {}
    for whole in snapshot.operand_registers:
        own, file = runs.setdefault(whole.file, []), snapshot.target.files[whole.file]
        register = whole if file.is_memory else _named_part(whole, snapshot.target)
        is_reserved = not file.is_memory and register.start >= file.limit * file.size
        if own and own[-1].end == register.start and not is_reserved:
            own[-1] = Location(register.file, own[-1].start, own[-1].size + register.size)
        else:
            own.append(register)
    return runs


def _named_part(register: Location, target: Target) -> Location:
    """Code that names only $xmm0 is shown no $zmm0."""
    parts = target.named_around(register)
    if not parts or not all(map(register.contains, parts)) or target.files[register.file].halves:
        return register
    return register.part(0, max(part.end for part in parts) - register.start)


def all_contents(snapshot: TracedSnapshot, position: int) -> Iterator[Content]:
    state = snapshot.state_before(position)
    return (
        content for runs in touched_runs(snapshot).values() for run in runs for content in state.read(run)
    )


def holders_of(snapshot: TracedSnapshot, position: int, names: tuple[str, ...]) -> list[Location]:
    """The state knows a copy or a part by the definition that it came from."""
    wanted = []
    for name in names[:_DEFINITIONS_TRIED]:
        sites = snapshot.values.get(name)
        for at in sites.definitions[:_DEFINITIONS_TRIED] if sites else ():
            for result in snapshot.instructions[at].defs:
                if result.location and result.value and result.value.name == name:
                    wanted += snapshot.state_after(at).read(result.location)
        # An argument that is stored as it comes, and then read from its slot, is named only there.
        for at in sites.uses[:_DEFINITIONS_TRIED] if sites and not sites.definitions else ():
            for use in snapshot.instructions[at].uses if not snapshot.failures_at(at) else ():
                if use.location and use.value and use.value.name == name:
                    wanted += snapshot.state_before(at).read(use.location)
    holders = []
    for held in all_contents(snapshot, position):
        if any(name.removeprefix("%") in names for name in held.names):
            holders.append(held.location)
            continue
        for content in wanted:
            start = content.offset - held.offset
            is_defined = content.origin.kind in (Held.DEFINITION, Held.MERGED, Held.ENTRY, Held.CONSTANT)
            if (
                is_defined
                and held.origin == content.origin
                and 0 <= start <= held.location.size - content.location.size
            ):
                holders.append(held.location.part(start, content.location.size))
    return list(dict.fromkeys(holders))
