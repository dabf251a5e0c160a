"""What all edits share: rewriting blocks, and then removing what is unreachable or refers to what is gone."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from functools import partial

from msgspec import structs

from ra_engine.ir.cfg import incoming_edges, reachable_blocks
from ra_engine.ir.code import PHI, Block, Edge, Instruction, Operand
from ra_engine.ir.run import Snapshot

Blocks = tuple[Block, ...]


def instructions_in(blocks: Iterable[Block]) -> Iterator[Instruction]:
    return (instruction for block in blocks for instruction in block.instructions)


def operands_in(blocks: Iterable[Block]) -> list[Operand]:
    return [operand for found in instructions_in(blocks) for operand in found.defs + found.uses]


def map_instructions(blocks: Blocks, change: Callable[[Instruction], Instruction | None]) -> Blocks:
    """None removes an instruction. A phi that becomes an operation goes behind the other phis."""

    def changed(block: Block) -> tuple[Instruction, ...]:
        code = filter(None, map(change, block.instructions))
        return tuple(sorted(code, key=lambda instruction: instruction.role is not PHI))

    return tuple(structs.replace(block, instructions=changed(block)) for block in blocks)


def map_edges(blocks: Iterable[Block], change: Callable[[Block, Edge], Edge | None]) -> Blocks:
    """None removes an edge."""
    return tuple(
        structs.replace(block, successors=tuple(filter(None, map(partial(change, block), block.successors))))
        for block in blocks
    )


def cleaned_up(snapshot: Snapshot) -> Snapshot:
    """In a reference, a use of a value that nothing defines any more becomes undefined."""
    kept = reachable_blocks(snapshot.blocks)
    blocks = [block for block in snapshot.blocks if block.name in kept]
    incoming = incoming_edges(blocks)
    blocks = [_reconnected(block, dict(incoming[block.name])) for block in blocks]
    snapshot = replace(snapshot, blocks=tuple(blocks))
    if snapshot.reference is not None:
        return snapshot
    results = (result for instruction in snapshot.instructions() for result in instruction.defs)
    defined = {result.value.name for result in results if result.value}
    dangling = {
        (instruction.id, index)
        for instruction in snapshot.instructions()
        for index, use in enumerate(instruction.uses)
        if use.value and use.value.name not in defined
    }
    return with_undefined(snapshot, dangling)


def with_undefined(snapshot: Snapshot, uses: Set[tuple[int, int]]) -> Snapshot:
    """Any content will do for these uses, which go by instruction id and index."""
    ids = {number for number, _ in uses}

    def changed(instruction: Instruction) -> Instruction:
        operands = (
            Operand(use.size, location=use.location, undefined=True, address=use.address)
            if (instruction.id, index) in uses
            else use
            for index, use in enumerate(instruction.uses)
        )
        return structs.replace(instruction, uses=tuple(operands))

    blocks = map_instructions(snapshot.blocks, lambda old: changed(old) if old.id in ids else old)
    return replace(snapshot, blocks=blocks)


def _reconnected(block: Block, incoming: Mapping[str, Edge]) -> Block:
    code = tuple(_with_sources(old, incoming) if old.role is PHI else old for old in block.instructions)
    ids = {instruction.id for instruction in code}
    edges = (
        structs.replace(
            edge,
            after=edge.after if edge.after in ids else None,
            copies_before=edge.copies_before if edge.copies_before in ids else None,
        )
        for edge in block.successors
    )
    return structs.replace(block, instructions=code, successors=tuple(edges))


def _with_sources(phi: Instruction, incoming: Mapping[str, Edge]) -> Instruction:
    sources = {source: use for source, use in zip(phi.sources, phi.uses, strict=True) if source in incoming}
    for source, edge in incoming.items():
        if edge.logical and edge.physical:
            sources.setdefault(source, Operand(phi.defs[0].size, undefined=True))
    if tuple(sources) == phi.sources:
        return phi
    return structs.replace(phi, uses=tuple(sources.values()), sources=tuple(sources))
