"""Fold address arithmetic into loads and stores, on a target that has load/store registers.

Requires: nothing; values may be mutable. Changes: loads and stores become indexed, with base and index
in the class `address`, and arithmetic that nothing reads any more goes.

Those registers are few and cannot be spilled, so a value is there for one access only. It is computed
straight into them if nothing else needs it, and otherwise copied:

    %i = op                      %i:address = op
    %p = add %base, %i     =>    %base.1:address = copy %base
    %x = load %p                 %x = load-indexed %base.1, %i, 0, 0
    emit %base                   emit %base
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.code import Block, Instruction, Operand, Role, Value
from ra_engine.ir.constructs import ADDRESS_CLASS, Construct, construct_of
from ra_engine.ir.run import Snapshot
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.dead_code import without_dead_code
from ra_engine.passes.editing import Edits, instructions_of, with_instructions
from ra_engine.passes.operands import with_values
from ra_engine.passes.rewrite.address_modes import Matcher, Mode, is_ssa

_INDEXED = {Construct.LOAD: Construct.LOAD_INDEXED, Construct.STORE: Construct.STORE_INDEXED}


def match_addresses(snapshot: Snapshot, context: Context) -> Snapshot:
    if ADDRESS_CLASS not in context.target.classes:
        return snapshot
    modes = _choose_modes(snapshot, context)
    if not modes:
        return snapshot
    accesses = (code for code in snapshot.instructions() if code.id in modes)
    blocks = Edits({code.id: _indexed(code, modes[code.id]) for code in accesses}).apply(snapshot.blocks)
    folded = {
        code.id for mode in modes.values() for code in mode.folded if not (code.effect or code.clobbers)
    }
    blocks = without_dead_code(blocks, lambda code: code.id in folded)
    matched = {
        operand.value
        for mode in modes.values()
        for operand in (mode.base, mode.index)
        if mode.folded and operand and operand.value
    }
    in_place = matched.difference(_needed_elsewhere(blocks, modes))
    pinned = {value: structs.replace(value, cls=ADDRESS_CLASS) for value in in_place}
    blocks = tuple(with_instructions(block, _pin(block, modes, pinned, context)) for block in blocks)
    return replace(snapshot, blocks=blocks)


def _choose_modes(snapshot: Snapshot, context: Context) -> dict[int, Mode]:
    definitions = {
        value: code
        for code in snapshot.instructions()
        if len(code.defs) == 1 and (value := code.defs[0].value) and not value.mutable
    }
    matcher = Matcher(context.target, definitions, context.piece(is_ssa))
    widest = context.target.classes[ADDRESS_CLASS].size
    return {
        code.id: _decide(code, block, matcher, context)
        for block in snapshot.blocks
        for code in block.instructions
        if construct_of(code) in _INDEXED and _is_free(code.uses[0]) and code.uses[0].size <= widest
    }


def _is_free(address: Operand) -> bool:
    return bool(address.value) and address == Operand(address.size, address.value, offset=address.offset)


def _decide(access: Instruction, block: Block, matcher: Matcher, context: Context) -> Mode:
    plain = Mode(access.uses[0].size, access.uses[0])
    best = matcher.match(access.uses[0])
    if not best.folded and not best.stops:
        return plain
    folds = bool(best.folded) and context.may_optimize()
    mode, other = (best, plain) if folds else (plain, best)
    reasons = list(best.stops)
    if folds:
        reasons.insert(0, f"it looks through {', '.join(code.opcode for code in best.folded)}")
    elif best.folded:
        reasons = [LIMIT_REACHED]
    context.decide(
        "fold",
        f"{access.opcode} at {block.name}:{access.id} {'takes' if folds else 'keeps'} the address {mode}",
        f"the address {other}" if best.folded else "none",
        "; ".join(reasons),
        [operand.value for operand in (mode.index, mode.base) if operand and operand.value],
        [access.id, *(code.id for code in mode.folded)],
    )
    return mode


def _indexed(access: Instruction, mode: Mode) -> Instruction:
    zero = Operand(mode.width, constant=0)
    numbers = Operand(4, constant=mode.shift), Operand(max(4, mode.width), constant=mode.bias)
    uses = (mode.base or zero, mode.index or zero, *numbers, *access.uses[1:])
    return structs.replace(access, opcode=_INDEXED[Construct(access.opcode)].value, uses=uses, text=None)


def _needed_elsewhere(blocks: Sequence[Block], accesses: Collection[int]) -> Iterator[Value]:
    """The SSA values that have another reader, or would lie in a load/store register for too long."""
    readers = Counter(use.value for code in instructions_of(blocks) for use in code.uses)
    for block in blocks:
        next_address: set[Value | None] = set()
        for instruction in reversed(block.instructions):
            for result in instruction.defs:
                if (value := result.value) and not value.mutable:
                    is_private = readers[value] == 1 and value in next_address
                    if not (is_private and _may_write_anywhere(instruction)):
                        yield value
            if instruction.id in accesses:
                address = instruction.uses[:2]
                next_address = {use.value for use in address if use.value and use.size == use.value.size}
            elif instruction.clobbers:
                next_address = set()


def _may_write_anywhere(code: Instruction) -> bool:
    is_tied = any(use.tied is not None for use in code.uses)
    return code.role is Role.OPERATION and len(code.defs) == 1 and not is_tied and _is_free(code.defs[0])


def _pin(
    block: Block, accesses: Collection[int], pinned: Mapping[Value, Value], context: Context
) -> Iterator[Instruction]:
    for instruction in block.instructions:
        defs, uses = with_values(instruction.defs, pinned), with_values(instruction.uses, pinned)
        if instruction.id in accesses:
            for position, use in enumerate(uses[:2]):
                if use.value and use.value.cls != ADDRESS_CLASS:
                    uses[position] = Operand(use.size, context.new_value(use.value, ADDRESS_CLASS, use.size))
                    yield context.new_move((uses[position], use))
        changed = structs.replace(instruction, defs=tuple(defs), uses=tuple(uses))
        yield instruction if changed == instruction else changed
