"""An attempt's listing as the model's instructions, before or after its registers are known.

A union says that its sources are writes of one register, paired for some of the threads. They become
one mutable value, and each write after the first also reads it, so that a clobber in between shows:

    not %p5 ld u32 %r6 g[%r4d]            %r8 = ld ...
    %p5 mov u32 %r7 0x0             =>    %r8 = mov ..., %r8
    union u32 %r8 %r6 %r7                 %r8 = copy %r8

Spilling deletes the union, and stores each write for all threads. A later write still reads its own
register then, for that is what gets stored for the threads that it leaves out.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import structs

from ra_engine.importers.common.opcodes import known_opcodes, why_unknown
from ra_engine.importers.nv50.log import Attempt
from ra_engine.importers.nv50.pairing import NO_CODE, Listing, Paired, instructions_of
from ra_engine.importers.nv50.syntax import Statement, Variable
from ra_engine.importers.nv50.target import GENERAL, MEMORY
from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role, Value
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location

_ROLES = {"phi": Role.PHI, "split": Role.SPLIT, "merge": Role.COLLECT, "union": Role.COPY}
_BRANCHES = frozenset(["bra", "break", "cont", "ret", "exit"])
_EFFECTS = ("atom", "sured", "call", "emit", "restart", "bar")
_SPILL_CODE = re.compile(r"st +\w+ # l\[\w+\] [%$]r\w*|ld +\w+ [%$]r\w* l\[\w+\]")
_KNOWN = known_opcodes(__package__)

Locate = Callable[[Variable], Location | None]


class Original:
    """What only the first attempt shows: spilling deletes unions, and outputs have no readers."""

    def __init__(self, listing: Listing) -> None:
        code = instructions_of(listing)
        block_of = _defining_blocks(listing)
        writes = {
            result.name: (position, (paired.id, index))
            for position, paired in enumerate(code)
            for index, result in enumerate(paired.statement.results)
        }
        self.later_writes: set[tuple[int, int]] = set()  # by instruction and result
        for union in (paired.statement for paired in code if paired.statement.opcode == "union"):
            written: set[str | None] = set()
            for name in sorted(
                writes.keys() & {source.name for source in union.sources}, key=writes.__getitem__
            ):
                if block_of.get(name) in written:
                    self.later_writes.add(writes[name][1])
                written.add(block_of.get(name))
        self.outputs = tuple(dict.fromkeys(filter(None, (_output(paired.statement) for paired in code))))


class Translation:
    def __init__(
        self, attempt: Attempt, listing: Listing, original: Original, is_tesla: bool = False
    ) -> None:
        self._ties_textures = is_tesla  # a texture's results overwrite its coordinates
        self._attempt, self._listing, self._original = attempt, listing, original
        self._block_of = _defining_blocks(listing)
        self._united: dict[str, str] = {}
        for paired in reversed(instructions_of(listing)):
            if paired.statement.opcode == "union" and paired.statement.results:
                whole = self.name(paired.statement.results[0])
                united = paired.statement.results + paired.statement.sources
                self._united |= {variable.name: whole for variable in united}

    def name(self, variable: Variable) -> str:
        return self._united.get(variable.name, variable.name)

    def blocks(self, locate: Locate | None = None) -> tuple[Block, ...]:
        return tuple(
            Block(
                block.name,
                tuple(
                    [
                        self._instruction(paired, block.successors, locate)
                        for paired in self._listing[block.name]
                    ]
                ),
                tuple(map(Edge, dict.fromkeys(block.successors))),
                block.line,
            )
            for block in self._attempt.blocks
        )

    def _instruction(self, paired: Paired, successors: list[str], locate: Locate | None) -> Instruction:
        statement, role = paired.statement, _role(paired)
        output = _output(statement)
        defs = [output] if output else [self._operand(source, locate) for source in statement.results]
        uses = [self._operand(result, locate, is_use=True) for result in statement.sources]
        if role is Role.SPILL:
            defs = [_slot(paired)]
        elif role is Role.RELOAD:
            uses = [_slot(paired)]
        elif role is Role.REMAT and not self._written_again(paired):
            uses = [Operand(defs[0].size, constant=f"{statement.reads_constant} as {statement.size} bytes")]
        elif statement.opcode == "nop" and role is Role.COPY:
            uses = [Operand(result.size, undefined=True) for result in defs]
        elif statement.opcode == "union":
            uses = uses[:1]
        elif role is Role.OPERATION or (role in (Role.COPY, Role.REMAT) and self._written_again(paired)):
            role = Role.OPERATION
            uses += self._implicit_uses(paired, locate)
        if locate and statement.opcode in ("merge", "union"):
            uses = _laid_out_in(defs[0], uses) if defs else uses
        elif locate and statement.opcode == "split":
            defs = _laid_out_in(uses[0], defs) if uses else defs
        elif self._ties_textures and statement.opcode.startswith("tex") and defs and statement.sources:
            uses[0] = structs.replace(uses[0], tied=0)
        return Instruction(
            paired.id,
            role,
            statement.opcode,
            tuple(defs),
            tuple(uses),
            sources=self._phi_sources(paired) if role is Role.PHI else (),
            effect=bool(output)
            or (
                role is Role.OPERATION
                and (not (defs and paired.is_original) or statement.opcode.startswith(_EFFECTS))
            ),
            branch=statement.opcode in _BRANCHES,
            text=statement.text,
            line=paired.line,
            signature=_signature(statement) if output or role is Role.OPERATION else (),
            unchecked=_why_unchecked(statement, successors),
        )

    def _written_again(self, paired: Paired) -> list[Variable]:
        later, results = self._original.later_writes, paired.statement.results
        return (
            [result for index, result in enumerate(results) if (paired.id, index) in later] if later else []
        )

    def _implicit_uses(self, paired: Paired, locate: Locate | None) -> list[Operand]:
        statement = paired.statement
        uses = [self._operand(statement.guard, locate, is_use=True)] if statement.guard else []
        if statement.opcode == "exit":
            uses += self._original.outputs
        return uses + [self._operand(result, locate, is_use=True) for result in self._written_again(paired)]

    def _operand(self, variable: Variable, locate: Locate | None, is_use: bool = False) -> Operand:
        if variable.fixed:
            return Operand(variable.size, location=variable.fixed)
        # A value that nothing defines is an argument of the function.
        mutable = variable.name in self._united or variable.name not in self._block_of
        value = Value(self.name(variable), variable.file, variable.size, mutable)
        location = locate(variable) if locate else None
        is_unplaced = bool(locate) and location is None and (is_use or self._is_dead(variable))
        return Operand(variable.size, value, location, unchecked=is_unplaced)

    def _is_dead(self, result: Variable) -> bool:
        """A result that nothing reads gets no register, and its instruction is not emitted."""
        return result.number not in self._read_or_colored

    @cached_property
    def _read_or_colored(self) -> set[int | None]:
        statements = [paired.statement for paired in instructions_of(self._listing)]
        return {
            *(source.number for statement in statements for source in statement.sources),
            *(statement.guard.number for statement in statements if statement.guard),
            *(choice.leader for choice in self._attempt.choices),
        }

    def _phi_sources(self, phi: Paired) -> tuple[str, ...]:
        """Predecessors are not listed, but each ends in a move that defines its source."""
        sources = phi.statement.sources
        blocks = phi.predecessors or tuple(self._block_of.get(source.name, "") for source in sources)
        if "" in blocks or len(set(blocks)) != len(sources):
            raise InputError("the predecessors of this phi's sources cannot be told", phi.line)
        return blocks


def _laid_out_in(whole: Operand, parts: list[Operand]) -> list[Operand]:
    """Merges, splits and unions emit no code, so each part must already lie in its place."""
    placed, offset = [], 0
    for part in parts:
        placed.append(
            structs.replace(part, fixed=whole.location.part(offset, part.size))
            if whole.location and part.location
            else part
        )
        offset += part.size
    return placed


def _output(statement: Statement) -> Operand | None:
    """A fragment shader hands over its results in fixed registers, by moves of this kind."""
    if not statement.form.startswith("mov (SUBOP:1)") or len(statement.results) != 1:
        return None
    result = statement.results[0]
    value = Value(f"output.{result.name}", result.file, result.size, mutable=True)
    return Operand(result.size, value, result.fixed, fixed=result.fixed) if result.fixed else None


def _defining_blocks(listing: Listing) -> dict[str, str]:
    return {
        result.name: name
        for name, block in listing.items()
        for paired in block
        for result in paired.statement.results
        if not result.fixed
    }


def _role(paired: Paired) -> Role:
    statement = paired.statement
    opcode = statement.opcode
    if opcode in NO_CODE:
        return _ROLES[opcode]
    if opcode == "nop" and _are_values(statement.results):
        return Role.COPY
    if statement.reads_constant and not statement.guard and _are_values(statement.results):
        return Role.REMAT
    if statement.is_plain_move:
        variables = statement.results + statement.sources
        general = [variable for variable in variables if variable.file == GENERAL]
        if opcode == "mov" and all(variable.size == statement.size for variable in general):
            return Role.COPY
        if opcode == "cvt" and not paired.is_original and len(general) == 1:
            return Role.COPY  # a predicate is spilled to a general register
    if not paired.is_original and _SPILL_CODE.fullmatch(statement.form):
        return Role.SPILL if opcode == "st" else Role.RELOAD
    return Role.OPERATION


def _why_unchecked(statement: Statement, successors: list[str]) -> str | None:
    """The allocator ends blocks with branches of its own, which have no partner to be compared with."""
    if statement.opcode == "bra" and (statement.text or "").rpartition(" ")[2] not in successors:
        return "it branches to a block that is not among its successors"
    return None if statement.opcode in _KNOWN else why_unknown(statement.opcode)


def _signature(statement: Statement) -> tuple[str, ...]:
    words = statement.form.split()
    words.remove(statement.opcode)
    return statement.opcode, *words


def _are_values(variables: Sequence[Variable]) -> bool:
    return bool(variables) and not any(variable.fixed for variable in variables)


def _slot(paired: Paired) -> Operand:
    """The type gives the width of the access, whatever the value has."""
    statement = paired.statement
    if statement.slot is None or statement.size is None:
        raise InputError("this spill code has no address or no type", paired.line)
    if statement.results and statement.size > statement.results[0].size:
        raise InputError(f"it loads {statement.size} bytes, more than its result has", paired.line)
    return Operand(statement.size, location=Location(MEMORY, statement.slot, statement.size))
