"""A generated program while it is being written.

The program has a fixed number of *seats*, each for one class and size of value. Code reads only what
is seated, and a new value takes a seat from an old one. Where paths meet, a seat that differs gets a
phi or is emptied. So every use is dominated by its definition, and the seats bound the pressure.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Any

from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role, Value
from ra_engine.ir.target import RegisterClass, Target

Seated = list[Value | None]


@dataclass(frozen=True)
class Seat:
    cls: RegisterClass
    size: int
    mutable: bool = False  # one value keeps the seat, and is defined again and again
    loose: bool = False  # it may be undefined in part or on some paths, so only `emit` reads it


@dataclass
class OpenBlock:
    name: str
    instructions: list[Instruction] = field(default_factory=list)
    successors: list[Edge] = field(default_factory=list)


def whole(value: Value, **constraints: Any) -> Operand:
    return Operand(value.size, value, **constraints)


class Draft:
    def __init__(self, target: Target, seats: Sequence[Seat], random: Random) -> None:
        self.target = target
        self.random = random
        self.seats = seats
        self.seated: Seated = [None] * len(seats)
        self.writable = list(range(len(seats)))  # the other seats keep their values through this loop
        self.size = 0
        self.depth = 0  # of the branches and loops that are open
        self.variables: list[tuple[int, Value]] = []  # in scope, each with the depth of its declaration
        self._unread: set[Value] = set()
        self._names = count()
        self._blocks: list[OpenBlock] = []
        self.block = self.open_block()

    def open_block(self) -> OpenBlock:
        self.block = OpenBlock(f"b{len(self._blocks)}")
        self._blocks.append(self.block)
        return self.block

    def blocks(self) -> tuple[Block, ...]:
        return tuple(Block(b.name, tuple(b.instructions), tuple(b.successors)) for b in self._blocks)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def value(self, cls: RegisterClass, size: int, mutable: bool = False) -> Value:
        return Value(str(next(self._names)), cls.name, size, mutable)

    def add(
        self,
        opcode: str,
        defs: Iterable[Operand] = (),
        uses: Iterable[Operand] = (),
        role: Role = Role.OPERATION,
        **fields: Any,
    ) -> None:
        code = Instruction(self.size, role, opcode, tuple(defs), tuple(uses), **fields)
        self.size += 1
        self.block.instructions.append(code)
        self._unread.difference_update(use.value for use in code.uses)
        self._unread.update(result.value for result in code.defs if result.value)

    def emit(self, value: Value) -> None:
        self.add("emit", uses=[whole(value)], effect=True)

    def keep_observable(self, value: Value | None) -> None:
        """Few values go unread, so that a wrong one shows in an effect."""
        if value in self._unread and value and self.chance(0.9):
            self.emit(value)

    def take_seat(self, index: int, reading: Iterable[Operand] = ()) -> Value:
        """A value for the next instruction to define. Choose that instruction's uses first."""
        seat, old = self.seats[index], self.seated[index]
        if all(use.value != old for use in reading):
            self.keep_observable(old)
        new = old if old and seat.mutable else self.value(seat.cls, seat.size, seat.mutable)
        self.seated[index] = new
        return new

    def any_seat(self) -> int:
        return self.random.choice(self.writable)

    def seat_for(self, cls: RegisterClass, size: int, loose: bool | None = None) -> int | None:
        fitting = [
            index
            for index in self.writable
            if (seat := self.seats[index]).cls is cls and seat.size == size and loose in (None, seat.loose)
        ]
        return self.random.choice(fitting) if fitting else None

    def any_value(self) -> Value | None:
        """A seated value that is wholly defined, if a few tries find one."""
        for _ in range(4):
            index = int(self.random.random() * len(self.seats))
            if self.seated[index] and not self.seats[index].loose:
                return self.seated[index]
        return None

    def value_of(self, cls: RegisterClass, size: int) -> Value:
        """A seated value of that shape that is wholly defined, or else a new one."""
        fitting = [
            value
            for seat, value in zip(self.seats, self.seated, strict=True)
            if value and seat.cls is cls and seat.size == size and not seat.loose
        ]
        if fitting:
            return self.random.choice(fitting)
        value, source = self.value(cls, size), self.any_value()
        self.add("op", [whole(value)], [whole(source)] if source else [])
        return value

    def constant(self, size: int) -> Operand:
        return Operand(size, constant=self.random.randrange(1 << min(8 * size, 16)))
