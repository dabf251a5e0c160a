"""`avoidable` is a claim, so it is proven: the validator accepts the code with a register for the slot.

    @slot0 = spill @r0              @r5 = copy @r0
    @r1 = add @r1, @slot0     =>    @r1 = add @r1, @r5
    @r0 = reload @slot0             @r0 = copy @r5

An operation that read the slot gets back the opcode and the constraints that it has in the reference.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from msgspec import structs

from ra_engine.explain.spills.ranges import Allocation, SpillRange
from ra_engine.explain.spills.shortages import FileScan
from ra_engine.explain.spills.units import bits
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import Location
from ra_engine.validate.validator import Validator

_MOST_PROOFS = 3  # each validates the whole function

Claims = Mapping[SpillRange, Location]


def avoidable_spills(allocation: Allocation, scans: Mapping[str, FileScan]) -> dict[SpillRange, Location]:
    """Each with its register. Claims that do not compete are proven together, the most expensive first."""

    def cost(spill: SpillRange) -> float:
        return sum(allocation.frequency(access.block) for access in spill.accesses if not access.is_free)

    waiting = {
        spill: free
        for spill in sorted(allocation.ranges.values(), key=cost, reverse=True)
        if spill.file in scans and (free := scans[spill.file].free_throughout(spill))
    }
    proven: dict[SpillRange, Location] = {}
    validator, most = Validator(allocation.target), len(waiting)
    for _ in range(_MOST_PROOFS):
        claims = dict(list(_claims(allocation, scans, waiting))[:most])
        if not claims:
            break
        if _is_accepted(allocation, claims, validator):
            proven |= claims
        elif len(claims) > 1:
            most = 1
            continue
        waiting = {spill: free for spill, free in waiting.items() if spill not in claims}
    return proven


def _claims(
    allocation: Allocation, scans: Mapping[str, FileScan], waiting: Mapping[SpillRange, int]
) -> Iterator[tuple[SpillRange, Location]]:
    units, claimed = allocation.units, defaultdict[int, list[SpillRange]](list)
    for spill, free in waiting.items():
        size, scan = spill.extent.size, scans[spill.file]
        for first in bits(free):
            register = units.locations[first].part(0, size)
            wanted = units.mask(register)
            is_aligned = register.start % min(size & -size, 16) == 0 and len(units.of(register)) > 0
            is_whole = sum(units.locations[unit].size for unit in bits(wanted)) >= size
            rivals = (rival for unit in bits(wanted) for rival in claimed[unit])
            if is_aligned and is_whole and not wanted & ~free and not scan.meets(spill, rivals):
                for unit in bits(wanted):
                    claimed[unit].append(spill)
                yield spill, register
                break


def without_spills(allocation: Allocation, claims: Claims) -> Snapshot:
    moved: dict[int, dict[tuple[bool, Operand], Location]] = defaultdict(dict)
    for spill, register in claims.items():
        for access in spill.accesses:
            if slot := access.operand.location:
                at = register.part(slot.start - spill.extent.start, slot.size)
                moved[access.instruction.id][access.is_store, access.operand] = at
    blocks = [
        structs.replace(
            block,
            instructions=tuple(
                _in_registers(code, moved[code.id], allocation) if code.id in moved else code
                for code in block.instructions
            ),
        )
        for block in allocation.snapshot.blocks
    ]
    return replace(allocation.snapshot, blocks=tuple(blocks), tables=Tables())


def _in_registers(
    instruction: Instruction, moved: Mapping[tuple[bool, Operand], Location], allocation: Allocation
) -> Instruction:
    def placed(operands: tuple[Operand, ...], is_store: bool) -> Iterator[Operand]:
        for operand in operands:
            if register := moved.get((is_store, operand)):
                yield Operand(operand.size, location=register, tied=operand.tied, undefined=operand.undefined)
            elif not (operand.address and becomes_copy):
                yield operand

    is_memory_left = sum(map(allocation.is_slot, {*instruction.defs, *instruction.uses})) > len(moved)
    becomes_copy = instruction.role in (Role.SPILL, Role.RELOAD) and not is_memory_left
    defs, uses = tuple(placed(instruction.defs, True)), tuple(placed(instruction.uses, False))
    if becomes_copy:
        return Instruction(instruction.id, Role.COPY, "copy", defs, uses, line=instruction.line)
    original = allocation.partners.get(instruction.id) if instruction.role is Role.OPERATION else None
    opcode, signature = (original or instruction).opcode, (original or instruction).signature
    return structs.replace(instruction, opcode=opcode, signature=signature, defs=defs, uses=uses, text=None)


def _is_accepted(allocation: Allocation, claims: Claims, validator: Validator) -> bool:
    """A read that the validator cannot follow would be right with any register, and so proves nothing."""
    verdict = validator.check(without_spills(allocation, claims), allocation.reference)
    edited = {access.instruction.id for spill in claims for access in spill.accesses}
    doubts = (*verdict.unchecked_sites, *(gap.site for gap in verdict.gaps if gap.site))
    is_followed = not verdict.written_only and edited.isdisjoint(site.instruction for site in doubts)
    return is_followed and not verdict.failures and allocation.reference is not allocation.snapshot
