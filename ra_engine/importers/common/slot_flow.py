"""Which stores reach each reload: spill memory in SSA form, with a phi where different stores meet."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from ra_engine.ir.cfg import incoming_edges
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target


@dataclass(eq=False)
class Store:
    instruction: Instruction
    slot: Operand


@dataclass(eq=False)
class MemoryPhi:
    """What each predecessor of a block leaves in a slot. None is nothing."""

    block: str
    slot: Location
    sources: dict[str, "Content"] = field(default_factory=dict)


Content = Store | MemoryPhi | None


@dataclass(eq=False)
class Load:
    instruction: Instruction
    slot: Location
    content: Content = None


class SlotFlow:
    """A load is taken to read what was last stored over its first byte."""

    def __init__(self, snapshot: Snapshot, target: Target, only_shared: bool = False) -> None:
        """With `only_shared`, loads are followed across blocks only for slots that several stores write."""
        self._target = target
        self._memory = {name for name, file in target.files.items() if file.is_memory}
        self._incoming = incoming_edges(snapshot.blocks)
        self._last_stores: dict[str, dict[tuple[str, int], Store]] = {}
        self._at_entry: dict[tuple[str, Location], Content] = {}
        self._unfilled: list[MemoryPhi] = []
        self._same_as: dict[MemoryPhi, Content] = {}
        self.stores: list[Store] = []
        self.loads: list[Load] = []
        self.phis: list[MemoryPhi] = []
        self._store_counts: Counter[tuple[str, int]] = Counter()  # by byte
        for name, load in list(self._scan(snapshot)):
            if not only_shared or self._store_counts[load.slot.file, load.slot.start] > 1:
                load.content = self._entering(name, load.slot)
        while self._unfilled:
            self._fill(self._unfilled.pop())
        self._drop_trivial_phis()

    def _scan(self, snapshot: Snapshot) -> Iterator[tuple[str, Load]]:
        """Yields the loads whose own block stores nothing for them."""
        for block in snapshot.blocks:
            last = self._last_stores[block.name] = {}
            for instruction in block.instructions:
                if instruction.role is Role.PHI:
                    continue
                for use in instruction.uses:
                    if use.location and use.location.file in self._memory and not use.undefined:
                        slot = use.location
                        self.loads.append(Load(instruction, slot, last.get((slot.file, slot.start))))
                        if self.loads[-1].content is None:
                            yield block.name, self.loads[-1]
                for definition in instruction.defs:
                    if (stored := definition.location) and stored.file in self._memory:
                        self.stores.append(Store(instruction, definition))
                        for address in range(stored.start, stored.end):
                            last[stored.file, address] = self.stores[-1]
                            self._store_counts[stored.file, address] += 1

    def _predecessors(self, block: str, slot: Location) -> list[str]:
        physical = self._target.files[slot.file].physical
        return [source for source, edge in self._incoming[block] if edge.is_followed(physical)]

    def _entering(self, block: str, slot: Location) -> Content:
        passed = []
        content: Content = None
        while (block, slot) not in self._at_entry:
            passed.append(block)
            self._at_entry[block, slot] = None
            predecessors = self._predecessors(block, slot)
            if len(predecessors) > 1:
                content = MemoryPhi(block, slot)
                self._unfilled.append(content)
                self.phis.append(content)
            if len(predecessors) != 1:
                break
            block = predecessors[0]
            if content := self._last_stores[block].get((slot.file, slot.start)):
                break
        else:
            content = self._at_entry[block, slot]
        self._at_entry.update(((name, slot), content) for name in passed)
        return content

    def _fill(self, phi: MemoryPhi) -> None:
        slot = phi.slot
        for source in self._predecessors(phi.block, slot):
            stored = self._last_stores[source].get((slot.file, slot.start))
            phi.sources[source] = stored or self._entering(source, slot)

    def _resolved(self, content: Content) -> Content:
        passed = []
        while isinstance(content, MemoryPhi) and content in self._same_as:
            passed.append(content)
            content = self._same_as[content]
        self._same_as.update(dict.fromkeys(passed, content))
        return content

    def _two_sources(self, phi: MemoryPhi, sources: list[Content]) -> list[Content]:
        """Or fewer, if no more differ from each other and the phi. Duplicates leave `sources` for good."""
        found: list[Content] = []
        while sources and len(found) < 2:
            if (source := self._resolved(sources.pop())) is not phi and source not in found:
                found.append(source)
        sources += found
        return found

    def _drop_trivial_phis(self) -> None:
        """A phi can become trivial only if it uses both of two contents that turn out to be one, or is one.

        So only the shorter of their lists of users is looked at again, and this is not quadratic.
        """
        users: dict[Content, list[MemoryPhi]] = defaultdict(list)
        for phi in self.phis:
            for source in phi.sources.values():
                users[source].append(phi)
        unseen = {phi: list(phi.sources.values()) for phi in self.phis}
        work = list(self.phis)
        while work:
            phi = work.pop()
            if phi not in self._same_as and len(sources := self._two_sources(phi, unseen[phi])) <= 1:
                only = self._same_as[phi] = next(iter(sources), None)
                few, many = sorted((users.pop(phi, []), users[only]), key=len)
                work += [*few, only] if isinstance(only, MemoryPhi) else few
                many += few
                users[only] = many
        self.phis = [phi for phi in self.phis if phi not in self._same_as]
        for phi in self.phis:
            phi.sources = {name: self._resolved(source) for name, source in phi.sources.items()}
        for load in self.loads:
            load.content = self._resolved(load.content)


class SpillCode:
    """For finding the instructions that a printed decision made: stores by value, and reloads by address."""

    def __init__(self, instructions: Iterable[Instruction]) -> None:
        self.stores: dict[str, list[Instruction]] = defaultdict(list)
        self.reloads: dict[int, list[Instruction]] = defaultdict(list)
        for instruction in instructions:
            if instruction.role is Role.SPILL and (value := instruction.uses[0].value):
                self.stores[value.name].append(instruction)
            elif instruction.role is Role.RELOAD and (slot := instruction.uses[0].location):
                self.reloads[slot.start].append(instruction)


def with_slot_names(target: Target, snapshot: Snapshot, spell: Callable[[Location], str]) -> Target:
    """Name the slots of a snapshot's spill code as its compiler would."""
    spill_code = (move for move in snapshot.instructions() if move.role in (Role.SPILL, Role.RELOAD))
    locations = {operand.location for move in spill_code for operand in move.defs + move.uses}
    slots = sorted(slot for slot in locations if slot and target.files[slot.file].is_memory)
    return (
        replace(target, names={**target.names, **{spell(slot): slot for slot in slots}}) if slots else target
    )
