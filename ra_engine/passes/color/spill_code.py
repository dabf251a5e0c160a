"""Spill what `color` left uncolored, everywhere.

Requires: a failed round's code, with its joins and merged definitions still in force. Changes: the
values live in further slots. Moves use the slot itself; an operation gets a reload before it and a
store after it. Values that were joined share a slot, so the phis and copies between them are deleted,
and their definitions leave the table.
"""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import united
from ra_engine.ir.code import Block, Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.passes.color.merged_definitions import without_definitions, without_positions
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, changed, values_read, with_tables
from ra_engine.passes.operands import move, placed, values_of, whole
from ra_engine.passes.spill.slot_pool import SlotPool, slot_table


def spill_code(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    rewriter = _Rewriter(context, state)
    blocks = state.intervals.blocks  # without the failed round's colors
    for block in blocks:
        for instruction in block.instructions:
            rewriter.rewrite(instruction, block)
    rewriter.record()
    deleted = {number for number, result in rewriter.edits.replaced.items() if result is None}
    merged = context.piece(without_definitions)(without_positions(snapshot.tables.merged or ()), deleted)
    result = replace(snapshot, blocks=rewriter.edits.apply(blocks))
    return with_tables(result, intervals=None, merged=merged, slots=slot_table(result, context.target))


class _Rewriter:
    def __init__(self, context: Context, state: Round) -> None:
        self.edits = Edits()
        self._context, self._target, self._state = context, context.target, state
        self._read = values_read(state.intervals.blocks)
        self._slots: dict[Value, Operand] = {}  # a whole spill id, in its slot
        self._owners: dict[Operand, list[Value]] = {}
        self._touched: dict[Operand, dict[int, None]] = defaultdict(dict)
        pool = SlotPool(state.intervals)
        for values in self._sharing_a_place():
            first = values[0]
            spill_id = context.new_spill_id(first, mutable=True)
            ranges = united(live for value in values for live in state.intervals.ranges[value])
            slot = pool.find(spill_id, ranges)
            pool.take(slot, ranges)
            self._slots.update(dict.fromkeys(values, whole(spill_id, slot)))
            self._owners[whole(spill_id, slot)] = values

    def _sharing_a_place(self) -> list[list[Value]]:
        joins = {
            value: (group.representative, offset)
            for group in self._state.groups
            for value, offset in group.offsets.items()
        }
        places = defaultdict(list)
        for value in self._state.uncolored:
            places[joins.get(value, (value, 0)), value.size].append(value)
        return list(places.values())

    def rewrite(self, instruction: Instruction, block: Block) -> None:
        spilled = [
            self._slots[value]
            for value in values_of(instruction.defs + instruction.uses)
            if value in self._slots
        ]
        if not spilled:
            return
        for slot in spilled:
            self._touched[slot][instruction.id] = None
        if instruction.role is Role.PHI:
            self.edits.replaced[instruction.id] = None
        elif instruction.is_move:
            self.edits.replaced[instruction.id] = self._with_slots(instruction)
        else:
            self.edits.replaced[instruction.id] = self._with_temporaries(instruction, block)

    def _in_slot(self, operand: Operand) -> Operand:
        slot = self._slots.get(operand.value) if operand.value else None
        if slot is None or slot.location is None:
            return operand
        return placed(structs.replace(operand, value=slot.value), slot.location.file, slot.location.start)

    def _with_slots(self, instruction: Instruction) -> Instruction | None:
        defs, uses = list(map(self._in_slot, instruction.defs)), list(map(self._in_slot, instruction.uses))
        if instruction.role in (Role.SPLIT, Role.COLLECT) or len(defs) != len(uses):
            return changed(instruction, defs, uses)
        if defs == uses:
            return None
        simplest = move(instruction.id, list(zip(defs, uses, strict=True)), self._target)
        return changed(instruction, defs, uses, role=simplest.role, opcode=simplest.opcode)

    def _with_temporaries(self, instruction: Instruction, block: Block) -> Instruction:
        temporaries: dict[Value, Value] = {}

        def in_register(operand: Operand, is_result: bool) -> Operand:
            value = operand.value
            if value is None or value not in self._slots:
                return operand
            if value not in temporaries:
                temporaries[value] = self._context.new_value(value)
                slot, register = self._slots[value], whole(temporaries[value])
                if not is_result:
                    self.edits.before[instruction.id].append(self._move(register, slot, slot))
                elif value in self._read and instruction.branch:
                    for successor in self._state.intervals.flows.physical.successors[block.name]:
                        self.edits.at_start[successor].append(self._move(slot, register, slot))
                elif value in self._read:
                    self.edits.after[instruction.id].append(self._move(slot, register, slot))
            return structs.replace(operand, value=temporaries[value])

        uses = [in_register(use, False) for use in instruction.uses]
        return changed(instruction, [in_register(result, True) for result in instruction.defs], uses)

    def _move(self, result: Operand, source: Operand, slot: Operand) -> Instruction:
        instruction = self._context.new_move((result, source))
        self._touched[slot][instruction.id] = None
        return instruction

    def record(self) -> None:
        for slot, values in self._owners.items():
            joined = f" and the {len(values) - 1} joined to it" if len(values) > 1 else ""
            where = self._target.describe(slot.location) if slot.location else ""
            self._context.decide(
                "spill",
                f"spill %{values[0].name}{joined} everywhere, to {where}",
                "spill a heavier value",
                self._state.uncolored[values[0]],
                [*values, *filter(None, [slot.value])],
                self._touched[slot],
            )
