"""What makes a snapshot a program at all. Whether it is a right one is the validator's question."""

from collections.abc import Callable, Iterator

from ra_engine.ir.code import Block, Instruction, Operand, Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.limits import MAX_ADDRESS, MAX_OPERAND_BYTES
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target


def require_well_formed(
    snapshot: Snapshot, target: Target, line_of: Callable[[int], int | None] | None = None
) -> None:
    """Raise InputError unless every name resolves and every instruction has its role's operands.

    `line_of` gives an instruction's line by id, where that is not the line that it carries.
    """

    def line_at(instruction: Instruction) -> int | None:
        return line_of(instruction.id) if line_of else instruction.line

    names = {block.name for block in snapshot.blocks}
    if not names:
        raise InputError(f"pass {snapshot.name!r} has no block", snapshot.line)
    seen_blocks: set[str] = set()
    seen_ids: set[int] = set()
    for block in snapshot.blocks:
        if block.name in seen_blocks:
            raise InputError(f"there are two blocks named {block.name}", block.line)
        seen_blocks.add(block.name)
        for instruction in block.instructions:
            is_taken = instruction.id in seen_ids
            if problem := "its id is taken" if is_taken else _problem(instruction, target, names):
                raise InputError(f"{instruction.opcode}: {problem}", line_at(instruction))
            seen_ids.add(instruction.id)
        if problem := next(_edge_problems(block, names), None):
            line = line_at(block.instructions[-1]) if block.instructions else None
            raise InputError(problem, line or block.line)
    for location in _table_locations(snapshot):
        if problem := _location_problem(location, target):
            raise InputError(f"a table of pass {snapshot.name!r}: {problem}", snapshot.line)


def _edge_problems(block: Block, names: set[str]) -> Iterator[str]:
    for edge in block.successors:
        if edge.target not in names:
            yield f"{block.name} leads to {edge.target}, but there is no such block"
        for place in (edge.after, edge.copies_before):
            if place is not None and all(instruction.id != place for instruction in block.instructions):
                yield f"the edge to {edge.target} names instruction {place}, which is not in {block.name}"


def _table_locations(snapshot: Snapshot) -> Iterator[Location]:
    yield from snapshot.spill_slots or ()
    yield from (slot.location for slot in snapshot.tables.slots or ())
    for group in snapshot.tables.affinities or ():
        yield from filter(None, group.slots.values())


def _problem(instruction: Instruction, target: Target, blocks: set[str]) -> str | None:
    defs, uses = instruction.defs, instruction.uses
    for operand in defs + uses:
        if problem := _operand_problem(operand, target):
            return problem
        if operand.tied is not None and not 0 <= operand.tied < len(defs):
            return f"there is no definition {operand.tied} to be tied to"
    if any(operand.value is None and operand.location is None for operand in defs):
        return "a definition needs a value or a location"
    for location in instruction.clobbers:
        if problem := _location_problem(location, target):
            return problem
    if any(not 0 <= index < len(uses) for index in instruction.commutes) or len(instruction.commutes) > 4:
        return "commutes takes the indexes of up to four uses"
    if instruction.role is Role.PHI:
        if len(defs) != 1 or len(uses) != len(instruction.sources):
            return f"a phi has one result, and one source for each of {len(instruction.sources)} predecessors"
        return next((f"there is no block {name}" for name in instruction.sources if name not in blocks), None)
    if instruction.sources:
        return "only a phi's sources come from blocks"
    return _move_problem(instruction) if instruction.is_move else None


def _move_problem(move: Instruction) -> str | None:
    sources = sum(not use.address for use in move.uses)
    if move.role is Role.SPLIT:
        return None if sources == 1 else "a split has one source"
    if move.role is Role.COLLECT:
        return None if len(move.defs) == 1 else "a collect has one result"
    return None if sources == len(move.defs) else f"a {move.role} has one source for each result"


def _operand_problem(operand: Operand, target: Target) -> str | None:
    value = operand.value
    sizes = operand.size, value.size if value else 0, operand.location.size if operand.location else 0
    if operand.size <= 0 or max(sizes) > MAX_OPERAND_BYTES:
        return f"an operand has from 1 to {MAX_OPERAND_BYTES} bytes"
    if value and value.cls not in target.classes:
        return f"target {target.name} has no class {value.cls!r}"
    if operand.cls is not None and operand.cls not in target.classes:
        return f"target {target.name} has no class {operand.cls!r}"
    if value and not 0 <= operand.offset <= value.size - operand.size:
        return f"%{value.name} has only {value.size} bytes"
    for location in (operand.location, operand.fixed):
        if location and (problem := _location_problem(location, target)):
            return problem
    return None


def _location_problem(location: Location, target: Target) -> str | None:
    if location.file not in target.files:
        return f"target {target.name} has no file {location.file!r}"
    if location.start < 0 or location.size <= 0 or location.end > MAX_ADDRESS:
        return f"a location lies within the first {MAX_ADDRESS} bytes of its file"
    return None
