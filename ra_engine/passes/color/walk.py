"""Split live ranges with copies, where select has left some webs without a register.

A walk in block order keeps each web's current register. A result takes the one that `select` planned
if that is free. Where no gap is wide enough, live values step aside with a parallel copy, and the
first predecessor to reach a merge block settles where the others must bring them:

    r0: %a   r1: free   r2: %b   r3: free            %b@r1 = copy %b@r2
    %pair = load ...                          =>     %pair@r[2-3] = load ...

Where nothing helps, `spill_choice` names a web, and the walk goes on as if that were spilled.
"""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from ra_engine.analysis.intervals import CLOBBER, READ, STEP, WRITE, Intervals, covers
from ra_engine.analysis.masks import lowest, span, starts_touching
from ra_engine.ir.code import PHI, Block, Instruction, Operand, Role
from ra_engine.ir.target import RegisterFile
from ra_engine.passes.color.graph import InterferenceGraph
from ra_engine.passes.color.nodes import Node, Vertex, Web
from ra_engine.passes.color.packing import Packing, Phases, Places, repack
from ra_engine.passes.color.spill_choice import SpillChooser
from ra_engine.passes.editing import branch_of, keeps_its_form

THROUGHOUT: Phases = (READ, CLOBBER, WRITE)


class Stop(NamedTuple):
    """Where the walk departs from select: at an instruction, or at the end of a block with no branch."""

    block: str
    instruction: Instruction | None
    point: int
    reads: Places
    writes: Places
    moves: list[tuple[Web, int, int]]  # from and to
    at_once: bool = False  # whether the moves are to be part of the instruction, a copy, or come before it


class NoRoom(Exception):
    """An instruction's own operands do not fit."""

    def __init__(self, point: int) -> None:
        super().__init__(point)
        self.point = point


def _is_copy(instruction: Instruction | None) -> bool:
    """One that can take further operands."""
    if instruction is None or keeps_its_form(instruction):
        return False
    return instruction.role in (Role.COPY, Role.PARALLEL_COPY)


def place_name(block: str, instruction: Instruction | None) -> str:
    return f"{instruction.opcode} in {block}" if instruction else f"the end of {block}"


class Walk:
    def __init__(
        self,
        file: RegisterFile,
        graph_of: dict[Web, InterferenceGraph],
        obstacles: list[Vertex],
        chooser: SpillChooser,
        intervals: Intervals,
    ) -> None:
        """`graph_of` has the webs that may move, and `obstacles` are all the rest."""
        self.stops: list[Stop] = []
        self._webs = {value: web for web in graph_of for value in web.values}
        self._graph_of, self._intervals = graph_of, intervals
        self._chooser, self._spilled = chooser, chooser.spills
        self._flow = intervals.flows.along(file.physical)
        self._barred = [0] * intervals.end
        for vertex in obstacles:
            for start, end in vertex.ranges:
                self._barred[start:end] = _with_mask(self._barred[start:end], vertex.mask)
        self._on_entry: dict[str, Places] = {}
        self._homes: Places = {}  # of webs that have crossed an edge
        self._last_written: Places = {}
        self._bases: dict[Node, int] = {}
        self._where: Places = {}
        self._used = 0

    def run(self) -> None:
        for name in self._flow.order:
            self._walk(self._flow.blocks[name])
            for successor in self._flow.successors[name]:
                if successor not in self._on_entry:
                    self._settle_entry(successor)

    def _settle_entry(self, block: str) -> None:
        """What arrives stays where its first predecessor has it."""
        entry = self._intervals.entry[block]
        arriving = {web: start for web, start in self._where.items() if covers(web.ranges, entry)}
        self._on_entry[block] = arriving
        self._homes |= arriving
        is_merge = len(self._flow.predecessors[block]) > 1
        for web, start in arriving.items():
            if is_merge or web.node not in self._bases:
                self._bases[web.node] = start - web.offset

    def _walk(self, block: Block) -> None:
        required = self._required_at_end(block.name)
        arriving = self._on_entry.get(block.name, {})
        first = self._intervals.entry[block.name] + STEP
        self._where = {
            w: start for w, start in arriving.items() if w not in self._spilled and covers(w.ranges, first)
        }
        self._used = sum(span(start, web.size) for web, start in self._where.items())
        exit_, branch = self._intervals.exit[block.name], branch_of(block)
        last_copy = exit_ - STEP * (2 if branch else 1)
        for point, instruction in self._intervals.points(block):
            if instruction.role is PHI:
                result = instruction.defs[0].value
                if result and (web := self._webs.get(result)) and web in arriving:
                    places = {web: arriving[web]}
                    self.stops.append(Stop(block.name, instruction, point, places, places, []))
            elif instruction is branch or (point == last_copy and _is_copy(instruction)):
                self._step(block.name, instruction, point, required)
            else:
                self._step(block.name, instruction, point, {})
        if branch is None:
            self._step(block.name, None, exit_, required)

    def _required_at_end(self, block: str) -> Places:
        """Successors can disagree only where logical edges that cannot be split lead to two merges."""
        required: Places = {}
        for successor in self._flow.successors[block]:
            for web, start in self._on_entry.get(successor, {}).items():
                if required.setdefault(web, start) != start and web not in self._spilled:
                    obstacle = f"the successors of {block} expect it in different registers"
                    self._chooser.choose([web], self._intervals.exit[block], obstacle)
        return {web: start for web, start in required.items() if web not in self._spilled}

    def _mentioned(self, operands: Iterable[Operand]) -> list[Web]:
        return [web for operand in operands if operand.value and (web := self._webs.get(operand.value))]

    def _step(self, block: str, instruction: Instruction | None, point: int, required: Places) -> None:
        reads = self._mentioned(instruction.uses) if instruction else []
        writes = self._mentioned(instruction.defs) if instruction else []
        barred = self._barred[point : point + STEP]
        if not (reads or writes or required or self._used & (barred[0] | barred[1] | barred[2])):
            return
        before = {web: self._where[web] for web in reads if web in self._where}
        # A copy reads before it writes, so it can also move other values, unless they must be gone first.
        at_once = _is_copy(instruction) and not self._used & barred[READ]
        needs = self._needs(instruction, point, reads + writes, at_once)
        for web, start in before.items():
            self._used ^= span(start, web.size)
            del self._where[web]
        current = {web: start for web, start in before.items() if not (at_once and web in writes)}
        places = self._without_moves(needs, current, required, barred, before)
        if places is None:
            needs |= dict.fromkeys(self._where, (WRITE,) if at_once else THROUGHOUT)
            current |= self._where
            self._where, self._used = {}, 0
            places = self._with_moves(block, instruction, point, needs, current, required)
        moves = [
            (web, current[web], start) for web, start in places.items() if current.get(web, start) != start
        ]
        for web, start in places.items():
            if web not in self._spilled and (instruction is None or covers(web.ranges, point + STEP)):
                self._where[web] = start
                self._used |= span(start, web.size)
        if self._spilled:
            return
        read = before if at_once else {web: places[web] for web in reads}
        # Where intervals are too short, a read finds its web in no register, and takes the last that it had.
        read = (
            {web: self._last_written.get(web, 0) for web in reads} | read if len(read) < len(reads) else read
        )
        written = {web: places[web] for web in writes}
        self._last_written |= written
        if moves or any(start != web.start for web, start in (*read.items(), *written.items())):
            self.stops.append(Stop(block, instruction, point, read, written, moves, at_once))

    def _needs(
        self, instruction: Instruction | None, point: int, webs: list[Web], at_once: bool
    ) -> dict[Web, Phases]:
        needs = {}
        for web in webs:
            if web in self._spilled:
                phases = _when_spilled(web, instruction)
            elif at_once:
                phases = (WRITE,) if covers(web.ranges, point + WRITE) else ()
            else:
                phases = _live_phases(web, point)
            if phases:
                needs[web] = phases
        return needs

    def _without_moves(
        self, needs: dict[Web, Phases], current: Places, required: Places, barred: list[int], read: Places
    ) -> Places | None:
        if self._used & (barred[0] | barred[1] | barred[2]):
            return None
        if required and any(self._where.get(web, start) != start for web, start in required.items()):
            return None
        packing = Packing([mask | self._used for mask in barred])
        places = {}
        new = [web for web in needs if web not in current]
        if len(new) > 1:
            new.sort(key=lambda web: (web not in required, -web.size))
        for web in (*filter(needs.__contains__, current), *new):
            start = current.get(web, required.get(web))
            if start is None and (free := packing.free_starts(web, needs[web])):
                start = self._choose(web, free, read)
            if start is None or start != required.get(web, start) or not packing.take(web, needs[web], start):
                return None
            places[web] = start
        return places

    def _with_moves(
        self,
        block: str,
        instruction: Instruction | None,
        point: int,
        needs: dict[Web, Phases],
        current: Places,
        required: Places,
    ) -> Places:
        barred = self._barred[point : point + STEP]
        while True:
            wanted = {
                web: start for web, start in required.items() if web in needs and web not in self._spilled
            }
            places = repack(
                needs, current, wanted, barred, lambda web, free: self._choose(web, free, current)
            )
            if places is not None:
                return places
            relieving = [
                web
                for web, phases in needs.items()
                if web not in self._spilled and phases != _when_spilled(web, instruction)
            ]
            if not relieving:
                raise NoRoom(point)
            obstacle = f"at {place_name(block, instruction)}, no arrangement has room for all that is live"
            victim = self._chooser.choose(relieving, point, obstacle)
            current.pop(victim, None)
            needs[victim] = _when_spilled(victim, instruction)
            if not needs[victim]:
                del needs[victim]

    def _choose(self, web: Web, free: int, near: Places) -> int:
        """Where it has been before; else where a copy vanishes; else as planned; else out of others' way."""
        hints = [self._homes.get(web)]
        for other, _, distance in web.copies:
            if (start := near.get(other)) is not None:
                hints.append(start + distance)
        if web.node in self._bases:
            hints.append(self._bases[web.node] + web.offset)
        hints.append(web.start)
        for start in hints:
            if start is not None and start >= 0 and (free >> start) & 1:
                return start
        graph = self._graph_of[web]
        for taken in (web.reserved, graph.bytes_of(set(graph.colors_around(web)))):
            free = (free & ~starts_touching(taken, web.size)) or free
        return lowest(free)


def _live_phases(web: Web, point: int) -> Phases:
    start, end = web.ranges[bisect_left(web.ranges, (point + STEP,)) - 1]
    if start <= point or len(web.ranges) == 1:  # no other range reaches into this instruction
        return THROUGHOUT[max(0, start - point) : max(0, end - point)]
    return tuple([phase for phase in THROUGHOUT if covers(web.ranges, point + phase)])


def _with_mask(masks: list[int], mask: int) -> list[int]:
    """Neighbouring points mostly have equal masks, which then stay one object."""
    results = {old: old | mask for old in set(masks)}
    return [results[old] for old in masks]


def _when_spilled(web: Web, instruction: Instruction | None) -> Phases:
    """A move can use the slot itself. An operation needs a register while it reads or writes the value."""
    if instruction is None or instruction.is_move:
        return ()
    phases: set[int] = set()
    for use in instruction.uses:
        if use.value in web.values:
            phases.update(THROUGHOUT if use.late else (READ,))
    for result in instruction.defs:
        if result.value in web.values:
            phases.update(THROUGHOUT if result.early else (WRITE,))
    return tuple(sorted(phases))
