"""Give every edge that may need code a place for it: the end of its predecessor.

An edge gets a block of its own where its predecessor forks and its successor merges or has phis.
A logical-only edge cannot, for the wave would never run that block. Its code stays in the
predecessor, where it does no harm to the other edges because it only defines new values.
"""

from collections.abc import Sequence

from msgspec import structs

from ra_engine.ir.cfg import Flows
from ra_engine.ir.code import Block, Edge, Role
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, branch_of, changed, phis_of, values_read


def with_split_edges(blocks: Sequence[Block], context: Context) -> tuple[Block, ...]:
    flows = Flows(blocks)
    read = values_read(blocks)
    added: dict[str, dict[str, str]] = {}  # successor -> predecessor -> the block between them
    result = []
    for block in blocks:
        branch = branch_of(block)
        defines = branch is not None and any(definition.value in read for definition in branch.defs)
        # The engine's copies stand right before the branch, whatever `copies_before` says.
        edges = [Edge(edge.target, edge.logical, edge.physical) for edge in block.successors]
        between: dict[str, Block] = {}
        for edge in edges:
            if not edge.physical or edge.target in between:
                continue
            if defines or needs_edge_split(block.name, edge, flows):
                between[edge.target] = Block(context.new_name(f"{block.name}_{edge.target}"), (), (edge,))
                added.setdefault(edge.target, {})[block.name] = between[edge.target].name
        edges = [
            structs.replace(edge, target=between[edge.target].name) if edge.target in between else edge
            for edge in edges
        ]
        result += [_with_successors(block, edges), *between.values()]
    context.edge_blocks.update(name for names in added.values() for name in names.values())
    phis = ((phi, names) for name, names in added.items() for phi in phis_of(flows.physical.blocks[name]))
    edits = Edits()
    for phi, names in phis:
        edits.replaced[phi.id] = changed(phi, sources=tuple(names.get(name, name) for name in phi.sources))
    return edits.apply(result)


def without_empty_edge_blocks(blocks: Sequence[Block], context: Context) -> tuple[Block, ...]:
    """Take back the blocks that got no code. There must be no phis left."""
    onward = {
        block.name: block.successors[0]
        for block in blocks
        if block.name in context.edge_blocks and not block.instructions
    }
    return tuple(
        _with_successors(block, [onward.get(edge.target, edge) for edge in block.successors])
        for block in blocks
        if block.name not in onward
    )


def _with_successors(block: Block, edges: Sequence[Edge]) -> Block:
    return block if tuple(edges) == block.successors else structs.replace(block, successors=tuple(edges))


def needs_edge_split(source: str, edge: Edge, flows: Flows) -> bool:
    code = flows.physical.blocks[edge.target].instructions
    has_phis = bool(code) and code[0].role is Role.PHI
    return any(
        len(flow.successors[source]) > 1 and (has_phis or len(flow.predecessors[edge.target]) > 1)
        for flow in ((flows.physical, flows.logical) if edge.logical else (flows.physical,))
    )
