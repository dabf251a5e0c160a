"""What general registers are known to hold: integers, symbols and addresses in the frame.

A pass may spell one of them in several instructions. Those of both listings are worked out by the same
rules, and each becomes the move of a constant, which needs no partner.

    $x8 = MOVi64imm 0x12340005      is      $x8 = MOVZXi 5, 0
                                            $x8 = MOVKXi $x8, 0x1234, 16
"""

from collections.abc import Hashable, Mapping
from functools import cache

from ra_engine.importers.llvm.backend.idioms.rules import Address, Known
from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.ir.code import OPERATION, Operand
from ra_engine.ir.target import Location, align_up

State = dict[Hashable, Known]  # by a register's number, or by a slot's location


class Values:
    def __init__(self, meanings: Meanings, objects: Mapping[str, Address] | None = None) -> None:
        """`objects` says where symbols such as %stack.0 lie."""
        self._meanings = meanings
        self._objects = objects or {}
        self._file = meanings.stack_pointer.file
        self._width = next(file.size for file in meanings.machine.files if file.name == self._file)
        self._zeros = {f"${name}" for name in meanings.storage.conventions.zeros}
        self.named = cache(self._named)

    def register(self, location: Location | None) -> int | None:
        return location.start // self._width if location and location.file == self._file else None

    def registers(self, operands: tuple[Operand, ...]) -> list[int]:
        file, width = self._file, self._width
        return [
            number
            for operand in operands
            if (at := operand.location) and at.file == file
            for number in range(at.start // width, (at.start + at.size - 1) // width + 1)
        ]

    def _named(self, word: str) -> int | None:
        runs = self._meanings.machine.locate(word[1:]) if word[0] == "$" else ()
        return self.register(runs[0]) if len(runs) == 1 else None

    def known(self, word: str, state: State) -> Known | None:
        if word[0] == "%":
            return self._objects.get(".".join(word.split(".")[:2]))
        return 0 if word in self._zeros else state.get(self.named(word))

    def computed(self, form: Form, state: State) -> Known | None:
        if not self._meanings.is_computed(form.opcode):
            return None
        _, found, words = self._meanings.parsed(form.key or form.text)
        if (
            len(words) < len(found.facts.record.operands)
            or len(found.defs) != 1
            or any(u.undefined for u in found.uses)
        ):
            return None
        return self._meanings.idioms.compute(form.opcode, words, lambda word: self.known(word, state))

    def moved(self, form: Form, state: State) -> Known | None:
        """What a move brings to a whole general register, or to its lower half."""
        if form.role is OPERATION or not form.uses or form.defs[0].size < 4 or form.uses[0].undefined:
            return None
        source, result = form.uses[0], form.defs[0]
        if source.size < result.size or self.register(result.location) is None:
            return None
        value = source.constant if source.location is None else state.get(self.register(source.location))
        return value % 256**result.size if isinstance(value, int) else value

    def lost(self, form: Form, state: State) -> list[Hashable]:
        written: list[Hashable] = [*self.registers(form.defs)]
        for location in form.clobbers:
            if location.file == self._file:
                # In a machine's narrow mode, a call destroys the upper half even of a register that it keeps.
                numbers = range(align_up(location.start, self._width), location.end, self._width)
                written += [key for key in state if isinstance(key, int) and key * self._width in numbers]
        return written

    def fold(self, block: ListedBlock) -> None:
        """Within the block."""
        state: State = {}
        for line in block.lines:
            form = line.form
            value = self.moved(form, state)
            if (
                form.role is OPERATION
                and not form.side_defs
                and (value := self.computed(form, state)) is not None
            ):
                line.form = self._meanings.constant(
                    form, self._meanings.parsed(form.key or form.text).operands, value
                )
            for register in self.lost(form, state) if state else ():
                state.pop(register, None)
            if value is not None and (register := self.register(form.defs[0].location)) is not None:
                state[register] = value
