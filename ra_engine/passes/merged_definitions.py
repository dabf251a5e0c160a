"""The side table of merged definitions.

A join brings a value's definitions to its representative. They go here and never into the code, so a round
that fails has nothing to undo. All that needs a representative's definitions, or the values that were joined
to it, asks this table. Nothing else keeps a list of them.

    1: %a = load        2: %b = copy %a        join %b to %a     =>     %a: own 1, merged 2
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from ra_engine.ir.code import Instruction, Value


class Definition(NamedTuple):
    value: Value
    instruction: Instruction | None  # None where an invalid program reads a value that it never defines


class MergedDefinitions:
    def __init__(self, own: Mapping[Value, Sequence[Instruction]]) -> None:
        self._code = own
        self._own: dict[Value, list[Definition]] = {}
        self._merged: dict[Value, list[Definition]] = {}

    def own(self, value: Value) -> list[Definition]:
        if value not in self._own:
            instructions: Sequence[Instruction | None] = self._code.get(value) or [None]
            self._own[value] = [Definition(value, instruction) for instruction in instructions]
        return self._own[value]

    def of(self, value: Value) -> list[Definition]:
        """Its own definitions, then the merged ones."""
        return self.own(value) + self._merged[value] if value in self._merged else self.own(value)

    def values(self, representative: Value) -> list[Value]:
        return list(dict.fromkeys(map(itemgetter(0), self.of(representative))))

    def representatives(self) -> Iterable[Value]:
        """Those that have an entry."""
        return self._merged.keys()

    def merge(self, representative: Value, joined: Value) -> None:
        self._merged.setdefault(representative, []).extend(self.of(joined))
        self._merged.pop(joined, None)

    def purge(self, deleted: Container[int]) -> None:
        """The definitions of a deleted instruction must leave every entry."""
        for lists in (self._own, self._merged):
            for definitions in lists.values():
                definitions[:] = [
                    definition
                    for definition in definitions
                    if definition.instruction is None or definition.instruction.id not in deleted
                ]
