"""An attempt's listing as the model's instructions, before or after its registers are known.

A union says that its sources are writes of one register, paired for some of the threads. They become
one mutable value, and each write after the first also reads it, so that a clobber in between shows:

    not %p5 ld u32 %r6 g[%r4d]            %r8 = ld ...
    %p5 mov u32 %r7 0x0             =>    %r8 = mov ..., %r8
    union u32 %r8 %r6 %r7                 %r8 = copy %r8
"""

from collections.abc import Callable, Sequence

from ra_engine.importers.nv50.log import Attempt
from ra_engine.importers.nv50.pairing import NO_CODE, Listing, Paired, instructions_of
from ra_engine.importers.nv50.syntax import Statement, Variable
from ra_engine.importers.nv50.target import MEMORY
from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role, Value
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location

_ROLES = {"phi": Role.PHI, "split": Role.SPLIT, "merge": Role.COLLECT, "union": Role.COPY}
_BRANCHES = frozenset(["bra", "break", "cont", "ret", "exit"])
_EFFECTS = ("atom", "sured", "call", "emit", "restart")

Locate = Callable[[Variable], Location | None]


class Original:
    """What only the first attempt shows: spilling deletes unions, and outputs have no readers."""

    def __init__(self, listing: Listing) -> None:
        code = instructions_of(listing)
        block_of = _defining_blocks(listing)
        position = {
            result.name: index for index, paired in enumerate(code) for result in paired.statement.results
        }
        self.later_writes: set[str] = set()
        for union in (source.statement for source in code if source.statement.opcode == "union"):
            written: set[str | None] = set()
            names = [paired.name for paired in union.sources]
            for name in sorted(names, key=lambda name: position.get(name, -1)):
                if block_of.get(name) in written:
                    self.later_writes.add(name)
                written.add(block_of.get(name))
        self.outputs = tuple(dict.fromkeys(filter(None, (_output(paired.statement) for paired in code))))


class Translation:
    def __init__(self, attempt: Attempt, listing: Listing, original: Original) -> None:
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
                tuple([self._instruction(result, locate) for result in self._listing[block.name]]),
                tuple(map(Edge, dict.fromkeys(block.successors))),
                block.line,
            )
            for block in self._attempt.blocks
        )

    def _instruction(self, paired: Paired, locate: Locate | None) -> Instruction:
        statement, role = paired.statement, _role(paired)
        output = _output(statement)
        defs = [output] if output else [self._operand(source, locate) for source in statement.results]
        uses = [self._operand(result, locate, is_use=True) for result in statement.sources]
        if role is Role.SPILL:
            defs = [_slot(statement, uses[0].size)]
        elif role is Role.RELOAD:
            uses = [_slot(statement, defs[0].size)]
        elif statement.opcode == "nop" and role is Role.COPY:
            uses = [Operand(result.size, undefined=True) for result in defs]
        elif statement.opcode == "union":
            uses = uses[:1]
        elif role is Role.OPERATION or (role is Role.COPY and self._writes_again(statement)):
            role = Role.OPERATION
            uses += self._implicit_uses(statement, locate)
        return Instruction(
            paired.id,
            role,
            statement.opcode,
            tuple(defs),
            tuple(uses),
            sources=self._phi_sources(paired) if role is Role.PHI else (),
            effect=role is Role.OPERATION and (not defs or statement.opcode.startswith(_EFFECTS)),
            branch=statement.opcode in _BRANCHES,
            text=statement.text,
            line=paired.line,
        )

    def _writes_again(self, statement: Statement) -> bool:
        return any(source.name in self._original.later_writes for source in statement.results)

    def _implicit_uses(self, statement: Statement, locate: Locate | None) -> list[Operand]:
        uses = [self._operand(statement.guard, locate, is_use=True)] if statement.guard else []
        if statement.opcode == "exit":
            uses += self._original.outputs
        for result in statement.results:
            if result.name in self._united and result.name in self._original.later_writes:
                uses.append(self._operand(result, locate))
            elif result.name in self._original.later_writes:
                uses.append(Operand(result.size, unchecked=True))  # spilled: the union is gone
        return uses

    def _operand(self, variable: Variable, locate: Locate | None, is_use: bool = False) -> Operand:
        if variable.fixed:
            return Operand(variable.size, location=variable.fixed)
        # A value that nothing defines is an argument of the function.
        mutable = variable.name in self._united or variable.name not in self._block_of
        value = Value(self.name(variable), variable.file, variable.size, mutable)
        location = locate(variable) if locate else None
        return Operand(variable.size, value, location, unchecked=is_use and bool(locate) and location is None)

    def _phi_sources(self, phi: Paired) -> tuple[str, ...]:
        """Predecessors are not listed, but each ends in a move that defines its source."""
        blocks = tuple(self._block_of.get(paired.name, "") for paired in phi.statement.sources)
        if "" in blocks or len(set(blocks)) != len(blocks):
            raise InputError("the predecessors of this phi's sources cannot be told", phi.line)
        return blocks


def _output(statement: Statement) -> Operand | None:
    """A fragment shader hands over its results in fixed registers, by moves of this kind."""
    if not statement.text.startswith("mov (SUBOP:1)") or len(statement.results) != 1:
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
    opcode, shape = statement.opcode, (len(statement.results), len(statement.sources))
    if opcode in NO_CODE:
        return _ROLES[opcode]
    if opcode == "nop" and _are_values(statement.results):
        return Role.COPY
    if statement.is_plain_move and (opcode == "mov" or not paired.is_original):
        return Role.COPY  # a predicate is spilled to a general register by cvt
    if not paired.is_original and statement.slot is not None:
        if opcode == "st" and shape == (0, 1):
            return Role.SPILL
        if opcode == "ld" and shape == (1, 0):
            return Role.RELOAD
    return Role.OPERATION


def _are_values(variables: Sequence[Variable]) -> bool:
    return bool(variables) and not any(variable.fixed for variable in variables)


def _slot(statement: Statement, size: int) -> Operand:
    return Operand(size, location=Location(MEMORY, statement.slot or 0, size))
