"""What the failure in view involves, for the panes to bring forward and mark."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ra_engine.explain.records import Explanation, Fact, Fate, Place
from ra_engine.ir.code import Instruction
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.validate import failures
from ra_engine.validate.failures import Failure, SplitAffinity
from radbg.debugger.answers import Span
from radbg.debugger.queries.positions import failing_uses, value_names
from radbg.debugger.state import Debugger

VICTIM: Span = ("✗ ", "bad")
CULPRIT: Span = ("! ", "warning")
ON_THE_WAY: Span = ("· ", "warning")
UNMARKED: Span = ("  ", "plain")
_SURVIVING = (Fate.INTACT, Fate.SURVIVES)


class Suspects(NamedTuple):
    """In each field, what is nearest to the cause comes first."""

    failure: Explanation
    locations: tuple[Location, ...]  # where it goes wrong, and through which the wrong data comes
    survivors: tuple[Location, ...]  # where the right value still is
    victims: tuple[str, ...]  # the names of the right value
    intruders: tuple[str, ...]  # and of what is there instead
    instructions: tuple[int, ...]

    @property
    def values(self) -> tuple[str, ...]:
        return *self.victims, *self.intruders

    def value_mark(self, name: str) -> Span:
        return VICTIM if name in self.victims else CULPRIT if name in self.intruders else UNMARKED

    def instruction_mark(self, id: int) -> Span:
        if self.failure.cause and id == self.failure.cause.instruction:
            return CULPRIT
        return ON_THE_WAY if id in self.instructions else UNMARKED


def suspects(debugger: Debugger) -> Suspects | None:
    """Of the last failure that the cursor stood on, while it is on an instruction that has a part in that."""
    last, snapshot = debugger.last_failure, debugger.snapshot
    if last is None or last[:2] != debugger.cursor[:2]:
        return None
    found = suspects_at(snapshot, last.position)
    is_walking = debugger.path_step and debugger.path_step[0] == debugger.cursor
    return (
        found
        if last == debugger.cursor or is_walking or debugger.instruction.id in found.instructions
        else None
    )


@lru_cache(8)
def suspects_at(snapshot: TracedSnapshot, position: int) -> Suspects:
    """Of the first failure there."""
    failure = snapshot.failures[snapshot.failures_at(position)[0]]
    mistake, broken = failure.mistake, failure.failure

    def instructions(ids: Iterable[int]) -> list[Instruction]:
        return list(filter(None, map(snapshot.instruction, ids)))

    def results(ids: Iterable[int]) -> list[str]:
        """Of an instruction with many, such as a parallel copy, only those in the places at stake."""
        return value_names(
            result
            for instruction in instructions(ids)
            for result in instruction.defs
            if len(instruction.defs) == 1 or not result.location or any(map(result.location.overlaps, wrong))
        )

    def located(places: Iterable[Place | None]) -> list[Location]:
        return [place.location for place in places if place and place.location.file in snapshot.target.files]

    facts: list[Fact[Any]] = [*filter(None, [mistake]), *failure.writers]
    wrong = located(
        [*(fact.place for fact in facts), failure.place, *(mistake.other_places if mistake else ())]
    )
    wrong += filter(None, [failure.location, broken.expected if isinstance(broken, SplitAffinity) else None])
    own = failing_uses(snapshot.instructions[position], failure)
    victims = value_names(filter(None, [failure.victim, failure.expected, *own]))
    named, rivals = _named_by(broken)
    victims += named
    writers = [fact.site.instruction for fact in failure.writers if fact.site]
    victims += results(failure.involved)
    intruders = value_names(fact.name for fact in (mistake, failure.actual) if fact and fact.name)
    intruders += (*results(writers), *rivals)
    others = [mistake.other.instruction] if mistake and mistake.other else []
    sites = [site.instruction for site in (failure.cause, *failure.sites) if site]
    return Suspects(
        failure=failure,
        locations=tuple(dict.fromkeys(wrong)),
        survivors=tuple(
            located(
                place
                for fact in failure.fate
                if fact.what in _SURVIVING
                for place in (fact.place, *fact.other_places)
            )
        ),
        victims=tuple(dict.fromkeys(victims)),
        intruders=tuple(name for name in dict.fromkeys(intruders) if name not in victims),
        instructions=tuple(dict.fromkeys([*sites, *others, *failure.involved])),
    )


def _named_by(failure: Failure) -> tuple[Sequence[str], Sequence[str]]:
    """The values that suffer from a broken rule, and those that they collide with."""
    match failure:
        case failures.SplitAffinity():
            return failure.members, ()
        case failures.AllocatorError():
            return failure.values, ()
        case failures.OverlappingResults(results=(victim, other)):
            return value_names([victim]), value_names([other])
        case failures.BrokenTie() | failures.EarlyClobber() | failures.MisplacedPhiSource():
            return value_names([failure.use]), value_names([failure.result])
        case failures.MisplacedOperand(actual=operand):
            return value_names([operand]), ()
    name = getattr(failure, "value", None)
    return [name] if isinstance(name, str) else [], ()
