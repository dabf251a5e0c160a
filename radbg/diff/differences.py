"""How aligned instructions differ. Another name for the same value, another id or line is no difference."""

from collections.abc import Iterator
from typing import NamedTuple

from ra_engine.ir.code import Block, Instruction, Operand
from ra_engine.ir.copies import Originals, whole_copies
from ra_engine.ir.matching import Match
from ra_engine.ir.text.write import value_text
from radbg.diff.alignment import Alignment, Entry, Side


class Change(NamedTuple):
    text: str
    use: int | None = None  # its index, where no more than a use changed


class Row(NamedTuple):
    """An instruction and its counterpart. With neither, it stands for the block."""

    block: str
    left: Entry | None
    right: Entry | None
    changes: tuple[Change, ...]

    @property
    def description(self) -> str:
        return "; ".join(change.text for change in self.changes)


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
                    changes.append(Change("it stands elsewhere in its block"))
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
        self._originals = [Originals(whole_copies(side).get) for side in code]
        self._defined = [
            {result.value.name for instruction in side for result in instruction.defs if result.value}
            for side in code
        ]

    def changes(self, ours: Instruction, theirs: Instruction) -> Iterator[Change]:
        if ours.opcode != theirs.opcode and (ours.role != theirs.role or not ours.is_move):
            yield Change(f"{ours.opcode} → {theirs.opcode}")
        elif ours.attributes != theirs.attributes:
            yield Change(f"{ours.attributes or 'no attributes'} → {theirs.attributes or 'no attributes'}")
        elif (len(ours.defs), len(ours.uses)) != (len(theirs.defs), len(theirs.uses)):
            yield Change(f"{len(ours.defs + ours.uses)} operands → {len(theirs.defs + theirs.uses)}")
        elif ours.clobbers != theirs.clobbers:
            yield Change("it clobbers other registers")
        for one, other in zip(ours.defs, theirs.defs, strict=False):
            if change := self._place_change(one, other) or self._join_change(one, other):
                yield Change(f"writes {change}")
        for index, (one, other) in enumerate(zip(self._uses(ours, theirs), theirs.uses, strict=False)):
            if change := self._place_change(one, other) or self._value_change(one, other):
                yield Change(f"reads {change}", index)

    def _uses(self, ours: Instruction, theirs: Instruction) -> tuple[Operand, ...]:
        """A phi's in the order of the other's predecessors."""
        by_block = dict(zip(map(self._alignment.blocks.get, ours.sources), ours.uses, strict=False))
        is_permuted = by_block and by_block.keys() == set(theirs.sources)
        return tuple(by_block[source] for source in theirs.sources) if is_permuted else ours.uses

    def _place_change(self, one: Operand, other: Operand) -> str | None:
        if (one.location, one.constant, one.size) == (other.location, other.constant, other.size):
            return None
        was, now = _place(one, self._left), _place(other, self._right)
        return f"{was} → {now}" if was != now else f"{one.size} bytes of {was} → {other.size}"

    def _join_change(self, one: Operand, other: Operand) -> str | None:
        if one.location or not (one.value and other.value):
            return None
        (was, before), (now, after) = (
            _representative(one.value.name, self._left),
            _representative(other.value.name, self._right),
        )
        if before == after and self._is_same_value(was, now):
            return None
        homes = f"byte {before} of {value_text(was)} → byte {after} of {value_text(now)}"
        return f"{value_text(other.value.name)}, which lives at {homes}"

    def _value_change(self, one: Operand, other: Operand) -> str | None:
        if not (one.value and other.value):
            return None
        if one.offset != other.offset:
            return f"byte {one.offset} → {other.offset} of {value_text(other.value.name)}"
        if self._is_same_value(one.value.name, other.value.name):
            return None
        if one.location and self._is_other_name(one.value.name, other.value.name):
            return None
        was = self._alignment.values.get(one.value.name, one.value.name)
        return f"{value_text(was)} → {value_text(other.value.name)}"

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


def _representative(name: str, side: Side) -> tuple[str, int]:
    join = (side.snapshot.joins or {}).get(name)
    return (join.representative, join.offset) if join else (name, 0)


def _place(operand: Operand, side: Side) -> str:
    if operand.location:
        return side.function.target.describe(operand.location)
    if operand.constant is not None:
        return str(operand.constant)
    return value_text(operand.value.name) if operand.value else "undef"
