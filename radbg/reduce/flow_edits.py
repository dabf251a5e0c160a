"""Edits of blocks and edges. A uniform edge is one that is both logical and physical."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from itertools import chain

from msgspec.structs import replace

from ra_engine.analysis.components import connected
from ra_engine.ir.cfg import incoming_edges, reachable, reachable_blocks
from ra_engine.ir.code import Block, Edge, Instruction, Role
from radbg.reduce.delta_debugging import Edit
from radbg.reduce.rewriting import Blocks, map_edges, map_instructions

EdgeKey = tuple[str, str]  # an edge's source and target


def _is_uniform(edge: Edge) -> bool:
    return edge.logical and edge.physical


def cutting(only_uniform: bool) -> Edit:
    def items(blocks: Blocks) -> Iterator[EdgeKey]:
        for block in blocks:
            if not only_uniform or all(map(_is_uniform, block.successors)):
                yield from ((block.name, edge.target) for edge in block.successors)

    def cut(blocks: Blocks, keys: Set[EdgeKey]) -> Blocks:
        return map_edges(blocks, lambda block, edge: None if (block.name, edge.target) in keys else edge)

    return Edit(items, cut)


def _divergent_regions(blocks: Blocks) -> Iterator[frozenset[EdgeKey]]:
    """The edges that are not uniform, grouped by the divergent branch that they belong to."""
    edges = [(block.name, edge) for block in blocks for edge in block.successors]
    edge_keys = [(source, edge.target) for source, edge in edges if not _is_uniform(edge)]
    has_lanes = {blocks[0].name, *(edge.target for _, edge in edges if edge.logical)}
    # A block with lanes has two ends, which are apart.
    ends = [(source, f"into {target}" if target in has_lanes else target) for source, target in edge_keys]
    region_of = {end: index for index, group in enumerate(connected(chain(*ends), ends)) for end in group}
    regions: dict[int, list[EdgeKey]] = defaultdict(list)
    for edge_key in edge_keys:
        regions[region_of[edge_key[0]]].append(edge_key)
    return map(frozenset, regions.values())


def _made_uniform(blocks: Blocks, regions: Set[frozenset[EdgeKey]]) -> Blocks:
    """The wave goes where the lanes go."""
    edge_keys = {edge_key for region in regions for edge_key in region}

    def changed(block: Block, edge: Edge) -> Edge | None:
        if (block.name, edge.target) not in edge_keys:
            return edge
        return replace(edge, physical=True) if edge.logical else None

    return map_edges(blocks, changed)


class _Graph:
    """Blocks that can be taken out one after another, each at the cost of its own edges."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = {block.name: block for block in blocks}
        incoming = incoming_edges(blocks)
        self._incoming = {name: dict(incoming[name]) for name in self.blocks}

    def bypass(self, name: str, only_uniform: bool) -> None:
        """Redirect the edges into an empty block to its successors, unless that multiplies them."""
        incoming = {source: edge for source, edge in self._incoming[name].items() if source != name}
        outgoing = [edge for edge in self.blocks[name].successors if edge.target != name]
        if not incoming or len(incoming) * len(outgoing) > len(incoming) + len(outgoing):
            return
        is_straight = len(outgoing) == 1 and all(map(_is_uniform, [*incoming.values(), *outgoing]))
        if only_uniform and not is_straight:
            return
        for edge in outgoing:
            if _has_phis(self.blocks[edge.target]) and self._incoming[edge.target].keys() & incoming.keys():
                return
        del self.blocks[name]
        for source, first in incoming.items():
            self._redirect(source, first, outgoing)
        for edge in outgoing:
            self._rename_source(edge.target, name, list(incoming))

    def _redirect(self, source: str, first: Edge, successors: list[Edge]) -> None:
        edges = {edge.target: edge for edge in self.blocks[source].successors if edge.target != first.target}
        for second in successors:
            known = edges.get(second.target, Edge(second.target, False, False))
            logical = known.logical or (first.logical and second.logical)
            physical = known.physical or (first.physical and second.physical)
            if logical or physical:
                edge = replace(first, target=second.target, logical=logical, physical=physical)
                edges[second.target] = self._incoming[second.target][source] = edge
        self.blocks[source] = replace(self.blocks[source], successors=tuple(edges.values()))

    def join_to_predecessor(self, name: str) -> None:
        block, incoming = self.blocks[name], self._incoming[name]
        if len(incoming) != 1 or name in incoming:
            return
        [(source, edge)] = incoming.items()
        before = self.blocks[source]
        if len(before.successors) == 1 and _is_uniform(edge):
            code = tuple(instruction for instruction in before.instructions if not instruction.branch)
            code += block.instructions
            self.blocks[source] = replace(before, instructions=code, successors=block.successors)
            del self.blocks[name]
            for onward in block.successors:
                self._incoming[onward.target][source] = onward
                self._rename_source(onward.target, name, [source])

    def _rename_source(self, target: str, old: str, new: list[str]) -> None:
        def renamed(phi: Instruction) -> Instruction:
            pairs = zip(phi.sources, phi.uses, strict=True)
            uses = {name: use for source, use in pairs for name in (new if source == old else [source])}
            return replace(phi, sources=tuple(uses), uses=tuple(uses.values()))

        self._incoming[target].pop(old, None)
        [self.blocks[target]] = map_instructions(
            (self.blocks[target],), lambda phi: renamed(phi) if old in phi.sources else phi
        )


def _has_phis(block: Block) -> bool:
    return any(instruction.role is Role.PHI for instruction in block.instructions)


def _is_empty(block: Block) -> bool:
    return all(instruction.branch for instruction in block.instructions)


def _block_removal(applies: Callable[[Block], bool], remove: Callable[[_Graph, str], None]) -> Edit:
    def items(blocks: Blocks) -> Iterator[str]:
        return (block.name for block in blocks[1:] if applies(block))

    def removed(blocks: Blocks, names: Set[str]) -> Blocks:
        graph = _Graph(blocks)
        for name in filter(names.__contains__, items(blocks)):
            remove(graph, name)
        return tuple(graph.blocks.values())

    return Edit(items, removed)


def bypassing(only_uniform: bool) -> Edit:
    return _block_removal(_is_empty, lambda graph, name: graph.bypass(name, only_uniform))


def is_runnable(blocks: Blocks) -> bool:
    """Whether the wave can end from everywhere, and can follow each lane. The validator asks neither."""
    successors = {block.name: [edge.target for edge in block.successors if edge.physical] for block in blocks}
    incoming = incoming_edges(blocks)
    exits = [block.name for block in blocks if not block.successors]
    ending = reachable(exits, lambda name: (source for source, edge in incoming[name] if edge.physical))
    if not len(ending) == len(reachable_blocks(blocks, physical=True)) == len(blocks):
        return False
    has_lanes = reachable_blocks(blocks, physical=False)
    return all(
        block.name in has_lanes and (edge.physical or _leads_to(block.name, edge.target, successors))
        for block in blocks
        for edge in block.successors
        if edge.logical
    )


def _leads_to(source: str, target: str, successors: dict[str, list[str]]) -> bool:
    return target in reachable(successors[source], lambda name: () if name == target else successors[name])


MAKE_UNIFORM = Edit(_divergent_regions, _made_uniform)
JOIN_BLOCKS = _block_removal(lambda block: not _has_phis(block), _Graph.join_to_predecessor)
