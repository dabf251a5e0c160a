"""A target's calling convention, as constraints on the `input`, `call` and `ret` of a program.

    %a = input                fixed(rdi) %a = input
    %b = call "f", %a    =>   fixed(rax) %b = call "f", fixed(rdi) %a ; clobbers(rax, rcx, ...)
    ret %b                    ret fixed(rax) %b, preserved @rbx, preserved @rbp, ...

A callee-saved register is then a read like any other: of what that register held on entry.
"""

from collections.abc import Container, Iterable
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.code import OPERATION, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Convention, Location, Target

RETURN_OPCODES = ("ret", "return")


def with_convention_applied(
    snapshot: Snapshot, reference: Snapshot | None, target: Target, returns: Container[int]
) -> Snapshot:
    """`returns` has the ids of those that go by other opcodes. What an instruction states itself stays."""
    if target.convention == Convention():
        return snapshot
    partners = {partner.id: partner for partner in reference.instructions()} if reference else {}
    incoming = _Registers(target.convention.arguments, target)

    def applied(instruction: Instruction) -> Instruction:
        if instruction.role is not OPERATION:
            return instruction
        if reference:  # whose other constraints it inherits anyway
            partner = partners.get(instruction.id)
            return _with_preserved(instruction, partner.uses) if partner else instruction
        if instruction.opcode == "input":
            return structs.replace(instruction, defs=incoming.assigned(instruction.defs))
        if instruction.opcode == "call":
            return _call(instruction, target)
        if instruction.opcode in RETURN_OPCODES or instruction.id in returns:
            return _return(instruction, target)
        return instruction

    blocks = [structs.replace(b, instructions=tuple(map(applied, b.instructions))) for b in snapshot.blocks]
    return replace(snapshot, blocks=tuple(blocks))


class _Registers:
    """Hands out a list's registers in order. What no longer fits goes by the stack, and is left alone."""

    def __init__(self, locations: Iterable[Location], target: Target) -> None:
        self._target = target
        self._free = [
            target.register(location.file, number)
            for location in locations
            for number in target.files[location.file].numbers(location)
        ]

    def assigned(self, operands: tuple[Operand, ...]) -> tuple[Operand, ...]:
        if stated := [operand.fixed for operand in operands if operand.fixed]:
            self._free = [free for free in self._free if not any(map(free.overlaps, stated))]
            return operands
        return tuple(map(self._assigned, operands))

    def _assigned(self, operand: Operand) -> Operand:
        classes = self._target.classes
        file = classes[operand.value.cls if operand.value else next(iter(classes))].file
        register = next((free for free in self._free if free.file == file), None)
        if register is None or operand.size > register.size:
            return operand
        self._free.remove(register)
        return structs.replace(operand, fixed=register.part(0, operand.size)) if operand.value else operand


def _call(call: Instruction, target: Target) -> Instruction:
    """Its first use is the callee."""
    convention = target.convention
    return structs.replace(
        call,
        defs=_Registers(convention.results, target).assigned(call.defs),
        uses=call.uses[:1] + _Registers(convention.arguments, target).assigned(call.uses[1:]),
        clobbers=call.clobbers or convention.clobbered,
        effect=True,
    )


def _return(instruction: Instruction, target: Target) -> Instruction:
    if any(use.preserved for use in instruction.uses):
        return instruction
    results = _Registers(target.convention.results, target).assigned(instruction.uses)
    saved = [
        Operand(part.size, location=part, preserved=True)
        for location in target.convention.preserved
        for part in _by_register(location, target)
    ]
    return structs.replace(instruction, uses=(*results, *saved))


def _by_register(location: Location, target: Target) -> list[Location]:
    size = min(location.size, target.files[location.file].size)
    return [location.part(offset, size) for offset in range(0, location.size, size)]


def _with_preserved(instruction: Instruction, originals: tuple[Operand, ...]) -> Instruction:
    """At the positions that they have in the reference, for operands pair by position."""
    saved, uses = tuple(use for use in originals if use.preserved), instruction.uses
    if not saved or any(use.preserved for use in uses):
        return instruction
    first = len(originals) - len(saved)
    return structs.replace(instruction, uses=uses[:first] + saved + uses[first:])
