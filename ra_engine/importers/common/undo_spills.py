"""The program that a compiler allocated, as an input for the engine.

p_spill lane3, %a   in one leg          (nothing)
p_spill lane3, %b   in the other   =>   (nothing)
%c = p_reload lane3                     %c = phi %a, %b   where the legs meet
"""

import dataclasses
import math
from collections import defaultdict
from itertools import count

from msgspec.structs import replace

from ra_engine.importers.common.simplify import Simplifier
from ra_engine.importers.common.slot_flow import Content, Load, MemoryPhi, SlotFlow, Store
from ra_engine.ir.code import Block, Instruction, Operand, Role, Value, transfers
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Target


def allocator_input(function: Function) -> Function:
    """One snapshot with no spill code and no registers but fixed ones, and the compiler's register counts."""
    if not function.snapshots:
        raise InputError(f"{function.name} has no program to allocate: {function.unchecked}")
    last = function.allocation[-1]
    program = function.reference_of(last)
    target = function.target
    simplifier = Simplifier(_Unspiller(program, target).blocks(), program, target)
    blocks = tuple(_without_locations(block) for block in simplifier.blocks())
    registers = {**registers_used(last, target), **function.registers}
    snapshot = Snapshot("input", blocks, line=program.line)
    return dataclasses.replace(
        function, target=target.with_registers(registers), snapshots=(snapshot,), notes=(), unchecked=None
    )


def registers_used(snapshot: Snapshot, target: Target) -> dict[str, int]:
    used: dict[str, int] = {}
    for location in {
        result.location for instruction in snapshot.instructions() for result in instruction.defs
    }:
        file = target.files[location.file] if location else None
        if location and file and location.end <= file.limit * file.size:
            used[file.name] = max(used.get(file.name, 0), math.ceil(location.end / file.size))
    return used


def _without_locations(block: Block) -> Block:
    def stripped(operands: tuple[Operand, ...]) -> tuple[Operand, ...]:
        return tuple(replace(operand, location=None) if operand.value else operand for operand in operands)

    instructions = tuple(
        replace(instruction, defs=stripped(instruction.defs), uses=stripped(instruction.uses), text=None)
        if any(operand.value and operand.location for operand in instruction.defs + instruction.uses)
        else instruction
        for instruction in map(_free_to_lower, block.instructions)
    )
    edges = tuple(replace(edge, copies_before=None) for edge in block.successors)
    return replace(block, instructions=instructions, successors=edges)


def _free_to_lower(instruction: Instruction) -> Instruction:
    """A compiler's listings keep the lane mask's phis, but the engine turns every phi into copies."""
    is_pinned = instruction.role is Role.PHI and instruction.effect
    return replace(instruction, effect=False) if is_pinned else instruction


class _Unspiller:
    """Turns each spill and reload of a nameless slot into a copy, and each memory phi into a real one."""

    def __init__(self, snapshot: Snapshot, target: Target) -> None:
        self._snapshot = snapshot
        self._flow = SlotFlow(snapshot, target)
        self._ids = count(1 + max((instruction.id for instruction in snapshot.instructions()), default=0))
        self._values: dict[Content, Operand] = {}
        self._unbuilt: list[MemoryPhi] = []

    def blocks(self) -> list[Block]:
        copies: dict[int, Instruction | None] = {
            store.instruction.id: None
            for store in self._flow.stores
            if store.instruction.role is Role.SPILL and store.slot.value is None
        }
        for load in self._flow.loads:
            if load.instruction.role is Role.RELOAD and load.instruction.defs[0].value:
                copies[load.instruction.id] = self._reload_as_copy(load, load.instruction.defs[0].value)
        phis = defaultdict(list)
        while self._unbuilt:
            phi = self._unbuilt.pop()
            phis[phi.block].append(self._phi(phi))
        for content, result in self._values.items():
            if isinstance(content, Store):
                source = next(transfers(content.instruction)).source
                copies[content.instruction.id] = _copy(content.instruction, result, source)
        blocks = []
        for block in self._snapshot.blocks:
            kept = filter(
                None, (copies.get(instruction.id, instruction) for instruction in block.instructions)
            )
            blocks.append(replace(block, instructions=(*phis[block.name], *kept)))
        return blocks

    def _value_of(self, content: Content, like: Value) -> Operand:
        if content is None:
            return Operand(like.size, undefined=True)
        if content not in self._values:
            value = replace(like, name=f"{like.name}.slot{len(self._values)}")
            self._values[content] = Operand(like.size, value)
            if isinstance(content, MemoryPhi):
                self._unbuilt.append(content)
        return self._values[content]

    def _reload_as_copy(self, load: Load, result: Value) -> Instruction:
        return _copy(load.instruction, load.instruction.defs[0], self._value_of(load.content, result))

    def _phi(self, phi: MemoryPhi) -> Instruction:
        result = self._values[phi]
        assert result.value
        like = replace(result.value, name=result.value.name.partition(".")[0])
        uses = tuple(self._value_of(source, like) for source in phi.sources.values())
        return Instruction(next(self._ids), Role.PHI, "phi", (result,), uses, tuple(phi.sources))


def _copy(original: Instruction, result: Operand, source: Operand) -> Instruction:
    return Instruction(original.id, Role.COPY, "copy", (result,), (source,), line=original.line)
