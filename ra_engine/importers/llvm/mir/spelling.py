"""A .mir function as the listing that LLVM would print of it, each instruction on the line that it has.

A listing spells out what .mir leaves to the reader: each register's class, ties, masks and successors.
"""

import re

from ra_engine.importers.common.listings import Section
from ra_engine.importers.llvm.backend.idioms import idioms_of
from ra_engine.importers.llvm.log import START, Listing
from ra_engine.importers.llvm.mir.documents import Document
from ra_engine.importers.llvm.syntax import Unsupported, register_of, statement_of
from ra_engine.targets.llvm.machine import Machine

_VIRTUAL = re.compile(
    r"(?<![\w.])%(\d+|(?!(?:bb|stack|fixed-stack|const|jump-table|subreg|ir|ir-block)\.)[a-zA-Z_][\w-]*)(\.\w+)?(?::(\w+))?"
)
_BLOCK_NAME = re.compile(r"(%bb\.\d+)\.[\w.$-]+")
_BLOCK = re.compile(r"bb\.\d+")
_ASM_FLAGS = re.compile(r'(INLINEASM\w* &(?:"[^"]*"|\S+)), (\d{1,9})')
_COMMENT = re.compile(r" ?/\*.*?\*/")
_MASK = re.compile(r"CustomRegMask\(([^)]*)\)|(?<=, )(?:csr|amdgpu)_\w+")


def listing_of(document: Document, machine: Machine | None) -> Listing:
    texts = [_without_comment(line) for line in document.body]
    classes = {entry["id"]: entry.get("class", "_") for entry in document.entries("registers")}
    for text in texts:
        classes |= {name: cls for name, _, cls in _VIRTUAL.findall(text.rpartition('"')[2]) if cls}
    body = [_line(text, classes, machine) for text in texts]
    if machine:
        _add_successors(body, machine)
    is_allocated = not any(_VIRTUAL.search(text.rpartition('"')[2]) for text in texts)
    properties = "NoVRegs" if is_allocated else "TracksLiveness"
    header = [f"{START}{document.name}: {properties}", *_declarations(document, machine)]
    first_line = document.body_line - len(header)
    end = Section(document.body_line + len(body), [""])
    listing = Listing(document.name, "", False, properties, [], Section(first_line, header + body), end)
    listing.is_stated_whole = True
    listing.spill_slots = frozenset(
        own["id"] for own in document.entries("stack") if own.get("type") == "spill-slot"
    )
    return listing


def _without_comment(line: str) -> str:
    quoted = line.rfind('"') + 1 if not line.lstrip().startswith(";") else 0
    return (line[:quoted] + _COMMENT.sub("", line[quoted:]).partition(";")[0]).strip()


def _declarations(document: Document, machine: Machine | None) -> list[str]:
    frame = idioms_of(machine).frame if machine else None
    above = frame.return_address_bytes("\n".join(document.body)) if frame else 0
    fixed = document.entries("fixedStack")
    lines = []
    for entry in (*fixed, *document.entries("stack")):
        is_fixed = any(entry is own for own in fixed)
        number = _integer(entry["id"]) - len(fixed) * is_fixed
        scalable = "" if entry.get("stack-id", "default") == "default" else "id=2 "
        size = "variable sized" if entry.get("type") == "variable-sized" else f"size={entry.get('size', 0)}"
        alignment = f"align={entry.get('alignment', 1)}"
        place = f"at location [SP{_integer(entry.get('offset', '0')) + above:+}]"
        lines.append(f"  fi#{number}: {scalable}{size}, {alignment}{', fixed' * is_fixed}, {place}")
    lines += [
        f"  cp#{entry['id']}: {entry.get('value', '')}, align=1" for entry in document.entries("constants")
    ]
    tables = document.entries("jumpTable")
    return lines + [
        f"%jump-table.{own['id']}: {' '.join(_BLOCK.findall(own.get('blocks', '')))}" for own in tables
    ]


def _integer(text: str) -> int:
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else 0


def _line(text: str, classes: dict[str, str], machine: Machine | None) -> str:
    if not text or text.startswith("bb."):
        return text
    text = _ASM_FLAGS.sub(
        lambda found: f"{found[1]} [{'sideeffect' if int(found[2]) & 1 else found[2]}]", text
    )
    quoted = text.rfind('"') + 1 if "INLINEASM" in text else 0
    code, colons, memory = text[quoted:].partition(" :: ")
    code = _BLOCK_NAME.sub(r"\1", code)
    code = _VIRTUAL.sub(lambda found: f"%{found[1]}{found[2] or ''}:{classes.get(found[1], '_')}", code)
    if machine and not text.startswith(("liveins:", "successors:")):
        code = _MASK.sub(lambda found: _mask(found, machine), code)
        code = code if quoted else _with_ties(code, machine)
    return f"    {text[:quoted]}{code}{colons}{memory}"


def _mask(found: re.Match[str], machine: Machine) -> str:
    if found[1] is not None:
        return f"<regmask {found[1].replace(',', ' ')}>"
    names = machine.mask(found[0])
    return (
        f"<regmask {' '.join(f'${name}' for name in sorted(names))}>"
        if names is not None
        else "<regmask and ? more>"
    )


def _with_ties(code: str, machine: Machine) -> str:
    try:
        statement = statement_of(code)
    except Unsupported:
        return code  # and the listing's reader reports it, with its line
    words = [*statement.results, *statement.operands]
    count = sum(not word.startswith(("implicit", "<regmask")) for word in words)
    record = machine.opcode(statement.opcode, count)
    ties = (
        {at: rule.tied for at, rule in enumerate(record.operands[:count]) if rule.tied is not None}
        if record
        else {}
    )
    if not ties or statement.has_ties:
        return code
    for at, result in ties.items():
        words[at] += f"(tied-def {result})" if at >= len(statement.results) and register_of(words[at]) else ""
    results, operands = words[: len(statement.results)], words[len(statement.results) :]
    operation = " ".join([*statement.flags, statement.opcode, ", ".join(operands)])
    return f"{', '.join(results)} = {operation}" if results else operation


def _add_successors(body: list[str], machine: Machine) -> None:
    """Where a block lists none: its branches' targets, and the next block unless it ends in a barrier."""
    starts = [at for at, line in enumerate(body) if line.startswith("bb.")]
    for start, end in zip(starts, [*starts[1:], len(body)], strict=False):
        lines = [line.strip() for line in body[start + 1 : end] if line.strip() and "liveins:" not in line]
        if any(line.startswith("successors:") for line in lines):
            continue
        targets = [name for line in lines if " = PHI " not in line for name in re.findall(r"%bb\.\d+", line)]
        opcodes = re.findall(r"\b[a-z]?\d?[A-Z]\w*", lines[-1].rpartition(" = ")[2]) if lines else []
        record = machine.opcode(opcodes[0]) if opcodes else None
        if end < len(body) and not (record and "barrier" in record.flags):
            targets += [f"%{name}" for name in _BLOCK.findall(body[end])[:1]]
        body[start] += f" successors: {', '.join(dict.fromkeys(targets))}"
