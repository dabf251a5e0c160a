"""What all passes of one function share: fresh names, the decision log, and replaceable pieces."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from sys import intern
from typing import Any, TypeVar, cast

from ra_engine.ir.code import Instruction, Value
from ra_engine.ir.run import PassError, Snapshot
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Target
from ra_engine.passes.operands import Pair, move, values_of

Piece = TypeVar("Piece", bound=Callable[..., Any])
Replacements = Mapping[Callable[..., Any], Callable[..., Any]]


class OutOfRegisters(Exception):
    """The program cannot be allocated. The pipeline records it as the failure of the pass."""

    def __init__(self, message: str, at: Instruction | None = None, values: Iterable[Value] = ()) -> None:
        names = tuple(dict.fromkeys(value.name for value in values))
        self.error = PassError(
            "out-of-registers", message, at.id if at else None, at.line if at else None, values=names
        )


class Context:
    def __init__(
        self,
        program: Snapshot,
        target: Target,
        max_decisions: int | None = None,
        replacements: Replacements | None = None,
    ) -> None:
        self.target = target
        self.edge_blocks: set[str] = set()  # those that the engine put on edges
        self._max_decisions = max_decisions
        self._replacements = replacements or {}
        self._decided = 0
        self._pending: list[Decision] = []
        self._ids = count(max((instruction.id for instruction in program.instructions()), default=-1) + 1)
        values = (value for code in program.instructions() for value in values_of(code.defs + code.uses))
        self._taken = {block.name for block in program.blocks} | {value.name for value in values}
        self._last_suffix: dict[str, int] = {}

    def new_id(self) -> int:
        """An instruction id that no snapshot of this function has used."""
        return next(self._ids)

    def new_name(self, like: str, separator: str = ".") -> str:
        """An unused name for a value or a block: x.1 for x, then x.2 for either of them."""
        base, _, suffix = like.rpartition(".")
        stem = (base if base and suffix.isdigit() else like) + separator
        number = self._last_suffix.get(stem, 0) + 1
        while f"{stem}{number}" in self._taken:
            number += 1
        self._last_suffix[stem] = number
        return f"{stem}{number}"

    def new_value(self, like: Value, cls: str | None = None, size: int | None = None) -> Value:
        """An SSA value named after another, with its class and size unless these are given."""
        return Value(self.new_name(like.name), cls or like.cls, size or like.size)

    def new_spill_id(self, spilled: Value, mutable: bool = False) -> Value:
        """A name for a value's place in memory: x#1 for x."""
        cls = self.target.classes[spilled.cls].spill or spilled.cls
        return Value(self.new_name(spilled.name, "#"), cls, spilled.size, mutable)

    def new_move(self, *pairs: Pair) -> Instruction:
        return move(self.new_id(), pairs, self.target)

    def piece(self, default: Piece) -> Piece:
        """The function itself, or what the run's fault puts in its place."""
        return cast(Piece, self._replacements.get(default, default))

    def may_optimize(self) -> bool:
        """Whether the next decision may be an optimizing one. If not, take the safe alternative.

        Ask just before `decide`, and let nothing that was decided earlier depend on the answer.
        """
        return self._max_decisions is None or self._decided < self._max_decisions

    def decide(
        self,
        kind: str,
        text: str,
        alternatives: str = "",
        reason: str = "",
        values: Iterable[Value] = (),
        instructions: Iterable[int] = (),
        **figures: Any,
    ) -> Decision:
        """`figures` are further fields of the decision."""
        self._decided += 1
        about = tuple([value.name for value in values]), tuple(instructions)
        decision = Decision(
            self._decided, kind, text, intern(alternatives), intern(reason), *about, **figures
        )
        self._pending.append(decision)
        return decision

    def take_decisions(self) -> tuple[Decision, ...]:
        """Those made since the last call."""
        decisions, self._pending = tuple(self._pending), []
        return decisions


Pass = Callable[[Snapshot, Context], Snapshot]
"""The pipeline gives the result its name, reference and decisions."""

LIMIT_REACHED = "the limit on decisions is reached"
