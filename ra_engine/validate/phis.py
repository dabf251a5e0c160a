"""A paired phi is a read on each of its edges, and then answers for its own result.

So one wrong source is one failure, and does not flood the loop behind it.
"""

from ra_engine.ir.code import Instruction, Operand
from ra_engine.validate.allocated_state import AllocatedState, Read
from ra_engine.validate.flow import EdgeState, Flow
from ra_engine.validate.obligations import Pair, can_cross


def phi_reads(allocated: AllocatedState, flow: Flow) -> tuple[list[Read], dict[str, set[Pair]]]:
    """The reads, and the pairs that each block's phis answer for."""
    reads = []
    phi_pairs: dict[str, set[Pair]] = {}
    for block in reversed(flow.order):
        for phi in allocated.survey.phis[block]:
            partner = allocated.partner(phi, block)
            if partner is None or (allocated.is_own_reference and partner.instruction.defs[0].value is None):
                continue
            names = allocated.reference.cells_of(partner.instruction.defs[0])
            cells = allocated.cells_of(phi.defs[0])
            if len(cells) < len(names):
                continue
            pairs = list(zip(names, cells, strict=False))
            phi_pairs.setdefault(block, set()).update(pairs)
            for edge in flow.entering[block]:
                is_listed = edge.source in phi.sources
                # A logical edge with no source is a failure of its own.
                if (is_listed or (phi.uses and not edge.logical)) and can_cross(edge, pairs[0]):
                    index = phi.sources.index(edge.source) if is_listed else 0
                    expected = _reference_source(partner.instruction, edge, flow)
                    allocated.checked += is_listed and bool(expected.value)
                    if is_listed and phi.uses[index].value != expected.value:
                        allocated.renamed.append(Read(block, phi, index, expected, (), ()))
                    wanted = [edge.names.get(name, name) for name in names]
                    found = [edge.places.get(cell, cell) for _, cell in pairs]
                    if wanted != found:
                        reads.append(Read(block, phi, index, expected, wanted, found, source=edge.source))
    return reads, phi_pairs


def _reference_source(phi: Instruction, edge: EdgeState, flow: Flow) -> Operand:
    """The reference's source for an edge, which may have had blocks added on it."""
    passed = set()
    while edge.source not in phi.sources and edge not in passed and flow.entering[edge.source]:
        passed.add(edge)
        edge = flow.entering[edge.source][0]
    return phi.uses[phi.sources.index(edge.source)] if edge.source in phi.sources else phi.defs[0]
