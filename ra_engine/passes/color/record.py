"""Makes a round's choices final: each becomes a decision, and the operands get their locations."""

from collections.abc import Iterable, Mapping

from ra_engine.analysis.intervals import WRITE
from ra_engine.analysis.masks import lowest
from ra_engine.ir.code import Block, Instruction, Operand, Role, Value
from ra_engine.ir.target import Location, RegisterFile
from ra_engine.passes.color.packing import Places
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.color.select import Choice, Selection
from ra_engine.passes.color.walk import Stop, Walk, place_name
from ra_engine.passes.color.webs import Web
from ra_engine.passes.context import Context
from ra_engine.passes.editing import Edits, changed, instructions_of, with_instructions, with_operands
from ra_engine.passes.operands import placed, whole


class Record:
    def __init__(
        self, context: Context, state: Round, webs: Mapping[Value, Web], fixed: Mapping[Value, Location]
    ) -> None:
        self._context, self._state, self._webs = context, state, webs
        self._edits = Edits()
        self._homes = dict(fixed)  # of the values that have one register for life
        self._definitions = {
            result.value: code.id for code in instructions_of(state.intervals.blocks) for result in code.defs
        }

    @property
    def inserts_copies(self) -> bool:
        return bool(self._edits.before or self._edits.at_end)

    def add_file(self, file: RegisterFile, selection: Selection, walk: Walk | None) -> None:
        """A walk overrules the selection for all that can move, unless the round has failed."""
        failed = bool(self._state.uncolored)
        for choice in selection.choices:
            if walk is None or failed or choice.webs[0].pinned:
                self._add_choice(choice, file, selection)
        if walk is None:
            return
        for web, (_, reason) in walk.uncolored.items():
            text = f"leave {web.name} uncolored"
            self._context.decide("color", text, "leave another", reason, web.values, self._making(web.values))
        if failed:
            return
        for stop in walk.stops:
            self._add_stop(stop, file)
            if stop.instruction and stop.instruction.role is not Role.PHI:
                for web, start in stop.writes.items():
                    self._add_result(web, start, selection.starts.get(web), stop.point, stop.instruction)

    def located(self, blocks: Iterable[Block]) -> tuple[Block, ...]:
        shared: dict[Operand, Operand] = {}

        def at_home(operand: Operand) -> Operand:
            if operand not in shared:
                home = self._homes.get(operand.value) if operand.value else None
                shared[operand] = placed(operand, home.file, home.start) if home else operand
            return shared[operand]

        def with_locations(instruction: Instruction) -> Instruction:
            return with_operands(instruction, at_home)

        edited = self._edits.apply(blocks)
        return tuple(with_instructions(block, map(with_locations, block.instructions)) for block in edited)

    def _register(self, web: Web, start: int) -> str:
        return self._context.target.describe(Location(web.cls.file, start, web.size))

    def _making(self, values: Iterable[Value]) -> Iterable[int]:
        return dict.fromkeys(self._definitions[value] for value in values if value in self._definitions)

    def _add_choice(self, choice: Choice, file: RegisterFile, selection: Selection) -> None:
        first = choice.webs[0]
        values = [value for web in choice.webs for value in web.values]
        subject = first.name + (f" and the {len(values) - 1} joined to it" if len(values) > 1 else "")
        reasons = [f"its degree is {choice.degree}, with {file.limit} registers"]
        if choice.taken_apart:
            reasons.append("its group did not fit whole")
        others = "nothing else was free"
        if choice.others:
            others = (
                f"{choice.others.bit_count()} more free, from {self._register(first, lowest(choice.others))}"
            )
        if choice.start is None:
            text, others = f"no register is free for all the life of {subject}", "split or spill it"
        else:
            text = f"{self._register(first, choice.start)} for {subject}"
            if choice.preferred:
                reasons.append(f"this saves the copy with {choice.preferred.name}")
            for web in choice.webs:
                home = Location(file.name, selection.starts[web], web.size)
                self._homes.update(
                    (value, home) for value in web.values if value not in self._state.uncolored
                )
        self._context.decide("color", text, others, "; ".join(reasons), values, self._making(values))

    def _add_result(
        self, web: Web, start: int, planned: int | None, point: int, definition: Instruction
    ) -> None:
        if planned is None:
            reason = "no register is free for all of its life, and this one is free here"
        elif planned == start:
            reason = "it was planned for all of its life, and is free here"
        else:
            reason = f"{self._register(web, planned)} was planned, but is taken here or would need a copy"
        value = web.value_at(point + WRITE, self._state)
        text = f"{self._register(web, start)} for %{value.name}"
        self._context.decide(
            "color", text, "any register that is free here", reason, [value], [definition.id]
        )

    def _add_stop(self, stop: Stop, file: RegisterFile) -> None:
        instruction = stop.instruction and self._edits.current(stop.instruction)
        if instruction:
            defs, uses = self._at(instruction.defs, stop.writes), self._at(instruction.uses, stop.reads)
            self._edits.replaced[instruction.id] = instruction = changed(instruction, defs, uses)
        if not stop.moves:
            return
        values = [web.value_at(stop.point, self._state) for web, _, _ in stop.moves]
        moves = list(zip(values, stop.moves, strict=True))
        results = tuple(placed(whole(value), file.name, new) for value, (_, _, new) in moves)
        sources = tuple(placed(whole(value), file.name, old) for value, (_, old, _) in moves)
        if instruction and stop.at_once:
            role = Role.PARALLEL_COPY
            copy = changed(
                instruction,
                instruction.defs + results,
                instruction.uses + sources,
                role=role,
                opcode=role.value,
            )
            self._edits.replaced[instruction.id] = copy
        else:
            copy = self._context.new_move(*list(zip(results, sources, strict=True)))
            place = self._edits.before[instruction.id] if instruction else self._edits.at_end[stop.block]
            place.append(copy)
        moved = ", ".join(f"%{value.name} to {self._register(web, new)}" for value, (web, _, new) in moves)
        self._context.decide(
            "split",
            f"move {moved}",
            "spill a value instead",
            f"{place_name(stop.block, stop.instruction)}, or what follows, needs the registers",
            values,
            [copy.id],
        )

    def _at(self, operands: Iterable[Operand], places: Places) -> list[Operand]:
        return [
            placed(operand, web.cls.file, places[web])
            if operand.value and (web := self._webs.get(operand.value)) and web in places
            else operand
            for operand in operands
        ]
