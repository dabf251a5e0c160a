"""What a call destroys. With -fipa-ra that is only what a function compiled earlier really writes."""

import re
from functools import cache

from ra_engine.importers.gcc.listing import Insn
from ra_engine.importers.gcc.log import Dump
from ra_engine.importers.gcc.machines import AARCH64, Machine
from ra_engine.importers.gcc.rtl import Const, Op, Unsupported, mode_size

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
_X87 = frozenset(range(8, 16))


class Callees:
    """The registers that each function so far may write, with its own calls."""

    def __init__(self) -> None:
        self.written: dict[str, frozenset[int]] = {}
        self.approximate: set[str] = set()  # their final listing is missing
        self._numbers: dict[str, str] = {}

    def begin(self, dump: Dump) -> None:
        """A function that comes again belongs to another compilation."""
        if dump.symbol in self._numbers:
            self.written, self.approximate, self._numbers = {}, set(), {}
        self._numbers[dump.symbol] = dump.number

    def add(self, dump: Dump, calls: "Calls", is_final: bool) -> None:
        machine, written = calls.machine, set[int]()
        try:
            for mode, number in set(_WRITTEN.findall(dump.code)):
                written.update(machine.numbers(int(number), mode, mode_size(mode, machine.word)))
            for call in _CALL.findall(dump.code) if "(call_insn" in dump.code else ():
                convention = _CONVENTION.search(call)
                written |= calls.lost(call, int(convention[1]) if convention else None)
        except Unsupported:
            return
        if machine.stack_pointer == 7 and not written.isdisjoint(_X87):
            written |= _X87  # by now they are numbered from the top of their stack
        self.written[dump.symbol] = frozenset(written)
        if not is_final:
            self.approximate.add(dump.symbol)


class Calls:
    def __init__(self, machine: Machine, dump: Dump, callees: Callees) -> None:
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
        callee = _LOCAL_CALLEE.search(notes)
        return lost & self._callees.written.get(callee[1], lost) if callee else lost

    def is_approximate(self, call: Insn) -> bool:
        callee = _LOCAL_CALLEE.search(call.notes) if self._callees.approximate else None
        return bool(callee and callee[1] in self._callees.approximate)


@cache
def _listed(line: str) -> frozenset[int]:
    if not line:
        raise Unsupported("the listing does not say which registers a call destroys")
    return frozenset(map(int, _LISTED.findall(line)))
