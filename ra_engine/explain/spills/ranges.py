"""The allocated listing's spills and reloads, gathered into spill ranges.

Only locations count, not opcodes, so an operand that is folded into memory is a reload or a spill.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ra_engine.analysis.masks import class_bytes, span
from ra_engine.explain.spills.flow import UNKNOWN, ValueFlow
from ra_engine.explain.spills.units import Units
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import PHI, Instruction, Operand, Value, transfers
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Location


class Access(NamedTuple):
    instruction: Instruction
    block: str  # in which it runs
    operand: Operand
    is_store: bool
    is_free: bool = False  # a phi or a copy that leaves the value in its slot


@dataclass(eq=False)
class SpillRange:
    """The stores to a slot and the reloads that they reach."""

    file: str  # the registers that it could be in
    accesses: list[Access] = field(default_factory=list)
    values: list[int] = field(default_factory=list)  # the numbers of what it holds

    @cached_property
    def extent(self) -> Location:
        slots = [access.operand.location for access in self.accesses if access.operand.location]
        start = min(slot.start for slot in slots)
        return Location(slots[0].file, start, max(slot.end for slot in slots) - start)


def allocation_of(function: Function) -> Snapshot | None:
    """The last pass that gives the values of its reference their locations, if it gives all of them one."""

    def is_virtual(snapshot: Snapshot) -> bool:
        return any(
            result.value and not result.location for code in snapshot.instructions() for result in code.defs
        )

    if not function.snapshots or function.snapshots[-1].errors:
        return None
    allocated = (found for found in reversed(function.allocation) if is_virtual(function.reference_of(found)))
    snapshot = next(allocated, function.allocation[-1])
    return None if is_virtual(snapshot) else snapshot


class Allocation:
    def __init__(self, function: Function, snapshot: Snapshot) -> None:
        self.function, self.snapshot, self.target = function, snapshot, function.target
        self.reference = function.reference_of(snapshot)
        self.flow = ControlFlow(snapshot.blocks)
        self._memory = {file.name for file in self.target.files.values() if file.is_memory}
        self._touching = [
            instruction
            for name in self.flow.reachable
            for instruction in self.flow.blocks[name].instructions
            if any(map(self.is_slot, instruction.defs + instruction.uses))
        ]

    def is_slot(self, operand: Operand) -> bool:
        return operand.location is not None and operand.location.file in self._memory

    @property
    def has_spills(self) -> bool:
        return bool(self._touching)

    def frequency(self, block: str) -> float:
        """A block that the compiler has no figure for was put on an edge, and runs as seldom as its ends."""
        given = self.function.source.frequencies
        if not given:
            return self.flow.frequency(block)
        ends = self.flow.predecessors[block] + self.flow.successors[block]
        return (
            given[block] if block in given else min((given[end] for end in ends if end in given), default=1.0)
        )

    def loop_of(self, block: str) -> str | None:
        return block if block in self.flow.headers else self.flow.enclosing.get(block)

    def is_within(self, inner: str | None, loop: str | None) -> bool:
        while inner is not None and inner != loop:
            inner = self.flow.enclosing.get(inner)
        return inner == loop

    @cached_property
    def partners(self) -> dict[int, Instruction]:
        return {instruction.id: instruction for instruction in self.reference.instructions()}

    def originals(self, instruction: Instruction) -> Iterator[Operand]:
        """For its results and then its uses: the reference's operand if there is one, else its own."""
        partner = self.partners.get(instruction.id)
        if partner is None or partner.role is not instruction.role:
            partner = instruction
        for ours, theirs in ((instruction.defs, partner.defs), (instruction.uses, partner.uses)):
            yield from theirs[: len(ours)] + ours[len(theirs) :]

    def named(self, instruction: Instruction) -> Iterator[Value | None]:
        """The value of each result and each use. That of a slot itself is none."""
        operands = instruction.defs + instruction.uses
        for operand, original in zip(operands, self.originals(instruction), strict=True):
            values = (value for value in (operand.value, original.value) if value)
            yield next((value for value in values if self._file_of(value) not in self._memory), None)

    def _file_of(self, value: Value) -> str:
        return self.target.classes[value.cls].file

    def _register_file(self, instruction: Instruction, slot: Operand) -> str | None:
        """The other side of a move tells it, or else the value's class."""
        for transfer in transfers(instruction) if instruction.is_move else ():
            for ours, other in (
                (transfer.source, transfer.definition),
                (transfer.definition, transfer.source),
            ):
                if ours is slot and other.location and not self.is_slot(other):
                    return other.location.file
        operands = zip(instruction.defs + instruction.uses, self.named(instruction), strict=True)
        return next((self._file_of(value) for operand, value in operands if operand is slot and value), None)

    @cached_property
    def _files(self) -> dict[tuple[int, Operand], str]:
        found = {
            (instruction.id, operand): self._register_file(instruction, operand)
            for instruction in self._touching
            for operand in filter(self.is_slot, instruction.defs + instruction.uses)
        }
        return {key: file for key, file in found.items() if file}

    @cached_property
    def units(self) -> Units:
        return Units(self.target, sorted(set(self._files.values())), self._touching)

    @cached_property
    def values(self) -> ValueFlow:
        return ValueFlow(self.flow, self.units, self.target)

    @cached_property
    def ranges(self) -> dict[int, SpillRange]:
        """By the node that stands for each."""
        found: dict[int, SpillRange] = defaultdict(lambda: SpillRange(""))
        for access, node in self._accesses():
            spill = found[self.values.range_of(node)]
            spill.file = spill.file or self._files.get((access.instruction.id, access.operand), "")
            spill.accesses.append(access)
            spill.values.append(self.values.values[node])
        return dict(found)

    def _accesses(self) -> Iterator[tuple[Access, int]]:
        touching = {instruction.id for instruction in self._touching}
        for block, steps in self.values.steps.items():
            for instruction, uses, defs, *_ in (step for step in steps if step.instruction.id in touching):
                if instruction.role is PHI:
                    yield from self._phi_accesses(instruction, block, defs[0])
                    continue
                kept = [
                    end
                    for transfer in (transfers(instruction) if instruction.is_move else ())
                    if transfer.source.undefined or transfer.source.location == transfer.definition.location
                    for end in (transfer.source, transfer.definition)
                ]
                for operands, nodes, is_store in (
                    (instruction.uses, uses, False),
                    (instruction.defs, defs, True),
                ):
                    for operand, node in zip(operands, nodes, strict=True):
                        if self.is_slot(operand) and node != UNKNOWN:
                            is_free = any(operand is end for end in kept)
                            yield Access(instruction, block, operand, is_store, is_free), node

    def _phi_accesses(self, phi: Instruction, block: str, node: int) -> Iterator[tuple[Access, int]]:
        """Its copies run in the predecessors."""
        result = phi.defs[0]
        if self.is_slot(result):
            yield Access(phi, block, result, True, True), node
        for source, use in zip(phi.sources, phi.uses, strict=True):
            if source in self.values.exits and not use.undefined:
                is_free = use.location == result.location
                if self.is_slot(result) and not is_free:
                    yield Access(phi, source, result, True), node
                if self.is_slot(use):
                    arriving = self.values.exits[source].get(self.units.of(use.location)[0], node)
                    yield Access(phi, source, use, False, is_free), arriving

    @cached_property
    def files_with_tuples(self) -> set[str]:
        results = {result.location for code in self.snapshot.instructions() for result in code.defs}
        return {
            result.file for result in results if result and result.size > self.target.files[result.file].size
        }

    @cached_property
    def usable(self) -> int:
        """The registers that the allocator may hand out.

        A compiler's limit may depend on its options or on the waves that it aims for. So in a log only those
        count that it is seen to hand out, and those that its machine never reserves.
        """
        units, usable = self.units, 0
        code = list(self.snapshot.instructions())
        for instruction in code:
            operands = zip(instruction.defs + instruction.uses, self.originals(instruction), strict=True)
            for operand, original in operands:
                if original.value and not (operand.fixed or original.fixed or self.is_slot(operand)):
                    usable |= units.mask(operand.location)
        for register in self.function.source.registers:
            usable |= units.mask(register)
        if not any(instruction.text for instruction in code):
            usable |= self._allowed_by_classes()
        files = map(self.target.files.__getitem__, set(self._files.values()))
        return usable & sum(units.mask(Location(file.name, 0, file.limit * file.size)) for file in files)

    def _allowed_by_classes(self) -> int:
        allowed, units = 0, self.units
        names = {value.cls for code in self._touching for value in self.named(code) if value}
        for cls in (self.target.classes[name] for name in names or self.target.classes):
            for member in cls.members or ():
                allowed |= units.mask(member)
            file = self.target.files[cls.file]
            for number in range(file.limit if cls.members is None else 0):
                if class_bytes(cls, file) & span(number * file.size, 1):
                    allowed |= units.mask(self.target.register(file.name, number))
        return allowed
