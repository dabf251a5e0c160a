"""The allocator's own account (`ramsgs`) as decisions and a table of merge sets."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from ra_engine.importers.common.listings import Line
from ra_engine.importers.common.slot_flow import SpillCode
from ra_engine.importers.ir3.syntax import COLUMNS
from ra_engine.importers.ir3.target import ALLOCATED
from ra_engine.ir.code import Instruction
from ra_engine.ir.matching import Matching
from ra_engine.ir.tables import Decision, Member, MergedGroup
from ra_engine.ir.target import Target

_CELL_BYTES = 2
_MEMBERS_SHOWN = 6
_NAME = r"ssa_\d{1,9}(?::\d+)?"
_MERGE_SET = re.compile(r"merge set, size (\d{1,9}), align (\d{1,9})")
_MEMBER = re.compile(rf"s?h?({_NAME}), offset (\d{{1,9}}),")
_EVENT = re.compile(rf"(trying|spilling|reloading|rematerializing) ({_NAME})(?: (?:to|from) (\d{{1,9}}))?$")
_PRESSURE = re.compile(r"cur (\w+) pressure (\d+) exceeds (\d+)")
_INSERT = re.compile(r"insert (precolored )?dst (\d+) physreg (\d{1,9})")
_SHARED_RELOAD = re.compile(r"reload src (\d+) physreg")


@dataclass
class Named:
    """A listing's code, and the model's name for each printed one."""

    instructions: Mapping[int, Instruction]
    names: Mapping[str, str]
    _by_number: dict[str, str] = field(init=False)
    definitions: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        results = {
            result.value: instruction.id
            for instruction in self.instructions.values()
            for result in instruction.defs
            if result.value
        }
        self.definitions = {value.name: number for value, number in results.items()}
        allocated = {value.name for value in results if value.cls in ALLOCATED}  # predicates count apart
        self._by_number = {
            printed.partition(":")[2]: name for printed, name in self.names.items() if name in allocated
        }

    def name(self, printed: str) -> str:
        return self.names.get(printed) or printed.partition(":")[0]

    def numbered(self, number: str) -> str | None:
        return self._by_number.get(number)


@dataclass
class MergeSet:
    line: int
    size: int
    alignment: int
    members: list[tuple[str, int]] = field(default_factory=list)  # printed name and byte offset


def merge_sets(trace: Sequence[Line]) -> list[list[MergeSet]]:
    """Each dump of the merge sets."""
    dumps: list[list[MergeSet]] = []
    for line, text in trace:
        if text == "merge sets:":
            dumps.append([])
        elif dumps and (found := _MERGE_SET.match(text)):
            dumps[-1].append(MergeSet(line, int(found[1]) * _CELL_BYTES, int(found[2]) * _CELL_BYTES))
        elif dumps and dumps[-1] and (found := _MEMBER.match(text)):
            dumps[-1][-1].members.append((found[1], int(found[2]) * _CELL_BYTES))
    return dumps


def merged_table(sets: Sequence[MergeSet], named: Named, code: Named, final: bool) -> tuple[MergedGroup, ...]:
    """The sets, whose names are those of `named`, as far as their members are defined in `code`."""
    groups = []
    for merge_set in sets:
        present = [(named.name(printed), offset) for printed, offset in merge_set.members]
        present = [(name, offset) for name, offset in present if name in code.definitions]
        if len(present) > 1:
            (first, start), *others = present
            members = tuple(
                Member(name, offset - start, (code.definitions[name],)) for name, offset in others
            )
            groups.append(
                MergedGroup(first, (code.definitions[first],), members, "committed" if final else "pending")
            )
    return tuple(groups)


def merge_decisions(sets: Sequence[MergeSet], named: Named, numbers: Iterator[int]) -> list[Decision]:
    decisions = []
    for merge_set in sets:
        names = tuple(named.name(printed) for printed, _ in merge_set.members)
        shown = zip(names[:_MEMBERS_SHOWN], merge_set.members, strict=False)
        places = ", ".join(f"%{name} at byte {offset}" for name, (_, offset) in shown)
        if len(names) > _MEMBERS_SHOWN:
            places += f" and {len(names) - _MEMBERS_SHOWN} more"
        decisions.append(
            Decision(
                next(numbers),
                "coalesce",
                f"one merge set for {places}",
                alternatives="registers of their own, and copies between them",
                reason=f"a set of {merge_set.size} bytes, aligned to {merge_set.alignment}; "
                "it is a hint, not a constraint",
                values=names,
                line=merge_set.line,
            )
        )
    return decisions


def _announced_reloads(trace: Sequence[Line], spill_code: SpillCode) -> dict[int, Instruction]:
    """By the line of its message. A reload does not name its value, so its slot and its rank must tell."""
    reloads = {reload.id: (start, reload) for start, group in spill_code.reloads.items() for reload in group}
    events = ((line, _EVENT.match(text)) for line, text in trace if text.startswith("reloading"))
    messages = [(line, int(event[3])) for line, event in events if event and event[3]]
    matching = Matching(messages, [(number, reloads[number][0]) for number in sorted(reloads)])
    matching.pair_in_gaps(itemgetter(1))
    matching.pair_replacements()
    matching.pair_by_rank(itemgetter(1))
    return {line: reloads[number][1] for (line, _), (number, _) in matching.pairs()}


class _MessageReader:
    """The messages of one pass. They use the names of `before`, and make the code of `after`."""

    def __init__(
        self, trace: Sequence[Line], before: Named, after: Named, target: Target, numbers: Iterator[int]
    ) -> None:
        self.decisions: list[Decision] = []
        self._before, self._after, self._target, self._numbers = before, after, target, numbers
        self._line = 0
        self._current: Instruction | None = None
        self._pressure = ""
        self._tried: list[str] = []
        # Serials rise as instructions are made, which is the order of the messages about them.
        added = sorted(after.instructions.keys() - before.instructions.keys(), reverse=True)
        self._unclaimed = SpillCode(after.instructions[number] for number in added)
        self._reloads = _announced_reloads(trace, self._unclaimed)

    def take(self, line: int, text: str) -> None:
        self._line = line
        if text.startswith("processing: "):
            columns = COLUMNS.match(text, len("processing: "))
            self._current = self._after.instructions.get(int(columns[1])) if columns and columns[1] else None
            self._pressure, self._tried = "", []
        elif found := _INSERT.match(text):
            self._color(self._before.numbered(found[2]), int(found[3]), bool(found[1]))
        elif found := _PRESSURE.match(text):
            self._pressure = f"{found[1]} pressure is {found[2]} half registers, and the limit is {found[3]}"
            self._tried = []
        elif found := _EVENT.match(text):
            self._event(found[1], self._before.name(found[2]), int(found[3]) if found[3] else None)
        elif (found := _SHARED_RELOAD.match(text)) and (name := self._before.numbered(found[1])):
            self._decide("reload", f"copy %{name} back into a shared register", name, self._where())
        elif text == "demoting instruction" and self._current:
            text = f"compute {self._current.opcode} in ordinary registers"
            self._decide(
                "demote", text, None, "", "reload its sources into shared registers", made=self._current.id
            )

    def _event(self, verb: str, name: str, offset: int | None) -> None:
        made, contradiction = None, ""
        if offset is not None:
            made, contradiction = self._spill_code(verb == "spilling", name, offset)
        if verb == "trying":
            self._tried.append(name)
        elif verb == "rematerializing":
            self._decide("remat", f"compute %{name} again", name, self._where(), "reload it")
        elif verb == "reloading":
            self._decide(
                "reload",
                f"reload %{name} from byte {offset}",
                name,
                self._where(),
                made=made,
                contradiction=contradiction,
            )
        elif offset is None:
            self._decide("spill", f"spill %{name} to an ordinary register", name, "the shared file is full")
        else:
            is_chosen = name in self._tried  # if not, an edge needs it in memory
            others = ", ".join(f"%{other}" for other in self._tried if other != name)
            reason = f"{self._pressure if is_chosen else ''} {self._where()}".strip()
            alternatives = f"tried first: {others}" if others and is_chosen else ""
            self._decide(
                "spill",
                f"spill %{name} to byte {offset}",
                name,
                reason,
                alternatives,
                made=made,
                contradiction=contradiction,
            )

    def _spill_code(self, is_store: bool, name: str, offset: int) -> tuple[int | None, str]:
        """The instruction that a message made, and what the listing has in its place if that differs."""
        stores = self._unclaimed.stores[name]
        made = (stores.pop() if stores else None) if is_store else self._reloads.get(self._line)
        slot = (made.defs if is_store else made.uses)[0].location if made else None
        if made is None or slot is None:
            return None, ""  # the spiller deletes what turns out dead
        return made.id, "" if slot.start == offset else f"the listing has byte {slot.start}"

    def _color(self, name: str | None, cell: int, precolored: bool) -> None:
        definition = self._after.instructions.get(self._after.definitions.get(name or "", -1))
        if definition is None:
            return
        for result in definition.defs:
            if result.value and result.value.name == name and result.location:
                # The message gives what was chosen, whatever the listing says afterwards.
                chosen = result.location.part(cell * _CELL_BYTES - result.location.start, result.size)
                reason = "it is precolored" if precolored else ""
                text, listed = f"%{name} gets {self._target.describe(chosen)}", result.location
                contradiction = (
                    f"the listing has it in {self._target.describe(listed)}" if listed != chosen else ""
                )
                self._decide("color", text, name, reason, made=definition.id, contradiction=contradiction)

    def _where(self) -> str:
        current = self._current
        return f"at {current.opcode} on line {current.line}" if current else ""

    def _decide(
        self,
        kind: str,
        text: str,
        value: str | None,
        reason: str,
        alternatives: str = "",
        made: int | None = None,
        contradiction: str = "",
    ) -> None:
        values = (value,) if value else ()
        instructions = () if made is None else (made,)
        self.decisions.append(
            Decision(
                next(self._numbers),
                kind,
                text,
                alternatives,
                reason,
                values=values,
                instructions=instructions,
                line=self._line,
                contradiction=contradiction,
            )
        )


def pass_decisions(
    trace: Sequence[Line], before: Named, after: Named, target: Target, numbers: Iterator[int]
) -> list[Decision]:
    reader = _MessageReader(trace, before, after, target, numbers)
    for line, text in trace:
        reader.take(line, text)
    return reader.decisions
