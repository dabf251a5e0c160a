"""The validator's oracle: runs snapshots on concrete bytes, and compares what they do.

It shares no logic with the validator. It knows nothing of names reaching uses, and sees only the paths
that it takes: a disagreement proves a program wrong, while agreement proves nothing.
"""

from dataclasses import dataclass
from itertools import zip_longest

from ra_engine.ir.code import Operand, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target
from ra_engine.oracle.machine import Machine, NoSuchEdge, operations
from ra_engine.oracle.paths import PathChooser, Visit
from ra_engine.oracle.semantics import Effect
from ra_engine.oracle.storage import Data, part

MOST_PATHS = 8


@dataclass(frozen=True)
class Disagreement:
    message: str
    instruction: int | None  # the first effect that differs; None where the control flow does
    path: tuple[str, ...]  # the blocks from the entry to it

    def __str__(self) -> str:
        return self.message


def disagreement(
    target: Target, before: Snapshot, after: Snapshot, seed: int = 0, paths: int = MOST_PATHS
) -> Disagreement | None:
    """The first effect of `before` that `after` lacks or has with other data, on up to so many paths.

    `before` runs on its names if it is a reference; `after` always runs on its locations. Bytes that
    are undefined in `before` agree with anything.
    """
    known = {block.name for block in before.blocks}
    first = Machine(target, before, known, (before, after), seed, by_name=before.reference is None)
    second = Machine(target, after, known, (before, after), seed, by_name=False)
    for path in PathChooser(before.blocks, seed).covering_paths(paths):
        first.run(path)
        try:
            second.run(path)
        except NoSuchEdge as error:
            return Disagreement(f"in {after.name}, {error}", None, _names(path))
        if difference := _first_difference(first, second):
            number, expected, actual = difference
            found = f"reads {hexadecimal(actual.data)}" if actual else "does not run"
            message = (
                f"{operations(before)[number].opcode} at {path[expected.visit].block}:{number} reads "
                f"{hexadecimal(expected.data)} in {before.name}, but {found} in {after.name}"
            )
            return Disagreement(message, number, _names(path[: expected.visit + 1]))
    return None


class State:
    """The machine's bytes, lowest first, just before an instruction. None is an undefined byte."""

    def __init__(self, target: Target, machine: Machine, path: list[Visit]) -> None:
        self.path = _names(path)
        self.active = path[-1].active  # if not, the lane's registers are as it left its last block
        self._target = target
        self._machine = machine

    def location(self, location: Location) -> Data:
        data: list[int | None] = [None] * location.size
        physical = self._target.files[location.file].physical
        for offset, cells in self._machine.storage.within(location, physical):
            found = self._machine.cells[cells]
            data[offset : offset + len(found)] = found
        return data

    def value(self, value: Value) -> Data:
        """A value that has no location yet. For one that has, ask for the location or an operand."""
        return self._read(self._machine.storage.of_value(value))

    def operand(self, operand: Operand) -> Data:
        return self._read(part(self._machine.storage.of_operand(operand), 0, operand.size))

    def _read(self, cells: slice) -> Data:
        """Cells that were laid out only after the run, such as a new constant's, are as they start."""
        return self._machine.cells[cells] or self._machine.storage.initial[cells]


def run_until(
    target: Target, snapshot: Snapshot, instruction: int, seed: int = 0, reference: Snapshot | None = None
) -> State | None:
    """Steers the branches to the instruction and stops before it. None where no path leads there.

    With `reference`, operations compute what they do there, so that passes show the same numbers.
    """
    places = (
        (block.name, position)
        for block in snapshot.blocks
        for position, code in enumerate(block.instructions)
        if code.id == instruction
    )
    goal, position = next(places, (None, 0))
    path = PathChooser(snapshot.blocks, seed).path_to(goal) if goal is not None else None
    if path is None:
        return None
    known = {block.name for block in snapshot.blocks}
    machine = Machine(target, snapshot, known, (reference or snapshot, snapshot), seed, by_name=False)
    machine.run(path, stop=position)
    return State(target, machine, path)


def hexadecimal(data: Data) -> str:
    """Little-endian words of four bytes, with ?? for an undefined byte."""
    words = (reversed(data[start : start + 4]) for start in range(0, len(data), 4))
    texts = ("".join("??" if byte is None else f"{byte:02x}" for byte in word) for word in words)
    return " ".join(texts) or "nothing"


def _first_difference(first: Machine, second: Machine) -> tuple[int, Effect, Effect | None] | None:
    differences = []
    for number, effects in first.semantics.effects.items():
        others = second.semantics.effects.get(number, [])
        if effects != others:
            pairs = zip_longest(effects, others[: len(effects)])
            differences += [(number, one, other) for one, other in pairs if not _agree(one, other)][:1]
    return min(differences, key=lambda difference: difference[1].visit, default=None)


def _agree(expected: Effect, actual: Effect | None) -> bool:
    if actual is None or actual.visit != expected.visit:
        return False
    return all(byte is None or byte == other for byte, other in zip_longest(expected.data, actual.data))


def _names(path: list[Visit]) -> tuple[str, ...]:
    return tuple(visit.block for visit in path)
