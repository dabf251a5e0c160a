"""Write a round's registers into the code, with the copies that split live ranges."""

from collections.abc import Iterable, Mapping

from ra_engine.analysis.intervals import WRITE
from ra_engine.analysis.storage import is_spill_id
from ra_engine.ir.code import PHI, Block, Operand, Role, Value
from ra_engine.ir.target import Location
from ra_engine.passes.color.nodes import Web
from ra_engine.passes.color.packing import Places
from ra_engine.passes.color.record import Record
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.color.walk import Stop
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, changed, with_instructions, with_operands
from ra_engine.passes.operands import placed, whole


class Rewriter:
    def __init__(self, context: Context, state: Round, webs: Mapping[Value, Web], record: Record) -> None:
        self._context, self._state, self._webs, self._record = context, state, webs, record
        self._edits = Edits()

    @property
    def inserts_copies(self) -> bool:
        return bool(self._edits.before or self._edits.at_end)

    def located(self, blocks: Iterable[Block], stops: Iterable[Stop]) -> tuple[Block, ...]:
        """The walk's stops overrule select."""
        for stop in stops:
            self._add_stop(stop)
        shared: dict[Operand, Operand] = {}

        def as_selected(operand: Operand) -> Operand:
            if operand.location or not operand.value:
                return operand
            if operand not in shared:
                register = self._register(operand.value)
                shared[operand] = placed(operand, *register) if register else operand
            return shared[operand]

        return tuple(
            with_instructions(block, [with_operands(code, as_selected) for code in block.instructions])
            for block in self._edits.apply(blocks)
        )

    def _register(self, value: Value) -> tuple[str, int] | None:
        """It lies at its offset from its representative, unless their node was taken apart."""
        if value in self._state.spills or is_spill_id(value, self._context.target):
            return None
        representative, offset = self._state.joins.place(value)
        web = self._webs[representative]
        if not web.node.is_whole:
            web, offset = self._webs[value], 0
        return None if web.start is None else (web.cls.file, web.start + offset)

    def _add_stop(self, stop: Stop) -> None:
        instruction = stop.instruction and self._edits.current(stop.instruction)
        if instruction:
            defs, uses = self._at(instruction.defs, stop.writes), self._at(instruction.uses, stop.reads)
            self._edits.replaced[instruction.id] = changed(instruction, defs, uses)
        if stop.moves:
            self._add_moves(stop)
        for web, start in stop.writes.items():
            if instruction and instruction.role is not PHI and start != web.start:
                value = web.value_at(stop.point + WRITE, self._state)
                self._record.deviation(web, value, Location(web.cls.file, start, web.size), instruction)

    def _add_moves(self, stop: Stop) -> None:
        pairs, moved = [], []
        for web, old, new in stop.moves:
            value, file = web.value_at(stop.point, self._state), web.cls.file
            pairs.append((placed(whole(value), file, new), placed(whole(value), file, old)))
            moved.append((value, Location(file, new, web.size)))
        if stop.instruction and stop.at_once:
            copy, role = self._edits.current(stop.instruction), Role.PARALLEL_COPY
            results, sources = zip(*pairs, strict=True)
            copy = changed(copy, copy.defs + results, copy.uses + sources, role=role, opcode=role.value)
            self._edits.replaced[copy.id] = copy
        else:
            copy, edits = self._context.new_move(*pairs), self._edits
            (edits.before[stop.instruction.id] if stop.instruction else edits.at_end[stop.block]).append(copy)
        self._record.split(stop, moved, copy)

    def _at(self, operands: Iterable[Operand], places: Places) -> list[Operand]:
        return [
            placed(operand, web.cls.file, places[web])
            if operand.value and (web := self._webs.get(operand.value)) and web in places
            else operand
            for operand in operands
        ]
