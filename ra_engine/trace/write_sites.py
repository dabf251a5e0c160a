"""Where a snapshot names each value and location, found in one walk."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ra_engine.ir.code import Instruction, Operand, Role, Value, transfers
from ra_engine.ir.target import Location
from ra_engine.trace.records import Rename

_Sites = tuple[list[int], list[int]]  # as `records.Sites` is stored: definitions, and uses
_DEFINITIONS, _USES = 0, 1


class SiteIndex:
    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self.values: dict[str, _Sites] = defaultdict(lambda: ([], []))
        self.locations: dict[Location, _Sites] = defaultdict(lambda: ([], []))
        self.unplaced: dict[str, Value] = {}  # values that occur with no location
        self.has_placed_values = False
        self.operand_locations: set[Location] = set()
        self.opcodes: defaultdict[str, list[int]] = defaultdict(list)
        self.renames: defaultdict[str, list[Rename]] = defaultdict(list)
        for position, instruction in enumerate(instructions):
            self.opcodes[instruction.opcode].append(position)
            self._add(instruction.defs, _DEFINITIONS, position)
            self._add(instruction.uses, _USES, position)
            for location in instruction.clobbers:
                self.locations[location][_DEFINITIONS].append(position)
            if instruction.role is not Role.OPERATION:
                self._add_renames(instruction, position)

    def _add(self, operands: Sequence[Operand], side: int, position: int) -> None:
        for operand in operands:
            value, location = operand.value, operand.location
            if value is not None:
                self.values[value.name][side].append(position)
            if location is not None:
                self.locations[location][side].append(position)
                self.operand_locations.add(location)
                if value is not None:
                    self.has_placed_values = True
            elif value is not None:
                self.unplaced[value.name] = value

    def _add_renames(self, instruction: Instruction, position: int) -> None:
        for source, result in _passed_on(instruction):
            if source.value and result.value and source.value.name != result.value.name:
                rename = Rename(position, source.value.name, result.value.name)
                self.renames[rename.source].append(rename)
                self.renames[rename.result].append(rename)


def _passed_on(instruction: Instruction) -> Iterator[tuple[Operand, Operand]]:
    if instruction.role is Role.PHI:
        yield from ((use, instruction.defs[0]) for use in instruction.uses)
    elif instruction.role is Role.COPY and len(instruction.uses) == 1:  # most moves, so spare them the rest
        yield from zip(instruction.uses, instruction.defs, strict=False)
    elif instruction.is_move:
        yield from ((transfer.source, transfer.definition) for transfer in transfers(instruction))
