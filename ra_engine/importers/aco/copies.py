"""What a value is a copy of. This only guides pairing and addresses: the validator believes none of it."""

from collections.abc import Container

from ra_engine.importers.aco.syntax import RawBlock
from ra_engine.ir.code import Operand
from ra_engine.ir.copies import Originals

PHIS = ("p_phi", "p_boolean_phi", "p_linear_phi")
_PASSING_ON = frozenset(("p_parallelcopy", "s_mov_b32", "v_mov_b32", *PHIS))


def originals(blocks: list[RawBlock], kept: Container[str] = ()) -> Originals[Operand]:
    """Values in `kept` are not looked through. A phi is its first source, from before any loop."""
    sources: dict[str, Operand] = {}
    for move in (
        statement for block in blocks for statement in block.statements if statement.opcode in _PASSING_ON
    ):
        uses = [use for use in move.uses if not use.undefined] if move.opcode in PHIS else move.uses
        for result, use in zip(move.defs, uses, strict=False):
            if result.value and result.value.name not in kept:
                sources[result.value.name] = use
    return Originals(lambda operand: sources.get(operand.value.name) if operand.value else None)
