"""Read one RTL expression.

Registers, constants, strings and a memory's attributes hold source text that need not balance, so each is
one token.
"""

import re
import struct

from msgspec import structs

from ra_engine.importers.gcc.rtl.machines import Machine
from ra_engine.importers.gcc.rtl.nodes import (
    HARD,
    PSEUDO,
    Const,
    Mem,
    Node,
    Op,
    Place,
    Unsupported,
    mode_size,
    rebuilt,
    signed,
    walk,
)
from ra_engine.importers.gcc.rtl.show import Printer

_REGISTER = (
    r"\(reg(?:/\w)*:(\w+) (\d{1,9})(?: (st\(\d\)|[a-z?][\w-]*))?"
    r"(?: \[(?!\d+\]\))([^\n]*?) \])?(?: \[(\d{1,9})\])?\)"
)
_SYMBOL = r'\(symbol_ref(?:/\w)*:\w+ \("([^"\n]*)"\)(?: \[flags \w+\])?(?: +<\w+ [^\n]*?>)?\)'
_ATTRIBUTES = r"\[(-?\d{1,9}) ([^\n]*?)(?: S\S+)? A\d+( AS\d+)?\](?=\))"
_LEAVES = "|".join(re.sub(r"(?<!\\)\((?!\?)", "(?:", leaf) for leaf in (_REGISTER, _SYMBOL, _ATTRIBUTES))
_TOKEN = re.compile(
    rf'{_LEAVES}|\(const_int -?\d{{1,40}} \[\w+\]\)|\("(?s:.*?)"\)|\([\w/:]+|[)\[\]]|[^\s()\[\]]+'
)
_REGISTER_PARTS, _SYMBOL_PARTS, _ATTRIBUTE_PARTS = map(re.compile, (_REGISTER, _SYMBOL, _ATTRIBUTES))
_VARIABLE = re.compile(r"(?:orig:\d+)? ?([A-Za-z_]\w*)(?:\+\d+)?")
_TEMPORARY = re.compile(r"_\d+(?:\+\d+)?$")  # GCC's own names, such as pretmp_23
_REPEATS = re.compile(r"x\d{1,3}")
_FLOAT_FORMATS = {"SF": "<f", "DF": "<d", "HF": "<e"}
_MAX_DEPTH = 60
_OPERAND_COUNTS = {
    **dict.fromkeys(("set", "plus", "minus", "mult", "and", "ior", "xor", "lo_sum", "call", "compare"), 2),
    **dict.fromkeys(("ashift", "ashiftrt", "lshiftrt", "pre_modify", "post_modify"), 2),
    **dict.fromkeys(("mem", "subreg", "use", "clobber", "const", "high", "neg", "not", "strict_low_part"), 1),
    **dict.fromkeys(("pre_inc", "pre_dec", "post_inc", "post_dec", "zero_extend", "sign_extend"), 1),
    **dict.fromkeys(("if_then_else", "zero_extract", "fma"), 3),
}
_UNREADABLE = "this instruction cannot be read as RTL"
LABEL = "label "


class Parser:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._leaves: dict[str, Node] = {}

    def parse(self, text: str, is_whole: bool = True) -> Node:
        """Unless `is_whole`, other text may follow the expression."""
        heads: list[tuple[str, list[Node], list[str]]] = []
        operands: list[Node] = []
        words: list[str] = []
        leaves = self._leaves
        for token in _TOKEN.findall(text):
            if token in leaves:
                operands.append(leaves[token])
            elif token == ")" or token == "]":
                if not heads and token == "]":
                    continue  # of a double's hexadecimal form
                if not heads or (heads[-1][0] == "[") != (token == "]"):
                    raise Unsupported(_UNREADABLE)
                head, outer, outer_words = heads.pop()
                outer.append(self._node(head, operands, words))
                operands, words = outer, outer_words
            elif token[0] == "(" and token[-1] == ")" and token[1] != '"':
                operands.append(leaves.setdefault(token, self._leaf(token)))
            elif token == "[" or (token[0] == "(" and token[1] != '"'):
                heads.append((token, operands, words))
                operands, words = [], []
                if len(heads) > _MAX_DEPTH:
                    raise Unsupported(f"this instruction is nested more than {_MAX_DEPTH} deep")
            elif words[-1:] == ["repeated"] and operands and _REPEATS.fullmatch(token):
                operands += operands[-1:] * (int(token[1:]) - 1)
                words.pop()
            else:
                words.append(token)
            if not is_whole and not heads and operands:
                return operands[0]
        if heads or words or len(operands) != 1:
            raise Unsupported(_UNREADABLE)
        return operands[0]

    def _leaf(self, token: str) -> Node:
        if register := _REGISTER_PARTS.fullmatch(token):
            mode, digits, name, note, was = register.groups()
            is_users = "/v" in token.partition(":")[0] or not _TEMPORARY.search(note or "")
            return self._register(mode, digits, name, note if is_users else None, was)
        if symbol := _SYMBOL_PARTS.fullmatch(token):
            return Const(symbol[1])
        return Const(None, int(token.split()[1]))

    def _register(self, mode: str, digits: str, name: str | None, note: str | None, was: str | None) -> Place:
        number, size = int(digits), mode_size(mode, self.machine.word)
        if name and self.machine.name_of(number) not in (name, None):
            raise Unsupported(f"register {number} of {self.machine.name} is not called {name[:20]}")
        variable = _VARIABLE.fullmatch(note or "")
        original = int(was) if was else -1 if name else number
        space = HARD if name else PSEUDO
        called = name if name and not self.machine.name_of(number) else variable[1] if variable else ""
        return Place(space, number, mode, size or 1, size or 1, 0, original, called)

    def _node(self, head: str, operands: list[Node], words: list[str]) -> Node:
        if head == "[":
            return Op("vector", "", tuple(operands), tuple(words))
        name, _, mode = head[1:].partition(":")
        code, *flags = name.split("/")
        if len(operands) != _OPERAND_COUNTS.get(code, len(operands)):
            raise Unsupported(_UNREADABLE)
        if code == "mem":
            found = _ATTRIBUTE_PARTS.match(f"{words[0]})") if len(words) == 1 else None
            if found is None:
                raise Unsupported(_UNREADABLE)
            size, alias_set = mode_size(mode, self.machine.word), int(found[1])
            return Mem(
                mode, size, operands[0], "v" in flags, "u" in flags, alias_set, found[2], found[3] or ""
            )
        if code == "subreg" and len(words) == 1 and words[0].isdecimal() and len(words[0]) < 4:
            return self._subreg(mode, operands[0], int(words[0]))
        if (
            code == "set"
            and len({operand.mode for operand in operands if isinstance(operand, Place | Mem)}) > 1
        ):
            raise Unsupported("the two sides of this move have different modes")
        if code == "plus" and any(type(term) is Place and term.mode != mode for term in operands):
            raise Unsupported("a register of this sum has another mode than the sum")
        if code == "strict_low_part":
            return (
                structs.replace(operands[0], keeps_rest=True) if type(operands[0]) is Place else operands[0]
            )
        if code == "label_ref" and words:
            return Const(LABEL + next((word for word in words if word.isdecimal()), _deleted_label(operands)))
        if code == "label_ref":
            return Const(LABEL + _deleted_label(operands))
        if code.startswith("const"):
            return self._constant(code, mode, operands, words)
        if code.startswith("asm_"):  # the rest is its place in the source
            words = [word[2:-2] if word[0] == "(" else word for word in words[: 3 if operands else 1]]
        return Op(code, mode, tuple(operands), tuple(words), "v" in flags or code == "unspec_volatile")

    def _subreg(self, mode: str, inner: Node, offset: int) -> Node:
        size = mode_size(mode, self.machine.word)
        if type(inner) is Place and size and offset < inner.size:
            return structs.replace(inner, mode=mode, size=size, offset=inner.offset + offset)
        if type(inner) is Mem and size <= inner.size:
            pointer = "DI" if self.machine.word == 8 else "SI"
            address = Op("plus", pointer, (inner.address, Const(None, offset))) if offset else inner.address
            return structs.replace(inner, mode=mode, size=size, address=address)
        return Op("subreg", mode, (inner,), (str(offset),))

    def _constant(self, code: str, mode: str, operands: list[Node], words: list[str]) -> Node:
        """As bits where possible, for LRA may give the same constant another mode."""
        first = operands[0] if operands else None
        if code == "const" and first:
            return self._linked(first)
        if code == "const_poly_int":
            raise Unsupported("offsets that depend on the vector length are not followed")
        size = mode_size(mode, self.machine.word)
        try:
            if code == "const_wide_int":
                digits = words[0][2:]
                return Const(None, signed(int(digits, 16), -(-len(digits) // 16) * 8))
            if code == "const_double" and type(first) is Op and first.words:
                return _double(mode, size, words[0], first.words[0])
            if code == "const_vector" and type(first) is Op and not words and first.operands:
                elements = [
                    operand for operand in first.operands if type(operand) is Const and operand.base is None
                ]
                if len(elements) == len(first.operands) and size % len(elements) == 0 < size:
                    bits = 8 * size // len(elements)
                    total = sum(
                        element.offset % (1 << bits) << bits * at for at, element in enumerate(elements)
                    )
                    shown = [element.text or str(element.offset) for element in elements]
                    text = f"{shown[0]}, ..." if len(set(shown)) == 1 else ", ".join(shown)
                    return Const(None, signed(total, size), f"{{{text}}}")
        except (ValueError, IndexError, OverflowError):
            raise Unsupported(_UNREADABLE) from None
        return self._opaque(Op(code, mode, tuple(operands), tuple(words)))

    def _linked(self, address: Node) -> Node:
        """What the linker works out: a symbol or a relocation of one, perhaps with an offset."""
        if type(address) is Op and address.code == "plus" and type(address.operands[1]) is Const:
            return rebuilt(address, self._linked)
        return self._opaque(address) if type(address) is Op else address

    def _opaque(self, constant: Op) -> Node:
        """Equal only to one that is spelled alike. A jump's labels must stay in sight."""
        leaves = (part for part in walk(constant) if type(part) is not Op)
        if all(type(leaf) is Const and not (leaf.base or "").startswith(LABEL) for leaf in leaves):
            return Const(Printer(self.machine).show(constant))
        return constant


def _double(mode: str, size: int, decimal: str, hexadecimal: str) -> Const:
    if mode in _FLOAT_FORMATS and "NaN" not in hexadecimal:
        number = float.fromhex(hexadecimal)
        packed = struct.pack(_FLOAT_FORMATS[mode], number)
        return Const(None, int.from_bytes(packed, "little", signed=True), repr(number))
    if hexadecimal == "0x0.0p+0" and size:
        return Const(None, 0, "0.0")
    return Const(f"{hexadecimal}:{mode}", 0, decimal[:12])


def _deleted_label(operands: list[Node]) -> str:
    """It is printed as `[12 deleted]`."""
    return next((operand.words[0] for operand in operands if type(operand) is Op and operand.words), "?")
