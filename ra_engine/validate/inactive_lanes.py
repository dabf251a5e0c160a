"""A write by the whole wave also reaches the lanes that sit out the block.

b0:    %x@v1 = ...     a lane that takes the other leg keeps %x in v1 meanwhile,
then:  @v1.lane3 = spill ...     and loses it here, although its own path never passes this block
else:  use %x@v1
"""

from collections import defaultdict
from collections.abc import Iterator

from ra_engine.ir.code import Instruction
from ra_engine.ir.text.write import value_text
from ra_engine.validate.allocated_state import Places
from ra_engine.validate.cells import is_virtual
from ra_engine.validate.flow import Crossing, Flow
from ra_engine.validate.obligations import Obligations
from ra_engine.validate.terms import GARBAGE
from ra_engine.validate.verdict import Failure, Kind, Site, Step


def sleeping_clobbers(places: Places, flow: Flow, obligations: Obligations) -> Iterator[Failure]:
    writers = _wave_writers(places, flow) if places.side_effects.possible else {}
    reported = set()
    for block in reversed(flow.order) if writers else ():
        entering = flow.entering[block]
        if all(crossing.logical and crossing.physical for crossing in entering):
            continue
        at_risk = sorted(
            pair for pair in obligations.at_entry.get(block, ()) if pair[1] in writers and pair[0] >= 0
        )
        for crossing in entering if at_risk else ():
            passed = _passed_meanwhile(crossing, flow)
            for name, cell in at_risk:
                for other in sorted(passed & writers[cell].keys()):
                    writer = writers[cell][other]
                    if writer.id not in reported and obligations.before(crossing, (name, GARBAGE)) != []:
                        reported.add(writer.id)
                        yield _failure(places, crossing, Site.of(writer, other), writer, name, cell)


def _wave_writers(places: Places, flow: Flow) -> dict[int, dict[str, Instruction]]:
    """For each cell of a lane's register, the blocks in which the wave overwrites it."""
    writers: dict[int, dict[str, Instruction]] = defaultdict(dict)
    for block in flow.order:
        for instruction in flow.blocks[block].instructions:
            for definition in instruction.defs:
                for cell in places.lane_cells_lost_to(definition):
                    writers[cell].setdefault(block, instruction)
    return writers


def _passed_meanwhile(crossing: Crossing, flow: Flow) -> set[str]:
    """The blocks that the wave may run while a lane waits on a forward edge."""
    target = crossing.edge.target
    if not crossing.logical or flow.order[target] >= flow.order[crossing.source]:
        return set()
    passed: set[str] = set()
    work = [crossing.source]
    while work:
        for onward in flow.leaving[work.pop()]:
            name = onward.edge.target
            if onward.physical and name not in passed and flow.order[name] > flow.order[target]:
                passed.add(name)
                work.append(name)
    return passed


def _failure(
    places: Places, crossing: Crossing, site: Site, writer: Instruction, name: int, cell: int
) -> Failure:
    target = places.names.target
    place, owner = places.cells.place(cell), places.names.cells.place(name)
    register = target.register(place.file, place.start // target.files[place.file].size)
    where = target.describe(register)
    value = value_text(owner.file[1:]) if is_virtual(owner) else target.describe(owner)
    message = (
        f"{writer.opcode} at {site} writes {where} for the whole wave, while some lanes keep {value} there."
    )
    step = Step(f"Those lanes wait on their way from {crossing.source} to {crossing.edge.target}.", site)
    return Failure(
        Kind.SLEEPING_CLOBBER, message, site, None, register, where, value, None, site, (), (step,)
    )
