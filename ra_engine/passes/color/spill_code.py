"""Spill what `color` chose, everywhere.

Requires: a failed round's code, with its joins and merged definitions still in force. Changes: the values
live in further slots. Moves use the slot itself, and an operation gets a reload before it. Values that were
joined share a slot, so the phis and copies between them are deleted, and their definitions are purged from
the table. Every definition that the table then still holds, and that is no move, gets a store:

    %w = phi %w.1, %w.2                         (deleted, and purged: the slot holds it already)
    %next = step %w                 =>          %w.3 = reload %w#1;  %next.1 = step %w.3
                                                %w#1 = spill %next.1
"""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location
from ra_engine.passes.color.merged_rows import purged_rows
from ra_engine.passes.color.record import with_joined
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.context import Context
from ra_engine.passes.editing import (
    Edits,
    branch_of,
    changed,
    instructions_of,
    keeps_its_form,
    values_read,
    with_tables,
)
from ra_engine.passes.merged_definitions import MergedDefinitions
from ra_engine.passes.operands import move, placed, values_of, whole, with_values
from ra_engine.passes.spill.slot_pool import SlotPool, slot_table

_Slot = tuple[Value, Location]  # a spill id, and where it lies


def spill_code(snapshot: Snapshot, context: Context, state: Round) -> Snapshot:
    blocks, table = state.intervals.blocks, state.joins.table  # without the failed round's colors
    spiller = _Spiller(context, state)
    for instruction in instructions_of(blocks):
        spiller.rewrite(instruction)
    deleted = {id for id, result in spiller.edits.replaced.items() if result is None}
    context.piece(MergedDefinitions.purge)(table, deleted)
    spiller.store_definitions()
    spiller.record()
    result = replace(snapshot, blocks=spiller.edits.apply(blocks))
    merged = purged_rows(snapshot.tables.merged or (), table)
    return with_tables(result, intervals=None, merged=merged, slots=slot_table(result, context.target))


class _Spiller:
    def __init__(self, context: Context, state: Round) -> None:
        self.edits = Edits()
        self._context, self._state, self._table = context, state, state.joins.table
        self._representatives = dict.fromkeys(state.joins.place(value)[0] for value in state.spills)
        self._slots: dict[Value, _Slot] = {}
        self._owners: dict[_Slot, list[Value]] = {}
        self._touched: dict[_Slot, dict[int, None]] = defaultdict(dict)
        self._temporaries: dict[tuple[int, Value], Value] = {}  # by instruction
        places = defaultdict(list)
        for representative in self._representatives:
            for value in filter(state.spills.__contains__, self._table.values(representative)):
                places[state.joins.place(value), value.size].append(value)
        pool = SlotPool(state.intervals)
        for values in places.values():
            spill_id, ranges = context.new_spill_id(values[0], mutable=True), state.intervals.of_all(values)
            slot = spill_id, pool.find(spill_id, ranges)
            pool.take(slot[1], ranges)
            self._slots.update(dict.fromkeys(values, slot))
            self._owners[slot] = values

    def rewrite(self, instruction: Instruction) -> None:
        spilled = [value for value in values_of(instruction.defs + instruction.uses) if value in self._slots]
        if not spilled:
            return
        for value in spilled:
            self._touched[self._slots[value]][instruction.id] = None
        if instruction.role is Role.PHI:
            self.edits.replaced[instruction.id] = None
        elif instruction.is_move:
            self.edits.replaced[instruction.id] = self._with_slots(instruction)
        else:
            renames = {value: self._temporary(instruction, value) for value in spilled}
            for value in dict.fromkeys(values_of(instruction.uses)):
                if value in renames:
                    self.edits.before[instruction.id].append(
                        self._move(value, renames[value], is_store=False)
                    )
            defs, uses = with_values(instruction.defs, renames), with_values(instruction.uses, renames)
            self.edits.replaced[instruction.id] = changed(instruction, defs, uses)

    def store_definitions(self) -> None:
        """A branch's result is stored where its successors begin."""
        blocks, successors = self._state.intervals.blocks, self._state.intervals.flows.physical.successors
        beyond = {branch.id: successors[block.name] for block in blocks if (branch := branch_of(block))}
        stored = values_read(blocks).intersection(self._slots)
        for representative in self._representatives:
            for value, instruction in self._table.of(representative):
                if value in stored and instruction and not instruction.is_move:
                    places = [self.edits.at_start[name] for name in beyond.get(instruction.id, ())]
                    for place in places if instruction.branch else [self.edits.after[instruction.id]]:
                        place.append(self._move(value, self._temporary(instruction, value), is_store=True))

    def _temporary(self, instruction: Instruction, value: Value) -> Value:
        if (instruction.id, value) not in self._temporaries:
            self._temporaries[instruction.id, value] = self._context.new_value(value)
        return self._temporaries[instruction.id, value]

    def _move(self, value: Value, temporary: Value, is_store: bool) -> Instruction:
        slot, register = whole(*self._slots[value]), whole(temporary)
        instruction = self._context.new_move((slot, register) if is_store else (register, slot))
        self._touched[self._slots[value]][instruction.id] = None
        return instruction

    def _in_slot(self, operand: Operand) -> Operand:
        if operand.value is None or operand.value not in self._slots:
            return operand
        spill_id, slot = self._slots[operand.value]
        return placed(structs.replace(operand, value=spill_id), slot.file, slot.start)

    def _with_slots(self, instruction: Instruction) -> Instruction | None:
        defs, uses = list(map(self._in_slot, instruction.defs)), list(map(self._in_slot, instruction.uses))
        if (
            instruction.role in (Role.SPLIT, Role.COLLECT)
            or len(defs) != len(uses)
            or keeps_its_form(instruction)
        ):
            return changed(instruction, defs, uses)
        if defs == uses:
            return None
        simplest = move(instruction.id, list(zip(defs, uses, strict=True)), self._context.target)
        return changed(instruction, defs, uses, role=simplest.role, opcode=simplest.opcode)

    def record(self) -> None:
        for (spill_id, slot), values in self._owners.items():
            text = f"spill {with_joined(values)} everywhere, to {self._context.target.describe(slot)}"
            choice, about = (
                self._state.spills[values[0]],
                ([*values, spill_id], self._touched[spill_id, slot]),
            )
            reason = f"coloring chose it in decision {choice}"
            self._context.decide("spill", text, "", reason, *about, follows=choice, location=slot)
