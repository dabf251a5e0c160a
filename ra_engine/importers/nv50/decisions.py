"""An attempt's joins, intervals and choices of registers, as decisions and tables."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from ra_engine.analysis.intervals import united
from ra_engine.importers.common.slot_flow import SpillCode
from ra_engine.importers.nv50.code import Translation
from ra_engine.importers.nv50.groups import Groups
from ra_engine.importers.nv50.log import Attempt, Choice
from ra_engine.importers.nv50.pairing import NO_CODE, Paired
from ra_engine.importers.nv50.target import REGISTER_BYTES
from ra_engine.ir.run import Join, Snapshot
from ra_engine.ir.tables import Decision, Interval, Member, MergedGroup, Ranges
from ra_engine.ir.target import Target


class AttemptTables:
    def __init__(
        self, attempt: Attempt, code: Sequence[Paired], groups: Groups, translation: Translation
    ) -> None:
        self._attempt, self._code, self._groups, self._translation = attempt, code, groups, translation

    def _name(self, number: int) -> str:
        variable = self._groups.variables.get(number)
        return self._translation.name(variable) if variable else f"r{number}"

    def _group(self, leader: int) -> list[int]:
        return [leader, *self._groups.members.get(leader, ())]

    def _definitions(self, numbers: Sequence[int]) -> tuple[int, ...]:
        definitions = self._groups.definitions
        return tuple(dict.fromkeys(definitions[number].id for number in numbers if number in definitions))

    def joins(self) -> dict[str, Join]:
        joins = {
            self._name(number): Join(self._name(leader), self._groups.offsets[number])
            for leader in self._groups.members
            for number in self._group(leader)
            if number in self._groups.variables
        }
        return {name: join for name, join in joins.items() if join != Join(name, 0)}

    def _ranges(self, numbers: Sequence[int]) -> Ranges:
        """A printed range ends at its last reader, or else one past the end of its block."""
        printed = self._attempt.intervals or {}
        half_open = united(
            (start, max(start + 1, end + self._reads(end, number)))
            for number in numbers
            for start, end in printed.get(number, ())
        )
        return tuple((start, end - 1) for start, end in half_open)

    def _reads(self, position: int, number: int) -> bool:
        if position >= len(self._code) or self._code[position].statement.opcode == "phi":
            return False
        statement = self._code[position].statement
        return any(
            variable and variable.number == number for variable in (*statement.sources, statement.guard)
        )

    def intervals(self) -> tuple[Interval, ...] | None:
        if self._attempt.intervals is None:
            return None
        numbers: dict[str, list[int]] = defaultdict(list)
        for number in self._attempt.intervals:
            if number in self._groups.variables:
                numbers[self._name(number)].append(number)
        return tuple(Interval(name, self._ranges(group)) for name, group in numbers.items())

    def merged(self, state: Literal["pending", "committed", "rolled back"]) -> tuple[MergedGroup, ...]:
        table = []
        for leader in self._groups.members:
            by_name: dict[str, list[int]] = defaultdict(list)
            for number in self._group(leader):
                by_name[self._name(number)].append(number)
            own = self._definitions(by_name.pop(self._name(leader)))
            members = tuple(
                Member(name, self._groups.offsets[group[0]], self._definitions(group))
                for name, group in by_name.items()
            )
            ranges = self._ranges(self._group(leader))
            table.append(
                MergedGroup(
                    self._name(leader), own, members, state, ranges=ranges, weight=self._weight(leader)
                )
            )
        return tuple(table)

    def _weight(self, leader: int) -> float | None:
        try:
            weight = float(self._attempt.nodes[leader].weight)
        except (KeyError, ValueError):
            return None
        return weight if math.isfinite(weight) else None

    def join_decisions(self, numbers: Iterator[int]) -> Iterator[Decision]:
        """The log names two groups. The instruction behind the join is one that has a value of each."""
        hints = self._copy_hints()
        groups: dict[int, set[int]] = {}
        for line, leader, joined in self._attempt.joins:
            smaller, larger = sorted((groups.pop(leader, {leader}), groups.pop(joined, {joined})), key=len)
            behind = [hint for number in smaller for other, hint in hints.get(number, ()) if other in larger]
            hint = min(behind, key=lambda hint: (hint.statement.opcode == "mov", hint.line), default=None)
            larger |= smaller
            groups[leader] = larger
            if leader == joined:
                continue
            is_forced = hint is not None and hint.statement.opcode != "mov"
            reason = f"for the {hint.statement.opcode} on line {hint.line}" if hint else ""
            yield Decision(
                next(numbers),
                "coalesce",
                f"join {self._shown(joined)} to {self._shown(leader)}",
                alternatives="" if is_forced else "keep the move",
                reason=f"{reason}, which needs them in one place" if is_forced else reason,
                values=(self._name(joined), self._name(leader)),
                instructions=(hint.id,) if hint else (),
                line=line,
            )

    def _copy_hints(self) -> dict[int | None, list[tuple[int | None, Paired]]]:
        hints: dict[int | None, list[tuple[int | None, Paired]]] = defaultdict(list)
        for paired in self._code:
            statement = paired.statement
            if statement.opcode in NO_CODE or statement.opcode.startswith(("mov", "tex")):
                for result in statement.results:
                    for source in statement.sources:
                        hints[result.number].append((source.number, paired))
                        hints[source.number].append((result.number, paired))
        return hints

    def _shown(self, number: int) -> str:
        variable = self._groups.variables.get(number)
        return f"%{variable.name}" if variable else f"the fixed value %{number}"

    def color_decisions(self, target: Target, numbers: Iterator[int]) -> Iterator[Decision]:
        for choice in self._attempt.choices:
            leader = self._groups.variables.get(choice.leader)
            if leader and (location := self._groups.location(leader)):
                text = f"%{leader.name} gets {target.describe(location)}"
                made = self._definitions(self._group(choice.leader))
                yield self._decision(next(numbers), "color", text, choice, made)

    def spill_decisions(self, spilled: Snapshot | None, numbers: Iterator[int]) -> Iterator[Decision]:
        """`spilled` is the next attempt's code, which has the stores and reloads."""
        spill_code, variables = SpillCode(spilled.instructions() if spilled else ()), self._groups.variables
        for choice in self._attempt.choices:
            if choice.spilled and choice.leader in variables:
                names = [
                    variables[member].name for member in self._group(choice.leader) if member in variables
                ]
                text = f"spill %{names[0]}{' and its group' if names[1:] else ''}"
                yield self._decision(next(numbers), "spill", text, choice, _made_for(names, spill_code))

    def _decision(self, number: int, kind: str, text: str, choice: Choice, made: tuple[int, ...]) -> Decision:
        node = self._attempt.nodes.get(choice.leader)
        reasons = [f"weight {node.weight}, degree {node.degree}"] if node else []
        if choice.taken:
            reasons.append(f"its neighbours take {self._taken(choice)}")
        if choice.assigned is None and not choice.spilled:
            reasons.append("it prefers that register")
        values = tuple(dict.fromkeys(map(self._name, self._group(choice.leader))))
        return Decision(
            number, kind, text, reason="; ".join(reasons), values=values, instructions=made, line=choice.line
        )

    def _taken(self, choice: Choice) -> str:
        file = self._groups.variables[choice.leader].file
        unit = self._groups.unit_bytes(file)
        registers = {taken * unit // REGISTER_BYTES[file] for taken in choice.taken}
        runs = united((register, register + 1) for register in registers)
        return ", ".join(
            f"${file}{first}" if end == first + 1 else f"${file}{first}-${file}{end - 1}"
            for first, end in runs
        )


def _made_for(names: Sequence[str], spill_code: SpillCode) -> tuple[int, ...]:
    stores = [store for name in names for store in spill_code.stores[name]]
    slots = filter(None, (store.defs[0].location for store in stores))
    addresses = sorted({address for slot in slots for address in range(slot.start, slot.end)})
    reloads = [reload for address in addresses for reload in spill_code.reloads[address]]
    return tuple(move.id for move in stores + reloads)
