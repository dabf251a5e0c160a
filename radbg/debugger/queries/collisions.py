"""Whose decision is to blame where an instruction overwrites a value that is still needed.

Of two values that collide, the one that was placed later should have avoided the other:

    decision 7: r2 for %x          %x@r2 = load
    decision 3: r2 for %y          %y@r2 = add       the cause, but 7 is the decision
                                   store %x@r2

A clobber or a fixed result has no choice, so there it is always the victim's.
"""

from collections.abc import Iterable, Sequence

from ra_engine.ir.code import Instruction, Operand
from ra_engine.ir.target import Location


def overwritten(cause: Instruction, holders: Iterable[Instruction], read: Location | None) -> list[Operand]:
    """The definitions that held the right value where the cause writes: where it is `read`, if there."""
    written = [each.location for each in cause.defs if each.location] + list(cause.clobbers)
    if read and any(map(read.overlaps, written)):
        written = [read]
    return [
        definition
        for holder in holders
        for definition in holder.defs
        if holder.id != cause.id and definition.location and any(map(definition.location.overlaps, written))
    ]


def had_a_choice(cause: Instruction, victims: Sequence[Operand]) -> bool:
    chosen = (each.location for each in cause.defs if each.location and not each.fixed)
    return any(victim.location and place.overlaps(victim.location) for place in chosen for victim in victims)
