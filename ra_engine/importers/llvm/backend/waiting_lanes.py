"""On AMDGPU a vector move acts only on the lanes in $exec, and a block where legs meet starts with some off.

    bb.2:   SI_SPILL_V32_SAVE %9, %stack.0        The lanes that skipped the leg are switched on only here,
            $exec = S_OR_B64 $exec, $sgpr0_sgpr1  so the spill above does nothing for them.

Such moves of the allocator's go into a block of their own, which the edges of the waiting lanes pass by.
"""

import re
from collections.abc import Collection

from msgspec import structs

from ra_engine.ir.code import OPERATION, Block, Edge, Instruction

_SWITCHES_ON = re.compile(
    r"\$exec(?:_lo)? = S_OR_B(?:32|64)(?:_term)? \$exec|= S_OR_SAVEEXEC_B(?:32|64) (?!-1)"
)
_OF_ALL_LANES = re.compile(r"WWM|_TO_VGPR|_FROM_VGPR|SI_SPILL_S\d")


def with_waiting_lanes(
    blocks: tuple[Block, ...], original: Collection[int], vector_classes: Collection[str]
) -> tuple[Block, ...]:
    """`original` has the ids of the reference's instructions, and `vector_classes` its files' names too."""
    partial = {
        block.name: moves for block in blocks if (moves := _above_switch(block, original, vector_classes))
    }
    rewritten = []
    for block in blocks if partial else ():
        edges = tuple(
            structs.replace(edge, target=f"{edge.target}.active")
            if edge.target in partial and _has_lanes(block, edge)
            else edge
            for edge in block.successors
        )
        moves = partial.get(block.name, ())
        rewritten += [Block(f"{block.name}.active", moves, (Edge(block.name),), block.line)] if moves else []
        rewritten.append(
            Block(block.name, tuple(own for own in block.instructions if own not in moves), edges, block.line)
        )
    return tuple(rewritten) if partial and blocks[0].name not in partial else blocks


def _above_switch(
    block: Block, original: Collection[int], vector_classes: Collection[str]
) -> tuple[Instruction, ...]:
    moves: list[Instruction] = []
    for instruction in block.instructions:
        if "exec" in (instruction.text or "") or "EXEC" in instruction.opcode:
            if _SWITCHES_ON.search(instruction.text or ""):
                return tuple(moves)
            if instruction.opcode.startswith("S_OR_SAVEEXEC"):
                break
        operands = instruction.defs + instruction.uses
        names = {o.location.file if o.location else o.value.cls if o.value else "" for o in operands}
        if names.isdisjoint(vector_classes) or _OF_ALL_LANES.search(instruction.opcode):
            continue
        if instruction.role is OPERATION or instruction.id in original:
            break  # the program itself computes with the lanes that are on
        moves += [instruction] if any(not use.undefined for use in instruction.uses) else []
    return ()


def _has_lanes(block: Block, edge: Edge) -> bool:
    """A branch on $exec leaves with none on, on one of its two edges."""
    for branch in block.instructions[-2:]:
        if branch.opcode in ("S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ") and len(block.successors) > 1:
            is_taken = re.search(rf"%{re.escape(edge.target)}\b", branch.text or "") is not None
            return is_taken == branch.opcode.endswith("NZ")
    return True
