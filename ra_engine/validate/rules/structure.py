"""The snapshot has the reference's operations, in the same blocks, and a source for each phi's edges."""

from collections.abc import Iterator

from ra_engine.ir.code import OPERATION, PHI, Instruction
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.cells import PHYSICAL
from ra_engine.validate.failures import (
    ChangedOperation,
    Failure,
    MissingOperation,
    MissingPhiSource,
    Site,
    SkippedCode,
)
from ra_engine.validate.flow import Flow


def changed_operations(allocated: AllocatedState, flow: Flow) -> Iterator[Failure]:
    expectations, kept = allocated.reference.expectations, set()
    for block in allocated.snapshot.blocks:
        for now in block.instructions:
            if now.role is not OPERATION and not _is_operation(now):
                continue
            known = expectations.get(now.id)
            if known is None or known.instruction.role is not now.role:
                if now.effect and not now.branch and now.unchecked is None:
                    yield ChangedOperation(site=Site.of(now, block.name))
                continue
            if known.block not in flow.order:
                continue
            kept.add(now.id)
            if known.block != block.name:
                yield ChangedOperation(site=Site.of(now, block.name), reference_block=known.block)
            elif len(now.uses) < (count := len(known.instruction.uses)) and _is_unaltered(
                now, known.instruction
            ):
                yield ChangedOperation(site=Site.of(now, block.name), reference_uses=count)
    for number in sorted([n for n in expectations.keys() - kept if expectations[n].instruction.effect]):
        gone, block_name = expectations[number].instruction, expectations[number].block
        if _is_operation(gone) and block_name in flow.order:
            yield MissingOperation(site=Site.of(gone, block_name, in_reference=True))


def _is_unaltered(now: Instruction, original: Instruction) -> bool:
    """Else the difference is reported already, as a failure or as a gap."""
    is_altered = now.signature and original.signature and now.signature != original.signature
    return now.unchecked is None and not is_altered


def _is_operation(instruction: Instruction) -> bool:
    """A move or phi counts as one if it has an effect and a signature, as a write of a lane mask does."""
    return instruction.role is OPERATION or (instruction.effect and bool(instruction.signature))


def skipped_code(flow: Flow) -> Iterator[Failure]:
    """What stands above the place where an edge lands never runs on that edge."""
    for name in flow.order:
        edge = next((edge for edge in flow.entering[name] if edge.edge.enters_at is not None), None)
        code = flow.blocks[name].instructions if edge else ()
        at = next((at for at, entry in enumerate(code) if edge and entry.id == edge.edge.enters_at), 0)
        for skipped in filter(_does_something, code[:at]):
            assert edge
            yield SkippedCode(
                site=Site.of(skipped, name), entry=Site.of(code[at], name), predecessor=edge.source
            )


def _does_something(instruction: Instruction) -> bool:
    if not instruction.is_move:
        return instruction.role is not PHI and (instruction.effect or bool(instruction.defs))
    return any(
        not source.undefined and (not source.location or source.location != result.location)
        for result, source in zip(instruction.defs, instruction.uses, strict=False)
    )


def missing_phi_sources(allocated: AllocatedState, flow: Flow) -> Iterator[Failure]:
    for block in flow.order:
        for phi in allocated.survey.phis[block]:
            is_physical = allocated.cells_of(phi.defs[0])[0] & PHYSICAL
            for edge in flow.entering[block]:
                if edge.logical and (edge.physical or not is_physical) and edge.source not in phi.sources:
                    yield MissingPhiSource(site=Site.of(phi, block), predecessor=edge.source)
