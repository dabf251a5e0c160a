"""Copy each phi's sources at the end of their predecessors, so that a phi and its sources can always join.

Requires: split edges. Changes: each source is a new value that only its phi reads.

    b1: ...                              b1: %a.1, %b.1 = parallel-copy %b, %a
    b2: %a = phi %b from b1, ...    =>   b2: %a = phi %a.1 from b1, ...
        %b = phi %a from b1, ...             %b = phi %b.1 from b1, ...
"""

from dataclasses import replace
from itertools import chain

from ra_engine.ir.run import Snapshot
from ra_engine.passes.context import Context
from ra_engine.passes.operands import values_of
from ra_engine.passes.phi_copies import with_phi_copies


def phi_moves(snapshot: Snapshot, context: Context) -> Snapshot:
    blocks, copies = with_phi_copies(snapshot.blocks, context, in_memory=False)
    for copy, text in copies.values():
        values = values_of(chain(*zip(copy.defs, copy.uses, strict=True)))
        context.decide("copy", text, "", "a phi and its sources share a register", values, [copy.id])
    return replace(snapshot, blocks=blocks)
