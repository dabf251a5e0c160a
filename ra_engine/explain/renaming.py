"""Proposals for a listing in which a value has one location, and every use of its name follows that.

    %a@r1 = load                    %a@r3 = load
    %b@r1 = add            =>       %b@r1 = add
    phi@r3 %a@r1                    phi@r3 %a@r3

There a wrong location shows in the definition and all its uses alike, so no change to one operand cures it.
These are tried only where no other proposal does, and they leave the cause as it is.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from ra_engine.explain.counterexample import Definition, ExplainContext
from ra_engine.explain.editing import Editor, relocated
from ra_engine.explain.proposals import Proposal
from ra_engine.explain.records import Change, Explanation, Fact, Mistake, Place
from ra_engine.ir.code import PHI, Instruction
from ra_engine.ir.target import Location

_MOST_READERS = 16
_FREE_LOCATIONS_TRIED = 8


class Renaming:
    def __init__(self, editor: Editor, context: ExplainContext) -> None:
        self._editor, self._context = editor, context

    def proposals(self, failure: Explanation) -> Iterator[Proposal]:
        """For the cause's results, and for the value that it deprives."""
        context, cause = self._context, failure.cause
        if cause is None or cause.in_reference or cause.instruction not in context.positions:
            return
        mistake = failure.mistake or Fact(Mistake.BREAKS_RULE, cause)
        for operand in (*self._editor.instruction(cause.instruction).defs[:2], failure.victim):
            makers = context.definitions_of(operand)
            if len(makers) == 1 and makers[0].instruction.role is not PHI:
                yield from self._moved(makers[0], mistake)

    @cached_property
    def _readers(self) -> dict[str, list[tuple[Instruction, int]]]:
        readers = defaultdict(list)
        for instruction in self._context.allocated.survey.instructions:
            for index, use in enumerate(instruction.uses):
                if use.value:
                    readers[use.value.name].append((instruction, index))
        return readers

    def _moved(self, maker: Definition, mistake: Fact[Mistake]) -> Iterator[Proposal]:
        instruction, result, site = maker
        old, readers = result.location, self._readers[result.value.name] if result.value else []
        if not (old and 0 < len(readers) <= _MOST_READERS) or result.fixed:
            return
        if any(reader.uses[at].location != old for reader, at in readers):
            return
        index = instruction.defs.index(result)
        demanded = [use.location for use in instruction.uses if use.tied == index]
        demanded += [
            reader.defs[0].location if reader.role is PHI else reader.uses[at].fixed for reader, at in readers
        ]
        end = max(self._context.positions[reader.id] for reader, _ in readers)
        passed = self._editor.following(instruction)[: max(0, end - self._context.positions[instruction.id])]
        busy = {
            place
            for code in passed
            for place in (*code.clobbers, *(at.location for at in code.defs))
            if place
        }
        free = islice(self._editor.free_locations(old, busy, site.block), _FREE_LOCATIONS_TRIED)
        members = self._context.target.members.get(result.cls or "", frozenset())
        unused = sorted(members - self._context.allocated.survey.locations - busy)[:1]
        places: list[Location] = list(filter(None, demanded)) or [
            *self._editor.empty_slots(old),
            *free,
            *unused,
        ]
        for new in dict.fromkeys(place.part(0, old.size) for place in places if not place.overlaps(old)):
            changed = {instruction.id: relocated(instruction, {index: new})}
            for reader, at in readers:
                changed[reader.id] = relocated(changed.get(reader.id, reader), uses={at: new})
            yield Proposal(
                Fact(Change.REASSIGN, site, Place(old), other_places=(Place(new),), count=len(changed) - 1),
                tuple(map(self._editor.replacing, changed.values())),
                mistake,
                cost=3,
                group=(Change.REASSIGN, instruction.id),
            )
