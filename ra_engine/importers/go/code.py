"""The two listings as instructions. Each carries the constraints, for its own order of operands."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from msgspec import structs

from ra_engine.importers.go.candidates import argument_index
from ra_engine.importers.go.pairing import SELECTS, Pairing, Side
from ra_engine.importers.go.slots import ARGUMENTS, parameter_of
from ra_engine.importers.go.syntax import ListedBlock, Row
from ra_engine.importers.go.types import parse_type
from ra_engine.importers.go.values import Values, result_name, selected_result
from ra_engine.ir.code import OPERATION, PHI, Block, Edge, Instruction, Operand, Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.targets.go.machine import FLAGS, FLOAT, FREE, INT, STACK, Constraint, Machine, Opcode

_AT_ENTRY = (*ARGUMENTS, "LoweredGetClosurePtr")
_MOVE_ROLES = {"Copy": Role.COPY, "StoreReg": Role.SPILL, "LoadReg": Role.RELOAD}
_KEEPS_NOTHING = {"Copy", "VarLive"}  # what KeepAlive becomes if its operand is in no slot
_IN_SLOT = Constraint(cls=STACK)
_CALLEE = re.compile(r" \{AuxCall\{(?!nil\})(.+?)\}\}")
_UNKNOWN = Opcode()


def _held(operand: Operand, constraint: Constraint, tied: int | None = None, early: bool = False) -> Operand:
    size, value, location, (fixed, cls) = operand.size, operand.value, operand.location, constraint
    return Operand(size, value, location, 0, operand.constant, fixed, tied, False, early, cls=cls)


def _signature(row: Row, *unlocated: str) -> tuple[str, ...]:
    return row.opcode, f"<{row.type}>{row.aux}", *unlocated


class Translation:
    """Of one side. The end of block bN has the id `first_end + N`."""

    def __init__(
        self, side: Side, pairing: Pairing, values: Values, machine: Machine, first_end: int
    ) -> None:
        self._side, self._pairing, self._values, self._machine = side, pairing, values, machine
        self._is_allocated = side is pairing.after
        self._operands = values.after if self._is_allocated else values.before
        self._first_end = first_end
        self._special = dict.fromkeys(SELECTS, self._select) | dict.fromkeys(_MOVE_ROLES, self._move)
        self._special |= {
            "KeepAlive": self._keep_alive,
            "VarLive": self._keep_alive,
            "ClobberReg": self._clobber,
        }

    def blocks(self) -> tuple[Block, ...]:
        return tuple(map(self._block, self._side.listing.blocks))

    def _block(self, block: ListedBlock) -> Block:
        """Phis of memory move nothing, so they stand below the others, as plain operations."""
        rows, special, constants = block.rows, self._special, self._side.constants
        instructions = []
        if block is self._side.listing.blocks[0]:
            instructions = self._arrivals([row for row in rows if row.opcode in _AT_ENTRY])
            rows = [row for row in rows if row.opcode not in _AT_ENTRY]
        count = 0
        while count < len(rows) and rows[count].opcode == "Phi":
            count += 1
        if count:
            instructions += [self._phi(row, block) for row in rows[:count] if row.name in self._operands]
            rows = [row for row in rows[:count] if row.name not in self._operands] + rows[count:]
        for row in rows:
            if row.name in constants and row.name in self._operands:
                instructions.append(self._constant(row))
            else:
                instructions.append(special.get(row.opcode, self._operation)(row))
        instructions.append(self._end(block))
        return Block(block.name, tuple(instructions), tuple(map(Edge, block.end.successors)), block.line)

    def _operand(self, name: str, line: int) -> Operand | None:
        """None for memory, and for a whole tuple."""
        operand = self._operands.get(name)
        if operand is None and name not in self._side.rows:
            raise InputError(f"the listing has no value {name}", line)
        return operand

    def _arrivals(self, rows: list[Row]) -> list[Instruction]:
        """Arguments are in place from the start, wherever they are listed. One may go by several names."""
        groups: dict[object, list[Row]] = {}
        for row in rows:
            place = parameter_of(row) if row.opcode == "Arg" else argument_index(row)
            groups.setdefault((row.opcode, place), []).append(row)
        instructions = []
        for group in groups.values():
            sizes = {
                row.name: operand.size for row in group if (operand := self._values.before.get(row.name))
            }
            first, *aliases = sorted(group, key=lambda row: (-sizes.get(row.name, 0), row.name))
            instructions.append(arrival := self._arrival(first))
            for alias in map(self._arrival, aliases):
                if alias.defs and arrival.defs:
                    alias = structs.replace(alias, role=Role.COPY, uses=(_held(arrival.defs[0], FREE, 0),))
                instructions.append(alias)
        return instructions

    def _arrival(self, row: Row) -> Instruction:
        arrival = self._operation(row)
        if row.opcode == "Arg" and self._is_allocated:  # where the caller has put it
            slot = self._values.slots.get(row.name)
            if arrival.defs and (slot is None or slot.name != parameter_of(row)):
                return structs.replace(arrival, signature=(*arrival.signature, f": {row.location}"))
        elif row.opcode in ARGUMENTS[1:] and arrival.defs:
            registers = self._machine.arguments[INT if row.opcode == "ArgIntReg" else FLOAT]
            if argument_index(row) >= len(registers):
                raise InputError(f"{self._machine.name} passes no such argument in a register", row.line)
            return structs.replace(
                arrival, defs=(_held(arrival.defs[0], Constraint(registers[argument_index(row)])),)
            )
        return arrival

    def _phi(self, row: Row, block: ListedBlock) -> Instruction:
        result, uses = self._operands[row.name], []
        if len(row.operands) != len(block.predecessors):
            raise InputError(f"{row.name} needs one operand for each predecessor of {block.name}", row.line)
        for name in row.operands:
            use = self._operand(name, row.line)
            if use is None:
                raise InputError(
                    f"{name} has no location, so it cannot be an operand of {row.name}", row.line
                )
            uses.append(use if use.size <= result.size else structs.replace(use, size=result.size))
        defs = (_held(result, self._machine.any_register),)
        if result.location and result.location.file == STACK:
            defs = (result,)
        return Instruction(
            int(row.name[1:]), PHI, "Phi", defs, tuple(uses), tuple(block.predecessors),
            text=row.text, line=row.line, signature=_signature(row), unchecked=self._doubt(row),
        )  # fmt: skip

    def _constant(self, row: Row) -> Instruction:
        opcode, result = self._side.opcodes[row.opcode], self._operands[row.name]
        defs = (_held(result, opcode.outputs.get(0, FREE)),)
        source = Operand(result.size, constant=self._side.constants[row.name])
        return Instruction(
            int(row.name[1:]), Role.REMAT, row.opcode, defs, (source,),
            clobbers=opcode.clobbers, text=row.text, line=row.line,
        )  # fmt: skip

    def _move(self, row: Row) -> Instruction:
        result = self._operands.get(row.name)
        source = self._operand(row.operands[0], row.line) if len(row.operands) == 1 else None
        if not (self._is_allocated and result and source and self._pairing.is_move(row)):
            return self._keep_alive(row)
        role, register = _MOVE_ROLES[row.opcode], self._machine.any_register
        if source.size > result.size:
            source = structs.replace(source, size=result.size)
        source_file = source.location.file if source.location else None
        if role is Role.RELOAD:
            source = _held(self._values.accessed(row, source, result), _IN_SLOT)
        elif source_file in (STACK, FLAGS):
            source = _held(source, register)
        if role is Role.SPILL:
            result, register = self._values.accessed(row, result, source), _IN_SLOT
        defs = (_held(result, register),)
        return Instruction(
            int(row.name[1:]), role, row.opcode, defs, (source,),
            text=row.text, line=row.line, unchecked=self._doubt(row),
        )  # fmt: skip

    @cached_property
    def _phi_types(self) -> dict[str, set[str]]:
        """Of the phis that take each value. A phi reads no more than its own type has."""
        types = defaultdict(set)
        for row in self._side.rows.values():
            for name in row.operands if row.opcode == "Phi" else ():
                types[name].add(row.type)
        return types

    def _doubt(self, row: Row) -> str | None:
        """Why a move or phi of the allocator's cannot be judged."""
        if not self._is_allocated:
            return None
        rows, values = self._side.rows, self._values
        if (slot := values.slots.get(row.name)) and not slot.is_certain:
            return f"several variables print as {row.location}, and none lists this value"
        if row.opcode == "Phi":
            return None
        if row.aux or row.temporary:
            return f"{row.opcode} takes no such field"
        if row.opcode != "Copy" and values.file_of_type(row.type) is None:
            register = self._operands[row.operands[0] if row.opcode == "StoreReg" else row.name].location
            if register and register.file == FLOAT:
                return f"a {row.type} is also kept in integer registers, and may be too narrow for this move"
        types = {row.type, rows[row.operands[0]].type}
        if row.opcode == "StoreReg":  # a reload is judged by itself
            read_as = self._phi_types.get(row.name, set())
            types = types | read_as if read_as - {row.type} and len(types) > 1 else set()
        if row.opcode == "LoadReg" and (store := rows[row.operands[0]]).opcode == "StoreReg":
            types |= {rows[name].type for name in store.operands if name in rows}
        unsized = [type for type in types if values.known_size(type) is None] if len(types) > 1 else ()
        return (
            f"it changes a value's type, and the log does not tell the size of {min(unsized)}"
            if unsized
            else None
        )

    def _select(self, row: Row) -> Instruction:
        """It emits no code, so the result that it names must be in its location."""
        result = self._operands.get(row.name)
        if result is None or (result.value and result.value.cls == FLAGS):
            return self._plain(row, row.operands)
        source = self._operands.get(selected_result(row))
        if source is None or len(row.operands) != 1:
            raise InputError(f"{row.name} selects no result that has a register", row.line)
        return Instruction(
            int(row.name[1:]), Role.COPY, row.opcode, (result,), (_held(source, FREE, 0),),
            text=row.text, line=row.line, signature=_signature(row, *row.operands),
        )  # fmt: skip

    def _keep_alive(self, row: Row) -> Instruction:
        """It loses its operand unless that is in a slot, and then only its memory is left to compare."""
        earlier, later = self._pairing.before.rows.get(row.name), self._pairing.after.rows.get(row.name)
        if not (earlier and later and earlier.opcode == "KeepAlive"):
            return self._operation(row)
        if later.opcode not in _KEEPS_NOTHING or (later.opcode == "Copy" and later.aux):
            return self._operation(row)
        memory = row.operands if self._is_allocated else row.operands[1:]
        return structs.replace(self._plain(row, memory), signature=("KeepAlive", f"<{row.type}>", *memory))

    def _clobber(self, row: Row) -> Instruction:
        """Under -clobberdeadreg."""
        lost = self._values.register(row.location or "", row)
        return structs.replace(self._plain(row, ()), clobbers=(lost,), effect=False)

    def _plain(self, row: Row, named: Sequence[str]) -> Instruction:
        return Instruction(
            int(row.name[1:]), OPERATION, row.opcode, effect=self._has_effect(row, row.type == "mem"),
            text=row.text, line=row.line, signature=_signature(row, *named),
        )  # fmt: skip

    def _has_effect(self, row: Row, touches_memory: bool) -> bool:
        """The allocator adds no operation, so a new one fails, unless the input may have left it out."""
        if row.name in self._pairing.before.rows:
            return touches_memory
        opcode = self._side.opcodes.get(row.opcode, _UNKNOWN)
        return (
            not self._pairing.omits_unused
            or (row.type == "mem" and bool(opcode.inputs))
            or "call" in opcode.traits
        )

    def _operation(self, row: Row) -> Instruction:
        opcode, operands = self._side.opcodes.get(row.opcode, _UNKNOWN), self._operands
        traits, inputs, unchecked = opcode.traits, opcode.inputs, None
        if opcode.follows_convention:
            inputs, unchecked = self._argument_registers(row, opcode)
        uses, signature = [], [row.opcode, f"<{row.type}>{row.aux}"]
        for position, name in enumerate(row.operands):
            if (use := operands.get(name)) is None:
                self._operand(name, row.line)
                signature.append(name)
            elif constraint := inputs.get(position):
                uses.append(_held(use, constraint, 0 if not position and "resultInArg0" in traits else None))
            else:
                uses.append(use)
        touches_memory = len(signature) > 2 or row.type == "mem"
        if "call" in traits and (callee := _CALLEE.match(row.aux)):
            signature.append(f"@{callee[1]}")
        defs = self._results(row, opcode)
        if not defs and uses and uses[0].tied is not None:
            uses[0] = structs.replace(uses[0], tied=None)
        clobbers, partner = opcode.clobbers, self._pairing.before.rows.get(row.name)
        if self._is_allocated:
            if "clobbersArg0" in traits or "clobbersArg1" in traits:
                lost = (use.location for at, use in enumerate(uses) if f"clobbersArg{at}" in traits)
                clobbers = (*clobbers, *filter(None, lost))
            if row.temporary:
                temporary = Operand(self._machine.word, location=self._values.register(row.temporary, row))
                defs.append(_held(temporary, self._machine.any_integer, early=True))
            elif "needIntTemp" in traits:
                unchecked = f"{row.opcode} needs a temporary register, which the listing does not name"
            if partner and len(partner.operands) != len(row.operands):
                signature.append(f"with {len(row.operands)} operands")
            elif partner and row.operands[:2] != partner.operands[:2] and "commutative" in traits:
                uses[:2] = uses[1::-1] if self._pairing.is_swapped(row, partner) else uses[:2]
            if row.location and not defs and row.location.strip("<>nil,") != (opcode.fixed_register or ""):
                signature.append(f": {row.location}")
        return Instruction(
            int(row.name[1:]), OPERATION, row.opcode, tuple(defs), tuple(uses), (), clobbers,
            self._has_effect(row, touches_memory), False, (), None, "", row.text, row.line, tuple(signature),
            unchecked if self._is_allocated else None,
        )  # fmt: skip

    def _results(self, row: Row, opcode: Opcode) -> list[Operand]:
        early = "resultNotInArgs" in opcode.traits
        if result := self._operands.get(row.name):
            if result.value is None:
                return []
            return [_held(result, opcode.outputs.get(0, FREE), None, early and result.value.cls != FLAGS)]
        parts = parse_type(row.type).parts
        results = [(at, self._operands.get(result_name(row.name, at))) for at in range(len(parts))]
        outputs = opcode.outputs
        if opcode.follows_convention and parts:
            outputs = self._in_turn([(at, parts[at], result) for at, result in results if result], row)
        return [
            _held(result, outputs.get(at, FREE), None, early and parts[at] != FLAGS)
            for at, result in results
            if result
        ]

    def _argument_registers(self, row: Row, opcode: Opcode) -> tuple[dict[int, Constraint], str | None]:
        """Also why they cannot be told, if they cannot."""
        passed = [
            (position, self._side.rows[name].type, self._operands[name])
            for position, name in enumerate(row.operands)
            if position >= len(opcode.inputs) and name in self._operands
        ]
        types = [*(type for _, type, _ in passed), *parse_type(row.type).parts]
        unclear = next((type for type in types if self._values.file_of_type(type) is None), None)
        doubt = unclear and f"the log does not tell whether a {unclear} is passed in a float register"
        return {**opcode.inputs, **self._in_turn(passed, row)}, doubt

    def _in_turn(self, passed: list[tuple[int, str, Operand]], row: Row) -> dict[int, Constraint]:
        """Integers and floats each take the next register of their own list."""
        free = {file: iter(registers) for file, registers in self._machine.arguments.items()}
        constraints = {}
        for position, type, operand in passed:
            file = self._values.file_of_type(type) or (operand.location.file if operand.location else INT)
            register: Location | None = next(free[FLOAT if file == FLOAT else INT], None)
            if register is None:
                raise InputError(f"{self._machine.name} passes no such argument in a register", row.line)
            constraints[position] = Constraint(register)
        return constraints

    def _end(self, block: ListedBlock) -> Instruction:
        end = block.end
        uses, signature = [], [end.kind + end.aux]
        for name in end.controls:
            if (use := self._operand(name, end.line)) is None:
                signature.append(name)
            else:
                uses.append(
                    _held(use, self._machine.any_register)
                    if use.location and use.location.file == STACK
                    else use
                )
        if len(uses) > 0:
            signature.append(" ".join("_" * len(uses)))
        signature += ["->", *end.successors] if end.successors else []
        signature += [f"({end.likelihood})"] if end.likelihood else []
        return Instruction(
            self._first_end + int(block.name[1:]), OPERATION, end.kind, (), tuple(uses),
            effect=True, branch=True, text=end.text, line=end.line, signature=tuple(signature),
        )  # fmt: skip
