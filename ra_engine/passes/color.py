"""Give every value a register, or say which ones `spill-code` must spill.

Requires: intervals and joins. Changes: operands get locations, and the joins are committed. Each file
is colored by `color_select`; where that leaves a web over, `color_split` tries with copies. If the
round fails, the snapshot shows what `color_select` placed, and the rest still lives in its joins.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from ra_engine.analysis.intervals import WRITE, Range
from ra_engine.analysis.masks import lowest, span
from ra_engine.analysis.occupancy import Occupancy
from ra_engine.analysis.reserved import Reserved
from ra_engine.ir.code import Block, Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, RegisterFile
from ra_engine.passes.color_select import Choice, Selection, Taken, overlap_space
from ra_engine.passes.color_split import NoRoom, Stop, Walk, is_copy
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, changed, move, placed, whole, with_instructions
from ra_engine.passes.merged_definitions import without_positions
from ra_engine.passes.rounds import Round
from ra_engine.passes.shortage import Shortage
from ra_engine.passes.webs import Web, webs_by_value


def color(snapshot: Snapshot, context: Context, state: Round, is_last_round: bool) -> Snapshot:
    coloring = _Coloring(context, state, is_last_round)
    files = [file for file in context.target.files.values() if not file.is_memory]
    outcomes = [(file, *coloring.color(file)) for file in files]
    for file, selection, walk in outcomes:
        coloring.record(file, selection, None if state.uncolored else walk)
    blocks = tuple(map(coloring.located, coloring.edits.apply(snapshot.blocks)))
    if state.uncolored:
        return replace(snapshot, blocks=blocks)
    merged = tuple(structs.replace(group, state="committed") for group in snapshot.tables.merged or ())
    tables = structs.replace(snapshot.tables, merged=merged)
    if coloring.edits.before or coloring.edits.at_end:
        tables = structs.replace(tables, intervals=None, merged=without_positions(merged))
    return replace(snapshot, blocks=blocks, joins=None, tables=tables)


class _Coloring:
    def __init__(self, context: Context, state: Round, is_last_round: bool) -> None:
        self.edits = Edits()
        self._is_last_round = is_last_round
        self._context, self._target, self._state = context, context.target, state
        self._reserved = Reserved(state.intervals)
        self._webs = webs_by_value(state, self._reserved)
        self._shortage = Shortage(state.intervals, self._reserved)
        self._homes: dict[Value, Location] = dict(self._reserved.fixed)
        self._makers = {
            result.value: instruction.id
            for block in state.intervals.blocks
            for instruction in block.instructions
            for result in instruction.defs
        }

    def color(self, file: RegisterFile) -> tuple[Selection, Walk | None]:
        webs = {
            value: web for value, web in self._webs.items() if web.cls.file == file.name and not web.fixed
        }
        taken = self._taken_beforehand(file)
        selection = Selection(file, self._state.intervals.end, taken, self._context.piece(overlap_space))
        selection.color(webs.values())
        if selection.complete:
            return selection, None
        pinned = [web for web in dict.fromkeys(webs.values()) if web.pinned]
        for web in pinned:
            if web not in selection.starts:
                raise self._shortage.of_pinned(web.values[0], web.ranges)
        taken = [*taken, *((span(selection.starts[web], web.size), web.ranges) for web in pinned)]
        movable = {value: web for value, web in webs.items() if not web.pinned}
        walk = Walk(file, movable, taken, selection, self._state)
        try:
            walk.run()
        except NoRoom as failure:
            raise self._shortage.at(failure.point, file) from None
        for web, (block, instruction, point, rivals) in walk.uncolored.items():
            if self._is_last_round:
                raise self._shortage.after_all_rounds(point, web.values[0])
            place = f"{instruction.opcode} in {block}" if instruction else f"the end of {block}"
            reason = f"at {place} it has the least weight, {web.weight(self._state):.3g}, of {rivals} that do not fit"
            self._state.uncolored.update(dict.fromkeys(web.values, reason))
        return selection, walk

    def _taken_beforehand(self, file: RegisterFile) -> Taken:
        ranges = self._state.intervals.ranges
        claims = [(location, ranges[value]) for value, location in self._reserved.fixed.items()]
        claims += self._reserved.holders().items()
        by_mask: dict[int, list[Range]] = defaultdict(list)
        occupancy = Occupancy(self._state.intervals.end)
        for exclusive, each in ((False, self._reserved.clobbered.items()), (True, claims)):
            for location, when in (claim for claim in each if claim[0].file == file.name):
                mask = span(location.start, location.size)
                if exclusive and occupancy.taken(when) & mask:
                    raise self._shortage.of_register(location, when, occupancy)
                occupancy.take(when, mask)
                by_mask[mask] += when
        for location in self._reserved.bare:
            if location.file == file.name:
                by_mask[span(location.start, location.size)].append((0, self._state.intervals.end))
        return list(by_mask.items())

    def record(self, file: RegisterFile, selection: Selection, walk: Walk | None) -> None:
        """Make the choices final: those of the walk where there was one, but never for pinned webs."""
        for choice in selection.choices:
            if walk is None or choice.webs[0].pinned:
                self._record_choice(choice, file, selection)
        for stop in walk.stops if walk else ():
            self._record_stop(stop, file, selection)

    def _describe(self, file: RegisterFile, start: int, web: Web) -> str:
        return self._target.describe(Location(file.name, start, web.size))

    def _record_choice(self, choice: Choice, file: RegisterFile, selection: Selection) -> None:
        first = choice.webs[0]
        values = [value for web in choice.webs for value in web.values]
        reason = f"its degree is {choice.degree} of {file.limit} registers"
        reason += ", and its group did not fit whole" if choice.taken_apart else ""
        subject = first.name + (f" and the {len(values) - 1} joined to it" if len(values) > 1 else "")
        makers = dict.fromkeys(self._makers[value] for value in values if value in self._makers)
        if choice.start is None:
            self._context.decide(
                "color", f"no register is free for all the life of {subject}", "", reason, values, makers
            )
            return
        for web in choice.webs:
            home = Location(file.name, selection.starts[web], web.size)
            self._homes.update((value, home) for value in web.values if value not in self._state.uncolored)
        others = "nothing else was free"
        if choice.others:
            others = f"{self._describe(file, lowest(choice.others), first)}, of {choice.others.bit_count()} more that were free"
        reason += (
            f"; this saves the copy with {choice.preferred.name}"
            if choice.preferred
            else "; it is the first that is free"
        )
        self._context.decide(
            "color",
            f"{self._describe(file, choice.start, first)} for {subject}",
            others,
            reason,
            values,
            makers,
        )

    def _record_stop(self, stop: Stop, file: RegisterFile, selection: Selection) -> None:
        pairs = []
        for web, old, new in stop.moves:
            value = web.value_at(stop.point, self._state)
            pairs.append((placed(whole(value), file.name, new), placed(whole(value), file.name, old)))
        instruction = stop.instruction and self._with_places(stop, stop.instruction, file)
        if pairs and instruction and is_copy(instruction):
            results, sources = zip(*pairs, strict=True)
            defs, uses, role = instruction.defs + results, instruction.uses + sources, Role.PARALLEL_COPY
            instruction = copy = changed(instruction, defs, uses, role=role, opcode=role.value)
        elif pairs:
            copy = move(self._context.new_id(), pairs, self._target)
            (self.edits.before[instruction.id] if instruction else self.edits.at_end[stop.block]).append(copy)
        if pairs:
            self._record_split(copy, len(pairs), stop)
        if instruction:
            self.edits.replaced[instruction.id] = instruction
            for web, start in () if instruction.role is Role.PHI else stop.writes.items():
                planned = selection.starts.get(web)
                reason = "no register is free for all of its life, and this one is free here"
                if planned is not None:
                    taken = (
                        f"{self._describe(file, planned, web)} was planned, but is taken here or needs a copy"
                    )
                    reason = "it was planned, and is free here" if planned == start else taken
                value = web.value_at(stop.point + WRITE, self._state)
                text = f"{self._describe(file, start, web)} for %{value.name}"
                self._context.decide(
                    "color", text, "any register that is free here", reason, [value], [instruction.id]
                )

    def _record_split(self, copy: Instruction, count: int, stop: Stop) -> None:
        moved = [(each.value, each.location) for each in copy.defs[-count:] if each.value and each.location]
        place = (
            f"{stop.instruction.opcode} in {stop.block}" if stop.instruction else f"the end of {stop.block}"
        )
        self._context.decide(
            "split",
            "move " + ", ".join(f"%{value.name} to {self._target.describe(to)}" for value, to in moved),
            "spill a value instead",
            f"{place}, or the block after it, needs the registers otherwise",
            (value for value, _ in moved),
            [copy.id],
        )

    def _with_places(self, stop: Stop, instruction: Instruction, file: RegisterFile) -> Instruction:
        def at(operands: Iterable[Operand], places: dict[Web, int]) -> list[Operand]:
            return [
                placed(each, file.name, places[web])
                if each.value and (web := self._webs.get(each.value)) and web in places
                else each
                for each in operands
            ]

        instruction = self.edits.current(instruction)
        return changed(instruction, at(instruction.defs, stop.writes), at(instruction.uses, stop.reads))

    def located(self, block: Block) -> Block:
        homes = self._homes
        shared: dict[Operand, Operand] = {}

        def at_home(operand: Operand) -> Operand:
            if operand not in shared:
                home = homes.get(operand.value) if operand.value else None
                shared[operand] = placed(operand, home.file, home.start) if home else operand
            return shared[operand]

        return with_instructions(
            block,
            (changed(each, map(at_home, each.defs), map(at_home, each.uses)) for each in block.instructions),
        )
