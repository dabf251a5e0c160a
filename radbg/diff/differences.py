"""How aligned instructions differ. Another name for the same value, another id or line is no difference."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from ra_engine.ir.code import Block, Instruction, Operand
from ra_engine.ir.copies import Originals, whole_copies
from ra_engine.ir.matching import Match
from ra_engine.ir.text.write import value_text
from ra_engine.plurals import counted
from radbg.diff.alignment import Alignment, Entry, Side
from radbg.diff.joins import JoinChanges

_CLOBBERS_SHOWN = 4
_WORD = re.compile(r"[\w.:]*\w")


class Change(NamedTuple):
    text: str
    use: int | None = None  # its index, where no more than a use changed
    sides: tuple[str, str] | None = None  # what each side has, for a row whose two texts do not show it

    @classmethod
    def of(cls, lead: str, sides: tuple[str, str], use: int | None = None) -> "Change":
        return cls(f"{lead} {sides[0]} → {sides[1]}".lstrip(), use, sides)


class Row(NamedTuple):
    """An instruction and its counterpart. With neither, it stands for the block."""

    block: str
    left: Entry | None
    right: Entry | None
    changes: tuple[Change, ...]

    @property
    def description(self) -> str:
        return "; ".join(change.text for change in self.changes)

    def texts(self, alignment: Alignment) -> tuple[str, str]:
        """A compiler's text may not show a change, such as a join. Then each side gets a note."""
        left, right = (
            side.text(entry.instruction) if entry else ""
            for entry, side in ((self.left, alignment.left), (self.right, alignment.right))
        )
        if left != right or not (sides := [change.sides for change in self.changes if change.sides]):
            return left, right
        was, now = map(", ".join, zip(*sides, strict=True))
        return f"{left}  ‹{was}›", f"{right}  ‹{now}›"


def rows(alignment: Alignment) -> Iterator[Row]:
    """All blocks and instructions of both sides, in order. Changes are told from the left to the right."""
    operands = _Operands(alignment)
    for blocks, entries in alignment.sections:
        name = " / ".join(dict.fromkeys(block.name for block in (blocks.left, blocks.right) if block))
        yield Row(name, None, None, tuple(_block_changes(blocks, alignment)))
        for left, right, is_moved in entries:
            if left and right:
                changes = [*operands.changes(left.instruction, right.instruction)]
                if is_moved:
                    ranks = f"at {left.rank + 1} in the block", f"at {right.rank + 1} in the block"
                    changes.append(Change("it stands elsewhere in its block", sides=ranks))
            else:
                changes = [Change("it is gone" if left else "it is new")]
            yield Row(name, left, right, tuple(changes))


def _block_changes(blocks: Match[Block], alignment: Alignment) -> Iterator[Change]:
    if blocks.left is None or blocks.right is None:
        yield Change("the block is gone" if blocks.left else "the block is new")
        return
    ours = {
        (alignment.blocks.get(edge.target), edge.logical, edge.physical) for edge in blocks.left.successors
    }
    if ours != {(edge.target, edge.logical, edge.physical) for edge in blocks.right.successors}:
        was, now = (", ".join(edge.target for edge in b.successors) for b in (blocks.left, blocks.right))
        yield Change(f"its edges lead to {was or 'no block'} → {now or 'no block'}")


class _Operands:
    def __init__(self, alignment: Alignment) -> None:
        self._alignment = alignment
        self._left, self._right = alignment.left, alignment.right
        code = [list(side.snapshot.instructions()) for side in (self._left, self._right)]
        self._joins = JoinChanges(alignment)
        self._originals = [Originals(whole_copies(side).get) for side in code]
        self._defined = [
            {result.value.name for instruction in side for result in instruction.defs if result.value}
            for side in code
        ]

    def changes(self, ours: Instruction, theirs: Instruction) -> Iterator[Change]:
        if ours.opcode != theirs.opcode and (ours.role != theirs.role or not ours.is_move):
            yield Change.of("", (ours.opcode, theirs.opcode))
        elif ours.attributes != theirs.attributes:
            yield Change.of("", (ours.attributes or "no attributes", theirs.attributes or "no attributes"))
        elif sides := self._signature_change(ours, theirs):
            yield Change.of("", sides)
        elif (len(ours.defs), len(ours.uses)) != (len(theirs.defs), len(theirs.uses)):
            yield Change.of("", (_operand_counts(ours), _operand_counts(theirs)))
        elif set(ours.clobbers) != set(theirs.clobbers):
            yield Change.of(
                "it clobbers",
                (_own_clobbers(ours, theirs, self._left), _own_clobbers(theirs, ours, self._right)),
            )
        for one, other in zip(ours.defs, theirs.defs, strict=False):
            if sides := self._place_change(one, other):
                yield Change.of("writes", sides)
            elif (
                not one.location
                and one.value
                and other.value
                and (sides := self._joins.of(one.value.name, other.value.name))
            ):
                yield Change.of(f"writes {value_text(other.value.name)}, which is", sides)
        for index, (one, other) in enumerate(zip(self._uses(ours, theirs), theirs.uses, strict=False)):
            if sides := self._place_change(one, other) or self._value_change(one, other):
                yield Change.of("reads", sides, index)

    def _signature_change(self, ours: Instruction, theirs: Instruction) -> tuple[str, str] | None:
        """The first immediate, symbol or condition that differs. A block may have another name."""
        if not (ours.signature and theirs.signature):
            return None
        blocks = self._alignment.blocks
        for was, now in zip_longest(ours.signature, theirs.signature, fillvalue="nothing"):
            if now != _WORD.sub(lambda word: blocks.get(word[0], word[0]), was):
                return was, f"another {now}" if was == now else now
        return None

    def _uses(self, ours: Instruction, theirs: Instruction) -> tuple[Operand, ...]:
        """A phi's in the order of the other's predecessors."""
        by_block = dict(zip(map(self._alignment.blocks.get, ours.sources), ours.uses, strict=False))
        is_permuted = by_block and by_block.keys() == set(theirs.sources)
        return tuple(by_block[source] for source in theirs.sources) if is_permuted else ours.uses

    def _place_change(self, one: Operand, other: Operand) -> tuple[str, str] | None:
        if (one.location, one.constant, one.size) == (other.location, other.constant, other.size):
            return None
        was, now = _place(one, self._left), _place(other, self._right)
        return (was, now) if was != now else (f"{one.size} bytes of {was}", f"{other.size} bytes")

    def _value_change(self, one: Operand, other: Operand) -> tuple[str, str] | None:
        if not (one.value and other.value):
            return None
        if one.offset != other.offset:
            return f"byte {one.offset}", f"byte {other.offset} of {value_text(other.value.name)}"
        if self._is_same_value(one.value.name, other.value.name):
            return None
        if one.location and self._is_other_name(one.value.name, other.value.name):
            return None
        was = self._alignment.values.get(one.value.name, one.value.name)
        now = value_text(other.value.name)
        return value_text(was), f"another {now}" if was == other.value.name else now

    def _is_same_value(self, ours: str, theirs: str) -> bool:
        """A value whose definition has no counterpart can only go by its name."""
        if ours == theirs and self._left.function is self._right.function:
            return True
        if ours in self._defined[0] or theirs in self._defined[1]:
            return self._alignment.values.get(ours, ours) == theirs
        return True

    def _is_other_name(self, ours: str, theirs: str) -> bool:
        """Of a copy of the same value. One that has lost its definition was copied in place."""
        if ours not in self._defined[0] or theirs not in self._defined[1]:
            return True
        return self._is_same_value(self._originals[0][ours], self._originals[1][theirs])


def _operand_counts(instruction: Instruction) -> str:
    return f"{counted(len(instruction.defs), 'result')} and {counted(len(instruction.uses), 'use')}"


def _own_clobbers(instruction: Instruction, other: Instruction, side: Side) -> str:
    own = sorted(set(instruction.clobbers) - set(other.clobbers))
    names = ", ".join(map(side.function.target.describe, own[:_CLOBBERS_SHOWN]))
    return f"{names or 'no more'}{', …' * (len(own) > _CLOBBERS_SHOWN)}"


def _place(operand: Operand, side: Side) -> str:
    if operand.location:
        return side.function.target.describe(operand.location)
    if operand.constant is not None:
        return str(operand.constant)
    return value_text(operand.value.name) if operand.value else "undef"
