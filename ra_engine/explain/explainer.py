"""From a failure to its record: what is there, who wrote it, where the right value went, and the cause."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from ra_engine.explain.counterexample import Counterexample, ExplainContext
from ra_engine.explain.identity import failure_key
from ra_engine.explain.mistakes import Diagnosis
from ra_engine.explain.records import Content, Explanation, Fact, Fate, Mistake, Place, Writer
from ra_engine.explain.repairs import RepairSearch
from ra_engine.explain.replay import Write
from ra_engine.ir.code import Instruction, Operand, Role
from ra_engine.ir.copies import place_of
from ra_engine.validate.failures import (
    Failure,
    Kind,
    MisplacedOperand,
    MisplacedPhiSource,
    Site,
    StaleMergedDefinition,
    WrongRead,
)
from ra_engine.validate.terms import GARBAGE
from ra_engine.validate.validator import Validation, Validator
from ra_engine.validate.wrong_reads import Refutation

# Each explanation replays a path, which may be as long as the function. Later wrong reads are only listed.
MAX_EXPLAINED = 200
_EXAMPLES_KEPT = 8
_LONGEST_CHAIN = 6  # moves that an explanation lists
_MOVES = {Role.RELOAD: Writer.RELOAD, Role.SPILL: Writer.SPILL}


class Explainer:
    """Explains one pass's failures, in their order and with no blame yet."""

    def __init__(self, validation: Validation) -> None:
        self._context = ExplainContext(validation)
        self._failures = validation.failures
        self._example = lru_cache(_EXAMPLES_KEPT)(
            lambda index: Counterexample(self._context, self._refutation(index))
        )

    def explanations(self, earlier: Iterable[Explanation] = ()) -> list[Explanation]:
        """`earlier` are the failures of the pass before."""
        first = [self._explained(index) for index in range(len(self._failures))[:MAX_EXPLAINED]]
        listed = [self._listed(index) for index in range(len(self._failures))[MAX_EXPLAINED:]]
        if self._context.allocated.is_own_reference:
            twin = self._twin(first)
            repaired = {failure_key(found): found for found in twin.explanations()} if twin else {}
            return [*(_with_repairs_of(repaired.get(failure_key(own)), own) for own in first), *listed]
        search = RepairSearch(self._context, first, self._example, earlier)
        search.search_first()
        return [*map(search.repaired, range(len(first))), *listed]

    def in_full(self, index: int) -> Explanation:
        """One that `explanations` did not get to, however long it takes."""
        indexes = list(dict.fromkeys([index, *range(len(self._failures))[:MAX_EXPLAINED]]))
        failures = [self._explained(index), *map(self._listed, indexes[1:])]
        if self._context.allocated.is_own_reference:
            twin = self._twin(failures[:1])
            keys = list(map(failure_key, twin._failures if twin else ()))
            key = failure_key(failures[0])
            return _with_repairs_of(
                twin.in_full(keys.index(key)) if twin and key in keys else None, failures[0]
            )
        search = RepairSearch(self._context, failures, lambda _: self._example(index))
        search.search(0)
        return search.repaired(0)

    def _twin(self, failures: Iterable[Explanation]) -> "Explainer | None":
        """To edit a listing that is its own reference would change the program, so a copy of it is edited."""
        if not any(isinstance(found.failure, WrongRead) and found.location for found in failures):
            return None
        snapshot = self._context.allocated.reference.snapshot
        return Explainer(Validator(self._context.target).analyze(replace(snapshot), snapshot))

    def _refutation(self, index: int) -> Refutation:
        failure = self._failures[index]
        assert failure.site and failure.operand is not None
        return self._context.validation.refutations[failure.site.instruction, failure.operand]

    def _listed(self, index: int) -> Explanation:
        """All that takes no path."""
        failure, context = self._failures[index], self._context
        if not isinstance(failure, WrongRead):
            return Explanation(failure, mistake=_rule_mistake(failure, context))
        read = self._refutation(index).read
        use = read.instruction.uses[read.use]
        if cells := context.allocated.cells_of(use):
            return Explanation(failure, place=context.place(use, cells[0]), expected=failure.expected)
        return Explanation(failure, actual=Fact(Content.VALUE, name=use), expected=failure.expected)

    def _explained(self, index: int) -> Explanation:
        listed = self._listed(index)
        return _on_path(listed, self._example(index)) if isinstance(listed.failure, WrongRead) else listed


def _with_repairs_of(twin: Explanation | None, failure: Explanation) -> Explanation:
    if twin is None or not isinstance(failure.failure, WrongRead):
        return failure
    if twin.suspect is None:
        return structs.replace(failure, repairs=twin.repairs)
    return structs.replace(failure, repairs=twin.repairs, mistake=twin.mistake, suspect=failure.mistake)


def _rule_mistake(failure: Failure, context: ExplainContext) -> Fact[Mistake] | None:
    """Where another instruction than the failing one is to blame."""
    match failure:
        case StaleMergedDefinition(site=site):
            block = site.block if site else context.flow.entry
            return Fact(Mistake.STALE_ENTRY, Site(failure.deleted, block, in_reference=True))
        case MisplacedPhiSource(use=use) if use.value and use.location:  # a phi emits no code
            for maker in reversed(context.definitions_by_name[use.value.name]):
                if maker.operand.location == use.location:
                    return Fact(Mistake.PLACES_PHI_SOURCE, maker.site, Place(use.location), use)
        case MisplacedOperand(kind=Kind.FIXED, actual=use) if failure.operand is not None:
            if (move := context.added_move_to(use)) and use.location:
                return Fact(Mistake.PLACES_OPERAND, move.site, Place(use.location), use)
        case MisplacedOperand(kind=Kind.BOUNDS, operand=None, site=Site() as site):
            return _in_wider_file(
                context.allocated.survey.instructions[context.positions[site.instruction]], context
            )
    return None


def _in_wider_file(store: Instruction, context: ExplainContext) -> Fact[Mistake] | None:
    """A spill that overruns its slot because its value is in another file than its class has."""
    for use in store.uses[:1] if store.role is Role.SPILL else ():
        if use.value and use.location and context.target.classes[use.value.cls].file != use.location.file:
            for maker in context.definitions_of(use):
                return Fact(Mistake.PLACES_IN_WIDER_FILE, maker.site, Place(use.location), use)
    return None


def _on_path(listed: Explanation, example: Counterexample) -> Explanation:
    diagnosis, read = Diagnosis(example), example.read
    found = structs.replace(
        listed,
        expected=example.expected,
        actual=listed.actual or _actual(example),
        path=example.path,
        mistake=diagnosis.mistake(),
        victim=diagnosis.victim.operand if example.readers else None,
    )
    if example.is_undefined_name:
        return structs.replace(found, actual=Fact(Content.UNDEF))
    if read.of_marks:
        is_torn = listed.kind == Kind.TORN_SLOT
        is_stored_elsewhere = not is_torn and example.is_shared_with_a_right_path(len(example.events))
        return structs.replace(
            found,
            reloaded=next((result for result in read.instruction.defs if result.value), None),
            actual=found.actual if is_torn or example.chain else Fact(Content.UNDEF),
            writers=(Fact(Writer.STORED_ON_OTHER_PATHS),) if is_stored_elsewhere else (),
        )
    involved = (
        example.write_at(time, cell).instruction.id for time, cell in example.timeline.gains if time >= 0
    )
    return structs.replace(
        found,
        writers=tuple(_writers(example)),
        fate=tuple(_fate(example)),
        involved=tuple(dict.fromkeys(involved)),
    )


def _actual(example: Counterexample) -> Fact[Content]:
    """What the place holds, looking through moves as far as the last phi or operation."""
    if not example.chain or example.chain[-1].term >= 0:
        return Fact(Content.ENTRY_VALUE, place=example.argument) if example.argument else Fact(Content.UNDEF)
    if moves := example.truncating_moves:
        return Fact(Content.LOW_PART, part=(0, min(move.source.size for move in moves if move.source)))
    phis = (write for write in example.chain if write.instruction.role is Role.PHI)
    others = (phi for phi in phis if phi.instruction is not example.read.instruction)
    paired = (phi for phi in others if example.context.allocated.partner(phi.instruction, phi.site.block))
    return _content(example, next(paired, example.chain[-1]))


def _content(example: Counterexample, write: Write) -> Fact[Content]:
    if write.source and write.source.constant is not None and write.instruction.role is not Role.PHI:
        return Fact(Content.VALUE, name=write.source)
    name = example.written_name(write)
    if name is None:
        return Fact(Content.LEFTOVER, write.site)
    if write.term == GARBAGE and write.instruction.role is Role.OPERATION:
        return Fact(Content.UNPAIRED_RESULT, write.site)
    if write.term == example.right_term:
        return Fact(Content.EARLIER_ITERATION, name=name)
    if example.origin and example.origin.instruction.id == write.instruction.id:
        return Fact(Content.OTHER_PART if len(write.instruction.defs) == 1 else Content.VALUE, name=name)
    return Fact(
        Content.OLDER_DEFINITION if _is_same_name(name, example.expected) else Content.VALUE, name=name
    )


def _is_same_name(one: Operand, other: Operand) -> bool:
    return place_of(structs.replace(one, location=None)) == place_of(structs.replace(other, location=None))


def _writers(example: Counterexample) -> Iterator[Fact[Writer]]:
    """Back from the read through the moves that brought the wrong data."""
    moves = example.truncating_moves
    chain = [*example.chain[:-1], *moves] if moves else example.chain
    for depth, write in enumerate(chain):
        if _LONGEST_CHAIN <= depth < len(chain) - 1:
            continue
        place = example.written_place(write)
        if write.term >= 0:
            if (source := example.context.place(write.source, write.term)) != place:
                yield Fact(
                    _MOVES.get(write.instruction.role, Writer.COPY), write.site, place, other_places=(source,)
                )
        elif write.definition is None:
            yield Fact(Writer.CLOBBER, write.site, example.read_place(example.readers[depth]))
        elif name := _content(example, write).name:
            yield Fact(Writer.DEFINITION, write.site, place, name)
        else:
            yield Fact(Writer.NAMELESS_DEFINITION, write.site, place)
    if len(example.readers) > len(example.chain) and not example.argument:
        yield Fact(Writer.NOTHING, example.readers[-1].site, example.read_place(example.readers[-1]))


def _fate(example: Counterexample) -> Iterator[Fact[Fate]]:
    def is_home(place: Place, name: Operand | None) -> bool:
        """A value with no register yet is its own place."""
        return bool(name and name.value and place.location.file == f"%{name.value.name}")

    timeline = example.timeline
    if not timeline.gains:
        return
    if timeline.gains[0][0] >= 0:
        first = example.write_at(*timeline.gains[0])
        name, place = example.written_name(first), example.written_place(first)
        other_name = name if name and not _is_same_name(name, example.expected) else None
        yield Fact(Fate.DEFINED if is_home(place, name) else Fate.PLACED, first.site, place, other_name)
    if held := timeline.holders(len(example.events)):
        places, newest = example.holder_places(held), max(held, key=held.__getitem__)
        site = example.write_at(held[newest], newest).site if held[newest] >= 0 else None
        is_intact = len(places) == 1 and is_home(places[0], example.expected)
        yield Fact(Fate.INTACT if is_intact else Fate.SURVIVES, site, other_places=places)
    else:
        time, cell = timeline.losses[-1]
        [place] = example.holder_places({cell: timeline.holders(time)[cell]})
        yield Fact(Fate.LOST, example.write_at(time, cell).site, place)
