"""Source lines, variables and block frequencies, from what a listing prints beside its instructions.

LLVM takes its debug instructions out before allocation, and the rewriter puts them back with physical
registers and slots. So a variable is tied to a value by what that location holds there:

    DBG_VALUE $r13, $noreg, !"sum"                  $r13 is next read as %8, so %8 is sum
    DBG_INSTR_REF !"i", ..., dbg-instr-ref(5, 0)    operand 0 of `debug-instr-number 5`, or `DBG_PHI $rbx, 5`
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from ra_engine.importers.common.frequencies import block_frequencies
from ra_engine.importers.llvm.unreserved import unreserved_registers
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Instruction
from ra_engine.ir.run import Excerpt, Function, Snapshot
from ra_engine.ir.source import SourceLine, SourceMap
from ra_engine.ir.target import Location, Target
from ra_engine.targets.llvm import machine

_ALLOCATORS = ("before-greedy", "before-regalloc")
_REWRITERS = ("virtregrewriter", "regallocfast")
_MOST_INLINED = 64  # calls kept of a chain, from the innermost

_COMMENT = re.compile(r"debug-location (?:!\d+|<0x\w+>|!DILocation\().*?; (.*)")
_POSITION = re.compile(r"(.*?):(\d{1,9})(?::(\d{1,9}))?[ \]]*")
_PROBABILITY = re.compile(r"%(bb\.\d+)\(0x([0-9a-f]{8})\)")
_NAME = re.compile(r'!"([^"]+)"')
_EXPRESSION = re.compile(r"!DIExpression\(([^)]*)\)")
_SAME_VALUE = re.compile(r"(?:DW_OP_(?:LLVM_(?:arg|fragment|convert)|stack_value)|DW_ATE_\w+|[\d, ])*")
_STORAGE = re.compile(r"%(?:fixed-)?stack\.\d+|%\d+|\$[a-z]\w*")
_REFERENCE = re.compile(r"dbg-instr-ref\((\d+), (\d{1,4})\)")
_PHI = re.compile(r"DBG_PHI (?:[a-z-]+ )*(\S+), (\d+)")
_ARGUMENT_LOAD = re.compile(r"%(\d+)\S* = \w+ (%fixed-stack\.\d+), .*\(.*load ")
_NUMBER = re.compile(r"debug-instr-number (\d+)")


class _Variable(NamedTuple):
    name: str
    is_inlined: bool
    is_derived: bool  # it is computed from the value, as an index is from the pointer that replaced it


_Place = tuple[str, int]  # a file and a first byte, which $eax and $rax share
_Mark = tuple[int, str, _Variable]  # just after this line of the log, this register or slot holds it


def with_source_terms(function: Function, machine_name: str | None) -> Function:
    """The machine goes by its name, since the function may be pickled before its source is read."""
    if function.excerpt is None:
        return function
    return replace(function, read_source=partial(_read, function, function.excerpt, machine_name))


def _read(function: Function, excerpt: Excerpt, machine_name: str | None) -> SourceMap:
    references = [snapshot for snapshot in function.snapshots if snapshot.name.startswith(_ALLOCATORS)]
    rewritten = [snapshot for snapshot in function.snapshots if snapshot.name.startswith(_REWRITERS)]
    frequencies = _frequencies(references[-1], excerpt) if references else {}
    registers = unreserved_registers(machine(machine_name), function.target) if machine_name else ()
    if not any("debug-location" in line for line in excerpt.lines):
        return SourceMap(frequencies=frequencies, registers=registers)
    return SourceMap(
        lines=_lines(function.snapshots, excerpt),
        variables=_variables([*references, *rewritten], excerpt, function.target),
        frequencies=frequencies,
        registers=registers,
    )


def _listed(excerpt: Excerpt, first: int | None) -> Iterator[tuple[int, str]]:
    """From that line of the log to the end of its listing."""
    start = len(excerpt.lines) if first is None else max(0, first - excerpt.first_line)
    numbered = ((excerpt.first_line + at, excerpt.lines[at]) for at in range(start, len(excerpt.lines)))
    return takewhile(lambda line: not line[1].startswith("# End machine code"), numbered)


def _frequencies(snapshot: Snapshot, excerpt: Excerpt) -> dict[str, float]:
    headers = {block.line: block.name for block in snapshot.blocks}
    probabilities: dict[str, dict[str, float]] = {}
    block = ""
    for number, text in _listed(excerpt, snapshot.line):
        block = headers.get(number, block)
        if "successors:" in text:
            for target, numerator in _PROBABILITY.findall(text):
                shares = probabilities.setdefault(block, {})
                shares[target] = shares.get(target, 0.0) + min(1.0, int(numerator, 16) / (1 << 31))
    is_straight = not any(block.successors for block in snapshot.blocks)
    return block_frequencies(snapshot.blocks, probabilities) if probabilities or is_straight else {}


def _lines(snapshots: Iterable[Snapshot], excerpt: Excerpt) -> dict[int, SourceLine]:
    found: dict[int, SourceLine | None] = {}
    for snapshot in snapshots:
        for instruction in snapshot.instructions():
            at = (instruction.line or 0) - excerpt.first_line
            if instruction.id not in found and 0 <= at < len(excerpt.lines):
                comment = _COMMENT.search(excerpt.lines[at])
                found[instruction.id] = _source_line(comment[1]) if comment else None
    # Line 0 is code that the compiler merged from several lines.
    return {number: line for number, line in found.items() if line and line.line}


@lru_cache(4096)
def _source_line(comment: str) -> SourceLine | None:
    """Of `a.h:3:9 @[ b.h:7:2 @[ f.c:12:5 ] ]`."""
    line = None
    for position in reversed(comment.split(" @[ ")[:_MOST_INLINED]):
        if found := _POSITION.fullmatch(position):
            line = SourceLine(found[1], int(found[2]), int(found[3] or 0), line)
    return line


def _variables(snapshots: list[Snapshot], excerpt: Excerpt, target: Target) -> dict[str, tuple[str, ...]]:
    listings = [list(_listed(excerpt, snapshot.line)) for snapshot in snapshots]
    referring: defaultdict[str, list[tuple[int, _Variable]]] = defaultdict(list)  # by instruction number
    for listing in listings:
        for _, text in listing:
            if "DBG_INSTR_REF" in text and (variable := _variable(text)):
                for number, operand in _REFERENCE.findall(text):
                    referring[number].append((int(operand), variable))
    found: defaultdict[str, dict[_Variable, None]] = defaultdict(dict)
    loads = (_ARGUMENT_LOAD.search(text) for listing in listings[:1] for _, text in listing)
    arguments = {load[2]: load[1] for load in loads if load}  # those that arrive on the stack
    for snapshot, listing in zip(snapshots, listings, strict=True):
        located: defaultdict[int, list[tuple[_Place, _Variable]]] = defaultdict(list)
        for line, storage, variable in _marks(listing, referring):
            if location := target.names.get(storage):
                located[line].append((_place(location), variable))
            elif storage in arguments or storage[1:].isdigit():
                found[arguments.get(storage, storage[1:])][variable] = None
        for value, variable in _held(snapshot, located) if located else ():
            found[value][variable] = None
    return {value: _ranked(variables) for value, variables in found.items()}


def _ranked(variables: Iterable[_Variable]) -> tuple[str, ...]:
    """The function's own come before the parameters of inlined ones. Derived ones count only if alone."""
    ranked = sorted(variables, key=lambda variable: (variable.is_derived, variable.is_inlined))
    return tuple(dict.fromkeys(found.name for found in ranked if found.is_derived == ranked[0].is_derived))


def _marks(
    listing: list[tuple[int, str]], referring: dict[str, list[tuple[int, _Variable]]]
) -> Iterator[_Mark]:
    for line, text in listing:
        if "DBG_VALUE" in text:
            if variable := _variable(text):
                operands = _NAME.sub("", text.partition("debug-location")[0])
                yield from ((line, storage, variable) for storage in _STORAGE.findall(operands))
        elif "DBG_PHI" in text and (phi := _PHI.search(text)):
            yield from ((line, phi[1], variable) for _, variable in referring.get(phi[2], ()))
        elif "debug-instr-number" in text and (number := _NUMBER.search(text)):
            tokens = re.split(", | = ", text[: number.start()])
            for operand, variable in referring.get(number[1], ()):
                if operand < len(tokens) and (storage := _STORAGE.search(tokens[operand])):
                    yield line, storage[0], variable


def _variable(text: str) -> _Variable | None:
    name, expression, comment = _NAME.search(text), _EXPRESSION.search(text), _COMMENT.search(text)
    if not name or not expression or not comment or "entry_value" in expression[1]:
        return None
    # A slot is read through its address, which takes a dereference that a register does not.
    steps = expression[1].replace("DW_OP_deref", "") if "stack." in text else expression[1]
    return _Variable(name[1], " @[ " in comment[1], not _SAME_VALUE.fullmatch(steps))


def _place(location: Location) -> _Place:
    return location.file, location.start


def _held(
    snapshot: Snapshot, located: dict[int, list[tuple[_Place, _Variable]]]
) -> Iterator[tuple[str, _Variable]]:
    """The value that each marked place is next read as: liveness, with a name for each live place."""
    flow = ControlFlow(snapshot.blocks)
    entering: dict[str, dict[_Place, str]] = {}

    def leaving(block: str) -> dict[_Place, str]:
        return {
            at: value for next_ in flow.successors[block] for at, value in entering.get(next_, {}).items()
        }

    is_settled = False
    while not is_settled:
        is_settled = True
        for name in reversed(flow.order):
            live = leaving(name)
            for instruction in reversed(flow.blocks[name].instructions):
                _step_back(instruction, live)
            is_settled &= name in entering and entering[name].keys() == live.keys()
            entering[name] = live
    marked = sorted(located)
    for block in reversed(snapshot.blocks):
        live, code = leaving(block.name), list(block.instructions)
        while marked and marked[-1] > (block.line or 0):
            line = marked.pop()
            while code and (code[-1].line or line + 1) > line:
                _step_back(code.pop(), live)
            yield from ((live[place], variable) for place, variable in located[line] if place in live)


def _step_back(instruction: Instruction, live: dict[_Place, str]) -> None:
    """An argument's register has no value of its own, and takes that of its copy."""
    copy = None
    for result in instruction.defs:
        later = live.pop(_place(result.location), None) if result.location else None
        if instruction.is_move and copy is None:
            copy = result.value.name if result.value else later
    for use in instruction.uses:
        if use.location and (name := use.value.name if use.value else copy):
            live[_place(use.location)] = name
