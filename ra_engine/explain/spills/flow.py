"""Which values are live in the registers and slots of an allocated listing. It needs no names.

Each write of a unit is a node, and so is each place where paths meet. Nodes that only pass a value on get
that value's number, and the nodes of a slot that reach a common reload form one spill range:

    b0: @r0 = load              node 0
        @slot0 = spill @r0      node 1, value 0, range A
    b1:                         node 2 joins 1 with itself: value 0, range A
        @r1 = reload @slot0     node 3, value 0
        -> b1
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from ra_engine.analysis.liveness import solve_backwards
from ra_engine.explain.spills.units import Units, bits
from ra_engine.ir.cfg import ControlFlow, incoming_edges
from ra_engine.ir.code import PHI, Block, Instruction, Operand, transfers
from ra_engine.ir.target import Target

UNKNOWN = -1  # the node of a unit that nothing has written, and a value that is not numbered yet
_MOST_SWEEPS = 12


class Step(NamedTuple):
    instruction: Instruction
    uses: list[int]  # for each, the node in its first unit
    defs: list[int]
    writes: dict[int, int]  # the node that each written unit gets
    live: int  # the units that are live after it


class ValueFlow:
    def __init__(self, flow: ControlFlow, units: Units, target: Target) -> None:
        self._flow, self._units, self._target = flow, units, target
        self._incoming = incoming_edges(flow.blocks[name] for name in flow.reachable)
        self._live_in, self._live_out = self._liveness()
        self._sources: list[int] = []  # of each node: the one that a move took it from, or itself
        self._joins: dict[int, tuple[str, list[tuple[str, int]]]] = {}  # its block, and each edge's unit
        self._parents: dict[int, int] = {}  # the nodes of slots, in disjoint sets
        self.entries: dict[str, dict[int, int]] = {}
        self.exits: dict[str, dict[int, int]] = {}
        self.steps: dict[str, list[Step]] = {}
        for name in flow.reachable:
            self.entries[name] = self._entry(name)
            self._run(flow.blocks[name], dict(self.entries[name]))
        self.values = self._numbered()

    def met_in(self, blocks: Container[str]) -> set[int]:
        """The values that these blocks read, write, or make by joining others."""
        steps = (step for name, own in self.steps.items() if name in blocks for step in own)
        met = {self.values[node] for step in steps for node in (*step.uses, *step.writes.values())}
        return met | {node for node, (block, _) in self._joins.items() if block in blocks}

    def range_of(self, node: int) -> int:
        """Of a slot's node: the one that stands for its spill range."""
        parents = self._parents
        while (parent := parents.get(node, node)) != node:
            parents[node] = node = parents.get(parent, parent)
        return node

    def _unite(self, nodes: Sequence[int]) -> None:
        known = [self.range_of(node) for node in nodes if node != UNKNOWN]
        self._parents.update(dict.fromkeys(known, min(known, default=UNKNOWN)))

    def _effect(self, instruction: Instruction) -> tuple[int, int]:
        """The units that it reads, and those that it ends."""
        units, read = self._units, 0
        ended = units.lost_to(instruction.clobbers) if instruction.clobbers else 0
        for use in instruction.uses if instruction.role is not PHI else ():
            if not use.undefined:
                read |= units.mask(use.location)
        for result in instruction.defs:
            if result.location and not self._keeps_the_rest(result):
                ended |= units.mask(result.location)
        return read, ended

    def _keeps_the_rest(self, result: Operand) -> bool:
        assert result.location
        file = self._target.files[result.location.file]
        return not file.is_memory and result.location.start % file.size != 0 and result.size < file.size

    def _liveness(self) -> tuple[dict[str, int], dict[str, int]]:
        flow, physical = self._flow, self._units.physical
        self._effects = {name: list(map(self._effect, flow.blocks[name].instructions)) for name in flow.order}
        live_in, live_out, ended = (dict.fromkeys(flow.order, 0) for _ in range(3))
        for name, effects in self._effects.items():
            for read, written in reversed(effects):
                live_in[name], ended[name] = live_in[name] & ~written | read, ended[name] | written
            for phi in flow.blocks[name].instructions:
                for source, use in zip(phi.sources, phi.uses, strict=False):
                    if source in live_out and not use.undefined:
                        live_out[source] |= self._units.mask(use.location)

        def update(name: str) -> bool:
            for edge in flow.blocks[name].successors:
                followed = (physical if edge.physical else 0) | (~physical if edge.logical else 0)
                live_out[name] |= live_in[edge.target] & followed
            before, live_in[name] = live_in[name], live_in[name] | live_out[name] & ~ended[name]
            return live_in[name] != before

        # A lane's edge may be none of the wave's, by which the blocks are ordered.
        solve_backwards(flow, update)
        while any([update(name) for name in reversed(flow.order)]):  # noqa: C419
            pass
        return live_in, live_out

    def _new_node(self, source: int = UNKNOWN) -> int:
        self._sources.append(len(self._sources) if source == UNKNOWN else source)
        return len(self._sources) - 1

    def _entry(self, name: str) -> dict[int, int]:
        state: dict[int, int] = {}
        for physical in (False, True):
            live = self._live_in[name] & (self._units.physical if physical else ~self._units.physical)
            sources = [source for source, edge in self._incoming[name] if edge.is_followed(physical)]
            exits = [self.exits[source] for source in sources if source in self.exits]
            is_complete = len(exits) == len(sources) and name != self._flow.reachable[0]
            for unit in bits(live):
                arriving = {other.get(unit, UNKNOWN) for other in exits}
                if is_complete and len(arriving) == 1 and UNKNOWN not in arriving:
                    state[unit] = arriving.pop()
                else:
                    state[unit] = self._new_node()
                    if name != self._flow.reachable[0]:
                        self._joins[state[unit]] = name, [(source, unit) for source in sources]
                        self._parents.update({state[unit]: state[unit]} if self._is_slot(unit) else {})
        return state

    def _is_slot(self, unit: int) -> bool:
        return unit >= self._units.first_slot

    def _run(self, block: Block, state: dict[int, int]) -> None:
        live, lives = self._live_out[block.name], []
        for read, ended in reversed(self._effects[block.name]):
            lives.append(live)
            live = live & ~ended | read
        steps = self.steps[block.name] = []
        for instruction in block.instructions:
            uses = [self._node(use, state) for use in instruction.uses] if instruction.role is not PHI else []
            writes = self._writes(instruction, block.name, state)
            state.update(writes)
            defs = [self._node(result, state) for result in instruction.defs]
            steps.append(Step(instruction, uses, defs, writes, lives.pop()))
        self.exits[block.name] = state

    def _node(self, operand: Operand, state: dict[int, int]) -> int:
        units = self._units.of(operand.location)
        if len(units) > 1 and self._is_slot(units[0]):
            self._unite([state.get(unit, UNKNOWN) for unit in units])
        return state.get(units[0], UNKNOWN) if units else UNKNOWN

    def _writes(self, instruction: Instruction, block: str, state: dict[int, int]) -> dict[int, int]:
        writes: dict[int, int] = {}
        for unit, source in self._moved(instruction):
            if unit not in writes:
                writes[unit] = self._new_node(state.get(source, UNKNOWN))
        for result in instruction.defs:
            for index, unit in enumerate(self._units.of(result.location)):
                if unit not in writes:
                    writes[unit] = self._new_node()
                if instruction.role is PHI:
                    sources = zip(instruction.sources, instruction.uses, strict=True)
                    edges = [(at, *self._units.of(use.location)[index:][:1]) for at, use in sources]
                    self._joins[writes[unit]] = block, [(*edge, UNKNOWN)[:2] for edge in edges]  # type: ignore[misc]
                    self._parents.update({writes[unit]: writes[unit]} if self._is_slot(unit) else {})
        # A slot that is changed in place, or stored in halves, keeps its range.
        slots = [unit for unit in writes if self._is_slot(unit)]
        if slots and (len(instruction.defs) <= 2 or not instruction.is_move):
            read = {unit for use in instruction.uses for unit in self._units.of(use.location)}
            self._unite([*map(writes.__getitem__, slots), *(state.get(u, UNKNOWN) for u in read & {*slots})])
        return writes

    def _moved(self, instruction: Instruction) -> Iterator[tuple[int, int]]:
        """Each unit that a move writes, with the one that it comes from."""
        units = self._units
        for transfer in transfers(instruction) if instruction.is_move else ():
            source, result = transfer.source.location, transfer.definition.location
            if source and result and transfer.size > 0 and units.of(source):
                result = result.part(transfer.definition_offset, transfer.size)
                for unit in units.of(result):
                    offset = transfer.source_offset + max(0, units.locations[unit].start - result.start)
                    yield unit, units.of(source.part(offset, 1))[0]

    def _numbered(self) -> list[int]:
        """Optimistically: a join is taken for its one input until a back edge brings another."""
        inputs: dict[int, list[int]] = {}
        for node, (_, edges) in self._joins.items():
            inputs[node] = [self.exits.get(source, {}).get(unit, UNKNOWN) for source, unit in edges]
            if node in self._parents:
                arriving = zip(inputs[node], edges, strict=True)
                self._unite([node, *(other for other, (_, unit) in arriving if self._is_slot(unit))])
        values = [UNKNOWN] * (len(self._sources) + 1)  # the last entry is that of UNKNOWN
        for _ in range(_MOST_SWEEPS):
            before, twins = values.copy(), defaultdict[str, dict[tuple[int, ...], int]](dict)
            for node, source in enumerate(self._sources):
                if node not in inputs:
                    values[node] = node if source == node else values[source]
                    continue
                arriving_values = tuple(map(values.__getitem__, inputs[node]))
                distinct = set(arriving_values) - {UNKNOWN}
                if len(distinct) == 1:
                    values[node] = distinct.pop()
                else:
                    alike = twins[self._joins[node][0]]
                    values[node] = alike.setdefault(arriving_values, node) if distinct else node
            if values == before:
                break
        return values
