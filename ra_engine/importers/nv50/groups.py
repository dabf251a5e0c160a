"""Where an attempt put each value, rebuilt from its joins and from the select phase.

The log gives a register for each group's leader only. A part of a tuple lies at the whole's register
plus the sizes of the parts before it:

    split b128 { %r48 %r49 %r50 %r51 } %r76q      and %r76q gets $r4q      =>  %r50 is in $r6
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ra_engine.importers.nv50.log import Attempt
from ra_engine.importers.nv50.pairing import Paired
from ra_engine.importers.nv50.syntax import Statement, Variable
from ra_engine.importers.nv50.target import GENERAL, REGISTER_BYTES
from ra_engine.ir.target import Location

_PREFERRING = ("mad", "fma", "sad")  # their result prefers the register of their third source


class Groups:
    def __init__(self, attempt: Attempt, code: Sequence[Paired]) -> None:
        self._attempt = attempt
        self.variables: dict[int, Variable] = {}
        self.definitions: dict[int, Paired] = {}
        for paired in code:
            self.variables |= _by_number(paired.statement.sources + paired.statement.results)
            self.definitions |= dict.fromkeys(_by_number(paired.statement.results), paired)
        self.leaders: dict[int, int] = {}
        for _, leader, joined in reversed(attempt.joins):
            self.leaders[joined] = self.leader(leader)
        self.members: dict[int, list[int]] = defaultdict(list)  # by leader, which is not among them
        for _, _, joined in attempt.joins:
            self.members[self.leaders[joined]].append(joined)
        self.offsets: dict[int | None, int] = defaultdict(int)
        self._place_parts([paired.statement for paired in code])
        self._general_unit = self._find_general_unit()
        self._units = self._assigned_units()

    def leader(self, number: int) -> int:
        return self.leaders.get(number, number)

    def unit_bytes(self, file: str) -> int:
        return self._general_unit if file == GENERAL else REGISTER_BYTES[file]

    @property
    def is_tesla(self) -> bool:
        return self._general_unit < REGISTER_BYTES[GENERAL]

    @property
    def allocatable(self) -> int | None:
        """How many general registers the allocator chose from."""
        for choice in self._attempt.choices:
            leader = self.variables.get(choice.leader)
            if choice.file_units and leader and leader.file == GENERAL:
                return -(-choice.file_units * self._general_unit // REGISTER_BYTES[GENERAL])
        return None

    def location(self, variable: Variable) -> Location | None:
        """None for a value that nothing reads, which gets no register."""
        unit = None if variable.number is None else self._units.get(self.leader(variable.number))
        if unit is None:
            return variable.fixed
        start = unit * self.unit_bytes(variable.file) + self.offsets[variable.number]
        return Location(variable.file, start, variable.size)

    def _place_parts(self, statements: Sequence[Statement]) -> None:
        for split in statements:
            if split.opcode == "split" and split.sources:
                self._place_in_row(split.results, self.offsets[split.sources[0].number])
        for merge in statements:
            if merge.opcode == "merge" and merge.results:
                self._place_in_row(merge.sources, self.offsets[merge.results[0].number])
                for part in _by_number(merge.sources):
                    made_by = self.definitions.get(part)
                    if made_by and made_by.statement.opcode in ("phi", "union"):
                        self.offsets |= dict.fromkeys(
                            _by_number(made_by.statement.sources), self.offsets[part]
                        )

    def _place_in_row(self, parts: Sequence[Variable], offset: int) -> None:
        for part in parts:
            if part.number is not None:
                self.offsets[part.number] = offset
            offset += part.size

    def _find_general_unit(self) -> int:
        """Tesla counts in half registers, which shows in the units that a value takes."""
        for number, node in self._attempt.nodes.items():
            variable = self.variables.get(number)
            if variable and variable.file == GENERAL and variable.size >= 4:
                return 2 if node.units * 2 == variable.size else 4
        return 4

    def _assigned_units(self) -> dict[int, int]:
        units = {number: node.fixed for number, node in self._attempt.nodes.items() if node.fixed is not None}
        for choice in self._attempt.choices:
            if choice.assigned is not None:
                units[choice.leader] = choice.assigned
            elif not choice.spilled and (preferred := self._preferred(choice.leader)):
                if preferred.fixed:
                    units[choice.leader] = preferred.fixed.start // self._general_unit
                elif preferred.number in units:
                    units[choice.leader] = units[preferred.number]
        return units

    def _preferred(self, leader: int) -> Variable | None:
        """The log is silent when a group takes the register that it prefers: that of this variable."""
        made_by = self.definitions.get(leader)
        if made_by and made_by.statement.opcode in _PREFERRING and len(made_by.statement.sources) >= 3:
            return made_by.statement.sources[2]
        return None


def _by_number(variables: Iterable[Variable]) -> dict[int, Variable]:
    return {variable.number: variable for variable in variables if variable.number is not None}
