"""Turn every move into copies, spills, reloads and constants that run one after the other.

Requires: every value has a location. Changes: phis go, as do moves of what is in place or never read.
A copy waits until nothing still reads its destination. What is then left is cycles, which are swapped:

    @r0, @r1, @r2 = parallel-copy @r1, @r0, @r0      =>      @r2 = copy @r0
                                                             @r0, @r1 = swap @r1, @r0
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from math import gcd

from msgspec import structs

from ra_engine.analysis.components import connected
from ra_engine.analysis.masks import span
from ra_engine.ir.code import PHI, Instruction, Operand, Value, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target
from ra_engine.passes.color.merged_rows import committed_rows
from ra_engine.passes.context import Context
from ra_engine.passes.editing import keeps_its_form, values_read, with_instructions, with_tables
from ra_engine.passes.lower.edges import without_empty_edge_blocks
from ra_engine.passes.operands import Pair, move, values_of
from ra_engine.passes.spill.slot_pool import slot_table
from ra_engine.plurals import counted


def rotate(cycle: list[Pair]) -> list[list[Pair]]:
    """Swaps for a cycle in which each copy's source is the next one's destination.

    Each swap puts one value in place, and passes on the last copy's source, which has no name meanwhile.
    """
    swaps = []
    waiting = cycle[-1][1]
    for (result, source), (following, _) in pairwise(cycle):
        passed = following if following is cycle[-1][0] else Operand(source.size, location=source.location)
        swaps.append([(result, source), (passed, waiting)])
        waiting = passed
    return swaps


def lower_copies(snapshot: Snapshot, context: Context) -> Snapshot:
    read = values_read(snapshot.blocks)
    lowered = [
        with_instructions(block, (new for old in block.instructions for new in _lowered(old, read, context)))
        for block in snapshot.blocks
    ]
    result = replace(snapshot, blocks=without_empty_edge_blocks(lowered, context))
    deleted = {old.id for old in snapshot.instructions()} - {new.id for new in result.instructions()}
    merged = committed_rows(snapshot.tables.merged or (), deleted)
    return with_tables(result, intervals=None, merged=merged, slots=slot_table(result, context.target))


def _lowered(instruction: Instruction, read: set[Value], context: Context) -> list[Instruction]:
    if not instruction.is_move:
        return [] if instruction.role is PHI else [instruction]
    if keeps_its_form(instruction):
        return [instruction]
    pairs = list(_needed(instruction, read))
    if not pairs:
        return []
    steps, cycles = _in_sequence(pairs, context)
    if steps == [[(instruction.defs[0], instruction.uses[0])]] and len(instruction.defs) == 1:
        simplest = move(instruction.id, steps[0], context.target)
        if simplest.role is not instruction.role:
            return [structs.replace(instruction, role=simplest.role, opcode=simplest.opcode, text=None)]
        return [instruction]
    code = [structs.replace(context.new_move(*step), line=instruction.line) for step in steps]
    code = [structs.replace(step, opcode="swap") if len(step.defs) > 1 else step for step in code]
    context.decide(
        "lower",
        f"lower {instruction.opcode} to {counted(len(code), 'instruction')}",
        reason=f"parts that are not in place: {len(pairs)}; cycles among them: {cycles}",
        values=dict.fromkeys(values_of(chain(*pairs))),
        instructions=[*(step.id for step in code), instruction.id],
    )
    return code


def _needed(instruction: Instruction, read: set[Value]) -> Iterator[Pair]:
    for transfer in transfers(instruction):
        is_read = not transfer.definition.value or transfer.definition.value in read
        if transfer.size and is_read and not transfer.source.undefined:
            result = _part(transfer.definition, transfer.definition_offset, transfer.size)
            source = _part(transfer.source, transfer.source_offset, transfer.size)
            if result.location != source.location:
                yield result, source


def _part(operand: Operand, offset: int, size: int) -> Operand:
    if size == operand.size:
        return operand
    if isinstance(operand.constant, int):
        return Operand(size, constant=(operand.constant >> (8 * offset)) & span(0, 8 * size))
    location, fixed = (whole and whole.part(offset, size) for whole in (operand.location, operand.fixed))
    start = operand.offset + offset if operand.value else 0
    return Operand(size, operand.value, location, start, operand.constant, fixed)


def _in_sequence(pairs: list[Pair], context: Context) -> tuple[list[list[Pair]], int]:
    """The steps, each a copy or a swap, and the count of cycles. Constants read nothing, so they go last."""
    constants = [[pair] for pair in pairs if pair[1].location is None]
    moving = [pair for pair in pairs if pair[1].location]
    copies = {pair[0].location: pair for pair in _cut_at_overlaps(moving, context.target)}
    readers = Counter(source.location for _, source in copies.values())
    ready = [location for location in copies if not readers[location]]
    steps = []
    for location in ready:
        pair = copies.pop(location)
        steps.append([pair])
        freed = pair[1].location
        readers[freed] -= 1
        if not readers[freed] and freed in copies:
            ready.append(freed)
    cycles = 0
    while copies:
        cycle = [copies.popitem()[1]]
        while cycle[-1][1].location in copies:
            cycle.append(copies.pop(cycle[-1][1].location))
        steps += context.piece(rotate)(cycle)
        cycles += 1
    return steps + constants, cycles


def _cut_at_overlaps(pairs: list[Pair], target: Target) -> Iterator[Pair]:
    """Cut so small that any two locations are either the same bytes or apart."""
    for component in _overlap_components(pairs):
        locations = sorted({side.location for pair in component for side in pair if side.location})
        if not any(one.overlaps(other) for one, other in pairwise(locations)):
            yield from component
            continue
        granule = gcd(
            *(n for part in locations for n in (part.start, part.size, target.files[part.file].size))
        )
        for result, source in component:
            for offset in range(0, result.size, granule):
                yield _part(result, offset, granule), _part(source, offset, granule)


def _overlap_components(pairs: list[Pair]) -> list[list[Pair]]:
    """The copies in groups, such that no two groups touch the same byte."""
    touching = sorted(
        (side.location, index) for index, pair in enumerate(pairs) for side in pair if side.location
    )
    neighbours = []
    furthest: tuple[Location, int] | None = None
    for location, index in touching:
        if furthest and furthest[0].overlaps(location):
            neighbours.append((furthest[1], index))
        if not furthest or furthest[0].file != location.file or furthest[0].end < location.end:
            furthest = location, index
    return [[pairs[index] for index in sorted(group)] for group in connected(range(len(pairs)), neighbours)]
