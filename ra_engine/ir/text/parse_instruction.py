"""One instruction from `.ra` text.

A value's class may be given at any of its mentions, and loop phis refer forwards. So a line is
first read into a draft, and the drafts are finished once the whole pass has been read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ra_engine.ir.code import Edge, Instruction, Operand, Role, Value
from ra_engine.ir.limits import MAX_OPERAND_BYTES
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.parse_target import parse_byte_range, parse_location, parse_locations
from ra_engine.ir.text.tokens import WORD, Tokens

T = TypeVar("T")

OPERAND_FLAGS = ("early", "late", "address", "unchecked", "preserved", "followed")
ROLE_OF_OPCODE = {role.value: role for role in Role}
_OPERAND_WORDS = {*OPERAND_FLAGS, "undef", "mutable", "tied", "fixed", "class"}


@dataclass
class OperandDraft:
    name: str | None = None
    cls: str | None = None
    size: int | None = None  # as declared: of the whole value, or of a constant
    part: tuple[int, int] | None = None
    mutable: bool = False
    location: Location | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    def finish(self, values: Mapping[str, Value], default_size: int) -> Operand:
        if self.name is None:
            size = self.size or (self.location.size if self.location else default_size)
            return Operand(size, None, self.location, **self.fields)
        value = values[self.name]
        offset, size = self.part or (0, value.size)
        return Operand(size, value, self.location, offset, **self.fields)


@dataclass
class InstructionDraft:
    tokens: Tokens
    id: int | None
    opcode: str
    role: Role
    defs: list[OperandDraft]
    uses: list[OperandDraft] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    returns: bool = False

    def finish(self, number: int, values: Mapping[str, Value]) -> Instruction:
        defs = tuple(draft.finish(values, 4) for draft in self.defs)
        uses = tuple(
            draft.finish(values, default_constant_size(self.role, defs, index))
            for index, draft in enumerate(self.uses)
        )
        fields = {"effect": has_effect_by_default(self.role, defs), **self.fields}
        return Instruction(number, self.role, self.opcode, defs, uses, **fields)


def default_constant_size(role: Role, defs: tuple[Operand, ...], index: int) -> int:
    """A constant or undef that is copied takes its destination's size."""
    if role in (Role.OPERATION, Role.COLLECT, Role.SPLIT) or not defs:
        return 4
    return defs[min(index, len(defs) - 1)].size


def has_effect_by_default(role: Role, defs: tuple[Operand, ...]) -> bool:
    return role is Role.OPERATION and not defs


def parse_instruction(tokens: Tokens, target: Target) -> InstructionDraft:
    number = None
    if tokens.at_integer():
        number = tokens.number("an instruction's id")
        tokens.require(":")
    defs = []
    if tokens.holds("="):
        defs = _separated(tokens, lambda: _operand(tokens, target))
        tokens.require("=")
    opcode = tokens.name("an opcode")
    draft = InstructionDraft(tokens, number, opcode, ROLE_OF_OPCODE.get(opcode, Role.OPERATION), defs)
    if tokens.peek() not in ("", ";", "->"):
        draft.uses = _separated(tokens, lambda: _use(tokens, target, draft))
        if tokens.peek() not in ("", ";", "->"):
            tokens.expected("the end of the line", _trailing_hint(tokens))
    if tokens.accept(";"):
        while tokens.peek() not in ("", "->"):
            _property(tokens, target, draft)
    if tokens.accept("->"):
        draft.edges = parse_edges(tokens)
    tokens.finish()
    return draft


def _trailing_hint(tokens: Tokens) -> str:
    if tokens.peek() == ".":
        return 'a constant that is no integer goes in quotes: "1.5"'
    return "a comma goes between operands, and a semicolon before properties"


def parse_edges(tokens: Tokens) -> list[Edge]:
    return _separated(tokens, lambda: _edge(tokens))


def _edge(tokens: Tokens) -> Edge:
    target = tokens.name("a block's name")
    only = tokens.take() if tokens.peek() in ("logical", "physical") else None
    places = {}
    while tokens.peek() in ("after", "copies-before", "enters-at"):
        place = tokens.take().replace("-", "_")
        places[place] = _enclosed(tokens, lambda: tokens.number("an instruction's id"))
    return Edge(target, only != "physical", only != "logical", **places)


def _separated(tokens: Tokens, item: Callable[[], T]) -> list[T]:
    items = [item()]
    while tokens.accept(","):
        items.append(item())
    return items


def _enclosed(tokens: Tokens, content: Callable[[], T]) -> T:
    tokens.require("(")
    result = content()
    tokens.require(")")
    return result


def _use(tokens: Tokens, target: Target, instruction: InstructionDraft) -> OperandDraft:
    use = _operand(tokens, target)
    if tokens.accept("from"):
        instruction.fields.setdefault("sources", []).append(tokens.name("a block's name"))
    return use


def _operand(tokens: Tokens, target: Target) -> OperandDraft:
    draft = OperandDraft()
    while tokens.peek() in _OPERAND_WORDS:
        _operand_word(tokens, target, draft)
    if tokens.peek().startswith("%"):
        draft.name = tokens.value_name()
        if tokens.accept(":"):
            _class_and_size(tokens, target, draft)
        if tokens.accept("["):
            draft.part = parse_byte_range(tokens)
    else:
        if tokens.at_integer():
            draft.fields["constant"] = tokens.integer()
        elif tokens.peek().startswith('"'):
            draft.fields["constant"] = tokens.name("a constant")
        elif tokens.peek() != "@" and not draft.fields.keys() & {"undefined", "unchecked"}:
            tokens.expected("an operand such as %x, %x@r0, @r0, 42 or undef", _operand_hint(tokens, target))
        if tokens.accept(":"):
            draft.size = tokens.number("a size in bytes", 1, MAX_OPERAND_BYTES)
            tokens.require("b")
    if tokens.accept("@"):
        draft.location = parse_location(tokens, target)
    return draft


def _operand_hint(tokens: Tokens, target: Target) -> str:
    found = tokens.peek()
    if found in ("[", "("):
        return "operands have no brackets: write `load %p, 8` or `phi %a from b0, %b from b1`"
    if not WORD.fullmatch(found) or len(found) > 40:
        return ""
    if found in target.names or (found not in target.files and found.rstrip("0123456789") in target.files):
        return f"a location is written @{found}"
    if tokens.peek(1) == "@" or tokens.holds("="):
        return f"a value is written %{found}"
    return f'write %{found} for a value, "{found}" for a symbol, or -> {found} for an edge'


def _operand_word(tokens: Tokens, target: Target, draft: OperandDraft) -> None:
    word = tokens.take()
    if word == "mutable":
        draft.mutable = True
    elif word == "tied":
        draft.fields["tied"] = _enclosed(tokens, lambda: tokens.number("a definition's index"))
    elif word == "fixed":
        draft.fields["fixed"] = _enclosed(tokens, lambda: parse_location(tokens, target))
    elif word == "class":
        draft.fields["cls"] = _enclosed(tokens, lambda: tokens.name("a class"))
    else:
        draft.fields["undefined" if word == "undef" else word] = True


def _class_and_size(tokens: Tokens, target: Target, draft: OperandDraft) -> None:
    draft.cls = tokens.name("a class")
    if draft.cls not in target.classes:
        message = f"target {target.name} has no class {draft.cls!r}; it has {', '.join(target.classes)}"
        if draft.cls.rstrip("0123456789") in target.files:
            message += f"; a location is written @{draft.cls}"
        tokens.fail(message)
    draft.size = target.classes[draft.cls].size
    if tokens.accept("*"):
        count = tokens.number("a tuple's size", 1, MAX_OPERAND_BYTES)
        draft.size = count if tokens.accept("b") else count * draft.size


def _property(tokens: Tokens, target: Target, draft: InstructionDraft) -> None:
    def indexes() -> tuple[int, ...]:
        return tuple(_separated(tokens, lambda: tokens.number("an index")))

    def words() -> tuple[str, ...]:
        return tuple(_separated(tokens, lambda: tokens.name("a word or a quoted text")))

    name = tokens.peek()
    if tokens.accept("effect") or tokens.accept("pure"):
        draft.fields["effect"] = name == "effect"
    elif tokens.accept("branch") or tokens.accept("shares_line"):
        draft.fields[name] = True
    elif tokens.accept("clobbers"):
        draft.fields[name] = _enclosed(tokens, lambda: parse_locations(tokens, target))
    elif tokens.accept("commutes"):
        draft.fields[name] = _enclosed(tokens, indexes)
    elif tokens.accept("origin") or tokens.accept("line"):
        draft.fields[name] = _enclosed(tokens, lambda: tokens.number(name))
    elif tokens.accept("attributes") or tokens.accept("text") or tokens.accept("unchecked"):
        draft.fields[name] = _enclosed(tokens, lambda: tokens.name("a quoted text"))
    elif tokens.accept("signature"):
        draft.fields[name] = _enclosed(tokens, words)
    elif tokens.accept("returns"):
        draft.returns = True
    elif tokens.accept("role"):
        role = _enclosed(tokens, lambda: tokens.name("a role"))
        if role not in ROLE_OF_OPCODE:
            tokens.fail(f"there is no role {role!r}; there are {', '.join(ROLE_OF_OPCODE)}")
        draft.role = ROLE_OF_OPCODE[role]
    else:
        tokens.expected(
            "a property such as effect, clobbers(...), commutes(...), role(...) or signature(...)"
        )
