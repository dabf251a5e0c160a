"""The rules about values' names: each has its definitions, and a use goes by the right one."""

from collections.abc import Iterator

from ra_engine.ir.cfg import reachable
from ra_engine.ir.code import PHI, Instruction, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.failures import Failure, MisnamedOperand, Redefinition, Site, UnreachedUse
from ra_engine.validate.flow import Flow


def misnamed_operands(allocated: AllocatedState) -> Iterator[Failure]:
    """A use may go by a copy's name, but not by another original's, even if the register happens to be right.

    Later passes of a compiler believe the names.
    """
    known = allocated.reference.cells.values
    suspects = [
        (read, value.name, read.expected.value.name)
        for read in allocated.renamed
        if (value := read.instruction.uses[read.use].value) and value.name in known and read.expected.value
    ]
    originals = {
        ours.value.name
        for block in (allocated.snapshot.blocks if suspects else ())
        for instruction in block.instructions
        if not instruction.is_move and (partner := allocated.partner(instruction, block.name))
        for ours, theirs in zip(instruction.defs, partner.instruction.defs, strict=False)
        if ours.value and ours.value == theirs.value and not ours.value.mutable
    }
    if suspects:  # two-address code copies its first input to the result's name
        moves = (move for move in allocated.survey.instructions if move.is_move)
        originals -= {
            result.value.name
            for move in moves
            for result in move.defs
            if result.value and result.value.name in originals and not _keeps_name(move, result.value.name)
        }
    for read, actual, expected in suspects:
        if actual in originals and expected in originals:
            yield MisnamedOperand(
                site=Site.of(read.instruction, read.block),
                operand=read.use,
                location=read.instruction.uses[read.use].location,
                expected=expected,
                actual=actual,
            )


def redefinitions(snapshot: Snapshot) -> Iterator[Failure]:
    """A move may keep its value's name, as in `%x@slot0 = spill %x@r1`. Nothing else defines it twice."""
    defined: dict[str, tuple[Instruction, str]] = {}
    for block in snapshot.blocks:
        for instruction in block.instructions:
            for name in [d.value.name for d in instruction.defs if d.value and not d.value.mutable]:
                if name in defined and _keeps_name(instruction, name):
                    continue
                if name in defined and not _keeps_name(defined[name][0], name):
                    site, first = Site.of(instruction, block.name), Site.of(*defined[name])
                    yield Redefinition(site=site, value=name, first=first)
                defined[name] = instruction, block.name


def _keeps_name(instruction: Instruction, name: str) -> bool:
    if instruction.role is PHI:
        sources = list(instruction.uses)
    elif instruction.is_move:
        moved = transfers(instruction)
        sources = [
            part.source for part in moved if part.definition.value and part.definition.value.name == name
        ]
    else:
        return False
    return all(source.value is not None and source.value.name == name for source in sources)


def unreached_uses(flow: Flow, suspects: set[str]) -> Iterator[Failure]:
    """A mutable value may be undefined on some paths to a use, but not on all of them."""
    if not suspects:
        return
    written = [
        (result.value.name, edge.target)
        for block in map(flow.blocks.__getitem__, flow.order)
        for instruction in block.instructions
        for result in instruction.defs
        if result.value and result.value.name in suspects
        for edge in block.successors
    ]
    on_entry = reachable(written, lambda at: [(at[0], edge.target) for edge in flow.blocks[at[1]].successors])
    for block in flow.order:
        defined: set[str] = set()
        for instruction in flow.blocks[block].instructions:
            for index, use in enumerate(instruction.uses):
                name = use.value.name if use.value and not use.undefined else ""
                if name in suspects and name not in defined and (name, block) not in on_entry:
                    site = Site.of(instruction, block)
                    yield UnreachedUse(site=site, operand=index, location=use.location, value=name)
            defined.update(result.value.name for result in instruction.defs if result.value)
