"""Give declared variables a place in the stack frame, as late as possible or never.

Requires: a variable is named only by the constructs for variables, within its scope. Changes: those
become copies or accesses to the frame, and the frame table is filled.

A variable is *pending* while its current value stands in for it. Taking its address materializes it,
and the end of a block materializes all, in the order of their declarations:

    %a = declare;  assign %a, %x;  %y = read %a;  end-scope %a       =>  %y = copy %x
    %b = declare;  assign %b, %y;  jump                              =>  frame-store 0, %y;  jump
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from msgspec import structs

from ra_engine.ir.code import Block, Instruction, Operand, Role, Value
from ra_engine.ir.constructs import VARIABLE_USES, Construct, construct_of
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Variable
from ra_engine.ir.target import align_up
from ra_engine.passes.context import LIMIT_REACHED, Context
from ra_engine.passes.editing import with_instructions, with_tables
from ra_engine.passes.operands import as_source

MAX_ALIGNMENT = 16


@dataclass
class Pending:
    number: int  # rises with each declaration
    variable: Value
    declaration: int
    current: Operand | None = None


def in_declaration_order(pending: Iterable[Pending]) -> list[Pending]:
    return sorted(pending, key=lambda entry: entry.number)


def materialize_variables(snapshot: Snapshot, context: Context) -> Snapshot:
    declared = {
        code.defs[0].value
        for code in snapshot.instructions()
        if code.opcode == Construct.DECLARE and construct_of(code)
    }
    frame = _Frame(context, declared)
    blocks = snapshot.blocks
    if declared:
        # Every place is resolved in the declaring block, which the listing may put after the other uses.
        resolved = [list(frame.resolve_pending(block)) for block in blocks]
        lowered = [[new for old in code for new in frame.lower(old)] for code in resolved]
        blocks = tuple(map(with_instructions, blocks, lowered))
    return with_tables(replace(snapshot, blocks=blocks), frame=tuple(frame.places.values()))


class _Frame:
    def __init__(self, context: Context, declared: set[Value | None]) -> None:
        self.places: dict[Value, Variable] = {}
        self._context = context
        self._declared = declared
        self._size = 0
        self._numbers = count(1)
        self._pending: dict[Value, Pending] = {}

    def resolve_pending(self, block: Block) -> Iterator[Instruction]:
        """The block without what concerns its variables while they are pending."""
        branch = next((code for code in block.instructions if code.branch), None)
        for code in block.instructions:
            if code is branch:
                yield from self._leave(block)
            construct = construct_of(code)
            if construct is Construct.DECLARE:
                yield from self._declare(code)
            elif construct in VARIABLE_USES and (variable := code.uses[0].value) in self._pending:
                assert variable is not None
                yield from self._while_pending(code, self._pending[variable])
            else:
                yield code
        yield from self._leave(block)

    def _declare(self, code: Instruction) -> Iterator[Instruction]:
        variable = code.defs[0].value
        assert variable is not None
        if variable in self.places or variable in self._pending:
            raise InputError(f"the variable %{variable.name} is declared twice", code.line)
        entry = self._pending[variable] = Pending(next(self._numbers), variable, code.id)
        if self._context.may_optimize():
            text = f"%{variable.name} is pending variable {entry.number}, with no place in the frame yet"
            reason = "its current value can stand in for it"
            self._context.decide("defer", text, "a place at once", reason, [variable], [code.id])
        else:
            yield from self._materialize(entry, LIMIT_REACHED)

    def _while_pending(self, code: Instruction, entry: Pending) -> Iterator[Instruction]:
        if code.opcode == Construct.ASSIGN:
            source = _assigned(code, entry.variable)
            if source.location or (source.value and source.value.mutable):  # it may change before it is read
                entry.current = Operand(
                    source.size, self._context.new_value(entry.variable, size=source.size)
                )
                yield _copy(code, entry.current, source)
            else:
                entry.current = None if source.undefined else source
        elif code.opcode == Construct.READ:
            yield _copy(code, code.defs[0], entry.current or Operand(code.defs[0].size, undefined=True))
        elif code.opcode == Construct.ADDRESS_OF:
            yield from self._materialize(entry, "its address is taken")
            yield code
        else:
            del self._pending[entry.variable]

    def _leave(self, block: Block) -> Iterator[Instruction]:
        if block.successors:
            waiting = self._context.piece(in_declaration_order)(self._pending.values())
            for entry in waiting:
                reason = f"it is pending variable {entry.number} when control leaves {block.name}"
                yield from self._materialize(entry, reason)
        self._pending.clear()

    def _materialize(self, entry: Pending, reason: str) -> Iterator[Instruction]:
        variable = entry.variable
        del self._pending[variable]
        offset = align_up(self._size, min(variable.size & -variable.size, MAX_ALIGNMENT))
        self._size = offset + variable.size
        self.places[variable] = Variable(variable.name, offset, variable.size)
        involved = [entry.declaration]
        if entry.current:
            involved.append(self._context.new_id())
            uses = (Operand(4, constant=offset), entry.current)
            yield Instruction(
                involved[-1], Role.OPERATION, Construct.FRAME_STORE.value, uses=uses, effect=True
            )
        text = f"%{variable.name} takes bytes {offset} to {self._size - 1} of the frame"
        other = "staying pending" if reason == LIMIT_REACHED else "none"
        self._context.decide("materialize", text, other, reason, [variable], involved)

    def lower(self, code: Instruction) -> Iterator[Instruction]:
        """What an instruction becomes once its variable is in the frame."""
        construct = construct_of(code)
        variable = code.uses[0].value if construct in VARIABLE_USES else None
        for use in code.uses[1 if variable else 0 :]:
            if use.value and use.value in self._declared:
                raise InputError(f"{code.opcode} takes the variable %{use.value.name} for a value", code.line)
        if variable is None or variable not in self._declared:
            yield code
        elif variable not in self.places:
            raise InputError(f"the variable %{variable.name} is used outside its scope", code.line)
        elif construct is not Construct.END_SCOPE:
            yield _frame_access(code, variable, Operand(4, constant=self.places[variable].offset))


def _assigned(assign: Instruction, variable: Value) -> Operand:
    use = as_source(assign.uses[1])
    return structs.replace(
        use, size=min(use.size, variable.size), location=None if use.value else use.location
    )


def _copy(old: Instruction, result: Operand, source: Operand) -> Instruction:
    role = Role.COPY if source.constant is None else Role.REMAT
    source = structs.replace(source, size=min(source.size, result.size))
    return Instruction(old.id, role, role.value, (result,), (source,), line=old.line)


def _frame_access(code: Instruction, variable: Value, offset: Operand) -> Instruction:
    if code.opcode == Construct.ADDRESS_OF:
        uses = (offset, Operand(4, constant=variable.size))
        opcode = Construct.FRAME_ADDRESS.value
        return structs.replace(code, opcode=opcode, uses=uses, attributes=variable.name, text=None)
    if code.opcode == Construct.READ:
        return structs.replace(
            code, opcode=Construct.FRAME_LOAD.value, uses=(offset,), effect=True, text=None
        )
    uses = (offset, _assigned(code, variable))
    return structs.replace(code, opcode=Construct.FRAME_STORE.value, uses=uses, effect=True, text=None)
