"""A recorded allocation, which cannot be repeated: it must keep the very same failure, and get no other.

Instructions are removed from the listings and their references alike, and none is rewritten. A read that
then fails for want of what was removed is marked as undefined in the reference, so any content will do.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from msgspec import structs

from ra_engine.explain.identity import failure_key
from ra_engine.explain.passes import checked_passes
from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.validate.failures import Kind
from radbg.bisect.passes import Failing, last_showing
from radbg.reduce.code_edits import removal
from radbg.reduce.delta_debugging import Case, Phase, Program
from radbg.reduce.flow_edits import JOIN_BLOCKS, bypassing, cutting
from radbg.reduce.rewriting import operands_in, with_undefined

_REPAIRS = 4  # a read that is silenced may uncover the next
_MOVES_KEPT = 8


class ListingCase(Case):
    """It keeps the first and the last pass that show the failure, with their references."""

    def __init__(self, failing: Failing) -> None:
        ends = failing, last_showing(failing)
        names = {name for end in ends for name in (end.snapshot.name, end.snapshot.reference)}
        snapshots = (snapshot for snapshot in failing.function.snapshots if snapshot.name in names)
        self.program = tuple(_bare(snapshot, failing.failure.kind, names) for snapshot in snapshots)
        self.kind, self.runs = ends[1].failure.kind, 0
        self._target = failing.function.target
        self._key = failure_key(failing.failure)
        self._kept = {number for end in ends for number in _essential(end)}
        self._present = self._kept_in(self.program)
        failures = self._failures(self.program)
        self._wanted = self._own(failures)
        self._known = [{(failure_key(failure), failure.kind) for failure in found} for found in failures]
        likely = self._kept.union(*map(_likely_needed, ends))
        of_blocks = bypassing(only_uniform=False), JOIN_BLOCKS, cutting(only_uniform=False)
        self.phases = [Phase((removal(kept), *of_blocks)) for kept in (likely, self._kept)]

    def accepted(self, program: Program) -> Program | None:
        """Other failures of the original may stay, where they cannot be silenced without ours."""
        if self._kept_in(program) != self._present:
            return None
        program, best = tuple(map(self._without_stale_rows, program)), None
        for _ in range(_REPAIRS):
            failures = self._failures(program)
            own = self._own(failures)
            # Among very many failures ours may go unexplained, so at first it need only be there.
            if list(map(bool, own)) != list(map(bool, self._wanted)):
                break
            if own == self._wanted and self._are_all_known(failures):
                best = program
            if not any(
                failure.operand is not None and failure_key(failure) != self._key
                for f in failures
                for failure in f
            ):
                break
            program = self._with_undefined_reads(program, failures)
        return best

    def _failures(self, program: Program) -> list[tuple[Explanation, ...]]:
        self.runs += 1
        return [checked.failures for checked in checked_passes(Function("", self._target, program))]

    def _are_all_known(self, failures: list[tuple[Explanation, ...]]) -> bool:
        passes = zip(failures, self._known, strict=True)
        return all(
            (failure_key(failure), failure.kind) in known for found, known in passes for failure in found
        )

    def _own(self, failures: list[tuple[Explanation, ...]]) -> list[set[Hashable]]:
        return [
            {
                (f.kind, f.cause and f.cause.instruction, f.place, f.expected, f.actual)
                for f in found
                if failure_key(f) == self._key
            }
            for found in failures
        ]

    def _kept_in(self, program: Program) -> list[set[int]]:
        return [
            {instruction.id for instruction in snapshot.instructions()} & self._kept for snapshot in program
        ]

    def _with_undefined_reads(self, program: Program, failures: list[tuple[Explanation, ...]]) -> Program:
        reads: dict[str, set[tuple[int, int]]] = {snapshot.name: set() for snapshot in program}
        for snapshot, found in zip(program, failures, strict=True):
            commuting = {instruction.id: instruction.commutes for instruction in snapshot.instructions()}
            for failure in found:
                if failure.site and failure.operand is not None and failure_key(failure) != self._key:
                    number, others = failure.site.instruction, commuting.get(failure.site.instruction, ())
                    indexes = (
                        others
                        if failure.operand in others and number not in self._kept
                        else [failure.operand]
                    )
                    reads[snapshot.reference or snapshot.name].update((number, index) for index in indexes)
        return tuple(with_undefined(snapshot, reads[snapshot.name]) for snapshot in program)

    def _without_stale_rows(self, snapshot: Snapshot) -> Snapshot:
        """Joins and merged definitions of what was removed go with it."""
        names = {operand.value.name for operand in operands_in(snapshot.blocks) if operand.value}
        ids = {instruction.id for instruction in snapshot.instructions()} | self._kept
        joins = snapshot.joins and {name: join for name, join in snapshot.joins.items() if name in names}
        groups = (
            structs.replace(
                group,
                own=tuple(number for number in group.own if number in ids),
                members=tuple(member for member in group.members if ids.issuperset(member.definitions)),
                ranges=(),
            )
            for group in snapshot.tables.merged or ()
        )
        merged = tuple(group for group in groups if group.own or group.members) or None
        return replace(snapshot, joins=joins, tables=structs.replace(snapshot.tables, merged=merged))


def _bare(snapshot: Snapshot, kind: str, names: set[str | None]) -> Snapshot:
    """With no decisions, and no table but one that is itself wrong."""
    tables = Tables(
        merged=snapshot.tables.merged if kind == Kind.STALE_MERGED_DEFINITION else None,
        affinities=snapshot.tables.affinities if kind == Kind.SPLIT_AFFINITY else None,
    )
    is_own = snapshot.reference == snapshot.name or snapshot.reference not in names
    return replace(snapshot, tables=tables, decisions=None, reference=None if is_own else snapshot.reference)


def _essential(failing: Failing) -> Iterator[int]:
    """The failing instruction, its cause, and the right value's definition."""
    failure = failing.failure
    yield from (site.instruction for site in (failure.site, failure.cause) if site)
    yield from failure.involved[:1]
    for snapshot in {failing.snapshot, failing.side.reference}:
        code = {instruction.id: instruction for instruction in snapshot.instructions()}
        definitions = {
            result.value.name: instruction
            for instruction in reversed(code.values())
            for result in instruction.defs
            if result.value
        }
        if failure.site and (reader := code.get(failure.site.instruction)):
            tied = tuple(use for use in reader.uses if use.tied is not None and failure.kind == Kind.TIED)
            wanted = tied if failure.operand is None else reader.uses[failure.operand : failure.operand + 1]
            yield from (
                definitions[use.value.name].id
                for use in wanted
                if use.value and use.value.name in definitions
            )
        cause = code.get(failure.cause.instruction) if failure.cause else None
        if cause and cause.role is Role.SPILL and not failure.involved:
            yield from _origins(cause, definitions)


def _likely_needed(failing: Failing) -> Iterator[int]:
    """What the explanation names, and in the reference all that passes the right value on."""
    failure = failing.failure
    yield from (*failure.involved, *(site.instruction for site in failure.sites))
    definitions: dict[Hashable, list[Instruction]] = defaultdict(list)
    work: list[Operand] = []
    for instruction in failing.side.reference.instructions():
        for result in instruction.defs:
            definitions[result.value or result.location].append(instruction)
        if failure.site and instruction.id == failure.site.instruction and failure.operand is not None:
            work += instruction.uses[failure.operand : failure.operand + 1]
    while work:
        use = work.pop()
        for definition in definitions.pop(use.value or use.location, ()):
            yield definition.id
            if definition.role is not Role.OPERATION:
                work += definition.uses


def _origins(store: Instruction, definitions: dict[str, Instruction]) -> Iterator[int]:
    """Back through moves. A slot with no name should hold what the store, late or elsewhere, stores."""
    instruction = store
    for _ in range(_MOVES_KEPT):
        names = (use.value.name for use in instruction.uses if use.value and not use.address)
        if not instruction.is_move or (name := next(names, None)) not in definitions:
            return
        instruction = definitions[name]
        yield instruction.id
