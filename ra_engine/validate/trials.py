"""Questions that are tried on obligations of their own, so that a "no" is not taken for a failure."""

from ra_engine.validate.allocated_state import AllocatedState, Read
from ra_engine.validate.failures import Failure, Kind
from ra_engine.validate.flow import Flow
from ra_engine.validate.obligations import Obligations
from ra_engine.validate.terms import GARBAGE


def commuted_reads(allocated: AllocatedState, proven: Obligations) -> list[Read]:
    """For each instruction whose uses commute, those of the order that fits best."""
    if not allocated.alternatives:
        return []
    # A wrong order is expensive to refute, so the others are tried only where the given one fails.
    given = proven.trial()
    given.solve(read for orders in allocated.alternatives for read in orders[0])
    chosen: list[Read] = []
    mismatched = []
    for orders in allocated.alternatives:
        if not given.all_hold and any(map(given.first_wrong_cell, orders[0])):
            mismatched.append(orders)
        else:
            chosen += orders[0]
    trial = proven.trial()
    trial.solve(read for orders in mismatched for reads in orders for read in reads)
    for orders in mismatched:
        chosen += min(orders, key=lambda reads: sum(bool(trial.first_wrong_cell(read)) for read in reads))
    return chosen


def overlaps_nothing_defined(failure: Failure, allocated: AllocatedState, flow: Flow) -> bool:
    """An early result may lie over those bytes of an input that are undefined on every path."""
    site, index, location = failure.site, failure.operand, failure.location
    if failure.kind != Kind.EARLY_CLOBBER or site is None or index is None or location is None:
        return False
    instruction = allocated.survey.instructions[allocated.survey.positions[site.instruction]]
    partner = allocated.partner(instruction, site.block)
    if partner is None or index >= len(partner.reads) or partner.instruction.uses[index].undefined:
        return False
    results = [result.location for result in instruction.defs if result.location]
    names = [
        name
        for piece, name in enumerate(partner.reads[index])
        if any(map(location.part(piece * allocated.grain, allocated.grain).overlaps, results))
    ]
    if not names:
        return False
    # Only an undefined name agrees with garbage.
    expected = partner.instruction.uses[index]
    read = Read(site.block, instruction, index, expected, names, [GARBAGE] * len(names))
    trial = Obligations(allocated, flow, {})
    trial.solve([read])
    return trial.first_wrong_cell(read) is None
