"""Validate a snapshot against its reference."""

from functools import cached_property
from math import gcd
from typing import NamedTuple

from msgspec import structs

from ra_engine.ir.constraints import with_constraints_of
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Location, Target
from ra_engine.validate.allocated_state import AllocatedState, Read
from ra_engine.validate.cells import MARK, PHYSICAL, Survey
from ra_engine.validate.failures import Failure, Gap, Kind, Site, Verdict
from ra_engine.validate.flow import Flow
from ra_engine.validate.obligations import Obligations
from ra_engine.validate.phis import phi_reads
from ra_engine.validate.reference_state import ReferenceState
from ra_engine.validate.renumbered import only_renumbers_slots
from ra_engine.validate.rules.constraints import constraint_failures
from ra_engine.validate.rules.gaps import forgotten_edges, unjudged_instructions, value_without_location
from ra_engine.validate.rules.inactive_lanes import inactive_lane_clobbers
from ra_engine.validate.rules.naming import misnamed_operands, redefinitions, unreached_uses
from ra_engine.validate.rules.records import (
    allocator_errors,
    short_intervals,
    split_affinities,
    stale_merged_definitions,
)
from ra_engine.validate.rules.signatures import altered_operations
from ra_engine.validate.rules.structure import changed_operations, missing_phi_sources, skipped_code
from ra_engine.validate.trials import commuted_reads, overlaps_nothing_defined
from ra_engine.validate.unallocated import LocatedPart, proven_uses
from ra_engine.validate.wrong_reads import Refutation, refutations, wrong_reads

_NOT_JUDGED = Verdict((), 0, 0)


class Holding(NamedTuple):
    """Bytes that a later read depends on. A file whose name starts with % stands for that value."""

    place: Location
    name: Location | None  # the reference's name that they should hold; None for a constant
    physical: bool
    holds: bool

    def part(self, offset: int, size: int) -> "Holding":
        return self._replace(
            place=self.place.part(offset, size), name=self.name and self.name.part(offset, size)
        )


class Validation:
    """One snapshot's failures, and the proof's working state, from which explain/ takes its paths."""

    def __init__(self, snapshot: Snapshot, survey: Survey, reference: ReferenceState) -> None:
        self.snapshot = snapshot  # with the reference's constraints
        self.flow = flow = Flow(snapshot, reference.snapshot)
        self.allocated = allocated = AllocatedState(snapshot, survey, reference)
        for block in snapshot.blocks:
            if block.name in flow.order:
                flow.connect(block, allocated.run(block), reference.exits.get(block.name, []))
        allocated.checking = False
        self._phi_reads, self.phi_pairs = phi_reads(allocated, flow)
        self.obligations = Obligations(allocated, flow, self.phi_pairs)
        self.refutations: dict[tuple[int, int], Refutation] = {}  # by instruction id and operand
        self._gaps = list(unjudged_instructions(snapshot))
        failures = [] if snapshot.given else self._failures()
        failures.sort(key=lambda failure: self._position(failure.site))
        self.failures = tuple(failures)

    def _position(self, site: Site | None) -> int:
        return self.allocated.survey.positions.get(site.instruction, -1) if site else -1

    @cached_property
    def verdict(self) -> Verdict:
        allocated, blocks = self.allocated, self.snapshot.blocks
        if self.snapshot.given:
            return _NOT_JUDGED
        unreachable = [block for block in blocks if block.instructions and block.name not in self.flow.order]
        unchecked = allocated.unchecked + [
            Site.of(instruction, block.name)
            for block in unreachable
            for instruction in block.instructions
            for use in instruction.uses
            if use.value or use.location
        ]
        gaps = [*self._gaps, *forgotten_edges(self.snapshot, unreachable)]
        if not any(failure.kind == Kind.OUT_OF_REGISTERS for failure in self.failures):
            reachable = [block for block in blocks if block.name in self.flow.order]
            gaps += value_without_location(allocated, reachable)
        return Verdict(
            failures=self.failures,
            checked=allocated.checked,
            unchecked=len(unchecked),
            unreachable=tuple(block.name for block in unreachable),
            written_only=allocated.written_only,
            unchecked_sites=tuple(sorted(dict.fromkeys(unchecked), key=self._position)),
            gaps=tuple(gaps),
        )

    def _failures(self) -> list[Failure]:
        allocated, flow, snapshot = self.allocated, self.flow, self.snapshot
        target = allocated.reference.target
        failures = list(allocator_errors(snapshot, allocated.reference.snapshot, target))
        if shortages := [failure for failure in failures if failure.kind == Kind.OUT_OF_REGISTERS]:
            return shortages[:1]  # what an allocator leaves when it gives up is no allocation
        failures += missing_phi_sources(allocated, flow)
        failures += _table_failures(snapshot, target)
        if allocated.is_own_reference:
            failures += redefinitions(snapshot)
        else:
            failures += [*flow.differences(), *changed_operations(allocated, flow)]
            changes = list(altered_operations(allocated, flow))
            failures += [change for change in changes if isinstance(change, Failure)]
            self._gaps += [change for change in changes if isinstance(change, Gap)]
        failures += constraint_failures(allocated, flow)
        if any(failure.kind == Kind.CONTROL_FLOW for failure in failures):
            return failures
        return self._with_wrong_reads([*failures, *skipped_code(flow)])

    def _solved_reads(self) -> list[Read]:
        reads = self._phi_reads + self.allocated.reads
        self.obligations.solve(reads)
        commuted = commuted_reads(self.allocated, self.obligations)
        if self.obligations.all_hold:
            self.obligations.solve(commuted)
        elif commuted:
            self.obligations = Obligations(self.allocated, self.flow, self.phi_pairs)
            self.obligations.solve(reads + commuted)
        return reads + commuted

    def _with_wrong_reads(self, known: list[Failure]) -> list[Failure]:
        reads = self._solved_reads()
        allocated, flow, obligations = self.allocated, self.flow, self.obligations
        self.refutations = refutations(reads, obligations)
        misplaced = {(f.site.instruction, f.operand) for f in known if f.site and f.kind == Kind.PHI_LOCATION}
        refuted = [self.refutations[use] for use in sorted(self.refutations) if use not in misplaced]
        failures = [failure for failure in known if not overlaps_nothing_defined(failure, allocated, flow)]
        failures += wrong_reads(refuted, allocated, flow, obligations)
        failures += inactive_lane_clobbers(allocated, flow, obligations)
        failing = {(failure.site, failure.operand) for failure in failures}
        failures += [f for f in misnamed_operands(allocated) if (f.site, f.operand) not in failing]
        if allocated.is_own_reference:
            failures += unreached_uses(flow, obligations.undefined_at_start)
        return failures

    def live_in(self, block: str) -> list[Holding]:
        """What reads depend on at a block's entry, its phis' results included, in runs of bytes.

        Unless it heads a loop, that may leave out what no block since its dominator can have changed.
        """
        places, names = self.allocated.cells, self.allocated.reference.cells
        obligations, order = self.obligations, self.flow.order
        is_header = any(order[edge.source] <= order[block] for edge in self.flow.entering.get(block, ()))
        pairs = {*obligations.at_entry.get(block, ()), *(obligations.passing(block) if is_header else ())}
        cells = [
            Holding(
                place=places.place(place),
                name=names.place(name) if name >= 0 else None,
                physical=bool(place & PHYSICAL),
                holds=not obligations.is_refuted(block, (name, place)),
            )
            for name, place in pairs
            if place >= 0 and not place & MARK
        ]
        cells.sort(
            key=lambda cell: (cell.name.file if cell.name else "", cell.place, cell.name or cell.place)
        )
        runs: list[Holding] = []
        for cell in cells:
            if runs and cell == runs[-1].part(runs[-1].place.size, places.grain):
                runs[-1] = runs[-1].part(0, runs[-1].place.size + places.grain)
            else:
                runs.append(cell)
        return sorted(runs, key=lambda run: run.place)


class Validator:
    """Keeps what it has worked out about the last reference, for the snapshots that share it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._reference: tuple[Snapshot, Survey] | None = None
        self._reference_state: ReferenceState | None = None

    def analyze(self, snapshot: Snapshot, reference: Snapshot) -> Validation:
        if self._reference is None or self._reference[0] is not reference:
            self._reference, self._reference_state = (reference, Survey(reference)), None
        reference_survey = self._reference[1]
        if snapshot is not reference:
            snapshot = with_constraints_of(reference, snapshot, self.target, reference_survey.constrained)
        survey = reference_survey if snapshot is reference else Survey(snapshot)
        lane_sizes = [file.size for file in self.target.files.values() if file.holder]
        grain = gcd(survey.grain, reference_survey.grain, *lane_sizes) or 1
        if self._reference_state is None or grain % self._reference_state.grain:
            self._reference_state = ReferenceState(reference, reference_survey, self.target, grain)
        return Validation(snapshot, survey, self._reference_state)

    def quick_proof(
        self, snapshot: Snapshot, reference: Snapshot, previous: tuple[Snapshot, Verdict] | None = None
    ) -> Verdict | None:
        """A clean verdict, where that takes no full analysis. `previous` is the pass before, with its own."""
        if snapshot.given:
            return _NOT_JUDGED
        verdict = None
        if snapshot is reference:
            verdict = self._of_unallocated(snapshot)
        elif previous and previous[0] is not reference and previous[0].reference == snapshot.reference:
            verdict = self._of_renumbered(snapshot, reference, *previous)
        return (
            None if verdict is None or snapshot.errors or _table_failures(snapshot, self.target) else verdict
        )

    def _of_unallocated(self, snapshot: Snapshot) -> Verdict | None:
        if (uses := proven_uses(snapshot, self.target)) is None:
            return None
        rest = LocatedPart(snapshot, self.target)
        if not any(block.instructions for block in rest.snapshot.blocks):
            return Verdict((), uses, 0, gaps=tuple(unjudged_instructions(snapshot)))
        validation = Validator(self.target).analyze(rest.snapshot, rest.snapshot)
        if (
            validation.failures
            or (verdict := rest.widened(validation.verdict, validation.allocated.unchecked)) is None
        ):
            return None
        return structs.replace(
            verdict, checked=uses + verdict.checked, gaps=tuple(unjudged_instructions(snapshot))
        )

    def _of_renumbered(
        self, snapshot: Snapshot, reference: Snapshot, proven: Snapshot, verdict: Verdict
    ) -> Verdict | None:
        if verdict.failures or not only_renumbers_slots(snapshot, proven, reference, self.target):
            return None
        if not (verdict.unchecked_sites or verdict.gaps):
            return verdict
        lines = {instruction.id: instruction.line for instruction in snapshot.instructions()}

        def moved(site: Site) -> Site:
            return site if site.in_reference else structs.replace(site, line=lines[site.instruction])

        return structs.replace(
            verdict,
            unchecked_sites=tuple(map(moved, verdict.unchecked_sites)),
            gaps=tuple(structs.replace(gap, site=gap.site and moved(gap.site)) for gap in verdict.gaps),
        )

    def check(self, snapshot: Snapshot, reference: Snapshot) -> Verdict:
        return self.quick_proof(snapshot, reference) or self.analyze(snapshot, reference).verdict


def _table_failures(snapshot: Snapshot, target: Target) -> list[Failure]:
    return [
        *stale_merged_definitions(snapshot),
        *split_affinities(snapshot),
        *short_intervals(snapshot, target),
    ]


def validate_function(function: Function) -> list[Verdict]:
    """A verdict for each snapshot."""
    validator = Validator(function.target)
    return [validator.check(snapshot, function.reference_of(snapshot)) for snapshot in function.snapshots]
