"""Bring each file's pressure down to its count of registers.

Requires: SSA, after `constraints`. Changes: stores define spill ids and reloads define new values;
constants are rematerialized; a phi that finds no register becomes a phi of spill ids. Where a value
is stored on several legs, a phi in memory joins the ids:

    b1: %x#1.1 = spill %x        b2: %x#1.2 = spill %x
    b3: %x#1.3 = phi %x#1.1 from b1, %x#1.2 from b2
        %x.2 = reload %x#1.3
"""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import Intervals
from ra_engine.analysis.next_use import LOOP_EXIT
from ra_engine.analysis.reserved import Reserved
from ra_engine.analysis.storage import memory_files
from ra_engine.ir.code import Block, Instruction, Operand, Value, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import RegisterFile
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.dead_code import without_dead_moves
from ra_engine.passes.editing import Edits, changed, with_instructions
from ra_engine.passes.operands import as_source, values_of, whole, with_values
from ra_engine.passes.rewrite.build_ssa import build_ssa
from ra_engine.passes.spill.assign_slots import assign_slots
from ra_engine.passes.spill.budget import Budget
from ra_engine.passes.spill.plan import SpillPoint
from ra_engine.passes.spill.planner import plan_spills
from ra_engine.plurals import counted


def spill(snapshot: Snapshot, context: Context) -> Snapshot:
    files = context.target.files.values()
    holders = {file.holder for file in files}
    intervals = None
    # A file that holds others' spills goes last, when it is known how much of it they take.
    for file in sorted((file for file in files if not file.is_memory), key=lambda file: file.name in holders):
        intervals = intervals or Intervals(snapshot.blocks, context.target)
        budget = Budget(intervals, file, _bytes_holding_lanes(snapshot, intervals, file, context))
        if budget.values and max(budget.excess) > 0:
            snapshot, intervals = _Spiller(budget, context).rewrite(snapshot), None
    return snapshot


def _bytes_holding_lanes(
    snapshot: Snapshot, intervals: Intervals, file: RegisterFile, context: Context
) -> dict[str, int]:
    """By block, as a trial run of `assign-slots` has it."""
    target = context.target
    lanes = {cls.name for cls in target.classes.values() if target.files[cls.file].holder == file.name}
    if not any(value.cls in lanes for value in intervals.ranges):
        return {}
    trial = Intervals(
        assign_slots(snapshot, Context(snapshot, target)).blocks, target, files=memory_files(target)
    )
    load = trial.pressure((ranges, holder.size) for holder, ranges in Reserved(trial).holders().items())
    return {name: max(load[start : trial.exit[name] + 1]) for name, start in trial.entry.items()}


def coupling_stores(stores: list[SpillPoint]) -> list[SpillPoint]:
    """All that a successor expects in memory, and that its predecessor has only in a register."""
    return [step for step in stores if step.successor]


class _Spiller:
    """Writes a plan into the code. What gets several definitions is mutable until `build_ssa` renames it."""

    def __init__(self, budget: Budget, context: Context) -> None:
        self._context = context
        self._frequency = budget.flow.frequency
        self._edits = Edits()
        self._definitions: dict[Value, tuple[Instruction, str]] = {}
        self._constants: dict[Value, Operand] = {}
        for block in budget.intervals.blocks:
            for instruction in block.instructions:
                self._note_results(instruction, block.name)
        self._plan = plan_spills(budget, self._constants)
        self._ids: dict[Value, Value] = {}
        self._reloads: list[tuple[SpillPoint, Instruction]] = []
        self._stores: dict[Value, list[SpillPoint]] = defaultdict(list)

    def _note_results(self, instruction: Instruction, block: str) -> None:
        self._definitions.update(dict.fromkeys(values_of(instruction.defs), (instruction, block)))
        for transfer in transfers(instruction) if instruction.is_move else ():
            value, source = transfer.definition.value, transfer.source
            if value and source.constant is not None and transfer.size == source.size == value.size:
                self._constants[value] = as_source(source)

    def rewrite(self, snapshot: Snapshot) -> Snapshot:
        plan, stores = self._plan, self._stores
        reloads: dict[Value, list[SpillPoint]] = defaultdict(list)
        for step in plan.reloads:
            reloads[step.value].append(step)
        coupling = self._context.piece(coupling_stores)(plan.stores)
        for step in [step for step in plan.stores if not step.successor] + coupling:
            stores[step.value].append(step)
        for value in dict.fromkeys([*stores, *plan.memory_phis, *reloads]):
            if value not in self._constants or not self._rematerialize(value, reloads[value]):
                self._keep_in_memory(value, reloads[value])
        for step, reload in self._reloads:  # after the stores that make room for them
            self._insert(step, reload)
        reloaded = [value for value, steps in reloads.items() if steps]
        return replace(snapshot, blocks=without_dead_moves(self._in_ssa(snapshot, reloaded)))

    def _in_ssa(self, snapshot: Snapshot, reloaded: list[Value]) -> list[Block]:
        """Each reload gets a new name. The first definition keeps its own, so its readers do not change."""
        mutable = {value: structs.replace(value, mutable=True) for value in reloaded}
        edited = tuple(_with_values(block, mutable, {}) for block in self._edits.apply(snapshot.blocks))
        renamed = build_ssa(replace(snapshot, blocks=edited), self._context)
        originals = {instruction.id: instruction for instruction in snapshot.instructions()}
        names = {
            new.value: old.value
            for instruction in renamed.instructions()
            if instruction.id in originals
            for new, old in zip(instruction.defs, originals[instruction.id].defs, strict=True)
            if new.value and old.value and old.value in mutable and new.value.cls == old.value.cls
        }
        return [_with_values(block, names, originals) for block in renamed.blocks]

    def _id_of(self, value: Value) -> Value:
        if value not in self._ids:
            several = len(self._stores.get(value, ())) > 1 and not self._stores_at_definition(value)
            self._ids[value] = self._context.new_spill_id(value, mutable=several)
        return self._ids[value]

    def _stores_at_definition(self, value: Value) -> bool:
        """Whether one store there runs less often than those where the value leaves its register."""
        definition, block = self._definitions[value]
        planned = sum(self._frequency(step.block) for step in self._stores[value])
        return not definition.branch and planned > self._frequency(block)

    def _insert(self, step: SpillPoint, instruction: Instruction) -> None:
        place = self._edits.before[step.before.id] if step.before else self._edits.at_end[step.block]
        place.append(instruction)

    def _reload(self, value: Value, source: Operand, steps: list[SpillPoint]) -> list[int]:
        made = [(step, self._context.new_move((whole(value), source))) for step in steps]
        self._reloads += made
        return [instruction.id for _, instruction in made]

    def _rematerialize(self, value: Value, reloads: list[SpillPoint]) -> bool:
        if not reloads:
            return True
        constant = self._constants[value]
        if not self._context.may_optimize():
            other = f"rematerialize the constant {constant.constant}"
            self._context.decide(
                "remat", f"do not rematerialize %{value.name}", other, LIMIT_REACHED, [value]
            )
            return False
        places, made = counted(len(reloads), "place"), self._reload(value, constant, reloads)
        text = f"rematerialize %{value.name} as the constant {constant.constant} in {places}"
        self._context.decide("remat", text, "store it and reload it", self._reason(value), [value], made)
        return True

    def _keep_in_memory(self, value: Value, reloads: list[SpillPoint]) -> None:
        spill_id = self._id_of(value)
        if value in self._plan.memory_phis:
            text, made = f"keep the phi %{value.name} in memory", self._memory_phi(value)
        else:
            text, made = self._store(value)
        text += f" as %{spill_id.name}"
        if reloads:
            text += f", and reload it in {counted(len(reloads), 'place')}"
        made += self._reload(value, whole(spill_id), reloads)
        self._context.decide(
            "spill", text, self._alternative(value), self._reason(value), [value, spill_id], made
        )

    def _alternative(self, value: Value) -> str:
        step = self._plan.evictions.get(value)
        if step and step.runner_up:
            other, distance = step.runner_up
            return f"spill %{other.name}, whose next use is {_distance(distance)}"
        return "keep it in a register, and spill another value"

    def _store(self, value: Value) -> tuple[str, list[int]]:
        steps, (definition, _) = self._stores[value], self._definitions[value]
        pair = whole(self._id_of(value)), whole(value)
        if self._stores_at_definition(value):
            self._edits.after[definition.id].append(store := self._context.new_move(pair))
            return f"spill %{value.name} right after its definition", [store.id]
        stores = [self._context.new_move(pair) for _ in steps]
        for step, store in zip(steps, stores, strict=True):
            self._insert(step, store)
        blocks = ", ".join(dict.fromkeys(step.block for step in steps))
        return f"spill %{value.name} in {blocks or 'no block'}", [store.id for store in stores]

    def _memory_phi(self, result: Value) -> list[int]:
        phi, _ = self._definitions[result]
        uses, made = [], []
        for use, source in zip(phi.uses, phi.sources, strict=True):
            value = use.value
            if value and value not in self._constants and (result, source) not in self._plan.private_sources:
                use = whole(self._id_of(value))
            elif not use.undefined:
                private = self._context.new_spill_id(result)
                stored = self._constants.get(value, use) if value else use
                store = self._context.new_move((whole(private), stored))
                self._edits.at_end[source].append(store)
                made.append(store.id)
                use = whole(private)
            uses.append(use)
        self._edits.replaced[phi.id] = changed(phi, [whole(self._id_of(result))], uses)
        return [phi.id, *made]

    def _reason(self, value: Value) -> str:
        if value in self._plan.memory_phis:
            block = self._plan.memory_phis[value]
            return f"on entry to {block} it is not among the values that are in registers and needed soonest"
        if (step := self._plan.evictions.get(value)) and step.before:
            place = f"{step.before.opcode} in {step.block}"
            return f"{place} needs room, and the next use of %{value.name} is {_distance(step.distance)}"
        successors = dict.fromkeys(step.successor or step.block for step in self._stores[value])
        return f"it has no register on entry to {', '.join(successors) or 'a merge block'}"


def _distance(distance: int) -> str:
    loops, instructions = divmod(distance, LOOP_EXIT)
    beyond = ", beyond a loop's exit" if loops else ""
    return f"{counted(instructions, 'instruction')} away{beyond}"


def _with_values(block: Block, renames: dict[Value, Value], originals: dict[int, Instruction]) -> Block:
    """An instruction that comes out as it originally was gets its text back."""
    code = (
        changed(originals.get(old.id, old), with_values(old.defs, renames), with_values(old.uses, renames))
        for old in block.instructions
    )
    return with_instructions(block, code)
