"""RTL in a line that reads like C: `ax:DI = [sp+8] << cx:QI`.

A mode is shown on a result, and on an operand only where it differs from its operator's.
"""

from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.importers.gcc.rtl.nodes import (
    HARD,
    PSEUDO,
    TEMPORARY,
    Const,
    Hole,
    Mem,
    Node,
    Op,
    Place,
    is_op,
)

_INFIX = {
    **{"plus": "+", "minus": "-", "mult": "*", "div": "/", "mod": "%", "and": "&", "ior": "|", "xor": "^"},
    **{"ashift": "<<", "ashiftrt": ">>", "lshiftrt": ">>u", "udiv": "/u", "umod": "%u"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
    **{"ltu": "<u", "leu": "<=u", "gtu": ">u", "geu": ">=u"},
}
_PREFIX = {"neg": "-", "not": "~", "pre_dec": "--", "pre_inc": "++"}
_SUFFIX = {"post_dec": "--", "post_inc": "++"}
_SHORT = {"zero_extend": "zext", "sign_extend": "sext", "compare": "cmp", "if_then_else": "select"}
_ASM_SHOWN = 24


class Printer:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._pointer = "DI" if machine.word == 8 else "SI"

    def statements(self, body: tuple[Node, ...]) -> str:
        """Those of one instruction. An asm is repeated for each result, and shown once."""
        results = [element for element in body if type(element) is Op and element.code == "set"]
        asms = [result for result in results if is_op(result.operands[1], "asm_operands")]
        if len(asms) > 1:
            names = ", ".join(self.show(asm.operands[0]) for asm in asms)
            return f"{names} = {self.show(asms[0].operands[1], asms[0].operands[1].mode)}"  # type: ignore[union-attr]
        return "; ".join(map(self.show, body))

    def show(self, node: Node, mode: str = "") -> str:
        """`mode` is the one that goes without saying."""
        if isinstance(node, Const):
            return constant_text(node)
        if isinstance(node, Hole):
            return _moded("_", node.place.mode, mode)
        if isinstance(node, Place):
            return _moded(self._place(node), node.mode, mode)
        if isinstance(node, Mem):
            address = self.show(node.address, self._pointer).replace(" ", "")
            marks = ("volatile" if node.is_volatile else "") + node.segment.strip()
            return _moded(f"{marks}[{address}]", node.mode, mode)
        return self._statement(node) or self._operation(node, mode)

    def _place(self, place: Place) -> str:
        if place.space is HARD:
            name = self._machine.name_of(place.number) or place.variable
        elif place.space is PSEUDO:
            name = f"%{place.number}"
        else:
            name = "operand" if place.space is TEMPORARY else "stack"
        if place.offset or place.size < place.whole:
            return f"{name}[{place.offset}:{place.offset + place.size}]"
        return f"low({name})" if place.keeps_rest else name

    def _statement(self, node: Op) -> str | None:
        if node.code == "set":
            result, source = node.operands
            if is_op(result, "pc"):
                return self._jump(source)
            mode = result.place.mode if isinstance(result, Hole) else getattr(result, "mode", "")
            shown = self.show(result, mode if mode.startswith("CC") else "")
            return f"{shown} = {self.show(source, mode)}"
        if node.code == "call" and isinstance(callee := node.operands[0], Mem):
            return f"call {self.show(callee.address, self._pointer)}"
        if node.code in ("use", "clobber"):
            return f"{node.code} {self.show(node.operands[0])}"
        if node.code in ("asm_operands", "asm_input") and node.words:
            text = " ".join(node.words[0].split())
            text = text if len(text) <= _ASM_SHOWN else f"{text[: _ASM_SHOWN - 3]}..."
            inputs = self.show(node.operands[0]) if node.operands else ""
            return f'asm "{text}"' + (f" ({inputs})" if inputs else "")
        return None

    def _jump(self, source: Node) -> str:
        if type(source) is not Op or source.code != "if_then_else":
            return f"goto {self.show(source, self._pointer)}"
        condition, taken, other = source.operands
        text = f"if ({self.show(condition)}) goto {self.show(taken)}"
        return text if is_op(other, "pc") else f"{text} else {self.show(other)}"

    def _operation(self, node: Op, outer: str) -> str:
        code, mode = node.code, node.mode or outer
        if code in _INFIX and len(node.operands) == 2:
            left, right = node.operands
            if type(left) is Place and left.mode.startswith("CC"):
                return f"{self._place(left)} {_INFIX[code]} {self.show(right)}"
            if code == "plus" and type(right) is Const and right.base is None and not right.text:
                sign = "-" if right.offset < 0 else "+"
                text = f"{self._operand(left, mode, code)} {sign} {abs(right.offset)}"
            else:
                text = f"{self._operand(left, mode, code)} {_INFIX[code]} {self._operand(right, mode)}"
            return text if mode == outer else f"({text}):{mode}"
        if code in _PREFIX or code in _SUFFIX:
            return _PREFIX.get(code, "") + self._operand(node.operands[0], mode) + _SUFFIX.get(code, "")
        operands = ", ".join(self.show(operand, mode) for operand in node.operands)
        if code in ("vector", "parallel"):
            return operands
        if code.startswith("unspec") and node.words:
            return _moded(
                f"{node.words[0].partition('_')[2].lower() or node.words[0]}({operands})", mode, outer
            )
        listed = ", ".join(filter(None, (operands, *node.words)))
        return _moded(f"{_SHORT.get(code, code)}({listed})", mode, outer) if listed else code

    def _operand(self, node: Node, mode: str, chained: str = "") -> str:
        text = self.show(node, mode)
        if type(node) is not Op or node.code not in _INFIX or node.mode not in (mode, ""):
            return text
        return (
            text
            if node.code == chained == "plus" or (node.code, chained) == ("mult", "plus")
            else f"({text})"
        )


def constant_text(constant: Const) -> str:
    if constant.text or constant.base is None:
        return constant.text or str(constant.offset)
    name = constant.base.lstrip("*@").replace("label ", "L")
    return f"{name}{constant.offset:+}" if constant.offset else name


def _moded(text: str, mode: str, implied: str) -> str:
    return text if mode in (implied, "") else f"{text}:{mode}"
