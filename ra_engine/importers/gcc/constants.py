"""Fold constants and frame addresses, which is what tells one spill slot from another.

    a5 = 40960                     a5 is 40960
    a5 = a5 + sp                   a5 is sp+40960, with sp as on entry
    a0 = [a5-960]                  so this reloads the slot at sp+40000

The soft frame and argument pointers become the offsets that LRA gave them, in every listing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ra_engine.importers.common.propagate import known_on_entry
from ra_engine.importers.gcc.frame import Frame
from ra_engine.importers.gcc.listing import EXIT, Insn, Listing
from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.importers.gcc.rtl.nodes import (
    ARGUMENT,
    HARD,
    PSEUDO,
    SLOT,
    Const,
    Mem,
    Node,
    Op,
    Place,
    Unsupported,
    is_integer,
    mode_size,
    parts_of_set,
    rebuilt,
    signed,
)
from ra_engine.importers.gcc.rtl.show import constant_text

Known = Callable[[Place], Const | None]
_State = dict[int, tuple[int, int, Const]]  # by unit: the first byte and the size of what holds a constant
_FIRST_SLOT_UNIT = -(1 << 62)
_MOST_KEPT = 48  # beyond so many constants, a block's own pseudos are dropped at its end
_NOTHING: dict[Place, Const] = {}
_ARITHMETIC: dict[str, Callable[[int, int, int], int | None]] = {
    "mult": lambda left, right, bits: left * right,
    "and": lambda left, right, bits: left & right,
    "ior": lambda left, right, bits: left | right,
    "xor": lambda left, right, bits: left ^ right,
    "ashift": lambda left, right, bits: left << right if 0 <= right < bits else None,
    "ashiftrt": lambda left, right, bits: left >> right if 0 <= right < bits else None,
    "lshiftrt": lambda left, right, bits: left % (1 << bits) >> right if 0 <= right < bits else None,
}


def evaluate(node: Node, known: Known) -> Const | None:
    if type(node) is Const:
        return node
    if type(node) is Place:
        return known(node)
    if type(node) is not Op or not node.operands or not is_integer(node.mode):
        return None
    values = []
    for operand in node.operands:
        if (value := evaluate(operand, known)) is None:
            return None
        values.append(value)
    return _folded(node, values)


def _folded(node: Op, values: list[Const]) -> Const | None:
    code, size, first, last = node.code, mode_size(node.mode, 8), values[0], values[-1]
    if code == "plus" and None in (first.base, last.base):
        return Const(first.base or last.base, signed(first.offset + last.offset, size))
    if code == "minus" and last.base is None:
        return Const(first.base, signed(first.offset - last.offset, size))
    if code == "high":
        return _high(first)
    if code == "lo_sum":  # the parts of one aligned object share their high half
        halves = (_high(Const(last.base, last.offset - before)) for before in range(16))
        return last if any(map(first.is_same, halves)) else None
    if any(value.base for value in values):
        return None
    inner = getattr(node.operands[0], "mode", "")
    result = None
    if code in _ARITHMETIC and len(values) == 2:
        result = _ARITHMETIC[code](first.offset, last.offset, 8 * size)
    elif code in ("neg", "not", "truncate", "sign_extend"):
        result = -first.offset if code == "neg" else ~first.offset if code == "not" else first.offset
    elif code == "zero_extend" and is_integer(inner):
        result = first.offset % (1 << 8 * mode_size(inner, 8))
    elif code == "insert" and 0 < values[1].offset <= 8 * size > values[2].offset >= 0:
        mask = (1 << values[1].offset) - 1 << values[2].offset
        result = first.offset & ~mask | last.offset << values[2].offset & mask
    return None if result is None else Const(None, signed(result, size))


def _high(address: Const) -> Const:
    return Const(f"high({constant_text(Const(address.base, address.offset))})")


def part_of(constant: Const, offset: int, size: int, whole: int) -> Const | None:
    if offset == 0 and size == whole:
        return constant
    is_within = constant.base is None and 0 <= offset <= whole - size
    return Const(None, signed(constant.offset >> 8 * offset, size)) if is_within else None


@dataclass(eq=False, slots=True)
class Step:
    """An instruction with its frame addresses folded and its slots found."""

    insn: Insn
    uid: int
    body: tuple[Node, ...]
    clobbers: tuple[Node, ...]
    known: Mapping[Place, Const]  # of its registers and slots, before it runs
    value: Const | None = None  # its only result
    has_stray_slot: bool = False  # one that is not where its own attribute says, and may lie in a variable

    def part(self, uid: int, element: Node) -> "Step":
        """A piece of its work, as an instruction of its own."""
        return Step(replace(self.insn, kind="insn"), uid, (element,), (), self.known)


def units(place: Place, machine: Machine) -> Sequence[int]:
    """Numbers that two places have in common if they overlap."""
    if place.space is PSEUDO:
        return (place.number,)
    if place.space is HARD:
        return machine.numbers(place.number, place.mode, place.whole)
    first = _FIRST_SLOT_UNIT + (place.space << 50)
    return range(first + (place.number >> 2), first + (place.number + place.size - 1 >> 2) + 1)


class Folding:
    """The steps of each block of a listing. `lost_to` gives the registers that a call may change."""

    def __init__(
        self, listing: Listing, frame: Frame, lost_to: Callable[[Insn], frozenset[int]], is_allocated: bool
    ) -> None:
        self._frame, self._machine, self._lost_to = frame, frame.machine, lost_to
        self._is_allocated = is_allocated
        self._blocks = {block.name: block for block in listing.blocks}
        self._state: _State = {}
        self._slots: dict[int, list[Place]] = {}  # by UID
        self._accessed: dict[int, list[range]] = {}  # by UID: the program's own bytes of the frame
        self._is_stray = False
        self.steps: dict[str, list[Step]] = {}
        word, hard = self._machine.word, frame.pointers - frame.soft.keys()
        initial = {number: (number * word, word, frame.base(number)) for number in hard}
        successors = {
            block.name: [target for target, _ in block.edges if target != EXIT] for block in listing.blocks
        }
        known_on_entry(listing.blocks[0].name, initial, successors.__getitem__, self._run)
        for name in self._blocks.keys() - self.steps.keys():
            self._run(name, dict(initial))

    @property
    def slots(self) -> set[Place]:
        return {slot for slots in self._slots.values() for slot in slots}

    @property
    def program_memory(self) -> list[range]:
        return [run for runs in self._accessed.values() for run in runs]

    @cached_property
    def _shared(self) -> set[int]:
        homes: dict[int, str] = {}
        return {
            place.number
            for block in self._blocks.values()
            for insn in block.insns
            for place in insn.form.places
            if place.space is HARD or homes.setdefault(place.number, block.name) != block.name
        }

    def _run(self, name: str, state: _State) -> None:
        self._state = state
        steps = self.steps[name] = []
        for insn in self._blocks[name].insns:
            if self._is_allocated and _emits_no_code(insn):
                continue
            try:
                steps.append(self._step(insn))
            except Unsupported as error:
                raise Unsupported(error.reason, insn.line) from None
        if len(state) > _MOST_KEPT:
            for unit in [unit for unit in state if unit >= 0 and unit not in self._shared]:
                del state[unit]

    def _step(self, insn: Insn) -> Step:
        form, state = insn.form, self._state
        body, clobbers, places = form.body, form.clobbers, form.places
        if (
            form.is_compound
            or not self._frame.pointers.isdisjoint(form.hard_registers)
            or self._may_own(insn)
        ):
            self._found = self._slots[insn.uid] = []
            self._touched = self._accessed[insn.uid] = []
            body = tuple(map(self._resolved_element, body))
            clobbers = tuple(self._resolved(lost) if type(lost) is Mem else lost for lost in clobbers)
            places = places + self._found
        known = _NOTHING
        for place in places:
            if (place.number in state or place.space is SLOT) and (value := self._known(place)):
                known = {**known, place: value}
        step = Step(insn, insn.uid, body, clobbers, known, None, self._is_stray)
        self._is_stray = False
        results = []
        for element in body:
            if type(element) is Op and element.code == "set":
                result, source = element.operands
                if type(result) is Place:
                    results.append((result, self._result(result, source, known)))
                elif type(result) is Op:
                    results += [(place, None) for place in form.places if place.space is HARD]
        if len(results) == len(body) == 1:
            step.value = results[0][1]
        if insn.kind == "call_insn":
            for unit in state.keys() & self._lost_to(insn):
                del state[unit]
        for lost in clobbers:
            if type(lost) is Place and lost.number not in self._frame.pointers:
                self._write(lost, None)
        for result, value in results:
            self._write(result, value)
        return step

    def _may_own(self, insn: Insn) -> bool:
        """Whether it may touch a slot or an argument's cell through some other register."""
        memories = insn.form.memories
        return bool(memories) and (bool(self._frame.arguments) or any(access.is_slot for access in memories))

    def _result(self, result: Place, source: Node, known: Mapping[Place, Const]) -> Const | None:
        if result.space is HARD and result.number in self._frame.pointers and type(source) is Place:
            return None  # a saved pointer: both listings must agree on whether it is known
        if type(source) is Const:
            return source
        return evaluate(source, known.get) if known or getattr(source, "code", "") == "high" else None

    def _start(self, place: Place) -> int:
        if place.space is HARD:
            return place.number * self._machine.word + place.offset
        return place.number if place.space is SLOT else place.offset

    def _known(self, place: Place) -> Const | None:
        first, *others = units(place, self._machine)
        held = self._state.get(first)
        if held is None or any(self._state.get(unit) != held for unit in others):
            return None
        start, size, value = held
        offset = self._start(place) - start
        if (
            offset
            and place.space is HARD
            and len(self._machine.numbers(place.number, "", 2 * self._machine.word)) < 2
        ):
            return None  # in wider registers, the numbers do not count words
        return part_of(value, offset, place.size, size)

    def _write(self, place: Place, value: Const | None) -> None:
        for unit in units(place, self._machine):
            if value is None or place.space is ARGUMENT:
                self._state.pop(unit, None)
            else:
                self._state[unit] = self._start(place), place.size, value

    def _resolved_element(self, element: Node) -> Node:
        if parts := parts_of_set(element):
            result = parts[0] if type(parts[0]) is Place else self._resolved(parts[0])
            return Op("set", "", (result, self._resolved(parts[1])))
        return self._resolved(element)

    def _resolved(self, node: Node) -> Node:
        if type(node) is Place:
            if node.space is not HARD or node.number not in self._frame.pointers:
                return node
            soft = self._frame.soft.get(node.number)
            return (soft if node.size == self._machine.word else None) or self._known(node) or self._low(node)
        node = rebuilt(node, self._resolved)
        if type(node) is Mem:
            return self._owned(node)
        if type(node) is Op and node.operands and all(type(operand) is Const for operand in node.operands):
            return evaluate(node, _NOTHING.get) or node
        return node

    def _low(self, pointer: Place) -> Node:
        """A pointer whose value is not known, or the low part of a frame address."""
        whole = Place(HARD, pointer.number, "", self._machine.word, self._machine.word)
        value = self._frame.soft.get(pointer.number) or self._known(whole)
        return Op("subreg", pointer.mode, (value,), (str(pointer.offset),)) if value else pointer

    def _owned(self, memory: Mem) -> Node:
        address = evaluate(memory.address, self._known)
        if memory.is_slot and self._is_allocated:
            if address is None or address.base != self._frame.top.base:
                raise Unsupported("the address of this spill slot cannot be worked out")
            if not memory.size or abs(address.offset) >> 30:
                raise Unsupported("this spill slot has no size, or lies outside any frame")
            self._is_stray |= memory.expression != f"%sfp+{address.offset - self._frame.top.offset}"
            self._found.append(Place(SLOT, address.offset, memory.mode, memory.size, memory.size))
            return self._found[-1]
        if address and address.base == self._frame.top.base:
            self._touched.append(range(address.offset, address.offset + memory.size))
        offset = self._frame.argument_at(address, memory.size)
        if offset is None or offset < 0 or memory.is_volatile:
            return memory
        return Place(ARGUMENT, offset, memory.mode, memory.size, memory.size)


def _emits_no_code(insn: Insn) -> bool:
    """LRA leaves the addresses in a bare `clobber` or `use` as they were."""
    body = insn.form.body
    return not body or (len(body) == 1 and getattr(body[0], "code", "") == "use" and bool(insn.form.memories))
