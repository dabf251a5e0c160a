"""Questions that are tried on obligations of their own, so that a "no" is not taken for a failure."""

from ra_engine.validate.allocated_state import Places, Read
from ra_engine.validate.flow import Flow
from ra_engine.validate.obligations import Obligations, Pair
from ra_engine.validate.terms import GARBAGE
from ra_engine.validate.verdict import Failure, Kind


def commuted_reads(places: Places, flow: Flow, vouched: dict[str, set[Pair]]) -> list[Read]:
    """For each instruction whose uses commute, those of the order that fits best."""
    # A wrong order is dear to refute, so the others are tried only where the given one fails.
    given = Obligations(places, flow, vouched)
    given.solve(read for orders in places.alternatives for read in orders[0])
    chosen: list[Read] = []
    doubtful = []
    for orders in places.alternatives:
        if any(map(given.first_wrong_cell, orders[0])):
            doubtful.append(orders)
        else:
            chosen += orders[0]
    trial = Obligations(places, flow, vouched)
    trial.solve(read for orders in doubtful for reads in orders for read in reads)
    for orders in doubtful:
        chosen += min(orders, key=lambda reads: sum(bool(trial.first_wrong_cell(read)) for read in reads))
    return chosen


def overlaps_nothing_defined(failure: Failure, places: Places, flow: Flow) -> bool:
    """An early result may lie over those bytes of an input that are undefined on every path."""
    site, index, location = failure.site, failure.operand, failure.location
    if failure.kind != Kind.EARLY_CLOBBER or site is None or index is None or location is None:
        return False
    instruction = next(each for each in flow.blocks[site.block].instructions if each.id == site.instruction)
    partner = places.partner(instruction, site.block)
    if partner is None or index >= len(partner.reads) or partner.instruction.uses[index].undefined:
        return False
    results = [each.location for each in instruction.defs if each.location]
    names = [
        name
        for piece, name in enumerate(partner.reads[index])
        if any(map(location.part(piece * places.grain, places.grain).overlaps, results))
    ]
    if not names:
        return False
    # Only an undefined name agrees with garbage.
    read = Read(
        site.block, instruction, index, partner.instruction.uses[index], names, [GARBAGE] * len(names)
    )
    trial = Obligations(places, flow, {})
    trial.solve([read])
    return trial.first_wrong_cell(read) is None
