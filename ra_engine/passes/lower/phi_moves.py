"""Copy each phi's sources at the end of their predecessors, so that a phi and its sources can always join.

Requires: room on edges. Changes: each source is a new value that only its phi reads.

    b1: ...                              b1: %a.1, %b.1 = parallel-copy %b, %a
    b2: %a = phi %b from b1, ...    =>   b2: %a = phi %a.1 from b1, ...
        %b = phi %a from b1, ...             %b = phi %b.1 from b1, ...
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ra_engine.ir.cfg import ControlFlow, Flows
from ra_engine.ir.code import Block, Value
from ra_engine.ir.run import Snapshot
from ra_engine.passes.context import Context
from ra_engine.passes.editing import (
    Edits,
    Pair,
    as_source,
    branch_of,
    changed,
    is_spill_id,
    move,
    phis_of,
    whole,
)


def phi_moves(snapshot: Snapshot, context: Context) -> Snapshot:
    blocks, copies = with_phi_copies(snapshot.blocks, context, in_memory=False)
    for number, (text, values) in copies.items():
        context.decide("copy", text, "", "a phi and its sources share a register", values, [number])
    return replace(snapshot, blocks=blocks)


def with_phi_copies(
    blocks: Sequence[Block], context: Context, in_memory: bool
) -> tuple[tuple[Block, ...], dict[int, tuple[str, list[Value]]]]:
    """For the phis of registers or of spill ids. Also returns what each new copy does, and to whom."""
    flows, edits, target = Flows(blocks), Edits(), context.target
    leaving: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    arriving: dict[str, list[Pair]] = defaultdict(list)
    for block in blocks:
        for phi in phis_of(block):
            result = phi.defs[0].value
            if result is None or is_spill_id(result, target) != in_memory:
                continue
            flow = flows.along(target.classes[result.cls].physical)
            uses = list(phi.uses)
            for index, source in enumerate(phi.sources):
                if block.name in flow.successors[source]:
                    uses[index] = whole(context.new_value(result))
                    leaving[source, block.name].append((uses[index], as_source(phi.uses[index])))
            defs = phi.defs
            if _may_outlive_the_copies(result, block.name, flow):
                defs = (whole(context.new_value(result)),)
                arriving[block.name].append((phi.defs[0], defs[0]))
            edits.replaced[phi.id] = changed(phi, defs, uses)
    made = {}
    for (source, name), pairs in leaving.items():
        edits.at_end[source].append(copy := move(context.new_id(), pairs, target))
        made[copy.id] = f"copy the sources of the phis of {name} at the end of {source}", _values(pairs)
    for name, pairs in arriving.items():
        edits.at_start[name].append(copy := move(context.new_id(), pairs, target))
        made[copy.id] = f"copy the results of the phis of {name}", _values(pairs)
    return edits.apply(blocks), made


def _values(pairs: list[Pair]) -> list[Value]:
    return [each.value for pair in pairs for each in pair if each.value]


def _may_outlive_the_copies(result: Value, block: str, flow: ControlFlow) -> bool:
    """Whether a predecessor's branch, or another of its successors, may still want the old result."""
    for source in flow.predecessors[block]:
        branch = branch_of(flow.blocks[source])
        if len(flow.successors[source]) > 1 or (branch and any(use.value == result for use in branch.uses)):
            return True
    return False
