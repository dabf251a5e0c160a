"""A reference instruction with a numbered hole for each register that it reads or writes."""

from collections import Counter
from functools import cached_property
from itertools import combinations

from msgspec import structs

from ra_engine.analysis.components import connected
from ra_engine.importers.gcc.rtl.nodes import (
    COMMUTATIVE,
    Const,
    Hole,
    Mem,
    Node,
    Op,
    Place,
    assignment,
    is_op,
    parts_of_set,
    rebuilt,
    walk,
)
from ra_engine.importers.gcc.rtl.show import Printer

_MOST_PERMUTED = 8
_EFFECTS = frozenset({"call", "trap_if", "asm_input", "prefetch", "return", "simple_return", "eh_return"})


class Template:
    """A register that comes again in a parallel is GCC's match_dup, and has one hole."""

    def __init__(self, body: tuple[Node, ...], printer: Printer) -> None:
        self.uses: list[Hole] = []
        self.results: list[Hole] = []
        self.stores: list[Mem] = []
        self.loads: list[Mem] = []
        self.has_effect = False
        self._printer = printer
        self._asm_inputs: Node | None = None
        self._shares = sum(is_op(element, "set") for element in body) > 1
        self._shared: dict[tuple[Place, bool], Hole] = {}
        self.body = tuple(map(self._element, body))

    def _element(self, element: Node) -> Node:
        parts = parts_of_set(element)
        if parts is None:
            self.has_effect |= not is_op(element, "use")
            return self._read(element)
        self._shares &= not is_op(parts[1], "asm_operands")
        return assignment(self._written(parts[0]), self._read(parts[1]))

    def _written(self, node: Node) -> Node:
        if type(node) is Place:
            self.results.append(Hole(len(self.results), node, is_result=True))
            return self.results[-1]
        if type(node) is Mem:
            self.stores.append(node)
            self.has_effect = True
            return rebuilt(node, self._read)
        return rebuilt(node, self._written)

    def _read(self, node: Node, is_twin: bool = False) -> Node:
        if type(node) is Place:
            hole = self._shared.get((node, is_twin)) if self._shares else None
            if hole is None:
                hole = self._shared[node, is_twin] = Hole(len(self.uses), node)
                self.uses.append(hole)
            return hole
        if type(node) is Mem:
            self.loads.append(node)
            self.has_effect |= node.is_volatile
        elif type(node) is Op:
            self.has_effect |= node.is_volatile or (node.code in _EFFECTS and not node.mode)
            if node.code == "asm_operands" and node.operands:
                self._asm_inputs = self._asm_inputs or self._read(node.operands[0])
                return structs.replace(node, operands=(self._asm_inputs, *node.operands[1:]))
            if self._shares and len(node.operands) == 2 and node.operands[0] == node.operands[1]:
                return structs.replace(
                    node, operands=(self._read(node.operands[0]), self._read(node.operands[1], True))
                )
        return rebuilt(node, lambda below: self._read(below, is_twin))

    @cached_property
    def opcode(self) -> str:
        first = self.body[0] if self.body else Op("clobber", "")
        result, source = parts_of_set(first) or (first, first)
        if is_op(result, "pc"):
            return "branch"
        if type(source) is Op and source.code.startswith(("call", "asm")):
            return source.code.partition("_")[0]
        if type(result) is Mem:
            return "store"
        return source.code if type(source) is Op else "load" if type(source) is Mem else "set"

    @cached_property
    def signature(self) -> tuple[str, ...]:
        shown = (self._printer.show(element) + _unshown(element) for element in self.body)
        called = (load.address for load in self.loads[:1] if self.opcode == "call")
        return self.opcode, *shown, *(f"@{address.base}" for address in called if type(address) is Const)

    @cached_property
    def symmetric(self) -> list[tuple[int, ...]]:
        """Groups of uses that may change places without changing what the instruction computes."""
        if not 2 <= len(self.uses) <= _MOST_PERMUTED:
            return []
        whole = Op("parallel", "", self.body)
        original = _canonical(whole, {})
        pairs = [
            (one.index, other.index)
            for one, other in combinations(self.uses, 2)
            if one.place.mode == other.place.mode
            and _canonical(whole, {one.index: other.index, other.index: one.index}) == original
        ]
        return [
            tuple(sorted(group)) for group in connected([index for pair in pairs for index in pair], pairs)
        ]


def _unshown(element: Node) -> str:
    """What the short form leaves out of an asm or a call."""
    asms = (node for node in walk(element) if type(node) is Op and node.code.startswith("asm_"))
    return "".join(f" {word}" for asm in asms for word in asm.words[1 if asm.operands else 0 :])


def _canonical(node: Node, renamed: dict[int, int]) -> object:
    if type(node) is Hole:
        return (node.is_result, node.index if node.is_result else renamed.get(node.index, node.index))
    if type(node) is Mem:
        return "mem", node.mode, _canonical(node.address, renamed)
    if type(node) is not Op:
        return node
    code, operands, free = node.code, node.operands, 0
    if code == "plus" and not node.mode.endswith("F"):
        operands = _summands(node)
        free = len(operands)
    elif code in COMMUTATIVE:
        free = 2
    parts = [_canonical(operand, renamed) for operand in operands]
    return code, node.mode, node.words, frozenset(Counter(parts[:free]).items()), tuple(parts[free:])


def _summands(node: Node) -> tuple[Node, ...]:
    if type(node) is Op and node.code == "plus":
        return tuple(term for operand in node.operands for term in _summands(operand))
    return (node,)
