"""Copy each phi's sources at the end of their predecessors, so that a phi and its sources can always join.

Requires: split edges. Changes: each source is a new value that only its phi reads.

    b1: ...                              b1: %a.1, %b.1 = parallel-copy %b, %a
    b2: %a = phi %b from b1, ...    =>   b2: %a = phi %a.1 from b1, ...
        %b = phi %a from b1, ...             %b = phi %b.1 from b1, ...
"""

from dataclasses import replace

from ra_engine.ir.run import Snapshot
from ra_engine.passes.context import Context
from ra_engine.passes.phi_copies import with_phi_copies


def phi_moves(snapshot: Snapshot, context: Context) -> Snapshot:
    blocks, copies = with_phi_copies(snapshot.blocks, context, in_memory=False)
    for number, (text, values) in copies.items():
        context.decide("copy", text, "", "a phi and its sources share a register", values, [number])
    return replace(snapshot, blocks=blocks)
