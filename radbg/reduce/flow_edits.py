"""Edits of blocks and edges. A plain edge is one that is both logical and physical."""

from collections import defaultdict
from collections.abc import Iterator, Set

from msgspec.structs import replace

from ra_engine.ir.code import Block, Edge, Instruction, Role
from radbg.reduce.mending import entering_edges, reached
from radbg.reduce.shrinking import Blocks, Edit

Link = tuple[str, str]  # an edge's source and target


def _is_plain(edge: Edge) -> bool:
    return edge.logical and edge.physical


def cutting(only_plain: bool) -> Edit:
    def items(blocks: Blocks) -> Iterator[Link]:
        for block in blocks:
            if not only_plain or all(map(_is_plain, block.successors)):
                yield from ((block.name, edge.target) for edge in block.successors)

    def cut(blocks: Blocks, links: Set[Link]) -> Blocks:
        return tuple(
            replace(
                block, successors=tuple(e for e in block.successors if (block.name, e.target) not in links)
            )
            for block in blocks
        )

    return Edit(items, cut)


def _divergent_regions(blocks: Blocks) -> Iterator[frozenset[Link]]:
    """The edges that are not plain, grouped by the divergent branch that they belong to."""
    links = [
        (block.name, edge.target) for block in blocks for edge in block.successors if not _is_plain(edge)
    ]
    has_lanes = {
        blocks[0].name,
        *(edge.target for block in blocks for edge in block.successors if edge.logical),
    }
    touching: dict[str, list[str]] = defaultdict(list)  # a block with lanes has two ends, which are apart
    for source, target in links:
        entry = f"into {target}" if target in has_lanes else target
        touching[source].append(entry)
        touching[entry].append(source)
    region_of: dict[str, str] = {}
    regions: dict[str, list[Link]] = defaultdict(list)
    for link in links:
        if link[0] not in region_of:
            region_of.update(dict.fromkeys(reached(link[:1], touching), link[0]))
        regions[region_of[link[0]]].append(link)
    return map(frozenset, regions.values())


def _made_uniform(blocks: Blocks, regions: Set[frozenset[Link]]) -> Blocks:
    """The wave goes where the lanes go."""
    links = {link for region in regions for link in region}

    def edges(block: Block) -> Iterator[Edge]:
        for edge in block.successors:
            if (block.name, edge.target) not in links:
                yield edge
            elif edge.logical:
                yield replace(edge, physical=True)

    return tuple(replace(block, successors=tuple(edges(block))) for block in blocks)


class _Graph:
    """Blocks that can be taken out one after another, each at the cost of its own edges."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = {block.name: block for block in blocks}
        self._entering = entering_edges(blocks)

    def bypass(self, name: str, only_plain: bool) -> None:
        """Lead the edges into an empty block on to its successors, unless that multiplies them."""
        entering = {source: edge for source, edge in self._entering[name].items() if source != name}
        leaving = [edge for edge in self.blocks[name].successors if edge.target != name]
        if not entering or len(entering) * len(leaving) > len(entering) + len(leaving):
            return
        if only_plain and not (len(leaving) == 1 and all(map(_is_plain, [*entering.values(), *leaving]))):
            return
        for edge in leaving:
            if _has_phis(self.blocks[edge.target]) and self._entering[edge.target].keys() & entering.keys():
                return
        del self.blocks[name]
        for source, first in entering.items():
            self._lead_on(source, first, leaving)
        for edge in leaving:
            self._rename_source(edge.target, name, list(entering))

    def _lead_on(self, source: str, first: Edge, onward: list[Edge]) -> None:
        edges = {edge.target: edge for edge in self.blocks[source].successors if edge.target != first.target}
        for second in onward:
            known = edges.get(second.target, Edge(second.target, False, False))
            logical = known.logical or (first.logical and second.logical)
            physical = known.physical or (first.physical and second.physical)
            if logical or physical:
                edge = replace(first, target=second.target, logical=logical, physical=physical)
                edges[second.target] = self._entering[second.target][source] = edge
        self.blocks[source] = replace(self.blocks[source], successors=tuple(edges.values()))

    def join_to_predecessor(self, name: str) -> None:
        block, entering = self.blocks[name], self._entering[name]
        if len(entering) != 1 or name in entering or _has_phis(block):
            return
        [(source, edge)] = entering.items()
        before = self.blocks[source]
        if len(before.successors) == 1 and _is_plain(edge):
            code = (*(each for each in before.instructions if not each.branch), *block.instructions)
            self.blocks[source] = replace(before, instructions=code, successors=block.successors)
            del self.blocks[name]
            for onward in block.successors:
                self._entering[onward.target][source] = onward
                self._rename_source(onward.target, name, [source])

    def _rename_source(self, target: str, old: str, new: list[str]) -> None:
        def renamed(phi: Instruction) -> Instruction:
            pairs = zip(phi.sources, phi.uses, strict=True)
            uses = {name: use for source, use in pairs for name in (new if source == old else [source])}
            return replace(phi, sources=tuple(uses), uses=tuple(uses.values()))

        self._entering[target].pop(old, None)
        block = self.blocks[target]
        code = tuple(renamed(each) if old in each.sources else each for each in block.instructions)
        self.blocks[target] = replace(block, instructions=code)


def _has_phis(block: Block) -> bool:
    return any(each.role is Role.PHI for each in block.instructions)


def _is_empty(block: Block) -> bool:
    return all(each.branch for each in block.instructions)


def bypassing(only_plain: bool) -> Edit:
    def bypassed(blocks: Blocks, names: Set[str]) -> Blocks:
        graph = _Graph(blocks)
        for block in blocks[1:]:
            if block.name in names and _is_empty(block):
                graph.bypass(block.name, only_plain)
        return tuple(graph.blocks.values())

    return Edit(lambda blocks: (block.name for block in blocks[1:] if _is_empty(block)), bypassed)


def _joined(blocks: Blocks, names: Set[str]) -> Blocks:
    graph = _Graph(blocks)
    for block in blocks[1:]:
        if block.name in names:
            graph.join_to_predecessor(block.name)
    return tuple(graph.blocks.values())


def is_runnable(blocks: Blocks) -> bool:
    """Whether the wave can end from everywhere, and can follow each lane. The validator asks neither."""
    onward = {block.name: [edge.target for edge in block.successors if edge.physical] for block in blocks}
    back = {
        target: [source for source, edge in edges.items() if edge.physical]
        for target, edges in entering_edges(blocks).items()
    }
    exits = [block.name for block in blocks if not block.successors]
    if not len(reached(exits, back)) == len(reached([blocks[0].name], onward)) == len(blocks):
        return False
    lanes = {block.name: [edge.target for edge in block.successors if edge.logical] for block in blocks}
    has_lanes = reached([blocks[0].name], lanes)
    return all(
        name in has_lanes and _leads_to(name, target, onward)
        for name, targets in lanes.items()
        for target in targets
    )


def _leads_to(source: str, target: str, onward: dict[str, list[str]]) -> bool:
    """Breadth first, for the target is near."""
    seen, work = {source}, [source]
    for name in work:
        if target in onward[name]:
            return True
        work += (each for each in onward[name] if each not in seen)
        seen.update(onward[name])
    return False


MAKE_UNIFORM = Edit(_divergent_regions, _made_uniform)
JOIN_BLOCKS = Edit(lambda blocks: (block.name for block in blocks[1:]), _joined)
