"""Which stores reach each reload: spill memory in SSA form, where different stores arrive at a meeting."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target


@dataclass(eq=False)
class Store:
    instruction: Instruction
    slot: Operand


@dataclass(eq=False)
class Meeting:
    """What each predecessor of a block leaves in a slot. None is nothing."""

    block: str
    slot: Location
    sources: dict[str, "Content"] = field(default_factory=dict)


Content = Store | Meeting | None


@dataclass(eq=False)
class Load:
    instruction: Instruction
    slot: Location
    content: Content = None


class SlotFlow:
    """A load is taken to read what was last stored over its first byte."""

    def __init__(self, snapshot: Snapshot, target: Target) -> None:
        self._target = target
        self._memory = {name for name, file in target.files.items() if file.is_memory}
        self._predecessors: dict[tuple[str, bool], list[str]] = defaultdict(list)
        self._last_stores: dict[str, dict[tuple[str, int], Store]] = {}
        self._at_entry: dict[tuple[str, Location], Content] = {}
        self._unfilled: list[Meeting] = []
        self._same_as: dict[Meeting, Content] = {}
        self.stores: list[Store] = []
        self.loads: list[Load] = []
        self.meetings: list[Meeting] = []
        for block in snapshot.blocks:
            for edge in block.successors:
                for physical in (False, True):
                    if edge.physical if physical else edge.logical:
                        self._predecessors[edge.target, physical].append(block.name)
        for name, load in list(self._scan(snapshot)):
            load.content = self._entering(name, load.slot)
        while self._unfilled:
            self._fill(self._unfilled.pop())
        self._drop_needless_meetings()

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

    def _entering(self, block: str, slot: Location) -> Content:
        physical = self._target.files[slot.file].physical
        passed = []
        content: Content = None
        while (block, slot) not in self._at_entry:
            passed.append(block)
            self._at_entry[block, slot] = None
            predecessors = self._predecessors[block, physical]
            if len(predecessors) > 1:
                content = Meeting(block, slot)
                self._unfilled.append(content)
                self.meetings.append(content)
            if len(predecessors) != 1:
                break
            block = predecessors[0]
            if content := self._last_stores[block].get((slot.file, slot.start)):
                break
        else:
            content = self._at_entry[block, slot]
        self._at_entry.update(((name, slot), content) for name in passed)
        return content

    def _fill(self, meeting: Meeting) -> None:
        slot = meeting.slot
        for source in self._predecessors[meeting.block, self._target.files[slot.file].physical]:
            stored = self._last_stores[source].get((slot.file, slot.start))
            meeting.sources[source] = stored or self._entering(source, slot)

    def _resolved(self, content: Content) -> Content:
        passed = []
        while isinstance(content, Meeting) and content in self._same_as:
            passed.append(content)
            content = self._same_as[content]
        self._same_as.update(dict.fromkeys(passed, content))
        return content

    def _drop_needless_meetings(self) -> None:
        users: dict[Content, list[Meeting]] = defaultdict(list)
        for meeting in self.meetings:
            for source in meeting.sources.values():
                users[source].append(meeting)
        work = list(self.meetings)
        while work:
            meeting = work.pop()
            sources = {self._resolved(source) for source in meeting.sources.values()} - {meeting}
            if meeting not in self._same_as and len(sources) <= 1:
                only = self._same_as[meeting] = next(iter(sources), None)
                work += users[meeting]
                if isinstance(only, Meeting):
                    users[only] += users.pop(meeting)
        self.meetings = [meeting for meeting in self.meetings if meeting not in self._same_as]
        for meeting in self.meetings:
            meeting.sources = {name: self._resolved(source) for name, source in meeting.sources.items()}
        for load in self.loads:
            load.content = self._resolved(load.content)
