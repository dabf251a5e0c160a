"""IRA's and LRA's remarks as decisions, and IRA's copies as merged values.

IRA's listing still has pseudos, so the registers that it chose first show in LRA's. There each is a decision
again, which follows IRA's. LRA works in rounds, and what it undid is left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ra_engine.analysis.components import connected
from ra_engine.importers.gcc.listing import Insn
from ra_engine.importers.gcc.log import Dump
from ra_engine.importers.gcc.pairing.storage import STACK, Storage
from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.ir.code import Block, Instruction
from ra_engine.ir.tables import Decision, Member, MergedGroup
from ra_engine.ir.target import Location

_N = r"(\d{1,9})"
_ALLOCNO = rf"a{_N}\(r{_N},l{_N}\)"
_IRA = re.compile(
    rf"\n(?: +(?:(?P<pushed>Pushing {_ALLOCNO}\(potential spill: pri=(-?\d+), cost=(-?\d+))"
    rf"|(?P<popped>(?:Popping )?{_ALLOCNO}  -- +(?:assign (?:hard )?reg {_N}|spill|assign memory))"
    rf"|(?P<unprofitable>Spill {_ALLOCNO})"
    rf"|(?P<available>Allocno a{_N}r\d+ of (\w+)\(\d+\) has {_N} avail)"
    rf"|(?P<split>(?:(-?\d+) vs parent -?\d+: +)?Creating newreg={_N} from oldreg={_N}))"
    rf"|(?P<displaced>Spilling a{_N}r{_N} for a\d+r{_N})"
    rf"|(?P<improved>Assigning {_N} to a{_N}r{_N}))"
)
_DISPOSITION = re.compile(rf"{_N}:r{_N} +[lb]\d+ +(?:{_N}|mem)")
_COPY = re.compile(rf"\n  cp\d+:a{_N}\(r{_N}\)<->a{_N}\(r{_N}\)@{_N}:(?:move|constraint)")
_SLIM = r"((?:\n +\d+: .*|\n {6}REG_.*)+)"
_LRA = re.compile(
    rf"\n[ \t]+(?:(?P<alternative>Choosing alt {_N} in insn {_N}: +(.*))"
    rf"|(?P<created>Creating newreg={_N} from oldreg={_N})"
    rf"|(?P<inserted>(?:Inserting|Add) ([\w <>-]+) (?:before|after):{_SLIM})"
    rf"|(?P<inherited>Inheritance reuse change {_N}->\d+ \(bb\d+\):{_SLIM})"
    rf"|(?P<assigned>Assign {_N} to ([a-z ]*)r{_N} \(freq={_N})"
    rf"|(?P<evicted>Spill [a-z ]*r{_N}\(hr={_N}, freq={_N}\) for r{_N})"
    rf"|(?P<slot>Slot {_N} regnos \(width = \d+\):(.*))"
    rf"|(?P<removed>Removing equiv init insn {_N}))"
    rf"|\n(?P<substituted>Changing pseudo {_N} in (?:operand \d+|address) of insn {_N} on equiv (.*))"
)
_SLIM_INSN = re.compile(rf"\n +{_N}: (.*)")
_SLIM_PSEUDO = re.compile(rf"\br{_N}:")
_ALLOCATABLE = re.compile(r"\n +0:\(([\d -]+)\)@")
_INSERTIONS = {
    "rematerialization insn": ("remat", "compute it again, and do not reload it"),
    "inheritance<-original": ("inherit", "keep a reload for a later use"),
    "original<-inheritance": ("inherit", "keep a result for a later use"),
    "save<-reg": ("split", "save a register that a call destroys"),
    "reg<-save": ("split", "restore a register after a call"),
    "split<-reg": ("split", "save a register that is needed for something else"),
    "reg<-split": ("split", "restore a register that was needed for something else"),
}
_MOST_NAMED = 8  # instructions in a decision's text


def allocatable(ira: Dump) -> set[int]:
    """The hard registers that IRA colours with. It prints none without optimization."""
    found = _ALLOCATABLE.search(ira.remarks)
    runs = re.findall(r"(\d{1,3})(?:-(\d{1,3}))?", found[1]) if found else ()
    return {number for first, last in runs for number in range(int(first), int(last or first) + 1)}


def _remarks(pattern: re.Pattern[str], dump: Dump) -> Iterator[tuple[str, tuple[Any, ...], int]]:
    """Each one's kind, its fields and then others', and its line."""
    text, line, position = dump.remarks, dump.line, 0
    for found in pattern.finditer(text):
        line += text.count("\n", position, found.start() + 1)
        position = found.start() + 1
        yield found.lastgroup or "", found.groups()[found.lastindex :], line


class _Listed:
    """A snapshot's instructions, by what a remark may say of them."""

    def __init__(self, blocks: Sequence[Block], insns: Mapping[int, Insn]) -> None:
        uids = {insn.line: uid for uid, insn in insns.items()}
        self.by_uid: dict[int | None, list[Instruction]] = defaultdict(list)
        self.writers: dict[str, list[tuple[int, Location | None]]] = defaultdict(list)
        for block in blocks:
            for instruction in block.instructions:
                self.by_uid[uids.get(instruction.line or 0)].append(instruction)
                for result in instruction.defs:
                    if result.value:
                        self.writers[result.value.name].append((instruction.id, result.location))

    def ids(self, uids: Iterable[int]) -> tuple[int, ...]:
        return tuple(instruction.id for uid in uids for instruction in self.by_uid.get(uid, ()))

    def definitions(self, name: str) -> tuple[int, ...]:
        return tuple(number for number, _ in self.writers.get(name, ()))

    def writing(self, name: str, register: Location) -> tuple[int, ...]:
        writers = self.writers.get(name, ())
        return tuple(number for number, at in writers if at and at.overlaps(register))


class Decisions:
    def __init__(self, ira: Dump, machine: Machine, storage: Storage, originals: Mapping[int, int]) -> None:
        """`originals` has the name under which LRA's listing shows each pseudo that IRA made."""
        self._ira, self._machine, self._storage = ira, machine, storage
        self._originals = {str(pseudo): str(original) for pseudo, original in originals.items()}
        self._taken: list[Decision] = []
        self._last_about: dict[str, int] = {}  # by allocno
        self._disposition = list(self._read_disposition())

    def _read_disposition(self) -> Iterator[tuple[str, str, str, int]]:
        """Each allocno, with its pseudo, its register or nothing, and its line."""
        above, _, rest = self._ira.remarks.rpartition("\nDisposition:")
        rows = re.match(r"(?:\n +\d.*)*", rest if above else "")
        for line, row in enumerate(
            rows[0].split("\n") if rows else (), self._ira.line + above.count("\n") + 1
        ):
            for allocno, pseudo, register in _DISPOSITION.findall(row):
                yield allocno, pseudo, register, line

    def _take(self, kind: str, text: str, line: int, **fields: Any) -> int:
        self._taken.append(Decision(len(self._taken) + 1, kind, text, line=line, **fields))
        return len(self._taken)

    def _register(self, number: str) -> tuple[str, Location | None]:
        name = self._machine.name_of(int(number))
        return (name, self._storage.register(int(number))) if name else (f"register {number}", None)

    def of_ira(self, blocks: Sequence[Block], insns: Mapping[int, Insn]) -> tuple[Decision, ...]:
        listed, reasons = _Listed(blocks, insns), defaultdict[str, list[str]](list)

        def place(allocno: str, pseudo: str, loop: str, register: str | None, why: str, line: int) -> None:
            name, location = self._register(register) if register else ("memory", None)
            self._last_about[allocno] = self._take(
                "color" if register else "spill",
                f"{name} for %{pseudo}" + (f" in loop {loop}" if loop != "0" else ""),
                line,
                reason=why or "; ".join(reasons[allocno]),
                values=(pseudo,),
                instructions=listed.definitions(pseudo)[:_MOST_NAMED],
                location=location,
                follows=self._last_about.get(allocno),
            )

        for kind, fields, line in _remarks(_IRA, self._ira):
            if kind == "available":
                reasons[fields[0]].append(f"it may take {fields[2]} of {fields[1]}")
            elif kind == "pushed":
                reasons[fields[0]].append(f"a potential spill, of priority {fields[3]} and cost {fields[4]}")
            elif kind == "popped":
                place(fields[0], fields[1], fields[2], fields[3], "", line)
            elif kind == "unprofitable":
                place(fields[0], fields[1], fields[2], None, "no register that it may take costs less", line)
            elif kind == "displaced":
                place(fields[0], fields[1], "0", None, f"its register does more for %{fields[2]}", line)
            elif kind == "improved":
                place(fields[1], fields[2], "0", fields[0], "this lowers the total cost", line)
            elif moves := listed.definitions(fields[1]):
                text = f"split %{fields[1]} from %{fields[2]}"
                reason = "it has another place in a loop than outside" if fields[0] else ""
                self._take("split", text, line, reason=reason, values=fields[1:3], instructions=moves)
        return tuple(self._taken)

    def copies(self, blocks: Sequence[Block], insns: Mapping[int, Insn]) -> tuple[MergedGroup, ...]:
        """Pseudos that IRA wanted in one register: those that got it, and then each pair that did not."""
        listed = _Listed(blocks, insns)
        registers = {allocno: register for allocno, _, register, _ in self._disposition}
        kept: dict[tuple[str, str], int] = defaultdict(int)
        broken: dict[tuple[str, str], int] = defaultdict(int)
        for one, first, other, second, frequency in _COPY.findall(self._ira.remarks):
            if first != second and one in registers and other in registers:
                (kept if registers[one] == registers[other] != "" else broken)[first, second] += int(
                    frequency
                )
        weights: dict[str, int] = defaultdict(int)
        for (first, _), frequency in kept.items():
            weights[first] += frequency

        def group(names: Sequence[str], is_kept: bool, weight: int) -> MergedGroup:
            members = tuple(Member(name, 0, listed.definitions(name)) for name in names[1:])
            own = listed.definitions(names[0])
            return MergedGroup(names[0], own, members, "committed" if is_kept else "rolled back", (), weight)

        threads = (sorted(names, key=int) for names in connected((n for pair in kept for n in pair), kept))
        return (
            *(group(names, True, sum(weights[name] for name in names)) for names in threads),
            *(group(pair, False, weight) for pair, weight in broken.items()),
        )

    def of_lra(
        self, earlier: Sequence[Decision], lra: Dump, blocks: Sequence[Block], insns: Mapping[int, Insn]
    ) -> tuple[Decision, ...]:
        first, listed, remarks = len(earlier), _Listed(blocks, insns), list(_remarks(_LRA, lra))
        for kind, fields, _ in remarks:
            if kind == "created":
                self._originals[fields[0]] = self._name(fields[1])
        revised = {fields[0] for kind, fields, _ in remarks if kind in ("created", "evicted", "substituted")}
        self._carry_on(listed, set(map(self._name, revised)))
        last_words = {fields[2]: line for kind, fields, line in remarks if kind == "assigned"}
        touching: dict[str, list[int]] = defaultdict(list)  # by pseudo: the UIDs that reloads brought it into
        alternative, uid = "", 0
        for kind, fields, line in remarks:
            if kind == "alternative":
                alternative, uid = f"alternative {fields[0]} of insn {fields[1]}: {fields[2]}", int(fields[1])
            elif kind == "inserted":
                for number, text in _SLIM_INSN.findall(fields[1]):
                    for pseudo in _SLIM_PSEUDO.findall(text):
                        touching[pseudo] += int(number), uid
                what, purpose = _INSERTIONS.get(fields[0], ("reload", " ".join(alternative.split())))
                self._insertion(what, purpose, fields[1], listed, line)
            elif kind == "inherited":
                self._insertion("inherit", "an earlier reload still has the value", fields[1], listed, line)
            elif kind == "assigned" and last_words[fields[2]] == line:
                self._assignment(fields, touching[fields[2]], listed, line)
            elif kind == "evicted":
                self._eviction(fields, line)
            elif kind == "slot":
                self._slot(fields[0], re.findall(_N, fields[1]), listed, line)
            elif kind == "removed":
                self._take("remat", f"remove insn {fields[0]}, whose result has an equivalent", line)
            elif kind == "substituted":
                text, names = f"use {fields[2]} for %{fields[0]} in insn {fields[1]}", self._names(fields[:1])
                self._take("fold", text, line, values=names, instructions=listed.ids([int(fields[1])]))
        return tuple(self._taken[first:])

    def _name(self, pseudo: str) -> str:
        return self._originals.get(pseudo, pseudo)

    def _names(self, pseudos: Iterable[str]) -> tuple[str, ...]:
        """Those that the listings show. A hard register that is split has no name among them."""
        names = dict.fromkeys(map(self._name, pseudos))
        return tuple(name for name in names if self._storage.value(int(name)))

    def _carry_on(self, listed: _Listed, revised: set[str]) -> None:
        places: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
        for allocno, pseudo, register, line in self._disposition:
            places[self._name(pseudo)].setdefault(register, (allocno, line))
        for name, registers in places.items():
            for register, (allocno, line) in registers.items():
                shown, location = self._register(register) if register else ("", None)
                writers = listed.writing(name, location) if location else ()
                others = [at for _, at in listed.writers.get(name, ()) if at] if not writers else []
                is_contradicted = location and others and len(registers) == 1 and name not in revised
                if writers or is_contradicted:
                    self._take(
                        "color",
                        f"{shown} for %{name}, as IRA chose",
                        line,
                        values=(name,),
                        instructions=writers or listed.definitions(name),
                        location=location,
                        follows=self._last_about.get(allocno),
                        contradiction="" if writers else f"the listing has {self._storage.name(others[0])}",
                    )

    def _insertion(self, kind: str, reason: str, slim: str, listed: _Listed, line: int) -> None:
        made = [(int(uid), text) for uid, text in _SLIM_INSN.findall(slim) if int(uid) in listed.by_uid]
        if made:
            text = "; ".join(
                instruction.text or ""
                for uid, _ in made[:_MOST_NAMED]
                for instruction in listed.by_uid[uid][-1:]
            )
            names = self._names(_SLIM_PSEUDO.findall(" ".join(text for _, text in made)))
            ids = listed.ids(uid for uid, _ in made)
            self._take(kind, text, line, reason=reason, values=names, instructions=ids)

    def _assignment(self, fields: Sequence[str], uids: list[int], listed: _Listed, line: int) -> None:
        register, role, pseudo, frequency = fields[:4]
        name, (shown, location) = self._name(pseudo), self._register(register)
        writers = listed.writing(name, location) if location else ()
        if role:
            writers = tuple(sorted(set(writers).intersection(listed.ids(uids))))
        if writers:
            text = f"{shown} for {role}r{pseudo} of %{name}" if pseudo != name else f"{shown} for %{name}"
            reason = f"frequency {frequency}"
            self._take(
                "color", text, line, reason=reason, values=(name,), instructions=writers, location=location
            )

    def _eviction(self, fields: Sequence[str], line: int) -> None:
        victim, register, frequency, winner = fields[:4]
        if victim not in self._originals or self._storage.value(int(victim)):
            text = f"take {self._register(register)[0]} from %{victim}"
            reason = f"reload r{winner} needs it, and %{victim} has frequency {frequency}"
            self._take("spill", text, line, reason=reason, values=self._names([victim]))

    def _slot(self, number: str, pseudos: list[str], listed: _Listed, line: int) -> None:
        names = self._names(pseudos)
        stores = [
            (id, at) for name in names for id, at in listed.writers.get(name, ()) if at and at.file == STACK
        ]
        text = f"slot {number} for {', '.join(f'%{name}' for name in names or pseudos)}"
        ids, location = tuple(id for id, _ in stores), stores[0][1] if stores else None
        self._take("slot", text, line, values=names, instructions=ids, location=location)
