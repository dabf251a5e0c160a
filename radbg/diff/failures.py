"""Which failures two runs share: those at the same operand of aligned instructions."""

from collections.abc import Hashable
from typing import NamedTuple

from ra_engine.explain.identity import failure_key
from ra_engine.explain.passes import checked_passes
from ra_engine.ir.matching import Matching
from ra_engine.ir.run import Function, Snapshot
from ra_engine.report import Finding, findings_in
from radbg.diff.alignment import Align, aligner
from radbg.diff.counterparts import counterpart, find_pass


class FailureChanges(NamedTuple):
    fixed: list[Finding]
    remaining: list[Finding]  # as the right side shows them
    introduced: list[Finding]


def findings(function: Function, only: Snapshot | None = None) -> list[Finding]:
    passes = checked_passes(function)
    return findings_in(function, [checked for checked in passes if only in (None, checked.snapshot)])


def compare_failures(
    left: Function,
    right: Function,
    passes: tuple[Snapshot, Snapshot] | None = None,
    align: Align | None = None,
) -> FailureChanges:
    ours, theirs = findings(left, passes and passes[0]), findings(right, passes and passes[1])
    if not ours or not theirs:
        return FailureChanges(ours, [], theirs)
    aligned = align or aligner(left, right)

    def key_on_the_right(finding: Finding) -> Hashable:
        site, key = finding.failure.site, failure_key(finding.failure)
        if site is None:
            return key
        snapshot = find_pass(left, finding.last_pass)
        other = passes[1] if passes else counterpart(snapshot, left, right) or right.snapshots[-1]
        if site.in_reference:
            snapshot, other = left.reference_of(snapshot), right.reference_of(other)
        entry = aligned(snapshot, other).instructions.get(site.instruction)
        return entry and (entry.instruction.id, key[1])

    matching = Matching([*map(key_on_the_right, ours)], [failure_key(finding.failure) for finding in theirs])
    matching.pair_by_rank(lambda key: key)
    partners = matching.partner_indexes()
    staying = set(partners)
    return FailureChanges(
        [finding for index, finding in enumerate(ours) if index not in staying],
        [finding for finding, partner in zip(theirs, partners, strict=True) if partner is not None],
        [finding for finding, partner in zip(theirs, partners, strict=True) if partner is None],
    )
