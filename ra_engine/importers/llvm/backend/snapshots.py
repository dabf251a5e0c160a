"""Paired lines as the model's blocks."""

from msgspec import structs

from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.backend.rewrites import commuting_uses
from ra_engine.importers.llvm.backend.second_return import with_second_returns
from ra_engine.importers.llvm.edges import edges_of
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.opcodes import ANY_REGISTER
from ra_engine.ir.code import PHI, Block, Instruction, Operand, Role


def blocks_in(
    blocks: list[ListedBlock],
    meanings: Meanings,
    may_commute: bool = False,
    is_two_address: bool = False,
    returns_twice: bool = False,
) -> tuple[Block, ...]:
    named = {block.name: block for block in blocks}
    built = tuple(
        Block(
            block.name,
            tuple([_instruction(line, meanings, may_commute, is_two_address) for line in block.lines]),
            edges_of(block, named),
            block.number,
        )
        for block in blocks
    )
    return with_second_returns(blocks, built) if returns_twice else built


def _instruction(line: Line, meanings: Meanings, may_commute: bool, is_two_address: bool) -> Instruction:
    form = line.form
    is_phi = form.role is PHI
    instruction = Instruction(
        line.id,
        form.role,
        form.opcode,
        form.defs,
        form.uses,
        form.signature if is_phi else (),
        form.clobbers,
        form.effect,
        form.branch,
        text=form.text,
        line=line.number or None,
        signature=() if is_phi else form.signature,
    )
    return _changed(instruction, line, meanings, may_commute, is_two_address) if line.model else instruction


def _changed(
    instruction: Instruction, line: Line, meanings: Meanings, may_commute: bool, is_two_address: bool
) -> Instruction:
    """An operation whose registers are not its partner's."""
    form, model = line.form, line.model
    assert model
    uses, signature = form.uses, form.signature
    if is_two_address and any(_is_untied(use, form.defs) for use in uses):
        signature += ("a tied operand in another register than its result,",)
    defs = form.defs
    if form.operands and form.opcode == model.opcode and form.explicit_uses == len(form.operands.use_classes):
        uses = _demanding(uses, model.uses, form.operands.use_classes, meanings)
        defs = _demanding(defs, model.defs, form.operands.def_classes, meanings)
    # A respelled operation has its uses in its partner's order.
    commutes = commuting_uses(form if form.opcode == model.opcode else model) if may_commute else ()
    role = form.role if line.origin is None else Role.REMAT
    return structs.replace(
        instruction,
        role=role,
        defs=defs,
        uses=uses,
        signature=signature,
        commutes=commutes,
        origin=line.origin,
    )


def _is_untied(use: Operand, defs: tuple[Operand, ...]) -> bool:
    if use.tied is None or use.tied >= len(defs) or use.undefined:
        return False
    result = defs[use.tied]
    return bool(use.value and result.value) and (use.value, use.offset) != (result.value, result.offset)


def _demanding(
    operands: tuple[Operand, ...], old: tuple[Operand, ...], classes: list[str | None], meanings: Meanings
) -> tuple[Operand, ...]:
    """A physical register that a pass has put in must be of the class that the instruction demands there."""
    checked = list(operands)
    for index, (operand, wanted, cls) in enumerate(zip(operands, old, classes, strict=False)):
        is_new = (
            operand.location and not (operand.value or wanted.value) and operand.location != wanted.location
        )
        if (
            is_new
            and cls
            and cls != ANY_REGISTER
            and operand.location
            and not meanings.is_reserved(operand.location)
        ):
            checked[index] = structs.replace(operand, cls=cls)
    return tuple(checked)
