"""The model as `.ra` text that parses back to the same run."""

import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role, Value
from ra_engine.ir.constraints import with_constraints_of
from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target
from ra_engine.ir.text.parse import FORMAT_VERSION
from ra_engine.ir.text.parse_instruction import (
    OPERAND_FLAGS,
    ROLE_OF_OPCODE,
    default_constant_size,
    has_effect_by_default,
)
from ra_engine.ir.text.parse_pass import TABLE_NAMES
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.ir.text.tokens import WORD, escaped, quoted, word

_PLAIN_VALUE = re.compile(r"[\w$.#]+", re.ASCII)
_LONG_LIST = re.compile(r"<(\w+) [^<>]{100,}>")


def write_ra(run: Run) -> Iterator[str]:
    """The lines, without their ends. Line numbers are kept only where the run names its source."""
    yield f"ra {FORMAT_VERSION}"
    yield f"producer {word(run.producer)}"
    if run.engine_version is not None:
        yield f"engine {run.engine_version}"
    if run.source is not None:
        yield f"source {quoted(run.source)}"
    for key, value in run.options.items():
        yield f"option {word(key)} {quoted(value)}"
    target = None
    for function in run.functions:
        if function.target != target:
            target = function.target
            yield ""
            yield from write_target(target)
        yield ""
        yield from _function(function, run.source is not None)


def function_text(function: Function) -> str:
    """One function as a whole `.ra` file."""
    return "\n".join([*write_target(function.target), "", *_function(function, False), ""])


def write_target(target: Target) -> Iterator[str]:
    yield f"target {word(target.name)}"
    if target.name in shipped_targets() and target == shipped_target(target.name):
        return
    for file in target.files.values():
        yield f"  file {file.name} {' '.join(_file_options(file))}"
    for cls in sorted(target.classes.values(), key=lambda cls: cls.spill is not None):
        file = target.files[cls.file]
        if cls != RegisterClass(file.name, file.name, file.size, file.size, file.physical):
            yield f"  class {word(cls.name)} file {cls.file} {' '.join(_class_options(cls, target))}"
    for name, location in target.names.items():
        yield f"  name {word(name)} {_location(location, target, named=False)}"
    for keyword, locations in msgspec.structs.asdict(target.convention).items():
        if locations:
            yield f"  {keyword} {_locations(locations, target)}"


def _file_options(file: RegisterFile) -> Iterator[str]:
    yield str(file.count or "memory")
    if file.size != 4:
        yield f"size {file.size}"
    if file.allocatable is not None:
        yield f"allocatable {file.allocatable}"
    if file.physical:
        yield "physical"
    if file.halves:
        yield f"halves {file.halves}"
    if file.holder:
        yield f"lanes {file.lanes} holder {file.holder}"


def _class_options(cls: RegisterClass, target: Target) -> Iterator[str]:
    yield f"size {cls.size} align {cls.align}"
    if cls.members is not None:
        yield f"members {', '.join(_location(member, target, named=False) for member in cls.members) or '-'}"
    if not cls.binding:
        yield "advisory"
    if cls.name in target.linear_classes:
        yield "physical" if cls.physical else "logical"
    if cls.allowed:
        yield f"allowed {', '.join(map(str, cls.allowed))}"
    if cls.spill:
        yield f"spill {word(cls.spill)}"


def _function(function: Function, lines: bool) -> Iterator[str]:
    yield f"function {word(function.name)}"
    yield from (f"  note {quoted(note)}" for note in function.notes)
    if function.unchecked is not None:
        yield f"  unchecked {quoted(function.unchecked)}"
    yield from (f"  skipped {word(name)} {quoted(why)}" for name, why in function.passes_not_checked.items())
    yield from (f"  registers {file} {count}" for file, count in function.registers.items())
    if function.excerpt and lines:
        yield f"  excerpt {function.excerpt.first_line}"
        yield from (f"  | {quoted(line)}" for line in function.excerpt.lines)
    for snapshot in function.snapshots:
        yield " ".join(_pass_header(snapshot, function, lines))
        declared: set[str] = set()
        for block in snapshot.blocks:
            yield from _block(block, function.target, declared, lines)
        yield from _records(snapshot, function.target)


def _pass_header(snapshot: Snapshot, function: Function, lines: bool) -> Iterator[str]:
    yield f"pass {word(snapshot.name)}"
    if snapshot.reference is not None:
        yield f"reference {quoted('self') if snapshot.reference == 'self' else word(snapshot.reference)}"
    elif snapshot is not function.snapshots[0]:
        yield "reference self"
    if snapshot.phi_copies:
        yield "phi-copies"
    inheriting = replace(snapshot, own_rules=False)
    reference = function.reference_of(inheriting)
    if snapshot.own_rules and with_constraints_of(reference, inheriting, function.target) is not inheriting:
        yield "own-rules"
    if snapshot.scheduled:
        yield "scheduled"
    if snapshot.trusted:
        yield "trusted"
    if snapshot.given:
        yield "given"
    if snapshot.chained:
        yield "chained"
    if snapshot.joins is not None:
        yield "joined"
    if snapshot.decisions is not None:
        yield "decisions"
    if lines and snapshot.line:
        yield f"line {snapshot.line}"


def _records(snapshot: Snapshot, target: Target) -> Iterator[str]:
    if snapshot.spill_slots is not None:
        yield f"  . spill-slots {_locations(snapshot.spill_slots, target)}".rstrip()
    for value, join in (snapshot.joins or {}).items():
        yield f"  . join {value_text(value)} {value_text(join.representative)} {join.offset}"
    for name in TABLE_NAMES:
        rows = getattr(snapshot.tables, name)
        if name in snapshot.tables.recovered:
            yield f"  . {name} recovered"
        elif rows == ():
            yield f"  . {name}"
        yield from (f"  . {name} {_json(row)}" for row in rows or ())
    yield from (f"  . decision {_json(decision)}" for decision in snapshot.decisions or ())
    yield from (f"  . error {_json(error)}" for error in snapshot.errors)


def _json(record: object) -> str:
    return escaped(msgspec.json.encode(record).decode())


def _block(block: Block, target: Target, declared: set[str], lines: bool) -> Iterator[str]:
    yield f"{word(block.name)}:" + (f" line {block.line}" if lines and block.line else "")
    arrow = f"-> {', '.join(map(_edge, block.successors))}" if block.successors else ""
    for instruction in block.instructions:
        has_arrow = bool(arrow) and instruction.branch and instruction is block.instructions[-1]
        properties = list(_properties(instruction, target))
        if instruction.branch and not has_arrow:
            properties.append("branch")
        if lines and instruction.line:
            properties.append(f"line({instruction.line})")
        if instruction.text is not None:
            properties.append(f"text({quoted(instruction.text)})")
        text = f"  {instruction.id}: {_operation(instruction, target, declared)}"
        if properties:
            text += f" ; {' '.join(properties)}"
        if has_arrow:
            text, arrow = f"{text} {arrow}", ""
        yield text
    if arrow:
        yield f"  {arrow}"


def _edge(edge: Edge) -> str:
    text = word(edge.target)
    if edge.logical != edge.physical:
        text += " logical" if edge.logical else " physical"
    if edge.after is not None:
        text += f" after({edge.after})"
    if edge.copies_before is not None:
        text += f" copies-before({edge.copies_before})"
    if edge.enters_at is not None:
        text += f" enters-at({edge.enters_at})"
    return text


def _properties(instruction: Instruction, target: Target) -> Iterator[str]:
    if instruction.role is not ROLE_OF_OPCODE.get(instruction.opcode, Role.OPERATION):
        yield f"role({instruction.role})"
    if instruction.effect != has_effect_by_default(instruction.role, instruction.defs):
        yield "effect" if instruction.effect else "pure"
    if instruction.clobbers:
        yield f"clobbers({_locations(instruction.clobbers, target)})"
    if instruction.commutes:
        yield f"commutes({', '.join(map(str, instruction.commutes))})"
    if instruction.origin is not None:
        yield f"origin({instruction.origin})"
    if instruction.attributes:
        yield f"attributes({quoted(instruction.attributes)})"
    if instruction.signature:
        yield f"signature({', '.join(map(word, instruction.signature))})"
    if instruction.unchecked is not None:
        yield f"unchecked({quoted(instruction.unchecked)})"
    if instruction.shares_line:
        yield "shares_line"


def instruction_text(instruction: Instruction, target: Target) -> str:
    """An instruction for people to read: the compiler's own text, or else brief `.ra` text."""
    if instruction.text is not None:
        return instruction.text
    return f"{_operation(instruction, target, None)} {instruction.attributes}".rstrip()


def brief(text: str) -> str:
    """Without the long lists in angle brackets, such as a call's mask, that would fill a screen."""
    return _LONG_LIST.sub(r"<\1 …>", text) if "<" in text else text


def value_text(name: str) -> str:
    return f"%{name}" if _PLAIN_VALUE.fullmatch(name) else f"%{quoted(name)}"


def _operation(instruction: Instruction, target: Target, declared: set[str] | None) -> str:
    """`declared` holds the values whose class has been written. With None, no class is."""
    defs = [_operand(operand, target, declared, 4) for operand in instruction.defs]
    uses = [
        _operand(use, target, declared, default_constant_size(instruction.role, instruction.defs, index))
        for index, use in enumerate(instruction.uses)
        if declared is not None or not use.preserved
    ]
    if instruction.sources:
        uses = [f"{use} from {word(source)}" for use, source in zip(uses, instruction.sources, strict=True)]
    text = f"{word(instruction.opcode)} {', '.join(uses)}".rstrip()
    return f"{', '.join(defs)} = {text}" if defs else text


def _operand(operand: Operand, target: Target, declared: set[str] | None, default_size: int) -> str:
    words = [flag for flag in OPERAND_FLAGS if getattr(operand, flag)]
    if operand.tied is not None:
        words.append(f"tied({operand.tied})")
    if operand.fixed and (declared is not None or operand.fixed != operand.location):
        words.append(f"fixed({_location(operand.fixed, target)})")
    if operand.cls and declared is not None:
        words.append(f"class({word(operand.cls)})")
    if operand.undefined:
        words.append("undef")
    value, text = operand.value, ""
    if value and operand.constant is None:
        text = value_text(value.name)
        if declared is not None and value.name not in declared:
            declared.add(value.name)
            text = f"{'mutable ' if value.mutable else ''}{text}:{_class_text(value, target)}"
        if operand.size != value.size or operand.offset:
            text += f"[{operand.offset}:{operand.offset + operand.size}]"
    else:
        if operand.constant is not None:
            text = quoted(operand.constant) if isinstance(operand.constant, str) else str(operand.constant)
        implied_size = operand.location.size if operand.location else default_size
        if declared is not None and operand.size != implied_size:
            text += f":{operand.size}b"
    if operand.location:
        where = target.describe(operand.location) if declared is None else _location(operand.location, target)
        text += f"@{where}"
    return " ".join([*words, text]).rstrip().replace("undef :", "undef:")


def _class_text(value: Value, target: Target) -> str:
    count, odd_bytes = divmod(value.size, target.classes[value.cls].size)
    if odd_bytes:
        return f"{word(value.cls)}*{value.size}b"
    return word(value.cls) if count == 1 else f"{word(value.cls)}*{count}"


def _locations(locations: tuple[Location, ...], target: Target) -> str:
    return ", ".join(_location(location, target) for location in locations)


def _location(location: Location, target: Target, named: bool = True) -> str:
    name = target.describe(location)
    if named and name in target.names and WORD.fullmatch(name):
        return name
    spelled = target.spell(location)
    if target.names.get(spelled.partition("[")[0], location) == location:
        return spelled
    # The compiler uses this spelling for other bytes, so give the range in a form that it cannot.
    first, offset = divmod(location.start, target.files[location.file].size)
    return f"{location.file}0{first}[{offset}:{offset + location.size}]"
