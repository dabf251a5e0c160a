"""A dump's listing: its blocks, edges and instructions."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from ra_engine.importers.gcc.log import Dump
from ra_engine.importers.gcc.rtl.forms import Form, Forms
from ra_engine.importers.gcc.rtl.nodes import Unsupported

_ITEM = re.compile(
    r"\n(?:\((insn|call_insn|jump_insn|note|code_label|jump_table_data|barrier|debug_insn)([/\w:]*)"
    r" (\d{1,9}) \d+ (\d+)(?: \d+(?= \())? ?|;; (basic block|(?: succ:)) *)"
)
_NOTES = re.compile(r"\n     \((?:nil|expr_list|int_list|insn_list)")
_TAIL = re.compile(r'\)(?: "(.*)":(\d{1,9})(?::(\d{1,9}))?)?(?: discrim \d+)? -?\d+(?: \{.*\})?\s*\Z')
_BLOCK = re.compile(r"(\d{1,9}), loop depth \d+(?:, count (\d{1,20}))?")
_EDGE = re.compile(r"(?:^|\n;; {6,})(\d{1,9}|EXIT)\b(.*)")
_NEXT_TITLE = re.compile(r"\n;; {1,3}\S")
_EDGE_FLAGS = re.compile(r"\(([A-Z_,]+)\)")
_TABLE_ENTRY = re.compile(r"\(label_ref\S* \[?(\d+)")
EXIT = "exit"


@dataclass(eq=False, slots=True)
class Insn:
    uid: int
    kind: str  # insn, call_insn or jump_insn
    flags: str
    form: Form
    line: int
    notes: str  # and a call's usage list
    source: tuple[str, str | None, str | None]  # file, line, column


@dataclass(eq=False, slots=True)
class BasicBlock:
    name: str
    line: int
    count: int | None
    note: int = -1  # the UID of its first note, which outlives renumbering
    insns: list[Insn] = field(default_factory=list)
    edges: list[tuple[str, frozenset[str]]] = field(default_factory=list)  # with their flags
    header: str = ""

    @property
    def is_landing_pad(self) -> bool:
        return "artificial_defs: { d" in self.header

    def received(self) -> list[int]:
        """The registers in which a landing pad gets the exception."""
        line = self.header.partition("artificial_defs:")[2].partition("\n")[0]
        return [int(number) for number in re.findall(r"\((\d{1,3})\)", line)]


@dataclass(eq=False)
class Listing:
    line: int
    blocks: list[BasicBlock] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # the block of each
    tables: dict[str, list[str]] = field(default_factory=dict)  # the labels that each lists
    insns: dict[int, Insn] = field(default_factory=dict)

    @property
    def is_leaf(self) -> bool:
        """A sibling call, /j, leaves the frame first."""
        return all(insn.kind != "call_insn" or "j" in insn.flags for insn in self.insns.values())


def read_listing(dump: Dump, forms: Forms) -> Listing:
    listing = Listing(dump.code_line)
    code, line, position = dump.code, dump.code_line, 0
    items = list(_ITEM.finditer(code))
    block: BasicBlock | None = None
    label, following = "", None
    for item, end in zip(items, [*(item.start() for item in items[1:]), len(code)], strict=False):
        line += code.count("\n", position, item.start() + 1)
        position = item.start() + 1
        kind, text = item[1] or item[5], code[item.end() : end]
        following = item[4] or following
        if kind in ("insn", "call_insn", "jump_insn"):
            if block is None:
                raise Unsupported("the listing shows no blocks; dump each pass with -blocks-details", line)
            insn = _insn(item, text, line, forms)
            if listing.insns.setdefault(insn.uid, insn) is not insn:
                raise Unsupported("two instructions have this UID; are two logs mixed?", line)
            block.insns.append(insn)
        elif kind == "note":
            if block and block.note < 0 and "NOTE_INSN_BASIC_BLOCK" in text:
                block.note = int(item[3])
        elif kind == "basic block" and (heading := _BLOCK.match(text)):
            block = BasicBlock(f"bb{heading[1]}", line, int(heading[2]) if heading[2] else None, header=text)
            listing.blocks.append(block)
        elif kind == " succ:" and block:
            block.edges, block = _edges(text), None
        elif kind == "code_label":
            label = item[3]
            if block:
                listing.labels[label] = block.name
        elif kind == "jump_table_data":
            listing.tables[label] = _TABLE_ENTRY.findall(text.partition("[")[2])
    if following != "0" or block or not listing.blocks:
        raise Unsupported("the listing is cut short", line)
    names = {EXIT, *(block.name for block in listing.blocks)}
    for block in listing.blocks:
        if len(names) <= len(listing.blocks) or not names.issuperset(target for target, _ in block.edges):
            raise Unsupported("a block is missing from the listing, or is in it twice", block.line)
    for block, after in pairwise(listing.blocks):
        if any("FALLTHRU" in flags and target not in (after.name, EXIT) for target, flags in block.edges):
            raise Unsupported("this block falls through to another than the next", block.line)
    return listing


def _insn(item: re.Match[str], text: str, line: int, forms: Forms) -> Insn:
    notes = _NOTES.search(text)
    tail = notes and _TAIL.search(
        text, text.rfind("\n", 0, len(text[: notes.start()].rstrip())) + 1, notes.start()
    )
    if not notes or not tail:
        raise Unsupported("this instruction is cut short, or mixed with other output", line)
    try:
        usage = text.partition("\n    (expr_list")[2].partition("\n;;")[0] if item[1] == "call_insn" else ""
        form = forms.read(text[: tail.start() + 1], item[1] == "jump_insn", usage and f"(expr_list{usage}")
    except Unsupported as error:
        raise Unsupported(error.reason, line) from None
    return Insn(int(item[3]), item[1], item[2], form, line, text[notes.start() :], tail.group(1, 2, 3))  # type: ignore[arg-type]


def _edges(text: str) -> list[tuple[str, frozenset[str]]]:
    edges = []
    for target, rest in _EDGE.findall(_NEXT_TITLE.split(text, 1)[0]):
        flags = _EDGE_FLAGS.search(rest)
        edges.append(
            (EXIT if target == "EXIT" else f"bb{target}", frozenset(flags[1].split(",") if flags else ()))
        )
    return edges
