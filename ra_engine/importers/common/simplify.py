"""Clear away what undone spill code leaves behind, and nothing that the program had of its own.

That is the copies which stand for spills and reloads, the phis that only rejoined a value with its
reloaded self, the splits and collects that took a tuple through memory piece by piece, and whatever
only spill code read, such as the holder of lanes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from ra_engine.ir.code import Block, Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target


class Simplifier:
    def __init__(self, blocks: list[Block], original: Snapshot, target: Target) -> None:
        self._blocks = blocks
        self._code = {instruction.id: instruction for block in blocks for instruction in block.instructions}
        self._spill_code = [
            move for move in original.instructions() if move.role in (Role.SPILL, Role.RELOAD)
        ]
        self._same_as: dict[str, Value] = {}
        self._made_by: dict[str, int] = {}
        self._readers: dict[str, list[int]] = defaultdict(list)
        self._orphans = {name for move in self._spill_code for name in _names(move.uses)}
        for number, instruction in self._code.items():
            self._made_by.update(dict.fromkeys(_names(instruction.defs), number))
            for name in _names(instruction.uses):
                self._readers[name].append(number)
            # Mesa 25 leaves a spilled phi in place, with no sources and no readers.
            if instruction.role is Role.PHI and all(use.undefined for use in instruction.uses):
                self._orphans.update(_names(instruction.defs))
        lanes = {name for name, file in target.files.items() if file.holder}
        self._holders = {
            name
            for move in self._spill_code
            if any(operand.location and operand.location.file in lanes for operand in move.defs + move.uses)
            for name in _names(use for use in move.uses if use.address)
        }

    def blocks(self) -> list[Block]:
        if not self._spill_code:
            return self._blocks
        self._forward([move.id for move in self._spill_code])
        for number, instruction in list(self._code.items()):
            self._rename(number, instruction)
        self._drop_orphans()
        return [
            replace(
                block, instructions=tuple(self._code[i.id] for i in block.instructions if i.id in self._code)
            )
            for block in self._blocks
        ]

    def _resolved(self, value: Value) -> Value:
        passed = []
        while value.name in self._same_as:
            passed.append(value.name)
            value = self._same_as[value.name]
        self._same_as.update(dict.fromkeys(passed, value))
        return value

    def _forward(self, work: list[int]) -> None:
        """Replace results by what they equal, from the undone spill code on through its readers."""
        undone = set(work)
        while work:
            instruction = self._code.get(work.pop())
            if instruction is None or len(instruction.defs) != 1 or instruction.defs[0].fixed:
                continue
            result = instruction.defs[0].value
            equal = self._equal_value(instruction, instruction.id in undone)
            if result and equal and equal == Value(equal.name, result.cls, result.size, mutable=False):
                self._same_as[result.name] = equal
                del self._code[instruction.id]
                self._orphans.update(self._resolved(use.value).name for use in instruction.uses if use.value)
                readers = self._readers.pop(result.name, [])
                self._readers[equal.name] += readers
                work += readers

    def _equal_value(self, instruction: Instruction, is_undone: bool) -> Value | None:
        whole = [
            self._resolved(use.value) for use in instruction.uses if use.value and use.size == use.value.size
        ]
        if not whole or len(whole) < len(instruction.uses):
            return None
        if instruction.role is Role.PHI:
            others = set(whole) - {instruction.defs[0].value}
            return others.pop() if len(others) == 1 else None
        if instruction.role is Role.COLLECT:
            split = self._code.get(self._made_by.get(whole[0].name, -1))
            if split and split.role is Role.SPLIT and [part.value for part in split.defs] == whole:
                source = split.uses[0]
                return self._resolved(source.value) if source.value and not source.offset else None
        return whole[0] if is_undone and instruction.role is Role.COPY else None

    def _rename(self, number: int, instruction: Instruction) -> None:
        if any(name in self._same_as or name in self._holders for name in _names(instruction.uses)):
            uses = tuple(
                replace(use, value=self._resolved(use.value)) if use.value else use
                for use in instruction.uses
                if not (use.value and use.value.name in self._holders and instruction.role is Role.OPERATION)
            )
            self._code[number] = replace(instruction, uses=uses, text=None)
            if not uses and not instruction.defs:  # it only ended holders' lives
                del self._code[number]

    def _drop_orphans(self) -> None:
        reads = Counter(name for reader in self._code.values() for name in _names(reader.uses))
        work = sorted(self._orphans)
        while work:
            maker = self._code.get(self._made_by.get(work.pop(), -1))
            if not maker or maker.effect or any(not d.value or reads[d.value.name] for d in maker.defs):
                continue
            if maker.role is not Role.OPERATION or self._holders.issuperset(_names(maker.defs)):
                del self._code[maker.id]
                reads.subtract(_names(maker.uses))
                work += _names(maker.uses)


def _names(operands: Iterable[Operand]) -> list[str]:
    return [operand.value.name for operand in operands if operand.value]
