"""Finds base + (index << shift) + bias in the code that computes an address.

An access reads its operands later than the instructions that it swallows did. So each step first
checks that all it would look through is SSA, and otherwise stops:

    %offset = shl %i, 2          %i is mutable
    %i = add %i, 1
    %p = add %base, %offset
    %x = load %p                 =>  base %base, index %offset, no shift
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ra_engine.ir.code import Instruction, Operand, Role, Value
from ra_engine.ir.constructs import Construct, construct_of
from ra_engine.ir.target import Target

MAX_SHIFT = 7
BIAS_RANGE = range(-(1 << 17), 1 << 17)
MAX_STEPS = 16  # for each of base and index, so that a long chain is not walked again for every access


def is_ssa(value: Value) -> bool:
    return not value.mutable


@dataclass(frozen=True)
class Mode:
    width: int
    base: Operand | None
    index: Operand | None = None  # zero-extended where it is narrower than the address
    shift: int = 0
    bias: int = 0
    folded: tuple[Instruction, ...] = ()
    stops: tuple[str, ...] = ()  # why no more was folded

    def __str__(self) -> str:
        index = _text(self.index)
        if self.index and self.index.size < self.width:
            index = f"zext({index})"
        terms = [_text(self.base), f"({index} << {self.shift})" if self.shift else index]
        return " + ".join(filter(None, [*terms, str(self.bias or "")])).replace(" + -", " - ") or "0"


def _text(operand: Operand | None) -> str:
    if operand is None or operand.value is None:
        return ""
    if operand.size == operand.value.size:
        return f"%{operand.value.name}"
    return f"%{operand.value.name}[{operand.offset}:{operand.offset + operand.size}]"


Step = Callable[[Mode, Instruction], Mode | str | None]
"""The mode with the instruction folded in, or why it cannot be; None where it is not even close."""


class Matcher:
    """`definitions` has the instruction of each SSA value that is its only result."""

    def __init__(
        self, target: Target, definitions: Mapping[Value, Instruction], is_stable: Callable[[Value], bool]
    ) -> None:
        self._target = target
        self._definitions = definitions
        self._is_stable = is_stable

    def match(self, address: Operand) -> Mode:
        mode = self._follow(Mode(address.size, address), lambda mode: mode.base, self._into_base)
        return self._follow(mode, lambda mode: mode.index, _into_index)

    def _follow(self, mode: Mode, operand_of: Callable[[Mode], Operand | None], step: Step) -> Mode:
        for _ in range(MAX_STEPS):
            code = self._definition(operand_of(mode))
            if code is None:
                break
            result = self._obstacle(code) or step(mode, code)
            if result is None:
                break
            if isinstance(result, str):
                return replace(mode, stops=(*mode.stops, f"{_text(code.defs[0])} is not folded: {result}"))
            mode = replace(result, folded=(*mode.folded, code))
        return mode

    def _definition(self, operand: Operand | None) -> Instruction | None:
        """What computes the operand, if it is a move or arithmetic."""
        if operand is None or operand.value is None or operand.size != operand.value.size:
            return None
        code = self._definitions.get(operand.value)
        arithmetic = (Construct.ADD, Construct.SHL, Construct.ZEXT)
        return code if code and (_is_copy(code) or construct_of(code) in arithmetic) else None

    def _obstacle(self, code: Instruction) -> str | None:
        for use in code.uses:
            if isinstance(use.constant, int):
                continue
            if use.value is None or use.undefined:
                return f"its {code.opcode} reads something that is neither a value nor a number"
            if not self._is_stable(use.value):
                return f"its {code.opcode} reads %{use.value.name}, which is mutable"
            if self._target.classes[use.value.cls].physical:
                return f"its {code.opcode} reads %{use.value.name}, which follows physical edges"
        return None

    def _into_base(self, mode: Mode, code: Instruction) -> Mode | str | None:
        construct = construct_of(code)
        if construct in (Construct.SHL, Construct.ZEXT):
            return None if mode.index else _into_index(replace(mode, base=None), code)
        terms, constant = _terms(code)
        if any(term.size != mode.width for term in terms):
            return None
        if len(terms) < 2:
            return _with_bias(replace(mode, base=terms[0] if terms else None), constant)
        if mode.index:
            return "there is an index already"
        base, index = sorted(terms, key=self._is_scaled)
        return replace(mode, base=base, index=index)

    def _is_scaled(self, operand: Operand) -> bool:
        for _ in range(MAX_STEPS):
            code = self._definition(operand)
            if code is None or not _is_copy(code):
                return code is not None and construct_of(code) is not Construct.ADD
            operand = code.uses[0]
        return False


def _is_copy(code: Instruction) -> bool:
    is_plain = code.role in (Role.COPY, Role.REMAT) and code.is_move and len(code.uses) == 1
    return is_plain and code.uses[0].size == code.defs[0].size


def _terms(code: Instruction) -> tuple[list[Operand], int]:
    """An add or a copy as a sum of values and a number."""
    numbers = [use.constant for use in code.uses if isinstance(use.constant, int)]
    terms = [Operand(use.size, use.value, offset=use.offset) for use in code.uses if use.constant is None]
    return terms, sum(numbers)


def _with_bias(mode: Mode, more: int) -> Mode | str:
    bias = mode.bias + more
    return replace(mode, bias=bias) if bias in BIAS_RANGE else f"a bias of {bias} does not fit"


def _into_index(mode: Mode, code: Instruction) -> Mode | str | None:
    construct, size = construct_of(code), code.defs[0].size
    terms, constant = _terms(code)
    if construct is Construct.ZEXT:
        is_plain = terms and (terms[0].size, size, mode.width) == (4, 8, 8)
        return replace(mode, index=terms[0]) if is_plain else None
    if len(terms) > 1 or any(term.size != size for term in terms):
        return None
    if construct is None and terms:
        return replace(mode, index=terms[0])
    if size < mode.width:
        return f"it wraps at {8 * size} bits, and the address does not"
    if construct is not Construct.SHL:
        index = terms[0] if terms else None
        return _with_bias(
            replace(mode, index=index, shift=mode.shift if index else 0), constant << mode.shift
        )
    if not terms or code.uses[1].constant is None:
        return None
    if constant < 0 or mode.shift + constant > MAX_SHIFT:
        return f"a shift of {mode.shift + constant} is not from 0 to {MAX_SHIFT}"
    return replace(mode, index=terms[0], shift=mode.shift + constant)
