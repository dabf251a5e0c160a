"""An operation that reads a tuple and one of its parts reads the part there, to save its register.

%x, %y = split %pair
store %pair, %y             =>      store %pair, %pair[4:8]
"""

from collections.abc import Sequence
from math import gcd

from ra_engine.ir.code import Block, Instruction, Operand, Role, Value, transfers
from ra_engine.ir.target import Target
from ra_engine.passes.editing import Edits, changed, instructions_of
from ra_engine.passes.operands import as_source, whole

Parts = dict[Value, dict[Value, int]]  # of each tuple, with their offsets


def with_parts_in_their_tuples(blocks: Sequence[Block], target: Target) -> tuple[Block, ...]:
    code = instructions_of(blocks)
    parts = _parts(code, target)
    edits = Edits()
    for instruction in code:
        for use in instruction.uses if instruction.role is Role.OPERATION else ():
            if use.value in parts and use == whole(use.value):
                current = edits.current(instruction)
                uses = (_within(other, use.value, parts[use.value]) for other in current.uses)
                edits.replaced[instruction.id] = changed(current, uses=uses)
    return edits.apply(blocks)


def _parts(code: Sequence[Instruction], target: Target) -> Parts:
    """Only those that are aligned where they lie."""
    parts: Parts = {}
    for transfer in (transfer for move in code if move.is_move for transfer in transfers(move)):
        result = transfer.definition.value, transfer.definition_offset
        source = transfer.source.value, transfer.source.offset + transfer.source_offset
        for (part, _), (tuple_, offset) in ((result, source), (source, result)):
            if part and tuple_ and part.cls == tuple_.cls and transfer.size == part.size < tuple_.size:
                cls = target.classes[part.cls]
                if gcd(offset, cls.alignment(tuple_.size)) % cls.alignment(part.size) == 0:
                    parts.setdefault(tuple_, {})[part] = offset
    return parts


def _within(use: Operand, tuple_: Value, offsets: dict[Value, int]) -> Operand:
    if use.value in offsets and use == as_source(use):
        return Operand(use.size, tuple_, offset=offsets[use.value] + use.offset)
    return use
