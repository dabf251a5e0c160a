"""Make a program whole again after an edit: what is gone is no longer referred to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role
from ra_engine.ir.run import Snapshot


def mended(snapshot: Snapshot) -> Snapshot:
    """In a reference, a use of a value that nothing defines any more becomes undefined."""
    successors = {block.name: [edge.target for edge in block.successors] for block in snapshot.blocks}
    kept = reached([snapshot.blocks[0].name], successors)
    blocks = [block for block in snapshot.blocks if block.name in kept]
    entering = entering_edges(blocks)
    snapshot = replace(snapshot, blocks=tuple(_reconnected(block, entering[block.name]) for block in blocks))
    if snapshot.reference is not None:
        return snapshot
    defined = {each.value.name for one in snapshot.instructions() for each in one.defs if each.value}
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

    blocks = (
        structs.replace(
            block, instructions=tuple(changed(i) if i.id in ids else i for i in block.instructions)
        )
        for block in snapshot.blocks
    )
    return replace(snapshot, blocks=tuple(blocks))


def reached(starts: Sequence[str], onward: Mapping[str, Sequence[str]]) -> set[str]:
    found, work = set(starts), list(starts)
    while work:
        for name in onward.get(work.pop(), ()):
            if name not in found:
                found.add(name)
                work.append(name)
    return found


def entering_edges(blocks: Sequence[Block]) -> dict[str, dict[str, Edge]]:
    """By target, and then by source."""
    entering: dict[str, dict[str, Edge]] = defaultdict(dict)
    for block in blocks:
        for edge in block.successors:
            entering[edge.target][block.name] = edge
    return entering


def _reconnected(block: Block, entering: Mapping[str, Edge]) -> Block:
    code = tuple(
        _with_sources(each, entering) if each.role is Role.PHI else each for each in block.instructions
    )
    ids = {each.id for each in code}
    edges = (
        structs.replace(
            edge,
            after=edge.after if edge.after in ids else None,
            copies_before=edge.copies_before if edge.copies_before in ids else None,
        )
        for edge in block.successors
    )
    return structs.replace(block, instructions=code, successors=tuple(edges))


def _with_sources(phi: Instruction, entering: Mapping[str, Edge]) -> Instruction:
    sources = {source: use for source, use in zip(phi.sources, phi.uses, strict=True) if source in entering}
    for source, edge in entering.items():
        if edge.logical and edge.physical:
            sources.setdefault(source, Operand(phi.defs[0].size, undefined=True))
    if tuple(sources) == phi.sources:
        return phi
    return structs.replace(phi, uses=tuple(sources.values()), sources=tuple(sources))
