"""The values of an allocated listing, under the names that the reference and the source give them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from ra_engine.explain.spills.flow import UNKNOWN
from ra_engine.explain.spills.ranges import Allocation, SpillRange
from ra_engine.explain.spills.records import Term
from ra_engine.ir.code import Instruction
from ra_engine.ir.target import Location
from ra_engine.ir.text.write import value_text

_MOST_INPUTS = 3
_FARTHEST_INPUT = 4  # operations between a temporary and a variable that it is said to come from


class Terms:
    def __init__(self, allocation: Allocation) -> None:
        self._allocation, self._source = allocation, allocation.function.source
        self._names: dict[int, dict[str, None]] = defaultdict(dict)
        self._places: dict[int, Location] = {}
        flow = allocation.values
        for step in (step for steps in flow.steps.values() for step in steps):
            code, nodes = step.instruction, step.defs + step.uses
            for node, operand, value in zip(
                nodes, code.defs + code.uses, allocation.named(code), strict=False
            ):
                if node != UNKNOWN and operand.location:
                    self._places.setdefault(flow.values[node], operand.location)
                    if value:
                        self._names[flow.values[node]][value.name] = None
        self._named = cache(self._term)

    def of_values(self, values: Iterable[int]) -> tuple[Term, ...]:
        """Of a value in several registers, only the first one's number has a name."""
        terms = (
            self._of(self._names[value], self._places[value]) for value in values if value in self._places
        )
        return tuple(dict.fromkeys(terms))

    def of_range(self, spill: SpillRange) -> Term:
        own = (access.operand.value for access in spill.accesses)
        held = [name for value in spill.values for name in self._names[value]]
        return self._of([*(value.name for value in own if value and value.name in held), *held], spill.extent)

    def _of(self, names: Iterable[str], place: Location) -> Term:
        terms = [self._named(name) for name in dict.fromkeys(names)]
        fallback = terms[0] if terms else Term(self._allocation.target.describe(place))
        return next((term for term in terms if term.variable), fallback)

    @cached_property
    def _makers(self) -> dict[str, list[Instruction]]:
        makers = defaultdict(list)
        for instruction in self._allocation.reference.instructions():
            for value in {result.value.name for result in instruction.defs if result.value}:
                makers[value].append(instruction)
        return makers

    def _term(self, name: str) -> Term:
        variables, lines = self._source.variables, self._source.lines
        if name in variables or not (variables or lines):
            return Term(value_text(name), next(iter(variables.get(name, ())), None))
        inputs: dict[str, None] = {}
        seen, frontier = {name}, [name]
        for _ in range(_FARTHEST_INPUT):
            uses = (use for made in frontier for maker in self._makers[made] for use in maker.uses)
            read = [found for use in uses if use.value and (found := use.value.name) not in seen]
            seen.update(read)
            inputs |= {variables[found][0]: None for found in read if variables.get(found)}
            frontier = [found for found in dict.fromkeys(read) if found not in variables]
        line = next((lines[maker.id] for maker in self._makers[name] if maker.id in lines), None)
        return Term(value_text(name), None, tuple(inputs)[:_MOST_INPUTS], line)
