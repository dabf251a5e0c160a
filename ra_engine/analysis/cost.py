"""The figures of an allocation, the same for a compiler's listing and for the engine's output.

Only locations count, not opcodes: a copy from a slot is a reload, and one from slot to slot is both
a reload and a spill. A constant that is moved straight to a slot is a spill.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ra_engine.analysis.storage import lies_in_memory
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Instruction, Role, Transfer, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target

PRICES = {"reload": 4.0, "spill": 1.0, "remat": 1.0, "copy": 0.2}  # for 32 bits


@dataclass(frozen=True)
class Figures:
    instructions: int
    registers: dict[str, int]  # by file: up to the highest allocatable one that is used
    counts: Counter[str]  # of transfers, by the kinds in PRICES
    costs: dict[str, float]

    @property
    def cost(self) -> float:
        return sum(self.costs.values())


def figures(snapshot: Snapshot, target: Target) -> Figures:
    flow = ControlFlow(snapshot.blocks)
    counts: Counter[str] = Counter()
    costs = dict.fromkeys(PRICES, 0.0)
    for block in snapshot.blocks:
        for instruction in block.instructions:
            for kind, size, frequency in _work(instruction, block.name, flow, target):
                counts[kind] += 1
                costs[kind] += PRICES[kind] * size / 4 * frequency
    instructions = sum(len(block.instructions) for block in snapshot.blocks)
    return Figures(instructions, _registers_used(snapshot, target), counts, costs)


def _work(
    instruction: Instruction, block: str, flow: ControlFlow, target: Target
) -> Iterator[tuple[str, int, float]]:
    if instruction.role is Role.PHI:
        result = instruction.defs[0]
        for use, source in zip(instruction.uses, instruction.sources, strict=True):
            # Its copy stands in the predecessor, or on the edge if the predecessor forks.
            forks = len(flow.successors[source]) > 1 and block in flow.successors[source]
            frequency = flow.frequency(source)
            if forks:
                frequency = min(frequency, flow.frequency(block))
            for kind in _kinds(Transfer(result, 0, use, 0, result.size), target):
                yield kind, result.size, frequency
    elif instruction.is_move:
        for transfer in transfers(instruction):
            for kind in _kinds(transfer, target):
                yield kind, transfer.size, flow.frequency(block)
    elif instruction.role is Role.REMAT:
        yield "remat", sum(result.size for result in instruction.defs[:1]), flow.frequency(block)
    else:
        for kind, operands in (("reload", instruction.uses), ("spill", instruction.defs)):
            for operand in operands:
                if lies_in_memory(operand, target):
                    yield kind, operand.size, flow.frequency(block)


def _kinds(transfer: Transfer, target: Target) -> tuple[str, ...]:
    source, result = transfer.source, transfer.definition
    if source.undefined or not transfer.size:
        return ()
    stores = lies_in_memory(result, target)
    if source.constant is not None:
        return ("spill",) if stores else ("remat",)
    if _is_in_place(transfer):
        return ()
    if lies_in_memory(source, target):
        return ("reload", "spill") if stores else ("reload",)
    if stores:
        return ("spill",)
    return ("copy",) if source.location and result.location else ()


def _is_in_place(transfer: Transfer) -> bool:
    source, result = transfer.source.location, transfer.definition.location
    if source is None or result is None:
        return False
    return source.part(transfer.source_offset, 1) == result.part(transfer.definition_offset, 1)


def _registers_used(snapshot: Snapshot, target: Target) -> dict[str, int]:
    used = {file.name: 0 for file in target.files.values() if not file.is_memory}
    locations = {
        operand.location
        for instruction in snapshot.instructions()
        for operand in instruction.defs + instruction.uses
        if operand.location
    }
    for location in locations:
        file = target.files[location.file]
        first, last = location.start // file.size, (location.end - 1) // file.size
        if file.holder:
            file, first, last = target.files[file.holder], first // file.lanes, last // file.lanes
        if first < file.limit:
            used[file.name] = max(used[file.name], min(last + 1, file.limit))
    return used
