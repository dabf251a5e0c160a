"""Runs one snapshot along a path: its blocks, the blocks that it added on edges, and its phis."""

from collections.abc import Collection, Sequence

from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role, Transfer
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target
from ra_engine.oracle.micro_ops import MicroOp, Translator, perform
from ra_engine.oracle.paths import EdgeKey, Visit, edges_by_key, leaving_position
from ra_engine.oracle.semantics import Semantics
from ra_engine.oracle.storage import Storage, length


class NoSuchEdge(Exception):
    """The snapshot cannot follow the path."""


def operations(snapshot: Snapshot) -> dict[int, Instruction]:
    return {code.id: code for code in snapshot.instructions() if code.role is Role.OPERATION}


class Machine:
    """Paths name the blocks of `known`. Any other block of the snapshot lies on an edge between them."""

    def __init__(
        self,
        target: Target,
        snapshot: Snapshot,
        known: Collection[str],
        pair: tuple[Snapshot, Snapshot],
        seed: int,
        by_name: bool,
    ) -> None:
        self.storage = Storage(target, snapshot, by_name)
        # Registers that a reference reads under their own name, such as exec, hold something at entry.
        for register in {
            use.location for code in pair[0].instructions() for use in code.uses if not use.value
        }:
            if register and not target.files[register.file].is_memory:
                self.storage.fill(register, seed)
        self.semantics = Semantics(seed)
        self.cells: list[int | None] = []
        self._snapshot = snapshot
        self._known = known
        self._blocks = {block.name: block for block in snapshot.blocks}
        self._translator = Translator(self.storage, self.semantics, *map(operations, pair))
        self._bodies: dict[tuple[str, bool], list[MicroOp]] = {}
        self._visits: dict[Visit, list[MicroOp]] = {}
        self._phis: dict[str, list[tuple[Operand, dict[str, Operand]]]] = {}

    def run(self, path: Sequence[Visit], stop: int | None = None) -> None:
        """From the entry. With `stop`, only so many instructions of the last block run."""
        for visit in path:
            if visit not in self._visits:
                self._visits[visit] = self._translate(visit)
        prologue = self._before_the_entry()
        self.semantics.reset()
        self.cells = self.storage.initial.copy()
        perform(prologue, self.cells)
        for index, visit in enumerate(path):
            self.semantics.visit = index
            ops = self._visits[visit]
            perform(ops[:stop] if index == len(path) - 1 else ops, self.cells)

    def _before_the_entry(self) -> list[MicroOp]:
        """The code of blocks that were added in front of the known entry."""
        first = self._snapshot.blocks[0]
        if first.name in self._known or not first.successors:
            return []
        ops = self._body(first, True).copy()
        ops += self._cross(first, first.successors[0], True, ops)
        return ops

    def _body(self, block: Block, active: bool) -> list[MicroOp]:
        """A micro-op for each instruction."""
        key = block.name, active
        if key not in self._bodies:
            self._bodies[key] = [self._translator.instruction(code, active) for code in block.instructions]
        return self._bodies[key]

    def _translate(self, visit: Visit) -> list[MicroOp]:
        if visit.block not in self._blocks:
            raise NoSuchEdge(f"there is no block {visit.block}")
        block = self._blocks[visit.block]
        wave = self._edge(block, visit.wave, True) if visit.wave else None
        lane = self._edge(block, visit.lane, False) if visit.lane else None
        end = leaving_position(block, wave)
        parting = leaving_position(block, lane) if lane else end
        ops = self._body(block, visit.active)[:parting]
        together = bool(lane and wave and lane.target == wave.target and parting == end)
        if lane and not together:
            ops += self._for_the_lane_alone(self._cross(block, lane, True, ops))
        if parting < end:
            ops += self._body(block, False)[parting:end]
        if wave:
            ops += self._cross(block, wave, together, ops)
        return ops

    def _edge(self, block: Block, key: EdgeKey, physical: bool) -> Edge:
        edges = edges_by_key(((self._route(edge)[-1].target, edge) for edge in block.successors), physical)
        if key not in edges:
            kind = "physical" if physical else "logical"
            raise NoSuchEdge(f"there is no {kind} edge from {block.name} to {key.target}")
        return edges[key]

    def _route(self, edge: Edge) -> list[Edge]:
        """The edge, and those out of the blocks that were added on it."""
        route = [edge]
        while route[-1].target not in self._known and len(route) <= len(self._blocks):
            onward = self._blocks[route[-1].target].successors
            if not onward:
                break
            route.append(onward[0])
        return route

    def _cross(self, block: Block, first: Edge, active: bool, earlier: list[MicroOp]) -> list[MicroOp]:
        """The code on an edge. Where phis read their sources inside the block, `earlier` gets that."""
        ops: list[MicroOp] = []
        for edge in self._route(first):
            copies = self._phi_copies(block.name, edge.target)
            if edge is first and edge.copies_before is not None and not self.storage.by_name:
                for kind, place in self._copy_places(block, edge.copies_before).items():
                    of_kind = [copy for copy in copies if self.storage.is_physical(copy.definition) == kind]
                    ops.append(self._translator.moves(of_kind, active))
                    self._read_early(ops[-1], earlier, block, place)
            else:
                ops.append(self._translator.moves(copies, active))
            block = self._blocks[edge.target]
            if block.name not in self._known:
                ops += self._body(block, active)
        return ops

    @staticmethod
    def _copy_places(block: Block, before: int) -> dict[bool, int]:
        """Where the lane's phis read their sources, and the wave's, which wait for the branch."""
        code = block.instructions
        lanes = [instruction.id for instruction in code].index(before)
        return {False: lanes, True: next((n for n in range(lanes, len(code)) if code[n].branch), len(code))}

    def _read_early(self, copies: MicroOp, earlier: list[MicroOp], block: Block, position: int) -> None:
        early = MicroOp()
        held = [self.storage.scratch(length(cells)) for cells in copies.reads]
        for source, scratch in zip(copies.reads, held, strict=True):
            early.copy(source, scratch)
        copies.reads = held
        marks = [
            mark for active in (True, False) for mark in self._body(block, active)[position : position + 1]
        ]
        earlier.insert(next((i for i, op in enumerate(earlier) if op in marks), len(earlier)), early)

    def _phi_copies(self, predecessor: str, name: str) -> list[Transfer]:
        if name not in self._phis:
            self._phis[name] = [
                (phi.defs[0], dict(zip(reversed(phi.sources), reversed(phi.uses), strict=True)))
                for phi in self._blocks[name].instructions
                if phi.role is Role.PHI and (self.storage.by_name or self._snapshot.is_copy(phi))
            ]
        copies = []
        for result, sources in self._phis[name]:
            source = sources.get(predecessor) or Operand(result.size, undefined=True)
            copies.append(Transfer(result, 0, source, 0, min(result.size, source.size)))
        return copies

    def _for_the_lane_alone(self, ops: list[MicroOp]) -> list[MicroOp]:
        """The wave does not come this way, so whatever is the wave's is put back afterwards."""
        save, restore = MicroOp(), MicroOp()
        for op in ops:
            for cells in op.shared:
                scratch = self.storage.scratch(length(cells))
                save.copy(cells, scratch)
                restore.copy(scratch, cells)
        return [save, *ops, restore]
