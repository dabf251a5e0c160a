"""The rules that an instruction breaks or keeps by its own operands' locations."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import structs

from ra_engine.ir.code import PHI, Instruction, Operand
from ra_engine.ir.target import Location
from ra_engine.validate.allocated_state import AllocatedState
from ra_engine.validate.cells import PHYSICAL
from ra_engine.validate.failures import (
    BrokenTie,
    EarlyClobber,
    Failure,
    Kind,
    MisplacedOperand,
    MisplacedPhiSource,
    OverlappingResults,
    Site,
)
from ra_engine.validate.flow import Flow


def constraint_failures(allocated: AllocatedState, flow: Flow) -> Iterator[Failure]:
    rules = Constraints(allocated)
    for block in flow.order:
        phi_results: dict[tuple[str, int], Operand] = {}
        for instruction in flow.blocks[block].instructions:
            failures = rules.broken_by(instruction, block)
            if instruction.role is PHI:
                failures += rules.broken_by_phi(instruction, phi_results)
            for failure in failures:
                yield structs.replace(failure, site=Site.of(instruction, block))


class Constraints:
    def __init__(self, allocated: AllocatedState) -> None:
        self._allocated, self._snapshot = allocated, allocated.snapshot
        self._target = allocated.reference.target
        self._well_placed: set[tuple[object, ...]] = set()

    def broken_by(self, instruction: Instruction, block: str) -> list[Failure]:
        found: list[Failure] = []
        defs = instruction.defs
        constrained = len(defs) > 2 or (len(defs) == 2 and not _in_different_files(*defs))
        located = self._snapshot.joins is not None
        originals = None
        for position, operand in enumerate(defs + instruction.uses):
            location = operand.location
            if location is None:
                continue
            located = True
            constrained = constrained or operand.tied is not None or operand.early or operand.late
            named = operand
            if operand.value is None:
                if originals is None:
                    originals = self._originals(instruction, block)
                original = originals[position] if position < len(originals) else None
                if original and original.value and not original.location and original.size == operand.size:
                    named = original
            value = named.value
            key = (
                location,
                operand.fixed,
                operand.cls,
                operand.size,
                named.offset,
                value and value.cls,
                value and value.size,
                named is operand,
            )
            if key in self._well_placed:
                continue
            if named is not operand:
                operand = self._with_value_of(named, operand)
            if (kind := self._misplacement(operand, location)) is None:
                self._well_placed.add(key)
            elif kind in (Kind.BOUNDS, Kind.FIXED) or not self._is_excused(operand, location, instruction):
                use = position - len(defs) if position >= len(defs) else None
                found.append(MisplacedOperand(kind=kind, operand=use, location=location, actual=operand))
        if located and constrained:
            found += _broken_ties(instruction)
            found += self._overlapping_results(instruction) if len(defs) > 1 else ()
            found += _early_clobbers(instruction)
        return found

    def _originals(self, instruction: Instruction, block: str) -> Sequence[Operand | None]:
        """The reference's definitions and then its uses. A bare register has the class of its own."""
        if instruction.is_move or self._snapshot.own_rules:
            return ()
        if (partner := self._allocated.partner(instruction, block)) is None:
            return ()
        count, original = len(instruction.defs), partner.instruction
        if count == len(original.defs) and not instruction.commutes:
            return original.defs + original.uses
        uses = [None if index in instruction.commutes else use for index, use in enumerate(original.uses)]
        return [*(*original.defs, *[None] * count)[:count], *uses]

    def _with_value_of(self, original: Operand, bare: Operand) -> Operand:
        is_uniform = original.value and self._target.classes[original.value.cls].physical
        if is_uniform and not self._allocated.cells_of(bare)[0] & PHYSICAL:
            return bare  # each lane may use its own copy of a uniform value
        return structs.replace(bare, value=original.value, offset=original.offset)

    def _misplacement(self, operand: Operand, location: Location) -> Kind | None:
        file = self._target.files[location.file]
        if file.count is not None and location.end > file.count * file.size:
            return Kind.BOUNDS
        if file.is_memory and not file.holder and not self._snapshot.has_slot_for(location):
            return Kind.BOUNDS
        if operand.fixed is not None:
            return None if _start(location) == _start(operand.fixed) else Kind.FIXED
        if file.is_memory and operand.cls in self._target.members:  # the instruction demands a register
            return Kind.CLASS if self._target.classes[operand.cls].binding else None
        name = operand.cls or (operand.value and operand.value.cls)
        if not name or file.is_memory or not (operand.cls or self._target.classes[name].binding):
            return None
        cls = self._target.classes[name]
        whole = operand.value.size if operand.value and not operand.cls else operand.size
        if cls.members is not None:
            return None if operand.size < whole or location in self._target.members[name] else Kind.CLASS
        allowed = range(file.limit) if cls.allowed is None else cls.allowed
        is_allowed = cls.file == file.name and all(number in allowed for number in file.numbers(location))
        if location.size < operand.size or not is_allowed:
            return Kind.CLASS
        start = location.start - (operand.offset if operand.size < whole else 0)
        return Kind.ALIGNMENT if start % cls.alignment(whole) else None

    def _is_excused(self, operand: Operand, location: Location, instruction: Instruction) -> bool:
        """A class binds where a value is computed with, and not where a move parks it.

        A value that one instruction needs in a special register may also be read or written there by others.
        """
        value, file = operand.value, self._target.files[location.file]
        if value is None or operand.cls:
            return False
        cls = self._target.classes[value.cls]
        if instruction.is_move and location.size >= operand.size and location.end <= file.limit * file.size:
            if cls.file != file.name and cls.physical == file.physical:
                return True
            part = structs.replace(operand, cls=value.cls)
            if operand.size < value.size and self._misplacement(part, location) is None:
                return True
        return (value.name, location.file, location.start - operand.offset) in self._fixed_homes

    @cached_property
    def _fixed_homes(self) -> set[tuple[str, str, int]]:
        operands = self._allocated.survey.operands + self._allocated.reference.survey.operands
        return {
            (operand.value.name, operand.fixed.file, operand.fixed.start - operand.offset)
            for operand in operands
            if operand.value and operand.fixed
        }

    def _overlapping_results(self, instruction: Instruction) -> Iterator[Failure]:
        defs = instruction.defs
        homes = [(home, index) for index, result in enumerate(defs) if (home := self._home(result))]
        for (first, one), (second, other) in pairwise(sorted(homes)):
            if first.overlaps(second) and defs[one].value != defs[other].value:
                yield OverlappingResults(location=defs[other].location, results=(defs[one], defs[other]))

    def broken_by_phi(self, phi: Instruction, written: dict[tuple[str, int], Operand]) -> Iterator[Failure]:
        """A block's phis all write at once. `written` has the results of those before, by byte."""
        result, location = phi.defs[0], phi.defs[0].location
        for index, use in enumerate(() if self._snapshot.is_copy(phi) else phi.uses):
            is_half_assigned = use.value and (use.location is None) != (location is None)  # still a read
            is_judged = not (use.undefined or use.unchecked or is_half_assigned)
            if is_judged and _start(self._home(use)) != _start(self._home(result)):
                yield MisplacedPhiSource(
                    operand=index,
                    location=use.location,
                    use=use,
                    result=result,
                    predecessor=phi.sources[index],
                )
        # In memory, phis of equal values may share a slot; the reads tell whether they are equal.
        if location and not self._target.files[location.file].is_memory:
            addresses = [(location.file, address) for address in range(location.start, location.end)]
            if other := next(filter(None, map(written.get, addresses)), None):
                yield OverlappingResults(location=location, results=(other, result), of_two_phis=True)
            written.update(dict.fromkeys(addresses, result))

    def _home(self, operand: Operand) -> Location | None:
        if operand.location or operand.value is None:
            return operand.location
        join = (self._snapshot.joins or {}).get(operand.value.name)
        name, offset = (join.representative, join.offset) if join else (operand.value.name, 0)
        return Location(f"%{name}", offset + operand.offset, operand.size)


def _broken_ties(instruction: Instruction) -> Iterator[Failure]:
    for index, use in enumerate(instruction.uses):
        if use.tied is not None and use.location:
            result = instruction.defs[use.tied]
            if result.location and _start(result.location) != _start(use.location):
                yield BrokenTie(operand=index, location=use.location, use=use, result=result)


def _early_clobbers(instruction: Instruction) -> Iterator[Failure]:
    early = [(number, result) for number, result in enumerate(instruction.defs) if result.early]
    for index, use in enumerate(instruction.uses):
        for number, result in enumerate(instruction.defs) if use.late else early:
            if (
                use.location
                and result.location
                and use.tied != number
                and use.location.overlaps(result.location)
            ):
                # A late use may be the tied one's own register; only an early result forbids that.
                tied_to_it = [other for other in instruction.uses if other.tied == number]
                if not any(_stands_for(use, tied, result.early) for tied in tied_to_it):
                    yield EarlyClobber(operand=index, location=use.location, use=use, result=result)


def _stands_for(use: Operand, tied: Operand, is_early: bool) -> bool:
    """Where only parts of a tied operand are read, it is undefined and they are uses of their own."""
    if not is_early and use.location == tied.location:
        return True
    return tied.undefined and use.size < tied.size and use.value is not None and use.value == tied.value


def _in_different_files(one: Operand, other: Operand) -> bool:
    """As a result and the flags are, in most instructions of a CPU."""
    return bool(one.location and other.location and one.location.file != other.location.file)


def _start(location: Location | None) -> tuple[str, int] | None:
    return (location.file, location.start) if location else None
