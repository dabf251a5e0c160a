"""A trace's commentary as decisions. It says what was preferred and what was taken, and the listing says what
each new value is:

    processing v20 = SUBQ <int> v17 v8
      in1: BX
    assignReg BX v8/v12                  v12 = LoadReg <int> v19 : BX       reload v8 into BX, for v20
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ra_engine.importers.common.listings import Section
from ra_engine.importers.go.pairing import Pairing
from ra_engine.importers.go.syntax import Row
from ra_engine.ir.tables import Decision
from ra_engine.ir.target import Location

_EVENT = re.compile(
    r"(?:(?P<_assign>assignReg (\w+) (v\d+)/(v\d+))|(?P<_free>freeReg (\w+) \(dump (v\d+)/)"
    r"|(?P<_process>  processing (?:control )?(v\d+))|(?P<_prefer>  (out|in\d+): (.+))"
    r"|(?P<_distances>  (v\d+): ([-\d ]+)$)|(?P<_begin>Begin processing block (b\d+))"
    r"|(?P<_merge>starting merge block b\d+ with end state of (b\d+))|(?P<_aside>copy v\d+ to (v\d+))"
    r"|(?P<_edge>edge (b\d+)->(b\d+))|(?P<_fill>moving (v\d+) to (.+))"
    r"|(?P<_sources>sources of v\d+:(.*?) \[(?:use (.+)|no source)\]$)"
    r"|(?P<_cycle>breaking cycle with (v\d+) in (\w+))|(?P<_made>(v\d+) = \w+ <))"
)
_SOURCE = re.compile(r" (.+?):v\d+(?= |$)")


def decisions_in(
    sections: Iterable[Section], pairing: Pairing, registers: dict[str, Location]
) -> Sequence[Decision]:
    reader = _Commentary(pairing, registers)
    for section in sections:
        for number, line in enumerate(section.lines, section.line):
            if (found := _EVENT.match(line)) and found.lastgroup and found.lastindex:
                reader.line = number
                fields = [field for field in found.groups()[found.lastindex :] if field is not None]
                getattr(reader, found.lastgroup)(*fields)
    return reader.finish()


class _Commentary:
    """Each group of `_EVENT` names the method that takes its fields."""

    def __init__(self, pairing: Pairing, registers: dict[str, Location]) -> None:
        self._pairing, self._rows, self._registers = pairing, pairing.after.rows, registers
        self.line = 0
        self._decisions: list[Decision] = []
        self._decided: set[str] = set()  # each block and each edge starts by repeating what it inherits
        self._losses: dict[str, dict[str, str]] = defaultdict(dict)  # how a value left a register, by block
        self._moved_aside: set[str] = set()
        self._begin("")
        self._edge("", "")

    def finish(self) -> list[Decision]:
        for row in self._rows.values():
            if row.opcode == "StoreReg" and self._pairing.is_move(row):
                self.line = row.line
                self._spill(row, "a later block takes it from its slot")
        return self._decisions

    def _decide(self, kind: str, text: str, value: str, row: Row, told: str | None, **why: str) -> None:
        if row.name in self._decided:
            return
        self._decided.add(row.name)
        is_contradicted = told is not None and row.location is not None and told != row.location
        self._decisions.append(
            Decision(
                len(self._decisions) + 1,
                kind,
                text,
                why.get("alternatives", ""),
                why.get("reason", ""),
                values=tuple(dict.fromkeys([value, row.name])),
                instructions=(int(row.name[1:]),),
                line=self.line,
                contradiction=f"%{row.name} is in {row.location}" if is_contradicted else "",
                location=self._registers.get(told or ""),
            )
        )

    def _begin(self, block: str) -> None:
        self._block, self._reader, self._primary = block, "", ""
        self._is_restoring = True
        self._preferred: dict[str, str] = {}
        self._uses: dict[str, str] = {}

    def _distances(self, value: str, distances: str) -> None:
        self._uses[value] = distances

    def _merge(self, predecessor: str) -> None:
        self._primary = predecessor

    def _process(self, value: str) -> None:
        self._reader, self._preferred, self._is_restoring = value, {}, False

    def _prefer(self, operand: str, registers: str) -> None:
        self._preferred[operand] = registers.strip()

    def _aside(self, copy: str) -> None:
        self._moved_aside.add(copy)

    def _free(self, register: str, value: str) -> None:
        if not self._is_restoring:
            reader = self._rows.get(self._reader)
            place = f"at %{reader.name} ({reader.opcode})" if reader else f"at the start of {self._block}"
            distances = ", ".join(self._uses.get(value, "").split())
            uses = distances and f"; its use distances in {self._block} are {distances}"
            self._losses[value][self._block] = f"it left {register} {place}{uses}"

    def _assign(self, register: str, value: str, copy: str) -> None:
        self._is_restoring = False
        row = self._rows.get(copy)
        if row is None or copy in self._decided:
            return
        if copy == value:
            preferred = self._preferred.get("out") if value == self._reader else None
            reason = f"its readers prefer {preferred}" if preferred else ""
            if row.opcode == "Phi" and self._primary:
                reason = f"{self._block} starts with the registers that {self._primary} ends with"
            self._decide("color", f"{register} for %{value}", value, row, register, reason=reason)
        elif copy in self._moved_aside:
            text = f"move %{value} aside to {register}"
            reason = "its register is needed, and this one is free"
            self._decide("copy", text, value, row, register, alternatives="spill it", reason=reason)
        else:
            reader = self._pairing.before.rows.get(self._reader)
            position = reader.operands.index(value) if reader and value in reader.operands else None
            preferred = self._preferred.get(f"in{position}")
            reason = f"%{self._reader} reads it" if position is not None else ""
            reason += f", and prefers {preferred}" if preferred else ""
            self._move(row, value, register, "", reason=reason)

    def _move(self, row: Row, value: str, told: str | None, where: str, **why: str) -> None:
        source = self._rows.get(row.operands[0]) if self._pairing.is_move(row) else None
        origin, place = source.location if source else "", told or row.location
        if row.opcode == "LoadReg":
            if source and source.opcode == "StoreReg":
                self._spill(
                    source, self._losses[value].get(self._block, f"{self._block} has it in no register")
                )
            kind, text = "reload", f"reload %{value} from {origin} into {place}"
        elif row.opcode == "StoreReg":
            kind, text = "spill", f"store %{value} from {origin} to {place}"
        elif source:
            kind, text = "copy", f"copy %{value} from {origin} to {place}"
        else:
            kind, text = "remat", f"rematerialize %{value} in {place}"
        self._decide(kind, text + where, value, row, told, **why)

    def _spill(self, store: Row, reason: str) -> None:
        value = self._pairing.original(store.name)
        value = value if value in self._pairing.before.rows else store.name
        self._decide("spill", f"spill %{value} to {store.location}", value, store, None, reason=reason)

    def _edge(self, source: str, target: str) -> None:
        self._block, self._where = source, f", on the edge {source} → {target}"
        self._filled: tuple[str, str] | None = None
        self._why: dict[str, str] = {}

    def _fill(self, value: str, place: str) -> None:
        self._filled, self._why = (value, place), {"reason": f"the next block expects it in {place}"}

    def _sources(self, sources: str, chosen: str | None = None) -> None:
        others = [place for place in _SOURCE.findall(sources) if place != chosen]
        if others:
            self._why["alternatives"] = f"take it from {' or '.join(others)}"
        elif chosen and self._filled and self._filled[0] not in self._pairing.before.constants:
            self._why["reason"] = f"the next block expects it there, and {chosen} is its only source"

    def _cycle(self, value: str, register: str) -> None:
        self._filled, self._why = (value, ""), {"reason": f"that breaks a cycle of moves through {register}"}

    def _made(self, name: str) -> None:
        row = self._rows.get(name)
        if row and self._filled and name not in self._pairing.before.rows:
            value = self._filled[0]
            if row.opcode == "StoreReg" and row.location != self._filled[1]:
                self._spill(row, f"its register is needed for the moves{self._where.removeprefix(',')}")
            else:
                self._move(row, value, None, self._where, **self._why)
