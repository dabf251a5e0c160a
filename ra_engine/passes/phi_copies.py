"""The copies that bring a phi's sources to its location, for phis of registers or of spill ids."""

from collections import defaultdict
from collections.abc import Sequence

from ra_engine.analysis.storage import is_spill_id
from ra_engine.ir.cfg import ControlFlow, Flows
from ra_engine.ir.code import Block, Instruction, Value
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, branch_of, changed, phis_of
from ra_engine.passes.operands import Pair, as_source, whole


def with_phi_copies(
    blocks: Sequence[Block], context: Context, in_memory: bool
) -> tuple[tuple[Block, ...], dict[int, tuple[Instruction, str]]]:
    """For the phis of registers or of spill ids. Also returns the new copies by id, and what each does."""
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
        edits.at_end[source].append(copy := context.new_move(*pairs))
        made[copy.id] = copy, f"copy the sources of the phis of {name} at the end of {source}"
    for name, pairs in arriving.items():
        edits.at_start[name].append(copy := context.new_move(*pairs))
        made[copy.id] = copy, f"copy the results of the phis of {name}"
    return edits.apply(blocks), made


def _may_outlive_the_copies(result: Value, block: str, flow: ControlFlow) -> bool:
    """Whether a predecessor's branch, or another of its successors, may still want the old result."""
    for source in flow.predecessors[block]:
        branch = branch_of(flow.blocks[source])
        if len(flow.successors[source]) > 1 or (branch and any(use.value == result for use in branch.uses)):
            return True
    return False
