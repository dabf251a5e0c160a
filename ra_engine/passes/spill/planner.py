"""Choose what leaves the registers of one file and when it returns: the farthest next use goes first.

Blocks are walked in order, with two sets: what is in a register, and what is in memory (a value may
be both). A merge block says what it expects, and its predecessors get coupling code at their ends:

    b1: spill %x; ...     b2: ...; spill %x   <- coupling, because b3 expects %x in memory
    b3: ...; reload %x
"""

from collections.abc import Container, Iterable, Mapping

from ra_engine.analysis.cost import PRICES
from ra_engine.analysis.intervals import READ, STEP, WRITE
from ra_engine.analysis.next_use import LOOP_EXIT, NEVER, Distances, NextUses
from ra_engine.ir.code import Block, Instruction, Value
from ra_engine.passes.editing import branch_of
from ra_engine.passes.spill.budget import Budget
from ra_engine.passes.spill.demand import Demand, demands
from ra_engine.passes.spill.plan import Plan, Residency, SpillPoint

ATTEMPTS = 3
FARTHEST_FEW = 8


def plan_spills(budget: Budget, constants: Container[Value]) -> Plan:
    """A value that a back edge has to reload is not worth its register at the loop's header: try without."""
    uses = NextUses(budget.flow, budget.values)
    code = {name: demands(block, uses.at_exit[name], budget) for name, block in budget.flow.blocks.items()}
    unwanted: set[tuple[str, Value]] = set()
    plans = []
    for _ in range(ATTEMPTS):
        plan = _Planner(budget, uses, code, constants, unwanted).run()
        plans.append(plan)
        if not plan.reloaded_on_back_edges:
            break
        unwanted = unwanted | plan.reloaded_on_back_edges
    return min(plans, key=lambda plan: plan.cost)


class _Planner:
    def __init__(
        self,
        budget: Budget,
        uses: NextUses,
        code: Mapping[str, list[Demand]],
        constants: Container[Value],
        unwanted: set[tuple[str, Value]],
    ) -> None:
        self._budget, self._flow, self._uses = budget, budget.flow, uses
        self._demands, self._constants = code, constants
        self._unwanted = unwanted
        self._loop_excess = budget.greatest_excess_in_loops()
        self._plan = Plan(budget.flow, constants)
        self._entry: dict[str, Residency] = {}
        self._exit: dict[str, Residency] = {}

    def run(self) -> Plan:
        for name in self._flow.order:
            self._entry[name] = entry = self._on_entry(name)
            self._exit[name] = self._walk(self._flow.blocks[name], entry)
        for name in self._flow.order:
            for source in self._flow.predecessors[name]:
                self._plan.couple(source, self._exit[source], name, self._entry[name], self._uses)
        return self._plan

    def _on_entry(self, name: str) -> Residency:
        live, phis = self._uses.at_entry[name], self._uses.phis[name]
        predecessors = self._flow.predecessors[name]
        known = {source: self._exit[source] for source in predecessors if source in self._exit}
        if not known:
            return Residency(dict(live), set())
        states = list(known.values())
        kept = [value for value in states[0].registers if value in live and value not in phis]
        for state in states[1:]:
            kept = [value for value in kept if value in state.registers]
        if len(known) < len(predecessors):
            registers = self._for_loop(name, kept, known)
        elif len(predecessors) > 1 or phis:
            registers = self._for_merge(name, kept, known)
        else:
            registers = {value: live[value] for value in kept}
        memory = set(live).intersection(*(state.memory for state in states)) - phis.keys()
        memory |= live.keys() - registers.keys()
        self._plan.memory_phis.update((result, name) for result in phis if result not in registers)
        return Residency(registers, memory)

    def _arrives_in_register(self, result: Value, name: str, known: Mapping[str, Residency]) -> list[bool]:
        sources = self._uses.phis[name][result]
        return [
            source is None or source in state.registers or source in self._constants
            for source, state in ((sources.get(predecessor), state) for predecessor, state in known.items())
        ]

    def _for_merge(self, name: str, kept: list[Value], known: Mapping[str, Residency]) -> Distances:
        """What all predecessors have in registers; and if there is room, phis that some of them have."""
        live, phis = self._uses.at_entry[name], self._uses.phis[name]
        arrivals = {
            result: self._arrives_in_register(result, name, known) for result in phis if result in live
        }
        kept += (result for result, arrives in arrivals.items() if all(arrives))
        length = len(self._flow.blocks[name].instructions)
        mixed = [
            phi for phi, arrives in arrivals.items() if 0 < sum(arrives) < len(arrives) and live[phi] < length
        ]
        return _filled(_nearest_first(kept, live) + _nearest_first(mixed, live), live, self._entry_room(name))

    def _for_loop(self, name: str, kept: list[Value], known: Mapping[str, Residency]) -> Distances:
        """What the loop reads; then what only passes through it, as far as its worst point has room."""
        live, phis = self._uses.at_entry[name], self._uses.phis[name]
        room = self._entry_room(name)
        read = [value for value, distance in live.items() if distance < LOOP_EXIT or value in phis]
        wanted = [value for value in read if (name, value) not in self._unwanted]
        registers = _filled(_nearest_first(wanted, live), live, room)
        passing = sum(value.size for value in live) - sum(value.size for value in read)
        spare = min(room - sum(value.size for value in registers), passing - self._loop_excess[name])
        through = [
            value for value in kept if live[value] >= LOOP_EXIT and (name, value) not in self._unwanted
        ]
        return registers | _filled(_nearest_first(through, live), live, spare)

    def _entry_room(self, name: str) -> int:
        """What a merge block expects must also fit beside the operands of its predecessors' branches."""
        room, entry, exit_ = self._budget.room, self._budget.intervals.entry, self._budget.intervals.exit
        live, least = self._uses.at_entry[name], room[entry[name]]
        for source in self._flow.predecessors[name]:
            branch = branch_of(self._flow.blocks[source])
            needed = 0
            if branch:
                read = self._budget.size_of(use for use in branch.uses if use.value not in live)
                needed = max(read, self._budget.size_of(branch.defs))
            least = min(least, room[exit_[source]] - needed)
        return least

    def _walk(self, block: Block, entry: Residency) -> Residency:
        state = Residency(dict(entry.registers), set(entry.memory))
        registers, room = state.registers, self._budget.room
        used = sum(value.size for value in registers)
        first = self._budget.intervals.entry[block.name] + STEP
        for index, instruction, reads, writes, beside_reads, beside_survivors in self._demands[block.name]:
            point = first + STEP * index
            missing = [value for value in reads if value not in registers] if reads else ()
            for value in missing:
                used += value.size
            if (excess := used + beside_reads - room[point + READ]) > 0:
                used -= self._evict(state, excess, reads, block.name, instruction, index)
            for value in missing:
                self._plan.reload(SpillPoint(value, block.name, instruction))
            for value, later in reads.items():
                if later == NEVER:
                    registers.pop(value, None)
                    used -= value.size
                else:
                    registers[value] = later
            if (excess := used + beside_survivors - room[point + WRITE]) > 0:
                used -= self._evict(state, excess, {}, block.name, instruction, index)
            for value, later in writes.items():
                if later != NEVER:
                    registers[value] = later
                    used += value.size
        return state

    def _evict(
        self,
        state: Residency,
        excess: int,
        spared: Distances,
        block: str,
        instruction: Instruction,
        index: int,
    ) -> int:
        """Returns the bytes freed."""
        registers = state.registers
        candidates = sorted(registers, key=registers.__getitem__)
        if spared:
            candidates = [value for value in candidates if value not in spared]
        freed = 0
        while freed < excess and candidates:
            value = candidates.pop(self._victim(candidates, state, index, excess - freed))
            runner_up = (candidates[-1], registers[candidates[-1]] - index) if candidates else None
            step = SpillPoint(
                value, block, instruction, distance=registers.pop(value) - index, runner_up=runner_up
            )
            self._plan.evictions.setdefault(value, step)
            if value not in state.memory:
                state.memory.add(value)
                self._plan.store(step)
            freed += value.size
        return freed

    def _victim(self, candidates: list[Value], state: Residency, index: int, needed: int) -> int:
        """Among the farthest few, the one whose absence costs least for the time that it frees a register."""

        def gain(place: int) -> float:
            value = candidates[place]
            if value in self._constants:
                price = PRICES["remat"]
            else:
                price = PRICES["reload"] + (value not in state.memory) * PRICES["spill"]
            return (state.registers[value] - index) / price * min(1, needed / value.size)

        return max(reversed(range(max(0, len(candidates) - FARTHEST_FEW), len(candidates))), key=gain)


def _nearest_first(values: Iterable[Value], distances: Distances) -> list[Value]:
    return sorted(values, key=distances.__getitem__)


def _filled(values: Iterable[Value], distances: Distances, room: int) -> Distances:
    chosen = {}
    for value in values:
        if value.size <= room:
            chosen[value] = distances[value]
            room -= value.size
    return chosen
