"""The machine's constraints need stating only once: an operation keeps those of its partner in the reference.

An allocator that overlooks a constraint will not print it in its output either, and the run must still fail.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import repeat

from msgspec import structs

from ra_engine.ir.code import OPERATION, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target


def with_constraints_of(
    reference: Snapshot, snapshot: Snapshot, target: Target, partners: Mapping[int, Instruction] | None = None
) -> Snapshot:
    """Returns `snapshot` itself if it lacks no constraint, or has `own_rules`.

    `partners` are the reference's constrained instructions, if the caller has them already.
    """
    if snapshot is reference or snapshot.own_rules:
        return snapshot
    if partners is None:
        partners = constrained_instructions(reference.instructions())
    blocks = []
    for block in snapshot.blocks:
        instructions = [
            _completed(instruction, partners[instruction.id], target)
            if instruction.id in partners
            else instruction
            for instruction in block.instructions
        ]
        blocks.append(structs.replace(block, instructions=tuple(instructions)))
    return snapshot if tuple(blocks) == snapshot.blocks else replace(snapshot, blocks=tuple(blocks))


def constrained_instructions(instructions: Iterable[Instruction]) -> dict[int, Instruction]:
    """By id."""
    constrained = {}
    for instruction in instructions:
        for operand in instruction.defs + instruction.uses:
            if operand.fixed or operand.tied is not None or operand.early or operand.late or operand.cls:
                constrained[instruction.id] = instruction
                break
        if instruction.clobbers:
            constrained[instruction.id] = instruction
    return constrained


def _completed(instruction: Instruction, partner: Instruction, target: Target) -> Instruction:
    """Operands may have been added at the end. Another form of the operation keeps only the clobbers."""
    defs, uses, clobbers = instruction.defs, instruction.uses, instruction.clobbers or partner.clobbers
    if clobbers and target.files[clobbers[0].file].holder:
        clobbers = instruction.clobbers  # lanes are lost with their holder, wherever that is now
    is_reshaped = (len(defs), len(uses)) != (len(partner.defs), len(partner.uses))
    if instruction.role is not partner.role or (is_reshaped and instruction.role is not OPERATION):
        return instruction
    if instruction.opcode != partner.opcode or len(defs) < len(partner.defs) or len(uses) < len(partner.uses):
        is_other_form = instruction.signature[:1] == (partner.signature[:1] or (partner.opcode,))
        return structs.replace(instruction, clobbers=clobbers) if is_other_form else instruction
    is_imported = repeat(bool(instruction.signature))
    return structs.replace(
        instruction,
        defs=(*map(_completed_operand, defs, partner.defs, is_imported), *defs[len(partner.defs) :]),
        uses=(*map(_completed_operand, uses, partner.uses, is_imported), *uses[len(partner.uses) :]),
        clobbers=clobbers,
    )


def _completed_operand(operand: Operand, partner: Operand, is_imported: bool) -> Operand:
    """A pass written by hand may state other constraints. A log cannot excuse itself so."""
    is_constrained = partner.tied is not None or partner.fixed or partner.early or partner.late or partner.cls
    if not is_constrained or operand.location is None or operand.size != partner.size:
        return operand
    return structs.replace(
        operand,
        fixed=partner.fixed or operand.fixed if is_imported else operand.fixed or partner.fixed,
        tied=partner.tied if operand.tied is None else operand.tied,
        early=operand.early or partner.early,
        late=operand.late or partner.late,
        cls=operand.cls or partner.cls,
    )
