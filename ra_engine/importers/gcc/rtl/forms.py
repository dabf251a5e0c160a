"""An instruction's pattern, taken apart into what it computes and what it destroys."""

import re
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.importers.gcc.rtl.nodes import (
    HARD,
    Const,
    Mem,
    Node,
    Op,
    Place,
    Unsupported,
    assignment,
    is_op,
    parts_of_set,
    rebuilt,
    walk,
)
from ra_engine.importers.gcc.rtl.show import Printer
from ra_engine.importers.gcc.rtl.syntax import LABEL, Parser

_STEPS = {"pre_inc": 1, "post_inc": 1, "pre_dec": -1, "post_dec": -1, "pre_modify": 0, "post_modify": 0}
_USAGE_ENTRY = re.compile(r"\(expr_list\S* ")
_FORMS_KEPT = 50_000
JUMP_TARGET = Op("label", "")


@dataclass(eq=False)
class Form:
    """All elements of `body` read before any writes."""

    body: tuple[Node, ...]  # with a last `set` for each auto-increment
    clobbers: tuple[Node, ...]
    increments: int
    labels: tuple[str, ...]  # a jump's, in order; in `body` each is JUMP_TARGET
    printed: tuple[Node, ...]
    printer: Printer
    arguments: tuple[Node, ...] = ()  # a call's, in registers and on the stack; `body` uses the former
    returned: tuple[Node, Node] | None = None  # a call's result, and the argument that it equals

    @cached_property
    def text(self) -> str:
        registers = ", ".join(
            self.printer.show(operand, operand.mode) for operand in self.arguments if type(operand) is Place
        )
        return self.printer.statements(self.printed) + (f" ({registers})" if registers else "")

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for element in self.body + self.clobbers for node in walk(element)]

    @cached_property
    def places(self) -> list[Place]:
        return [node for node in self.nodes if type(node) is Place]

    @cached_property
    def hard_registers(self) -> frozenset[int]:
        return frozenset(place.number for place in self.places if place.space is HARD)

    @cached_property
    def memories(self) -> list[Mem]:
        return [node for node in self.nodes if type(node) is Mem]

    @cached_property
    def has_narrow_subreg(self) -> bool:
        return any(place.size < place.whole > 4 for place in self.places)

    @cached_property
    def is_compound(self) -> bool:
        """Whether it has an operator on constants alone, such as a symbol plus an offset."""
        return any(
            type(node) is Op and node.operands and all(type(operand) is Const for operand in node.operands)
            for node in self.nodes
        )


class Forms:
    """Most patterns come again, in the next listing or the next function, so each text is read once."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.parser, self.printer = machine, Parser(machine), Printer(machine)
        self._known: dict[str, Form] = {}

    def __len__(self) -> int:
        return len(self._known)

    def read(self, text: str, is_jump: bool = False, usage: str = "") -> Form:
        key = f"{text}{usage}jump" if is_jump else text + usage
        form = self._known.get(key)
        if form is None:
            form = self._form(self.parser.parse(text), is_jump, "(pre_" in text or "(post_" in text)
            for entry in _USAGE_ENTRY.split(usage)[1:]:
                _add_usage(form, self.parser.parse(entry, is_whole=False))
            self._known[key] = form
        return form

    def note(self, notes: str, *kinds: str) -> Node | None:
        """The expression of an instruction's first note of these kinds."""
        for kind in kinds:
            if found := notes.partition(f"(expr_list:{kind} ")[2]:
                return self.parser.parse(found, is_whole=False)
        return None

    def _form(self, pattern: Node, is_jump: bool, has_increments: bool) -> Form:
        elements: tuple[Node, ...] = (pattern,)
        if type(pattern) is Op and pattern.code == "parallel" and pattern.operands:
            elements = getattr(pattern.operands[0], "operands", ())
        clobbers = [
            element.operands[0] for element in elements if type(element) is Op and element.code == "clobber"
        ]
        printed = tuple(element for element in elements if not is_op(element, "clobber"))
        body = [_with_symmetry(_with_insertion(element)) for element in printed]
        increments: list[Node] = []
        labels: list[str] = []
        if has_increments:
            body = [_without_increments(element, increments) for element in body]
        if is_jump:
            body = [_without_labels(element, labels) for element in body]
        shown = tuple(element for element in printed if not _is_remark(element)) or printed or elements
        return Form(
            (*body, *increments), tuple(clobbers), len(increments), tuple(labels), shown, self.printer
        )


_FORMS: dict[Machine, Forms] = {}


def forms_of(machine: Machine) -> Forms:
    if machine not in _FORMS or len(_FORMS[machine]) > _FORMS_KEPT:
        _FORMS[machine] = Forms(machine)
    return _FORMS[machine]


def _add_usage(form: Form, entry: Node) -> None:
    if type(entry) is not Op or entry.code not in ("use", "clobber", "set"):
        raise Unsupported("this call's usage list cannot be read")
    first = entry.operands[0]
    if entry.code == "set":
        form.returned = first, entry.operands[1]
    elif entry.code == "use":
        form.arguments += (first,)
        form.body += (entry,) if type(first) is Place else ()
    elif type(first) is Place:
        form.clobbers += (first,)


def _is_remark(element: Node) -> bool:
    """What ARM and AArch64 add to every call."""
    return type(element) is Op and (
        element.words == ("UNSPEC_CALLEE_ABI",)
        or (element.code == "use" and type(element.operands[0]) is Const)
    )


def _with_insertion(element: Node) -> Node:
    """A write to a bit field also reads what it leaves alone."""
    result, source = parts_of_set(element) or (element, element)
    if result is element or type(result) is not Op or result.code != "zero_extract":
        return element
    whole = result.operands[0]
    written = structs.replace(whole, keeps_rest=True) if type(whole) is Place else whole
    return assignment(written, Op("insert", getattr(whole, "mode", ""), (*result.operands, source)))


def _with_symmetry(element: Node) -> Node:
    """Two comparisons of a sum hide that their operands commute."""
    result, source = parts_of_set(element) or (element, element)
    if type(source) is not Op or source.code != "compare" or type(left := source.operands[0]) is not Op:
        return element
    right = source.operands[1]
    if left.code == "neg" and source.mode in ("CCZ", "CC_Z"):  # -a == b
        return assignment(result, Op("is_zero_sum", source.mode, (left.operands[0], right), (left.mode,)))
    if left.code == "plus" and source.mode in ("CCC", "CC_C") and right in left.operands:  # a + b < a
        return assignment(result, Op("carry", source.mode, left.operands, (left.mode,)))
    return element


def _without_increments(node: Node, increments: list[Node]) -> Node:
    if type(node) is not Mem or type(address := node.address) is not Op or address.code not in _STEPS:
        return rebuilt(node, lambda below: _without_increments(below, increments))
    register, step = address.operands[0], _STEPS[address.code] * node.size
    after = Op("plus", address.mode, (register, Const(None, step))) if step else address.operands[-1]
    if assignment(register, after) not in increments:
        increments.append(assignment(register, after))
    return structs.replace(node, address=after if address.code.startswith("pre") else register)


def _without_labels(node: Node, labels: list[str]) -> Node:
    if type(node) is Const and node.base and node.base.startswith(LABEL):
        labels.append(node.base.removeprefix(LABEL))
        return JUMP_TARGET
    return rebuilt(node, lambda below: _without_labels(below, labels))
