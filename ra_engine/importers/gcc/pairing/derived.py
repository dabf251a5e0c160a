"""What the unpaired instructions of a block have computed, for the anchor that reads it.

x1 = x0 + 4096          x1 stands for "x0, as it is now, plus 4096"
x0 = [sp+8]             so if the load below needs that x0, it must be kept in a temporary
x2 = [x1]
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from msgspec import structs

from ra_engine.importers.gcc.constants import Step, units
from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.importers.gcc.rtl.nodes import TEMPORARY, Const, Node, Place, rebuilt


@dataclass(eq=False)
class Derivation:
    expression: Node  # its registers are inputs
    place: Place
    position: int  # of its instruction in the block
    reads_memory: bool
    is_repeat: bool = False
    uses: list[bool] | None = None  # shared by its copies: whether an anchor took it apart


@dataclass(eq=False)
class Input:
    """A register at the time when an unpaired instruction read it."""

    place: Place
    step: Step
    position: int
    value: Const | None
    derivation: Derivation | None
    is_kept: bool = False


class Derivations:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._numbers = count()
        self.inputs: dict[int, Input] = {}  # by the number of the temporary that stands for each
        self._held: dict[int, Derivation] = {}  # by unit
        self._written: dict[int, int] = {}  # by unit: the position of the last write
        self.known: Mapping[Place, Const] = {}

    def temporary(self, like: Place) -> Place:
        return Place(TEMPORARY, next(self._numbers), like.mode, like.size, like.size, original=like.original)

    def value(self, place: Place) -> Const | None:
        if place.space is TEMPORARY:
            return self.inputs[place.number].value if place.number in self.inputs else None
        return self.known.get(place)

    def of(self, place: Place) -> Derivation | None:
        if place.space is TEMPORARY and place.number in self.inputs:
            return self.inputs[place.number].derivation
        if not self._held:
            return None
        first, *others = self._units(place)
        found = self._held.get(first)
        if found is None or any(self._held.get(unit) is not found for unit in others):
            return None
        held = found.place
        return (
            found
            if (held.number, held.offset, held.size) == (place.number, place.offset, place.size)
            else None
        )

    def expression(self, place: Place) -> tuple[Node, bool] | None:
        found = self.of(place)
        return (found.expression, found.is_repeat) if found else None

    def frozen(self, node: Node, step: Step, position: int) -> Node:
        """With an input in place of each register."""
        if type(node) is not Place:
            return rebuilt(node, lambda below: self.frozen(below, step, position))
        if node.space is TEMPORARY:
            return node
        standing = structs.replace(self.temporary(node), variable=node.variable)
        self.inputs[standing.number] = Input(node, step, position, self.value(node), self.of(node))
        return standing

    def is_unchanged(self, read: Input) -> bool:
        return all(self._written.get(unit, -1) < read.position for unit in self._units(read.place))

    def write(self, place: Place, position: int, derivation: Derivation | None = None) -> None:
        if derivation and derivation.place != place:
            derivation = Derivation(**{**vars(derivation), "place": place})
        for unit in self._units(place):
            self._written[unit] = position
            if derivation:
                self._held[unit] = derivation
            else:
                self._held.pop(unit, None)

    def forget(self, everything: bool) -> None:
        """After a call, all. After another effect, what was loaded."""
        self._held = {
            unit: derivation
            for unit, derivation in self._held.items()
            if not (everything or derivation.reads_memory)
        }

    def _units(self, place: Place) -> list[int]:
        return [-1 - place.number] if place.space is TEMPORARY else list(units(place, self._machine))
