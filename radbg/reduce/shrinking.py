"""The search: apply each kind of edit to ever smaller shares of its items, and keep what still fails."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ra_engine.ir.code import Block
from ra_engine.ir.run import Snapshot
from radbg.reduce.mending import mended

Program = tuple[Snapshot, ...]  # an input alone, or listings with their references
Blocks = tuple[Block, ...]


@dataclass(frozen=True)
class Edit:
    """It need not leave a valid program. All snapshots get the same edit."""

    items: Callable[[Blocks], Iterator[Any]]
    apply: Callable[[Blocks, Set[Any]], Blocks]


class Stage(NamedTuple):
    """It is repeated until none of its edits helps."""

    edits: Sequence[Edit]
    most_shares: float = math.inf  # that the items of an edit are divided into
    above: int = 0  # it is only for programs of more instructions than this


class Case(Protocol):
    """What must stay true of a program."""

    program: Program  # to start from
    stages: Sequence[Stage]
    kind: str  # of the failure
    runs: int  # of the engine, or of the validator for a listing

    def accepted(self, program: Program) -> Program | None:
        """The program, perhaps with further repairs, if it still fails in the same way."""


def instruction_count(program: Program) -> int:
    return sum(len(block.instructions) for block in program[-1].blocks)


class Shrinker:
    def __init__(self, case: Case, on_attempt: Callable[[Program], None]) -> None:
        """`on_attempt` is given the best program so far, after each one that is tried."""
        self.best = case.program
        self._case, self._on_attempt = case, on_attempt
        self._size = _size(self.best)
        self._rejected: set[int] = set()

    def run(self) -> None:
        for stage in self._case.stages:
            before = None
            while self._size != before and instruction_count(self.best) > stage.above:
                before = self._size
                self._cycle(stage)

    def _cycle(self, stage: Stage) -> None:
        """The edits take turns, so that none works item by item on a program that another could halve."""
        edits, shares = stage.edits, 1
        while edits and shares <= stage.most_shares and instruction_count(self.best) > stage.above:
            edits = [edit for edit in edits if self._sweep(edit, shares) > 1]
            shares *= 2

    def _sweep(self, edit: Edit, shares: int) -> int:
        """Returns the size of a share. It goes backwards, so that readers are gone before what they read."""
        items = list(dict.fromkeys(item for each in reversed(self.best) for item in edit.items(each.blocks)))
        step = -(-len(items) // shares)
        for end in range(len(items), 0, -step or -1):
            self._try(edit, set(items[max(0, end - step) : end]))
        return step

    def _try(self, edit: Edit, items: Set[Hashable]) -> None:
        edited = tuple(mended(replace(each, blocks=edit.apply(each.blocks, items))) for each in self.best)
        key = hash(tuple(each.blocks for each in edited))
        if key in self._rejected or _size(edited) >= self._size:
            return
        if accepted := self._case.accepted(edited):
            self.best, self._size = accepted, _size(accepted)
        else:
            self._rejected.add(key)
        self._on_attempt(self.best)


def _size(program: Program) -> tuple[int, ...]:
    """Only smaller programs are tried, so the search ends."""
    blocks = [block for each in program for block in each.blocks]
    code = [each for block in blocks for each in block.instructions]
    operands = [operand for each in code for operand in each.defs + each.uses]
    return (
        len(code),
        len(blocks),
        sum(1 + (edge.logical != edge.physical) for block in blocks for edge in block.successors),
        len(operands),
        sum(each.value is not None for each in operands),
        sum(bool(each.fixed or each.early or each.late) or each.tied is not None for each in operands)
        + sum(bool(each.clobbers or each.attributes) for each in code),
    )
