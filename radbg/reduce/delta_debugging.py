"""Delta debugging: apply each kind of edit to ever smaller chunks of its items, and keep what still fails."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Protocol

from ra_engine.ir.run import Snapshot
from radbg.reduce.rewriting import Blocks, cleaned_up, instructions_in, operands_in

Program = tuple[Snapshot, ...]  # an input alone, or listings with their references


class Edit(NamedTuple):
    """It need not leave a valid program. All snapshots get the same edit."""

    items: Callable[[Blocks], Iterator[Any]]
    apply: Callable[[Blocks, Set[Any]], Blocks]


class Phase(NamedTuple):
    """It is repeated until none of its edits helps."""

    edits: Sequence[Edit]
    max_chunks: float = math.inf  # that the items of an edit are divided into
    above: int = 0  # it is only for programs of more instructions than this


class Case(Protocol):
    """What must stay true of a program."""

    program: Program  # to start from
    phases: Sequence[Phase]
    first: tuple[str, str]  # the pass that fails first in the best program, and the failure's kind there
    kind: str  # of that failure in its last pass, as `check` lists it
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
        for phase in self._case.phases:
            before = None
            while self._size != before and instruction_count(self.best) > phase.above:
                before = self._size
                self._cycle(phase)

    def _cycle(self, phase: Phase) -> None:
        """The edits take turns, so that none works item by item on a program that another could halve."""
        edits, chunks = phase.edits, 1
        while edits and chunks <= phase.max_chunks and instruction_count(self.best) > phase.above:
            edits = [edit for edit in edits if self._sweep(edit, chunks) > 1]
            chunks *= 2

    def _sweep(self, edit: Edit, chunks: int) -> int:
        """Returns the size of a chunk. It goes backwards, so that readers are gone before what they read."""
        items = list(dict.fromkeys(chain(*(edit.items(snapshot.blocks) for snapshot in self.best[::-1]))))
        step = math.ceil(len(items) / chunks)
        for end in range(len(items), 0, -step or -1):
            self._try(edit, set(items[max(0, end - step) : end]))
        return step

    def _try(self, edit: Edit, items: Set[Hashable]) -> None:
        edited = tuple(cleaned_up(replace(old, blocks=edit.apply(old.blocks, items))) for old in self.best)
        key = hash(tuple(snapshot.blocks for snapshot in edited))
        if key in self._rejected or _size(edited) >= self._size:
            return
        if accepted := self._case.accepted(edited):
            self.best, self._size = accepted, _size(accepted)
        else:
            self._rejected.add(key)
        self._on_attempt(self.best)


def _size(program: Program) -> tuple[int, ...]:
    """Only smaller programs are tried, so the search ends."""
    blocks = [block for snapshot in program for block in snapshot.blocks]
    code, operands = list(instructions_in(blocks)), operands_in(blocks)
    return (
        len(code),
        len(blocks),
        sum(1 + (edge.logical != edge.physical) for block in blocks for edge in block.successors),
        len(operands),
        sum(operand.value is not None for operand in operands),
        sum(bool(side.fixed or side.early or side.late) or side.tied is not None for side in operands)
        + sum(bool(instruction.clobbers or instruction.attributes) for instruction in code),
    )
