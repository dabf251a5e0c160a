"""A paired phi is a read on each of its edges, and then answers for its own result.

So one wrong source is one failure, and does not flood the loop behind it.
"""

from ra_engine.ir.code import PHI, Instruction, Operand
from ra_engine.validate.allocated_state import Places, Read
from ra_engine.validate.flow import Crossing, Flow
from ra_engine.validate.obligations import Pair, can_cross


def phi_reads(places: Places, flow: Flow) -> tuple[list[Read], dict[str, set[Pair]]]:
    """The reads, and the pairs that each block's phis vouch for."""
    reads = []
    vouched: dict[str, set[Pair]] = {}
    for block in reversed(flow.order):
        for phi in flow.blocks[block].instructions:
            partner = places.partner(phi, block) if phi.role is PHI else None
            if partner is None or (places.is_own_reference and partner.instruction.defs[0].value is None):
                continue
            names, cells = places.names.cells_of(partner.instruction.defs[0]), places.cells_of(phi.defs[0])
            if len(cells) < len(names):
                continue
            pairs = list(zip(names, cells, strict=False))
            vouched.setdefault(block, set()).update(pairs)
            for crossing in flow.entering[block]:
                is_listed = crossing.source in phi.sources
                # A logical edge with no source is a failure of its own.
                if (is_listed or (phi.uses and not crossing.logical)) and can_cross(crossing, pairs[0]):
                    index = phi.sources.index(crossing.source) if is_listed else 0
                    expected = _reference_source(partner.instruction, crossing, flow)
                    places.checked += is_listed and bool(expected.value)
                    if is_listed and phi.uses[index].value != expected.value:
                        places.renamed.append(Read(block, phi, index, expected, (), ()))
                    wanted = [crossing.names.get(name, name) for name in names]
                    found = [crossing.places.get(cell, cell) for _, cell in pairs]
                    if wanted != found:
                        reads.append(Read(block, phi, index, expected, wanted, found, False, crossing.source))
    return reads, vouched


def _reference_source(phi: Instruction, crossing: Crossing, flow: Flow) -> Operand:
    """The reference's source for an edge, which may have had blocks added on it."""
    passed = set()
    while crossing.source not in phi.sources and crossing not in passed and flow.entering[crossing.source]:
        passed.add(crossing)
        crossing = flow.entering[crossing.source][0]
    return phi.uses[phi.sources.index(crossing.source)] if crossing.source in phi.sources else phi.defs[0]
