"""Live intervals, which answer every question about interference.

Each instruction has three points: it reads, loses its clobbers, and writes. A block has three more
before its first instruction, where its phis are defined, and three after its last. A range is
half-open, so a value that dies at a read leaves its register to that instruction's result.
"""

from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import accumulate

from ra_engine.analysis.liveness import Liveness
from ra_engine.ir.cfg import Flows
from ra_engine.ir.code import PHI, Block, Instruction, Value
from ra_engine.ir.tables import Ranges
from ra_engine.ir.target import RegisterClass, Target

READ, CLOBBER, WRITE, STEP = 0, 1, 2, 3
Range = tuple[int, int]


def follows_physical_edges(cls: RegisterClass) -> bool:
    return cls.physical


class Intervals:
    def __init__(
        self,
        blocks: Sequence[Block],
        target: Target,
        is_physical: Callable[[RegisterClass], bool] = follows_physical_edges,
        files: Container[str] | None = None,
    ) -> None:
        """Of the values in some files, or in all."""
        self._classes = {name for name, cls in target.classes.items() if files is None or cls.file in files}
        self.blocks = blocks
        self.target = target
        self.flows = Flows(blocks)
        self.entry: dict[str, int] = {}
        self.exit: dict[str, int] = {}
        code = (instruction for block in blocks for instruction in block.instructions)
        values = (operand.value for instruction in code for operand in instruction.defs + instruction.uses)
        # In the order of their first mention.
        self.ranges: dict[Value, list[Range]] = {
            value: [] for value in dict.fromkeys(values) if value and value.cls in self._classes
        }
        self.definitions: dict[Value, list[Instruction]] = {}
        self._positions: list[int] = []  # in the listing, for each step
        self.end = 0
        present = {value.cls for value in self.ranges}
        kinds = [
            Liveness(self.flows.along(physical), classes)
            for physical in (False, True)
            if (classes := {name for name in present if is_physical(target.classes[name]) == physical})
        ]
        self._number()
        self._build(kinds)

    def points(self, block: Block) -> Iterator[tuple[int, Instruction]]:
        """A block's instructions, each with the point at which it reads."""
        first = self.entry[block.name] + STEP
        return zip(range(first, self.exit[block.name], STEP), block.instructions, strict=True)

    def of_all(self, values: Sequence[Value]) -> list[Range]:
        """Where any of the values is live."""
        if len(values) == 1:
            return self.ranges[values[0]]
        return united([live for value in values for live in self.ranges[value]])

    def in_listing(self, ranges: Iterable[Range]) -> Ranges:
        """Sorted ranges as tables give them: by positions in the listing, both ends included."""
        positions = self._positions
        spans: list[Range] = []
        for start, end in ranges:
            first, last = positions[start // STEP], positions[(end - 1) // STEP]
            if spans and first <= spans[-1][1] + 1:
                first, last = spans[-1][0], max(last, spans.pop()[1])
            spans.append((first, last))
        return tuple(spans)

    def _number(self) -> None:
        position = 0
        for block in self.blocks:
            count = len(block.instructions)
            self.entry[block.name] = STEP * len(self._positions)
            self.exit[block.name] = STEP * (len(self._positions) + count + 1)
            last = max(0, position + count - 1)
            self._positions += [min(position, last), *range(position, position + count), last]
            position += count
        self.end = STEP * len(self._positions)

    def _build(self, kinds: list[Liveness]) -> None:
        """One sweep. A range stays open from block to block for as long as its value is live."""
        opened: dict[Value, int] = {}
        carried: set[Value] = set()
        for block in self.blocks:
            entry = self.entry[block.name]
            live_in = set[Value]().union(*(kind.live_in[block.name] for kind in kinds))
            live_out = set[Value]().union(*(kind.live_out[block.name] for kind in kinds))
            for value in carried - live_in:
                self.ranges[value].append((opened.pop(value), entry))
            opened.update(dict.fromkeys(live_in - carried, entry))
            needed = self._sweep(block, opened)
            for value in opened.keys() - live_out:
                self.ranges[value].append((opened.pop(value), needed.get(value, entry + 1)))
            carried = live_out
        for value, start in opened.items():
            self.ranges[value].append((start, self.end))

    def _sweep(self, block: Block, opened: dict[Value, int]) -> dict[Value, int]:
        """Open a range at each definition, and return how far the block needs each value."""
        needed: dict[Value, int] = {}
        entry = self.entry[block.name]
        for point, instruction in self.points(block):
            is_phi = instruction.role is PHI
            for use in () if is_phi else instruction.uses:
                if (value := use.value) and (use.late or needed.get(value, 0) <= point):
                    needed[value] = point + (STEP if use.late else READ + 1)
            for definition in instruction.defs:
                if (value := definition.value) and value.cls in self._classes:
                    self.definitions.setdefault(value, []).append(instruction)
                    if value in opened:
                        self.ranges[value].append((opened[value], needed.get(value, entry + 1)))
                    opened[value] = entry if is_phi else point + (READ if definition.early else WRITE)
                    needed[value] = (entry if is_phi else point) + STEP
        return needed

    def pressure(self, loads: Iterable[tuple[Iterable[Range], int]]) -> list[int]:
        """For each point, the sum of the sizes whose ranges cover it."""
        changes = [0] * (self.end + 1)
        for ranges, size in loads:
            for start, end in ranges:
                changes[start] += size
                changes[end] -= size
        return list(accumulate(changes))


def united(ranges: Iterable[Range]) -> list[Range]:
    """Sorted, with ranges that touch made one."""
    result: list[Range] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def covers(ranges: Sequence[Range], point: int) -> bool:
    index = bisect_right(ranges, (point + 1, 0))
    return index > 0 and point < ranges[index - 1][1]
