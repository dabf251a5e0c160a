"""What moved between two allocations of one function, and what each costs."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ra_engine.analysis.cost import PRICES, figures
from ra_engine.ir.code import Role
from ra_engine.ir.text.write import value_text
from radbg.diff.alignment import Alignment, Side

_PLURALS = {"copy": "copies", "remat": "rematerializations"}


class Reassignment(NamedTuple):
    """A value or variable, by its name on the right side, that has another place there."""

    name: str
    was: str
    now: str


class Reassignments(NamedTuple):
    registers: list[Reassignment]
    slots: list[Reassignment]
    frame: list[Reassignment]


def reassignments(alignment: Alignment) -> Reassignments:
    found = Reassignments([], [], list(frame_reassignments(alignment)))
    left, right = alignment.left.function.target, alignment.right.function.target
    for ours in alignment.left.snapshot.instructions():
        theirs = alignment.instructions.get(ours.id)
        for one, other in zip(ours.defs, theirs.instruction.defs if theirs else (), strict=False):
            if not (theirs and one.location and other.location) or one.location == other.location:
                continue
            is_slot = left.files[one.location.file].is_memory
            if is_slot != right.files[other.location.file].is_memory:
                continue
            stored = theirs.instruction.uses[0].value if theirs.instruction.role is Role.SPILL else None
            value = other.value or stored
            name = value_text(value.name) if value else f"{theirs.instruction.opcode} at {theirs.site}"
            reassignment = Reassignment(name, left.describe(one.location), right.describe(other.location))
            (found.slots if is_slot else found.registers).append(reassignment)
    # A mutable value has many definitions.
    return Reassignments(*(list(dict.fromkeys(group)) for group in found))


def frame_reassignments(alignment: Alignment) -> Iterator[Reassignment]:
    """In the order of the left side's frame."""
    ours, theirs = (side.snapshot.tables.frame for side in (alignment.left, alignment.right))
    if ours is None or theirs is None:
        return
    places = {variable.name: f"offset {variable.offset}" for variable in theirs}
    for variable in sorted(ours, key=lambda variable: variable.offset):
        was, now = f"offset {variable.offset}", places.pop(variable.name, "no slot")
        if was != now:
            yield Reassignment(value_text(variable.name), was, now)
    yield from (Reassignment(value_text(name), "no slot", now) for name, now in places.items())


def figures_of(side: Side) -> dict[str, float]:
    """The figures of `radbg stats`, with the spill slots in use and the frame's size."""
    found = figures(side.snapshot, side.function.target)
    frame = side.snapshot.tables.frame or ()
    return {
        "instructions": found.instructions,
        **{f"registers in {file}": count for file, count in found.registers.items()},
        **{f"slots in {file}": count for file, count in _slots_used(side).items()},
        "frame bytes": max((variable.offset + variable.size for variable in frame), default=0),
        **{_PLURALS.get(kind, f"{kind}s"): found.counts[kind] for kind in PRICES},
        "cost": round(found.cost, 2),
    }


def _slots_used(side: Side) -> dict[str, int]:
    files = side.function.target.files
    used: dict[str, set[int]] = {name: set() for name, file in files.items() if file.is_memory}
    for location in {result.location for code in side.snapshot.instructions() for result in code.defs}:
        if location and location.file in used:
            size = files[location.file].size
            used[location.file].update(range(location.start // size, math.ceil(location.end / size)))
    return {name: len(slots) for name, slots in used.items()}


def paired_figures(left: dict[str, float], right: dict[str, float]) -> Iterable[tuple[str, float, float]]:
    """The figures that either side has any of, with the cost last."""
    names = sorted(left | right, key=lambda name: name == "cost")
    found = ((name, left.get(name, 0), right.get(name, 0)) for name in names)
    return [figure for figure in found if any(figure[1:])]
