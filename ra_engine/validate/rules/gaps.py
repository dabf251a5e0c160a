"""What keeps a function that has no failure from being proven."""

from collections.abc import Iterator, Sequence
from itertools import filterfalse
from operator import attrgetter

from ra_engine.ir.code import Block
from ra_engine.ir.run import Snapshot
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.failures import Gap, GapKind, Site, Verdict


def first_gap(verdicts: Sequence[Verdict]) -> Gap | None:
    """Why a function with these passes is not proven, if it is not. Only the last must have all locations."""
    for verdict in verdicts:
        for gap in verdict.gaps:
            if gap.kind is not GapKind.NO_LOCATION or verdict is verdicts[-1]:
                return gap
    if verdicts and verdicts[-1].unchecked and not verdicts[-1].checked:
        return Gap(GapKind.NOTHING_CHECKED, next(iter(verdicts[-1].unchecked_sites), None))
    return None


def unjudged_instructions(snapshot: Snapshot) -> Iterator[Gap]:
    for block in snapshot.blocks:
        for instruction in block.instructions:
            if instruction.unchecked is not None:
                yield Gap(GapKind.UNJUDGED, Site.of(instruction, block.name), instruction.unchecked)


def forgotten_edges(snapshot: Snapshot, unreachable: Sequence[Block]) -> Iterator[Gap]:
    """A compiler prints its own graph, in which such a block is dead. Edges written by hand get forgotten."""
    if unreachable and not snapshot.trusted and not any(i.signature for i in snapshot.instructions()):
        for block in unreachable:
            readers = (i for i in block.instructions if any(use.value or use.location for use in i.uses))
            if reader := next(readers, None):
                yield Gap(GapKind.UNREACHABLE, Site.of(reader, block.name))


def value_without_location(allocated: AllocatedState, reachable: Sequence[Block]) -> Iterator[Gap]:
    """The first, if any. A program that no pass has begun to allocate lacks nothing."""
    operands, target = allocated.survey.operands, allocated.reference.target
    if allocated.snapshot.chained:
        return
    if allocated.is_own_reference and not any(
        operand.value
        and operand.location
        and not operand.fixed
        and not target.files[operand.location.file].is_memory
        for operand in operands
    ):
        return
    nowhere = filterfalse(attrgetter("location"), operands)
    for block in reachable if any(map(attrgetter("value"), nowhere)) else ():
        for instruction in block.instructions:
            for operand in instruction.defs + instruction.uses:
                if operand.value and not (operand.location or operand.undefined or operand.unchecked):
                    yield Gap(GapKind.NO_LOCATION, Site.of(instruction, block.name), operand.value.name)
                    return
