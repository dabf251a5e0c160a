"""Find each function's dumps. None names its pass, so they are told by their order around IRA's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ra_engine.importers.common.listings import Line, Section, split_functions, split_sections
from ra_engine.importers.gcc.rtl.machines import Machine, machine_of
from ra_engine.ir.run import PassError

REMEDY = "`radbg flags gcc` gives the options"
_PAIRED_ACCESS = re.compile("UNSPEC_LDP_FST|UNSPEC_STP")
_COMPLAINT = re.compile(r" error: (.*)")
_NO_ROOM, _STOPPED = "LRA found no registers for an instruction", "GCC stopped with an internal error"
_LAST_RESORT = "Splitting a hard reg after assignment"
_DELETED_ASM = re.compile(rf"{_LAST_RESORT}.*\n(?:\n|.*(?: \||: ).*\n)*deleting insn with uid = (\d{{1,9}})")
_CRASH = "EMERGENCY DUMP:"
HEADING = re.compile(r";; Function (?:.*) \((\S+), funcdef_no=(\d+),")
_LAST_ITEM = re.compile(r"\n\([\w/:]+ \d+ \d+ 0\b")
_SUMMARY = "\nDataflow summary:"
_ELIMINATION = re.compile(r"^Can eliminate (\d{1,4}) to (\d{1,4}) \(offset=(-?\d{1,18}),", re.MULTILINE)

_CANDIDATE = re.compile(r" eliminate \d+ to (\d{1,4}) ")


class Dump:
    """One pass's remarks on one function, and then its listing."""

    def __init__(self, section: Section) -> None:
        self.section, self.line = section, section.line
        heading = HEADING.match(section.heading)
        assert heading
        self.symbol, self.number = heading[1].removeprefix("*"), heading[2]
        text = "\n".join(section.lines)
        start = text.rfind(_SUMMARY)
        self.remarks, self.code = (text, "") if start < 0 else (text[: start + 1], text[start + 1 :])
        self.is_ira = "\nBuilding IRA IR" in self.remarks
        self.is_lra = "\n********** Local #1" in self.remarks or "\nNew elimination table:" in self.remarks

    @cached_property
    def code_line(self) -> int:
        return self.line + self.remarks.count("\n")

    @property
    def is_whole(self) -> bool:
        return bool(_LAST_ITEM.search(self.code))

    def summary(self, title: str) -> str:
        start = self.code.find(title, 0, 20_000)
        return self.code[start : self.code.find("\n", start)] if start >= 0 else ""

    def machine(self) -> Machine:
        return machine_of(self.summary("invalidated by"), self.summary("entry block defs"), self.code)

    def frame_pointers(self) -> frozenset[int]:
        """The hard registers that a soft one could have become."""
        return frozenset(map(int, _CANDIDATE.findall(self.remarks.rpartition("New elimination table:")[2])))

    def eliminations(self) -> dict[int, tuple[int, int]]:
        """For each soft register: the one that replaces it, and the offset from that."""
        found: dict[int, tuple[int, int]] = {}
        for soft, hard, offset in _ELIMINATION.findall(self.remarks.rpartition("New elimination table:")[2]):
            found.setdefault(int(soft), (int(hard), int(offset)))
        return found


@dataclass
class FunctionLog:
    dumps: list[Dump]

    def __post_init__(self) -> None:
        allocators = [index for index, dump in enumerate(self.dumps) if dump.is_ira or dump.is_lra]
        self.name = self.dumps[0].symbol
        self.input = self.dumps[allocators[0] - 1] if allocators and allocators[0] else None
        self.ira = next((dump for dump in self.dumps if dump.is_ira), None)
        self.lra = next((dump for dump in self.dumps if dump.is_lra and not dump.is_ira), None)
        self.final = self.dumps[-1] if allocators and allocators[-1] + 1 < len(self.dumps) else None

    def why_no_input(self) -> str | None:
        """Why IRA cannot be held against the listing before its own."""
        assert self.ira
        if self.input is None:
            return f"line {self.ira.line}: its input is not listed; {REMEDY}"
        if len(_PAIRED_ACCESS.findall(self.input.code)) < len(_PAIRED_ACCESS.findall(self.ira.code)):
            return f"line {self.input.line}: ldp_fusion1 ran after this listing, and is not dumped; {REMEDY}"
        return None

    @property
    def has_crashed(self) -> bool:
        """Then the last listing is from the middle of its pass."""
        return any(_CRASH in dump.remarks for dump in (self.ira, self.lra) if dump)

    @cached_property
    def errors(self) -> tuple[PassError, ...]:
        """That the allocator gave up. GCC's own words are in the log only if that went to standard error."""
        for dump in filter(None, (self.ira, self.lra)):
            text = dump.remarks
            deleted = _DELETED_ASM.search(text) if _LAST_RESORT in text else None
            end = deleted.end() if deleted else text.find(_CRASH)
            if end >= 0:
                last_stage = text[text.rfind("\n****", 0, end) + 1 : end]
                kind = "out-of-registers" if _LAST_RESORT in last_stage else "crash"
                said = _COMPLAINT.search(last_stage)
                message = said[1] if said else _NO_ROOM if _LAST_RESORT in last_stage else _STOPPED
                line = dump.line + text.count("\n", 0, end)
                return (PassError(kind, message, int(deleted[1]) if deleted else None, line),)
        return ()


def function_logs(lines: Iterable[Line]) -> Iterator[FunctionLog]:
    dumps = map(Dump, split_sections(lines, HEADING.match))
    return map(FunctionLog, split_functions(dumps, _starts_anew))


def _starts_anew(gathered: list[Dump], dump: Dump) -> bool:
    """The next compilation may begin with the function that this one ends with."""
    last = gathered[-1]
    if (dump.symbol, dump.number) != (last.symbol, last.number):
        return True
    is_allocated = any(earlier.is_lra or earlier.is_ira for earlier in gathered)
    is_unallocated = (
        dump.is_ira or "[frame]" in (used := dump.summary("hardware regs used")) or "[sfp]" in used
    )
    return is_allocated and is_unallocated and not dump.is_lra
