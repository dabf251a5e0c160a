"""Each operation does what its partner in the reference does, and effects come in the same order.

An importer gives every operation a signature, so there a difference is a failure. Without signatures nothing
tells a wrong opcode from another form of the right one, and the difference is a gap in the proof.
"""

from collections.abc import Iterator

from ra_engine.ir.code import OPERATION, Block, Instruction, Role
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.failures import AlteredOperation, Failure, Gap, GapKind, ReorderedEffect, Site
from ra_engine.validate.flow import Flow


def altered_operations(allocated: AllocatedState, flow: Flow) -> Iterator[Failure | Gap]:
    expectations, is_trusted = allocated.reference.expectations, allocated.snapshot.trusted
    for block in flow.order:
        for now in flow.blocks[block].instructions:
            known = expectations.get(now.id if now.origin is None else now.origin)
            if known is None or now.unchecked is not None:
                continue
            original = known.instruction
            if now.signature and original.signature:
                if now.signature != original.signature:
                    yield AlteredOperation(
                        site=Site.of(now, block), expected=original.signature, actual=now.signature
                    )
            elif (
                original.role is OPERATION
                and not now.is_move
                and not is_trusted
                and not _is_restated(now, original)
            ):
                yield Gap(
                    GapKind.OPCODE, Site.of(now, block), f"{original.opcode} {original.attributes}".rstrip()
                )
        if not is_trusted:
            yield from _swapped_successors(flow.blocks[block], flow)
        if not is_trusted and not allocated.snapshot.scheduled:
            yield from _reordered_effects(flow.blocks[block], allocated)


def _is_restated(now: Instruction, original: Instruction) -> bool:
    """A later pass need not repeat the attributes, and may name the opcode that it is another form of."""
    if now.signature[:1] == (original.opcode,):
        return True
    return now.opcode in (original.opcode, Role.REMAT) and now.attributes in (original.attributes, "")


def _swapped_successors(block: Block, flow: Flow) -> Iterator[Gap]:
    """A branch's signature names its targets. Without one, their order is all that tells which is taken."""
    if len(block.successors) > 1 and block.instructions:
        branch = block.instructions[-1]
        if branch.branch and not branch.signature and flow.has_reordered_successors(block):
            yield Gap(GapKind.SUCCESSOR_ORDER, Site.of(branch, block.name))


def _reordered_effects(block: Block, allocated: AllocatedState) -> Iterator[Failure | Gap]:
    """The first effect of a block that now follows one which it preceded."""
    positions, previous = allocated.reference.survey.positions, None
    for now in block.instructions:
        if now.effect and now.role is OPERATION and allocated.partner(now, block.name):
            if previous and positions[now.id] < positions[previous.id]:
                site = Site.of(now, block.name)
                if now.signature:
                    yield ReorderedEffect(site=site, passed=Site.of(previous, block.name))
                else:
                    yield Gap(GapKind.EFFECT_ORDER, site, previous.opcode)
                return
            previous = now
