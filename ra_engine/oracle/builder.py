"""A generated program while it is being written.

The program has a fixed number of *locals*, each of one class and size, and is put in SSA form as it is
written. Code reads only a local's current definition. Where paths meet, a local that differs gets a phi
or dies. So every use is dominated by its definition, and the locals bound the pressure.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Any

from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role, Value
from ra_engine.ir.target import RegisterClass, Target

Definitions = list[Value | None]


@dataclass(frozen=True)
class Local:
    cls: RegisterClass
    size: int
    mutable: bool = False  # it is one value that is defined again and again
    may_be_undefined: bool = False  # in part or on some paths, so only `emit` reads it


@dataclass
class OpenBlock:
    name: str
    instructions: list[Instruction] = field(default_factory=list)
    successors: list[Edge] = field(default_factory=list)


def whole(value: Value, **constraints: Any) -> Operand:
    return Operand(value.size, value, **constraints)


class Builder:
    def __init__(self, target: Target, locals_: Sequence[Local], random: Random) -> None:
        self.target = target
        self.random = random
        self.locals = locals_
        self.current: Definitions = [None] * len(locals_)
        self.writable = list(range(len(locals_)))  # the other locals keep their values through this loop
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

    def define(self, index: int, reading: Iterable[Operand] = ()) -> Value:
        """A value for the next instruction to define. Choose that instruction's uses first."""
        local, old = self.locals[index], self.current[index]
        if all(use.value != old for use in reading):
            self.keep_observable(old)
        new = old if old and local.mutable else self.value(local.cls, local.size, local.mutable)
        self.current[index] = new
        return new

    def any_local(self) -> int:
        return self.random.choice(self.writable)

    def local_for(self, cls: RegisterClass, size: int, may_be_undefined: bool | None = None) -> int | None:
        fitting = [
            index
            for index in self.writable
            if (local := self.locals[index]).cls is cls
            and local.size == size
            and may_be_undefined in (None, local.may_be_undefined)
        ]
        return self.random.choice(fitting) if fitting else None

    def any_value(self) -> Value | None:
        """A current value that is wholly defined, if a few tries find one."""
        for _ in range(4):
            index = int(self.random.random() * len(self.locals))
            if self.current[index] and not self.locals[index].may_be_undefined:
                return self.current[index]
        return None

    def value_of(self, cls: RegisterClass, size: int) -> Value:
        """A current value of that shape that is wholly defined, or else a new one."""
        fitting = [
            value
            for local, value in zip(self.locals, self.current, strict=True)
            if value and local.cls is cls and local.size == size and not local.may_be_undefined
        ]
        if fitting:
            return self.random.choice(fitting)
        value, source = self.value(cls, size), self.any_value()
        self.add("op", [whole(value)], [whole(source)] if source else [])
        return value

    def constant(self, size: int) -> Operand:
        return Operand(size, constant=self.random.randrange(1 << min(8 * size, 16)))
