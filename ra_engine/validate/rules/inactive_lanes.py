"""A write by the whole wave also reaches the lanes that sit out the block.

b0:    %x@v1 = ...     a lane that takes the other leg keeps %x in v1 meanwhile,
then:  @v1.lane3 = spill ...     and loses it here, although its own path never passes this block
else:  use %x@v1
"""

from collections import defaultdict
from collections.abc import Iterator

from ra_engine.ir.cfg import reachable
from ra_engine.ir.code import Instruction
from ra_engine.ir.target import Location
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.failures import Failure, InactiveLaneClobber, Site
from ra_engine.validate.flow import EdgeState, Flow
from ra_engine.validate.obligations import Obligations
from ra_engine.validate.terms import GARBAGE


def inactive_lane_clobbers(
    allocated: AllocatedState, flow: Flow, obligations: Obligations
) -> Iterator[Failure]:
    writers = wave_writers(allocated, flow) if allocated.side_effects.possible else {}
    reported = set()
    for block in reversed(flow.order) if writers else ():
        entering = flow.entering[block]
        if all(edge.logical and edge.physical for edge in entering):
            continue
        at_risk = sorted(
            pair for pair in obligations.at_entry.get(block, ()) if pair[1] in writers and pair[0] >= 0
        )
        for edge in entering if at_risk else ():
            passed = _passed_meanwhile(edge, flow)
            for name, cell in at_risk:
                for other in sorted(passed & writers[cell].keys()):
                    writer = writers[cell][other]
                    if writer.id not in reported and obligations.before(edge, (name, GARBAGE)) != []:
                        reported.add(writer.id)
                        yield InactiveLaneClobber(
                            site=Site.of(writer, other),
                            location=_register_of(cell, allocated),
                            victim=allocated.reference.cells.place(name),
                            edge=(edge.source, edge.target),
                        )


def wave_writers(allocated: AllocatedState, flow: Flow) -> dict[int, dict[str, Instruction]]:
    """For each cell of a lane's register, the blocks in which the wave overwrites it."""
    writers: dict[int, dict[str, Instruction]] = defaultdict(dict)
    for block in flow.order:
        for instruction in flow.blocks[block].instructions:
            for definition in instruction.defs:
                for cell in allocated.lane_cells_lost_to(definition):
                    writers[cell].setdefault(block, instruction)
    return writers


def _passed_meanwhile(edge: EdgeState, flow: Flow) -> set[str]:
    """The blocks that the wave may run while a lane waits on a forward edge."""
    target = edge.target
    if not edge.logical or flow.order[target] >= flow.order[edge.source]:
        return set()

    def onward(block: str) -> list[str]:
        later = [out.target for out in flow.leaving[block] if out.physical]
        return [name for name in later if flow.order[name] > flow.order[target]]

    return set(reachable(onward(edge.source), onward))


def _register_of(cell: int, allocated: AllocatedState) -> Location:
    target, place = allocated.reference.target, allocated.cells.place(cell)
    return target.register(place.file, target.files[place.file].numbers(place)[0])
