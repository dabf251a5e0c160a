"""Put the program into the form that the later passes count on.

Requires: SSA. Changes: no value has a location; dead moves are gone; edges that may need code are split;
a phi's sources are constants or whole values like its result; a tied use reads a copy that dies
there; and a value that is fixed outside the allocatable registers lives nowhere else.

    %s = mac %a, tied(0) %x        =>        %x.1 = copy %x
                                             %s = mac %a, tied(0) %x.1
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.cfg import Flows, reachable_blocks
from ra_engine.ir.code import Block, Instruction, Operand, Value
from ra_engine.ir.run import Snapshot
from ra_engine.passes.context import Context
from ra_engine.passes.dead_code import without_dead_moves
from ra_engine.passes.editing import Edits, changed, instructions_of, phis_of, with_instructions
from ra_engine.passes.lower.callee_saved import with_callee_saved_restored
from ra_engine.passes.lower.edges import with_split_edges
from ra_engine.passes.lower.special_registers import with_special_registers_isolated
from ra_engine.passes.lower.tuple_parts import with_parts_in_their_tuples
from ra_engine.passes.operands import Pair, as_source, values_of, whole


def constraints(snapshot: Snapshot, context: Context) -> Snapshot:
    blocks = without_dead_moves(with_parts_in_their_tuples(_unallocated(snapshot.blocks), context.target))
    blocks = _with_plain_phis(with_split_edges(with_callee_saved_restored(blocks, context), context), context)
    blocks = with_special_registers_isolated(_with_tied_copies(blocks, context), context)
    return replace(snapshot, blocks=blocks, phi_copies=False, joins=None)


def _unallocated(blocks: Sequence[Block]) -> list[Block]:
    """Without the locations of values, and without the code that nothing reaches."""
    reachable = reachable_blocks(blocks, physical=True)
    result = []
    for block in blocks:
        code = block.instructions if block.name in reachable else ()
        bare = (changed(old, map(_bare, old.defs), map(_bare_use, old.uses)) for old in code)
        result.append(with_instructions(block, bare))
    return result


def _bare(operand: Operand) -> Operand:
    return structs.replace(operand, location=None) if operand.value and operand.location else operand


def _bare_use(use: Operand) -> Operand:
    return structs.replace(use, value=None, location=None, offset=0) if use.undefined else _bare(use)


def _with_plain_phis(blocks: Sequence[Block], context: Context) -> tuple[Block, ...]:
    """Copy sources of another class or size in their predecessor, and all of a bare register's phi (exec)."""
    flows, edits = Flows(blocks), Edits()
    for block in blocks:
        copies: dict[str, list[Pair]] = defaultdict(list)
        for phi in phis_of(block):
            if result := phi.defs[0].value:
                edits.replaced[phi.id] = _plain_phi(phi, result, block.name, flows, copies, context)
                continue
            edits.replaced[phi.id] = None
            for use, source in zip(phi.uses, phi.sources, strict=True):
                if not use.undefined and use.location != phi.defs[0].location:
                    copies[source].append((phi.defs[0], as_source(use)))
        for source, pairs in copies.items():
            edits.at_end[source].append(copy := context.new_move(*pairs))
            context.decide(
                "copy",
                f"copy sources of the phis of {block.name} at the end of {source}",
                reason="they differ from their phis in class or size, or are bare registers",
                values=values_of(result for result, _ in pairs),
                instructions=[copy.id],
            )
    return edits.apply(blocks)


def _plain_phi(
    phi: Instruction,
    result: Value,
    block: str,
    flows: Flows,
    copies: dict[str, list[Pair]],
    context: Context,
) -> Instruction:
    predecessors = flows.along(context.target.classes[result.cls].physical).predecessors[block]
    given = dict(zip(phi.sources, phi.uses, strict=True))
    undefined = Operand(result.size, undefined=True)
    uses = {}
    for source in {**given, **dict.fromkeys(predecessors)}:
        use = given.get(source, undefined) if source in predecessors else undefined
        like = use.value and use.value.cls == result.cls and use.value.size == use.size == result.size
        if not like and not use.undefined and use.constant is None:
            copy = whole(context.new_value(result))
            copies[source].append((copy, as_source(use)))
            use = copy
        uses[source] = use
    if tuple(uses) == phi.sources:
        return changed(phi, uses=uses.values())
    return changed(phi, uses=uses.values(), sources=tuple(uses), id=context.new_id())


def _with_tied_copies(blocks: Sequence[Block], context: Context) -> tuple[Block, ...]:
    edits = Edits()
    for instruction in instructions_of(blocks):
        for index, use in enumerate(instruction.uses):
            if use.tied is not None and (result := instruction.defs[use.tied].value):
                _copy_tied_use(edits.current(instruction), index, use.tied, result, edits, context)
    return edits.apply(blocks)


def _copy_tied_use(
    instruction: Instruction, index: int, tied: int, result: Value, edits: Edits, context: Context
) -> None:
    defs, uses = list(instruction.defs), list(instruction.uses)
    use = uses[index]
    value = context.new_value(use.value or result, result.cls, use.size)
    fixed = use.fixed or defs[tied].fixed
    uses[index] = Operand(use.size, value, tied=tied, late=use.late, fixed=fixed and fixed.part(0, use.size))
    defs[tied] = structs.replace(defs[tied], fixed=fixed and fixed.part(0, result.size))
    copy = context.new_move((whole(value), as_source(use)))
    edits.before[instruction.id].append(copy)
    edits.replaced[instruction.id] = changed(instruction, defs, uses)
    context.decide(
        "copy",
        f"copy the tied operand of {instruction.opcode} to %{value.name}",
        reason=f"%{result.name} overwrites it",
        values=[value, result],
        instructions=[copy.id, instruction.id],
    )
