"""Single changes for a failure that takes no path: an instruction breaks a rule by itself."""

from collections.abc import Iterator

from msgspec import structs

from ra_engine.explain.counterexample import ExplainContext
from ra_engine.explain.editing import Editor, relocated
from ra_engine.explain.proposals import Proposal, reassignments, restorations
from ra_engine.explain.records import Change, Fact, Mistake, Place
from ra_engine.ir.code import PHI, Instruction, Operand, Role
from ra_engine.ir.target import Location
from ra_engine.validate.failures import (
    AlteredOperation,
    BrokenTie,
    EarlyClobber,
    Failure,
    Kind,
    MisplacedOperand,
    MisplacedPhiSource,
    MissingOperation,
    OverlappingResults,
    Site,
)

_MISPLACEMENTS = MisplacedPhiSource | BrokenTie | EarlyClobber | MisplacedOperand | OverlappingResults


def rule_proposals(failure: Failure, editor: Editor, context: ExplainContext) -> Iterator[Proposal]:
    if failure.site is None:
        return
    if isinstance(failure, MissingOperation):
        yield from restorations(failure.site, {}, editor, context)
    elif isinstance(failure, AlteredOperation):
        yield from _as_in_reference(editor.instruction(failure.site.instruction), editor, context)
    elif isinstance(failure, _MISPLACEMENTS):
        instruction = editor.instruction(failure.site.instruction)
        if _is_too_wide(failure, context):
            return
        yield from _demanded_locations(failure, instruction, editor)
        yield from _moves_to_fixed(instruction, editor, context)
        if instruction.role is PHI and isinstance(failure, OverlappingResults):
            yield from _phis_in_place(instruction, editor, context)
        for index in range(len(instruction.defs))[:2]:
            yield from reassignments(
                editor, instruction, index, Fact(Mistake.BREAKS_RULE, failure.site), set()
            )


def _demanded_locations(failure: Failure, instruction: Instruction, editor: Editor) -> Iterator[Proposal]:
    """A fixed operand goes to its register, and either end of a tie or of a phi's edge to the other."""
    results = [(index, result.fixed) for index, result in enumerate(instruction.defs)]
    results += [(use.tied, use.location) for use in instruction.uses if use.tied is not None]
    uses = {
        index: use.fixed or (None if use.tied is None else instruction.defs[use.tied].location)
        for index, use in enumerate(instruction.uses)
    }
    if isinstance(failure, MisplacedPhiSource) and failure.operand is not None:
        results.append((0, failure.use.location))
        uses[failure.operand] = failure.result.location
    for index, right in results:
        yield from _moved(instruction, index, right, editor, is_result=True)
    for index, right in uses.items():
        yield from _moved(instruction, index, right, editor, is_result=False)


def _is_too_wide(failure: Failure, context: ExplainContext) -> bool:
    """An access to more memory than its value has, which no other slot cures."""
    if not (isinstance(failure, MisplacedOperand) and failure.kind == Kind.BOUNDS and failure.location):
        return False
    is_slot = context.target.files[failure.location.file].is_memory
    return is_slot and failure.location.size > failure.actual.size


def _moves_to_fixed(reader: Instruction, editor: Editor, context: ExplainContext) -> Iterator[Proposal]:
    """The move that was added for a fixed operand goes to that register, and the operand with it."""
    for index, use in enumerate(reader.uses):
        maker = context.added_move_to(use) if use.fixed else None
        if maker and use.fixed and use.location and not use.fixed.overlaps(use.location):
            right, wrong = use.fixed.part(0, use.location.size), Place(use.location)
            changed = relocated(maker.instruction, {0: right}), relocated(reader, uses={index: right})
            yield Proposal(
                Fact(Change.REASSIGN, maker.site, wrong, other_places=(Place(right),), count=1),
                tuple(map(editor.replacing, changed)),
                Fact(Mistake.PLACES_OPERAND, maker.site, wrong, use),
                cost=1.2,
            )


def _phis_in_place(phi: Instruction, editor: Editor, context: ExplainContext) -> Iterator[Proposal]:
    """Of the phis that collide, one may belong where its sources are."""
    taken = phi.defs[0].location
    for other in context.flow.blocks[editor.site(phi).block].instructions:
        if other.role is PHI and taken and (location := other.defs[0].location) and location.overlaps(taken):
            for right in dict.fromkeys(use.location for use in other.uses):
                yield from _moved(other, 0, right, editor, is_result=True)


def _moved(
    instruction: Instruction, index: int, right: Location | None, editor: Editor, is_result: bool
) -> Iterator[Proposal]:
    location = (instruction.defs if is_result else instruction.uses)[index].location
    if right and location and (location.file, location.start) != (right.file, right.start):
        places, site = {index: right.part(0, location.size)}, editor.site(instruction)
        changed = relocated(instruction, places) if is_result else relocated(instruction, uses=places)
        what = Change.RESULT if is_result else Change.USE
        change = Fact(what, site, Place(location), other_places=(Place(places[index]),))
        yield Proposal(change, (editor.replacing(changed),), Fact(Mistake.BREAKS_RULE, site), cost=1)


def _as_in_reference(altered: Instruction, editor: Editor, context: ExplainContext) -> Iterator[Proposal]:
    """All that was not the allocator's to choose goes back: the signature, constants and bare registers."""
    known = context.reference.expectations[altered.id if altered.origin is None else altered.origin]
    original, site = known.instruction, editor.site(altered)
    is_reshaped = (len(altered.defs), len(altered.uses)) != (len(original.defs), len(original.uses))
    if is_reshaped and altered.role is not Role.OPERATION:  # a move's or a phi's operands go in pairs
        return

    def restored(ours: tuple[Operand, ...], theirs: tuple[Operand, ...]) -> tuple[Operand, ...]:
        allocated = iter(own for own in ours if own.value)
        if len(ours) != len(theirs):
            return tuple(next(allocated, other) if other.value else other for other in theirs)
        return tuple(own if other.value else other for own, other in zip(ours, theirs, strict=True))

    defs, uses = restored(altered.defs, original.defs), restored(altered.uses, original.uses)
    changed = structs.replace(
        altered, signature=original.signature, clobbers=original.clobbers, defs=defs, uses=uses, text=None
    )
    if all(operand.location for operand in defs + uses if operand.value) == all(
        operand.location for operand in altered.defs + altered.uses if operand.value
    ):
        change = Fact(Change.AS_IN_REFERENCE, site, other=Site.of(original, known.block, True))
        yield Proposal(change, (editor.replacing(changed),), Fact(Mistake.BREAKS_RULE, site), cost=1)
