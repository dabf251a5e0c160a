"""Validate a snapshot against its reference."""

from math import gcd
from typing import NamedTuple

from ra_engine.explain.wrong_read import Explainer
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Location, Target
from ra_engine.validate.allocated_state import Places, Read
from ra_engine.validate.cells import MARK, PHYSICAL, Survey
from ra_engine.validate.constraints import constraint_failures
from ra_engine.validate.flow import Flow
from ra_engine.validate.inactive_lanes import sleeping_clobbers
from ra_engine.validate.obligations import Obligations
from ra_engine.validate.phis import phi_reads
from ra_engine.validate.reference_state import Names
from ra_engine.validate.structure import misnamed_operands, structure_failures, unreached_uses
from ra_engine.validate.trials import commuted_reads, overlaps_nothing_defined
from ra_engine.validate.unallocated import located_part, proven_uses
from ra_engine.validate.verdict import Failure, Kind, Verdict


class Holding(NamedTuple):
    """Bytes that a later read depends on. A file whose name starts with % stands for that value."""

    place: Location
    name: Location | None  # the reference's name that they should hold; None for a constant
    physical: bool
    holds: bool


class Validation:
    def __init__(self, snapshot: Snapshot, survey: Survey, names: Names) -> None:
        self._flow = flow = Flow(snapshot, names.snapshot)
        self._places = places = Places(snapshot, survey, names)
        for block in snapshot.blocks:
            if block.name in flow.order:
                flow.connect(block, places.run(block), names.exits.get(block.name, []))
        places.checking = False
        reads, vouched = phi_reads(places, flow)
        self._obligations = Obligations(places, flow, vouched)
        failures = [*structure_failures(places, flow), *constraint_failures(snapshot, names.target, flow)]
        if not any(failure.kind == Kind.CONTROL_FLOW for failure in failures):
            reads += places.reads + commuted_reads(places, flow, vouched)
            self._obligations.solve(reads)
            failures += self._wrong_reads(reads, failures)
            failures = [each for each in failures if not overlaps_nothing_defined(each, places, flow)]
            failures += sleeping_clobbers(places, flow, self._obligations)
            failing = {(failure.site, failure.operand) for failure in failures}
            failures += [
                each for each in misnamed_operands(places) if (each.site, each.operand) not in failing
            ]
            if places.is_own_reference:
                failures += unreached_uses(snapshot, flow, self._obligations.undefined_at_start)
        skipped = [block for block in snapshot.blocks if block.instructions and block.name not in flow.order]
        unread = sum(
            bool(use.value or use.location) for b in skipped for each in b.instructions for use in each.uses
        )
        self.verdict = Verdict(
            _in_listing_order(failures, survey),
            places.checked,
            places.unchecked + unread,
            tuple(block.name for block in skipped),
        )

    def _wrong_reads(self, reads: list[Read], known: list[Failure]) -> list[Failure]:
        if self._obligations.all_hold:
            return []
        wrong = [(read, found) for read in reads if (found := self._obligations.first_wrong_cell(read))]
        position = self._places.survey.positions
        wrong.sort(key=lambda each: (position[each[0].instruction.id], each[0].use, each[0].of_marks))
        reported = {(f.site.instruction, f.operand) for f in known if f.site and f.kind == Kind.PHI_LOCATION}
        explainer = Explainer(self._places, self._flow, self._obligations)
        failures = []
        for read, (index, pair) in wrong:
            if (read.instruction.id, read.use) not in reported:
                reported.add((read.instruction.id, read.use))
                failures.append(explainer.failure(read, index, pair))
        return failures

    def live_in(self, block: str) -> list[Holding]:
        """What reads depend on at a block's entry, its phis' results included, in runs of bytes."""
        places, names = self._places.cells, self._places.names.cells
        refuted = self._obligations.refuted.get(block, {})
        cells = [
            Holding(
                places.place(place), names.place(name) if name >= 0 else None, bool(place & PHYSICAL), holds
            )
            for name, place in self._obligations.at_entry.get(block, ())
            if place >= 0 and not place & MARK
            for holds in [(name, place) not in refuted]
        ]
        cells.sort(
            key=lambda each: (each.name.file if each.name else "", each.place, each.name or each.place)
        )
        runs: list[Holding] = []
        for cell in cells:
            if runs and cell == _next_cell(runs[-1], places.grain):
                last, size = runs[-1], runs[-1].place.size + places.grain
                runs[-1] = last._replace(
                    place=last.place.part(0, size), name=last.name and last.name.part(0, size)
                )
            else:
                runs.append(cell)
        return sorted(runs, key=lambda run: run.place)


def _next_cell(run: Holding, grain: int) -> Holding:
    size = run.place.size
    return Holding(
        run.place.part(size, grain), run.name and run.name.part(size, grain), run.physical, run.holds
    )


def _in_listing_order(failures: list[Failure], survey: Survey) -> tuple[Failure, ...]:
    if len(failures) > 1:
        position = survey.positions
        failures.sort(key=lambda failure: position.get(failure.site.instruction, -1) if failure.site else -1)
    return tuple(failures)


class Validator:
    """Keeps what it has worked out about the last reference, for the snapshots that share it."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._reference: tuple[Snapshot, Survey] | None = None
        self._names: Names | None = None

    def analyze(self, snapshot: Snapshot, reference: Snapshot) -> Validation:
        if self._reference is None or self._reference[0] is not reference:
            self._reference, self._names = (reference, Survey(reference)), None
        reference_survey = self._reference[1]
        survey = reference_survey if snapshot is reference else Survey(snapshot)
        lane_sizes = [file.size for file in self._target.files.values() if file.holder]
        grain = gcd(survey.grain, reference_survey.grain, *lane_sizes) or 1
        if self._names is None or grain % self._names.grain:
            self._names = Names(reference, reference_survey, self._target, grain)
        return Validation(snapshot, survey, self._names)

    def check(self, snapshot: Snapshot, reference: Snapshot) -> Verdict:
        if snapshot is reference and (uses := proven_uses(snapshot, self._target)) is not None:
            rest = located_part(snapshot)
            verdict = Validator(self._target).analyze(rest, rest).verdict
            if not verdict.failures:
                return Verdict((), uses + verdict.checked, verdict.unchecked)
        return self.analyze(snapshot, reference).verdict


def validate_function(function: Function) -> list[Verdict]:
    """A verdict for each snapshot."""
    validator = Validator(function.target)
    return [validator.check(snapshot, function.reference_of(snapshot)) for snapshot in function.snapshots]
