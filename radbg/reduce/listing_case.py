"""A recorded allocation, which cannot be repeated: it must keep the very same failure, and get no other.

Instructions are removed from the listings and their references alike, and none is rewritten. A read that
then fails for want of what was removed is marked as undefined in the reference, so any content will do.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from ra_engine.explain.identity import FailureKey, failure_key
from ra_engine.explain.passes import checked_passes
from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.run import Function, Snapshot
from ra_engine.validate.failures import Kind
from radbg.bisect.passes import Failing, last_showing
from radbg.reduce.annotations import Annotations
from radbg.reduce.code_edits import removal
from radbg.reduce.delta_debugging import Case, Phase, Program
from radbg.reduce.flow_edits import JOIN_BLOCKS, bypassing, cutting
from radbg.reduce.rewriting import with_undefined

_REPAIRS = 4  # a read that is silenced may uncover the next
_MOVES_KEPT = 8
_Other = tuple[str, FailureKey, str]  # a failure with its pass and its kind


class ListingCase(Case):
    """It keeps the first and the last pass that show the failure, with their references."""

    def __init__(self, failing: Failing) -> None:
        ends = failing, last_showing(failing)
        names = {name for end in ends for name in (end.snapshot.name, end.snapshot.reference)}
        snapshots = (
            replace(
                snapshot,
                reference=snapshot.reference if snapshot.reference in names - {snapshot.name} else None,
            )
            for snapshot in failing.function.snapshots
            if snapshot.name in names
        )
        self._annotations = {snapshot.name: Annotations(snapshot, failing.failure) for snapshot in snapshots}
        self.program = tuple(annotations.snapshot for annotations in self._annotations.values())
        self.first, self.kind = (failing.snapshot.name, failing.failure.kind), ends[1].failure.kind
        self.runs = 0
        self._target = failing.function.target
        self._key = failure_key(failing.failure)
        self._kept = {number for end in ends for number in _essential(end)}
        self._present = self._kept_in(self.program)
        self._wanted, self._known = self._own_and_others(self.program)
        likely = self._kept.union(*map(_likely_needed, ends))
        of_blocks = bypassing(only_uniform=False), JOIN_BLOCKS, cutting(only_uniform=False)
        self.phases = [Phase((removal(kept), *of_blocks)) for kept in (likely, self._kept)]

    def accepted(self, program: Program) -> Program | None:
        """Other failures of the original may stay, where they cannot be silenced without ours."""
        if self._kept_in(program) != self._present:
            return None
        program = tuple(self._annotations[snapshot.name].trimmed(snapshot) for snapshot in program)
        best = None
        for _ in range(_REPAIRS):
            own, others = self._own_and_others(program)
            # Among very many failures ours may go unexplained, so at first it need only be there.
            if own.keys() != self._wanted.keys():
                break
            if own == self._wanted and others <= self._known:
                best = program
            if not (reads := self._wrong_reads(program, others)):
                break
            program = tuple(with_undefined(snapshot, reads[snapshot.name]) for snapshot in program)
        return best

    def _own_and_others(self, program: Program) -> tuple[dict[str, set[Hashable]], set[_Other]]:
        """What is found about our failure in each pass, and the other failures."""
        self.runs += 1
        own: dict[str, set[Hashable]] = defaultdict(set)
        others = set()
        for checked in checked_passes(Function("", self._target, program)):
            for failure in checked.failures:
                if failure_key(failure) == self._key:
                    own[checked.name].add(_findings(failure))
                else:
                    others.add((checked.name, failure_key(failure), failure.kind))
        return own, others

    def _kept_in(self, program: Program) -> list[set[int]]:
        return [{code.id for code in snapshot.instructions()} & self._kept for snapshot in program]

    def _wrong_reads(self, program: Program, failures: set[_Other]) -> dict[str, set[tuple[int, int]]]:
        """By the pass that is their reference. Operands that commute go together."""
        reads: dict[str, set[tuple[int, int]]] = defaultdict(set)
        for snapshot in program:
            commuting = {
                code.id: code.commutes for code in snapshot.instructions() if code.id not in self._kept
            }
            for name, (number, use), _ in failures:
                if name == snapshot.name and number is not None and isinstance(use, int):
                    uses = commuting[number] if use in commuting.get(number, ()) else [use]
                    reads[snapshot.reference or name].update((number, index) for index in uses)
        return reads


def _findings(failure: Explanation) -> Hashable:
    cause, decision = failure.cause, failure.blame.decision
    blame = cause and cause.instruction, decision and decision.number
    return failure.kind, failure.place, failure.expected, failure.actual, blame


def _essential(failing: Failing) -> Iterator[int]:
    """The failing instruction, its cause, and the right value's definition."""
    failure = failing.failure
    yield from (site.instruction for site in (failure.site, failure.cause) if site)
    yield from failure.involved[:1]
    for snapshot in {failing.snapshot, failing.side.reference}:
        for use in _failing_uses(failure, snapshot):
            yield from islice(_suppliers([use] if use.value else [], snapshot), 1)
    # A slot with no name should hold what the store, late or elsewhere, stores.
    store = failing.checked.instruction(failure.cause.instruction) if failure.cause else None
    if store and store.role is Role.SPILL and not failure.involved:
        stored = (use for use in store.uses if use.value and not use.address)
        yield from islice(_suppliers(stored, failing.snapshot), _MOVES_KEPT)


def _likely_needed(failing: Failing) -> Iterator[int]:
    """What the explanation names, and in the reference all that passes the right value on."""
    failure, reference = failing.failure, failing.side.reference
    yield from (*failure.involved, *(site.instruction for site in failure.sites))
    yield from _suppliers(_failing_uses(failure, reference), reference)


def _failing_uses(failure: Explanation, snapshot: Snapshot) -> Iterator[Operand]:
    for reader in snapshot.instructions():
        if failure.site and reader.id == failure.site.instruction:
            for index, use in enumerate(reader.uses):
                if index == failure.operand or (failure.kind == Kind.TIED and use.tied is not None):
                    yield use


def _suppliers(uses: Iterable[Operand], snapshot: Snapshot) -> Iterator[int]:
    """Their definitions on any path, and back from there through moves and phis, the nearest first."""
    definitions: dict[Hashable, list[Instruction]] = defaultdict(list)
    for instruction in snapshot.instructions():
        for result in instruction.defs:
            definitions[result.value or result.location].append(instruction)
    work = list(uses)
    for use in work:
        for definition in definitions.pop(use.value or use.location, ()):
            yield definition.id
            work += definition.uses if definition.role is not Role.OPERATION else ()
