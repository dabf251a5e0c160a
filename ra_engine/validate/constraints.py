"""The rules that an instruction breaks or keeps by its own operands' locations."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from ra_engine.explain.wording import operand_name
from ra_engine.ir.code import PHI, Instruction, Operand, Value
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location, Target
from ra_engine.validate.flow import Flow
from ra_engine.validate.verdict import Failure, Kind, Site, Step

Breach = tuple[Kind, Location | None, int | None, str]  # with the use's index and a sentence's predicate


def constraint_failures(snapshot: Snapshot, target: Target, flow: Flow) -> Iterator[Failure]:
    rules = _Rules(snapshot, target)
    for block in snapshot.blocks:
        if block.name not in flow.order:
            continue
        phi_results = _PhiResults(target)
        for instruction in block.instructions:
            breaches = rules.breaches(instruction)
            if instruction.role is PHI:
                breaches += phi_results.add(instruction)
            for kind, location, use, predicate in breaches:
                site = Site.of(instruction, block.name)
                message = f"{instruction.opcode} at {site} {predicate}."
                where = target.describe(location) if location else None
                cause = Step("The instruction breaks this rule by itself, on any path.", site)
                if kind is Kind.PHI_LOCATION and use is not None:
                    cause = rules.placer_of(instruction.uses[use]) or cause
                yield Failure(kind, message, site, use, location, where, cause=cause.site, steps=(cause,))


class _PhiResults:
    """A block's phis all write at once."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._written: dict[tuple[str, int], Operand] = {}

    def add(self, phi: Instruction) -> list[Breach]:
        result, location = phi.defs[0], phi.defs[0].location
        if location is None:
            return []
        keys = [(location.file, address) for address in range(location.start, location.end)]
        other = next((self._written[key] for key in keys if key in self._written), None)
        self._written.update(dict.fromkeys(keys, result))
        if other is None or self._target.files[location.file].is_memory:
            return []  # in memory, phis of equal values may share a slot; the reads tell whether they are
        where = self._target.describe(location)
        predicate = f"puts its result in {where}, as does the phi of {operand_name(other, self._target)}"
        return [(Kind.OVERLAPPING_DEFINITIONS, location, None, predicate)]


class _Rules:
    def __init__(self, snapshot: Snapshot, target: Target) -> None:
        self._snapshot = snapshot
        self._target = target
        self._describe = target.describe
        self._well_placed: set[tuple[object, ...]] = set()

    def breaches(self, instruction: Instruction) -> list[Breach]:
        found: list[Breach] = []
        defs = instruction.defs
        constrained = len(defs) > 2 or (len(defs) == 2 and not _in_different_files(*defs))
        located = self._snapshot.joins is not None
        for operand in instruction.defs + instruction.uses:
            location = operand.location
            if location is None:
                continue
            located = True
            constrained = constrained or operand.tied is not None or operand.early or operand.late
            value = operand.value
            key = location, operand.fixed, operand.size, operand.offset, value and (value.cls, value.size)
            if key not in self._well_placed:
                if breach := self._placement(operand, location, instruction):
                    found.append(breach)
                elif operand.fixed or not self._misfit(operand, location):
                    self._well_placed.add(key)
        if located and constrained:
            found += self._ties(instruction)
            found += self._overlaps(instruction)
        if instruction.role is PHI and not self._snapshot.is_copy(instruction):
            found += self._phi_locations(instruction)
        return found

    def _placement(self, operand: Operand, location: Location, instruction: Instruction) -> Breach | None:
        file = self._target.files[location.file]
        use = next((index for index, each in enumerate(instruction.uses) if each is operand), None)
        name = operand_name(operand, self._target)
        has = f"has {name} in {self._describe(location)}" if operand.value else f"has the operand {name}"
        if file.count is not None and location.end > file.count * file.size:
            return Kind.BOUNDS, location, use, f"{has}, past the {file.count} registers of file {file.name}"
        if operand.fixed is not None:
            wrong = (location.file, location.start) != (operand.fixed.file, operand.fixed.start)
            return (
                (Kind.FIXED, location, use, f"{has}, but needs it in {self._describe(operand.fixed)}")
                if wrong
                else None
            )
        misfit = self._misfit(operand, location)
        if misfit is None or self._is_at_fixed_home(operand, location):
            return None
        return misfit[0], location, use, f"{has}, {misfit[1]}"

    def _misfit(self, operand: Operand, location: Location) -> tuple[Kind, str] | None:
        file = self._target.files[location.file]
        if operand.value is None or file.is_memory:
            return None
        cls = self._target.classes[operand.value.cls]
        registers = range(location.start // file.size, -(-location.end // file.size))
        allowed = range(file.limit) if cls.allowed is None else cls.allowed
        if location.size < operand.size:
            return Kind.CLASS, f"which is too small for its {operand.size} bytes"
        if cls.file != file.name or any(register not in allowed for register in registers):
            return Kind.CLASS, f"which class {cls.name} may not use"
        alignment = cls.alignment(operand.value.size)
        if (location.start - operand.offset) % alignment:
            return Kind.ALIGNMENT, f"but it must be aligned to {alignment} bytes"
        return None

    def _is_at_fixed_home(self, operand: Operand, location: Location) -> bool:
        """A value that one instruction needs in a special register may be read or written there by others."""
        name = operand.value.name if operand.value else ""
        return (name, location.file, location.start - operand.offset) in self._fixed_homes

    @cached_property
    def _fixed_homes(self) -> set[tuple[str, str, int]]:
        return {
            (each.value.name, each.fixed.file, each.fixed.start - each.offset)
            for instruction in self._snapshot.instructions()
            for each in instruction.defs + instruction.uses
            if each.value and each.fixed
        }

    def _ties(self, instruction: Instruction) -> Iterator[Breach]:
        for index, use in enumerate(instruction.uses):
            result = None if use.tied is None else instruction.defs[use.tied].location
            if (
                result
                and use.location
                and (result.file, result.start) != (use.location.file, use.location.start)
            ):
                defined = instruction.defs[use.tied or 0].value
                to = f"%{defined.name} to " if defined else ""
                of = f"%{use.value.name} from " if use.value else ""
                predicate = (
                    f"writes {to}{self._describe(result)} and reads {of}{self._describe(use.location)}, "
                    "but the two are tied and must be one register"
                )
                yield Kind.TIED, use.location, index, predicate

    def _overlaps(self, instruction: Instruction) -> Iterator[Breach]:
        homes = [(home, index) for index, each in enumerate(instruction.defs) if (home := self._home(each))]
        for (first, one), (second, other) in pairwise(sorted(homes)):
            results = instruction.defs[one], instruction.defs[other]
            if first.overlaps(second) and results[0].value != results[1].value:
                names = " and ".join(operand_name(each, self._target) for each in results)
                what = f"{names}, which are joined in one place"
                if results[0].location:
                    what = f"{names}, which overlap in {self._describe(second)}"
                yield Kind.OVERLAPPING_DEFINITIONS, results[1].location, None, f"writes {what}"
        early = [(number, each) for number, each in enumerate(instruction.defs) if each.early]
        for index, use in enumerate(instruction.uses):
            for number, result in enumerate(instruction.defs) if use.late else early:
                if (
                    use.location
                    and result.location
                    and use.tied != number
                    and use.location.overlaps(result.location)
                ):
                    predicate = (
                        f"writes {self._describe(result.location)} before it has read "
                        f"{operand_name(use, self._target)} from {self._describe(use.location)}"
                    )
                    if not self._is_tied_twin(use, number, instruction):
                        yield Kind.EARLY_CLOBBER, use.location, index, predicate

    @staticmethod
    def _is_tied_twin(use: Operand, definition: int, instruction: Instruction) -> bool:
        """A late use may be the tied one's own register; only an early result forbids that."""
        return not instruction.defs[definition].early and any(
            other.tied == definition and other.location == use.location for other in instruction.uses
        )

    def _phi_locations(self, phi: Instruction) -> Iterator[Breach]:
        home = _start(self._home(phi.defs[0]))
        for index, (use, source) in enumerate(zip(phi.uses, phi.sources, strict=True)):
            if not use.undefined and not use.unchecked and _start(self._home(use)) != home:
                if (use.location is None) != (phi.defs[0].location is None) and use.value:
                    continue  # one of the two has no register yet; the read itself is still checked
                name = operand_name(use, self._target)
                there = f" in {self._describe(use.location)}" if use.location and use.value else ""
                wanted = (
                    self._describe(phi.defs[0].location)
                    if phi.defs[0].location
                    else "the place of its result"
                )
                predicate = (
                    f"takes {name}{there} from {source}, but emits no copy: the source must be in {wanted}"
                )
                yield Kind.PHI_LOCATION, use.location, index, predicate

    def placer_of(self, source: Operand) -> Step | None:
        """A phi emits no code: what misplaces its source is the instruction that put it there."""
        found = (
            self._placers.get((source.value, source.location)) if source.value and source.location else None
        )
        if found is None or source.location is None:
            return None
        name, where = operand_name(source, self._target), self._describe(source.location)
        return Step(f"{found[0]} at {found[1]} puts {name} in {where}.", found[1])

    @cached_property
    def _placers(self) -> dict[tuple[Value | None, Location | None], tuple[str, Site]]:
        return {
            (each.value, each.location): (
                instruction.opcode,
                Site.of(instruction, block.name),
            )
            for block in self._snapshot.blocks
            for instruction in block.instructions
            for each in instruction.defs
        }

    def _home(self, operand: Operand) -> Location | None:
        if operand.location or operand.value is None:
            return operand.location
        join = (self._snapshot.joins or {}).get(operand.value.name)
        name, offset = (join.representative, join.offset) if join else (operand.value.name, 0)
        return Location(f"%{name}", offset + operand.offset, operand.size)


def _in_different_files(one: Operand, other: Operand) -> bool:
    """As a result and the flags are, in most instructions of a CPU."""
    return (
        one.location is not None and other.location is not None and one.location.file != other.location.file
    )


def _start(location: Location | None) -> tuple[str, int] | None:
    return (location.file, location.start) if location else None
