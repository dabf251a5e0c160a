"""The machine's rules need stating only once: an operation keeps those of its partner in the reference.

An allocator that overlooks a rule will not print it in its output either, and the run must still fail.
"""

from dataclasses import replace

from msgspec import structs

from ra_engine.ir.code import OPERATION, Instruction, Operand
from ra_engine.ir.run import Snapshot


def with_rules_of(reference: Snapshot, snapshot: Snapshot) -> Snapshot:
    """Returns `snapshot` itself if it lacks no rule."""
    partners = {each.id: each for each in reference.instructions() if _has_rules(each)}
    completed = {
        each.id: whole
        for each in snapshot.instructions()
        if each.id in partners and (whole := _completed(each, partners[each.id])) != each
    }
    if not completed:
        return snapshot
    blocks = tuple(
        structs.replace(
            block, instructions=tuple(completed.get(each.id, each) for each in block.instructions)
        )
        for block in snapshot.blocks
    )
    return replace(snapshot, blocks=blocks)


def _has_rules(instruction: Instruction) -> bool:
    return instruction.role is OPERATION and (
        bool(instruction.clobbers)
        or any(
            each.fixed or each.tied is not None or each.early or each.late
            for each in (*instruction.defs, *instruction.uses)
        )
    )


def _form(instruction: Instruction) -> tuple[object, ...]:
    return instruction.role, instruction.opcode, len(instruction.defs), len(instruction.uses)


def _completed(instruction: Instruction, partner: Instruction) -> Instruction:
    if _form(instruction) != _form(partner):
        return instruction
    return structs.replace(
        instruction,
        defs=tuple(map(_completed_operand, instruction.defs, partner.defs)),
        uses=tuple(map(_completed_operand, instruction.uses, partner.uses)),
        clobbers=instruction.clobbers or partner.clobbers,
    )


def _completed_operand(operand: Operand, partner: Operand) -> Operand:
    if operand.location is None or operand.size != partner.size:
        return operand
    return structs.replace(
        operand,
        fixed=operand.fixed or partner.fixed,
        tied=partner.tied if operand.tied is None else operand.tied,
        early=operand.early or partner.early,
        late=operand.late or partner.late,
    )
