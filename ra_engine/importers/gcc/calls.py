"""What a call destroys. With -fipa-ra that is only what a function compiled earlier really writes."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from ra_engine.importers.gcc.listing import Insn
from ra_engine.importers.gcc.log import Dump, FunctionLog
from ra_engine.importers.gcc.rtl.machines import AARCH64, Machine
from ra_engine.importers.gcc.rtl.nodes import Const, Op, Unsupported, mode_size

_LISTED = re.compile(r"(\d{1,3}) \[")
_WRITTEN = re.compile(
    r"\((?:set|clobber|p(?:re|ost)_\w+:\w+|expr_list:REG_DEP_TRUE) "
    r"(?:\((?:strict_low_part|zero_extract|subreg)\S* )*"
    r"\(reg[/\w]*:(\w+) (\d{1,3}) "
)
_CALL = re.compile(r"\(call_insn.*(?:\n .*)*")
_LOCAL_CALLEE = re.compile(r'REG_CALL_DECL \(symbol_ref\S* \("\*?([^"]*)"\) \[flags 0x\w*[2367abef]\]')
_CONVENTION = re.compile(r"\(const_int (\d+) \S+\)\s+\] UNSPEC_CALLEE_ABI")
_STANDARD, _VECTOR = (0, 2), (1, 18)  # AArch64's conventions, up to GCC 13 and from 14
_HALF_SAVED = frozenset(range(40, 48))  # v8 to v15, of which a callee keeps the low halves
_VECTOR_SAVED = frozenset(range(40, 56))


class Callee(NamedTuple):
    written: frozenset[int]  # by itself and by its own calls
    is_approximate: bool  # its final listing is missing, so this is what LRA's has


class Callees:
    """The functions of the current compilation so far."""

    def __init__(self) -> None:
        self._known: dict[str, Callee] = {}

    def called_by(self, log: FunctionLog) -> dict[str, Callee]:
        if log.name in self._known:  # it comes again, so this is another compilation
            self._known = {}
        names = {name for dump in log.dumps for name in _LOCAL_CALLEE.findall(dump.code)}
        return {name: self._known[name] for name in names if name in self._known}

    def add(self, log: FunctionLog) -> None:
        dump = log.final if log.final and log.final.is_whole else log.lra
        if dump is None or log.ira is None or not dump.is_whole:
            return
        written = set[int]()
        try:
            calls = Calls(machine := log.ira.machine(), log.ira, self._known)
            for mode, number in set(_WRITTEN.findall(dump.code)):
                written.update(machine.numbers(int(number), mode, mode_size(mode, machine.word)))
            for call in _CALL.findall(dump.code):
                if log.name in _LOCAL_CALLEE.findall(call):  # a call of itself writes nothing more
                    continue
                convention = _CONVENTION.search(call)
                written |= calls.lost(call, int(convention[1]) if convention else None)
        except Unsupported:
            return
        if not written.isdisjoint(machine.stacked):
            written.update(machine.stacked)  # by now they are numbered from the top of their stack
        self._known[log.name] = Callee(frozenset(written), dump is not log.final)


class Calls:
    def __init__(self, machine: Machine, dump: Dump, callees: Mapping[str, Callee]) -> None:
        self.machine, self._callees = machine, callees
        self._listed = _listed(dump.summary("invalidated by")) - {*machine.fixed, machine.stack_pointer}
        self.half_saved = _HALF_SAVED if machine is AARCH64 else frozenset()

    def lost_to(self, call: Insn) -> frozenset[int]:
        """Of those in `half_saved`, only the upper half is lost."""
        convention = None
        for element in call.form.body if self.machine is AARCH64 else ():
            if type(element) is Op and element.words == ("UNSPEC_CALLEE_ABI",) and element.operands:
                number = (*getattr(element.operands[0], "operands", ()), None)[0]
                convention = number.offset if type(number) is Const else -1
        return self.lost(call.notes, convention)

    def lost(self, notes: str, convention: int | None) -> frozenset[int]:
        lost = self._listed | self.half_saved if self.half_saved else self._listed
        if convention in _VECTOR:
            lost -= _VECTOR_SAVED
        elif convention is not None and convention not in _STANDARD:
            raise Unsupported("the convention of this call is not known")
        callee = self._callee(notes)
        return lost & callee.written if callee else lost

    def is_approximate(self, call: Insn) -> bool:
        callee = self._callee(call.notes)
        return bool(callee and callee.is_approximate)

    def _callee(self, notes: str) -> Callee | None:
        named = _LOCAL_CALLEE.search(notes) if self._callees else None
        return self._callees.get(named[1]) if named else None


@cache
def _listed(line: str) -> frozenset[int]:
    if not line:
        raise Unsupported("the listing does not say which registers a call destroys")
    return frozenset(map(int, _LISTED.findall(line)))
