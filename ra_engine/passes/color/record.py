"""Each step of a coloring round as a decision: pushes, pops, spills and splits."""

from collections.abc import Iterable, Sequence
from functools import cache

from ra_engine.analysis.masks import lowest
from ra_engine.ir.code import Instruction, Value
from ra_engine.ir.tables import GraphNode, Neighbor
from ra_engine.ir.target import Location
from ra_engine.passes.color.nodes import Node, Web
from ra_engine.passes.color.rounds import Round
from ra_engine.passes.color.select import Pop
from ra_engine.passes.color.simplify import Push
from ra_engine.passes.color.spill_choice import Candidate, Spill
from ra_engine.passes.color.walk import Stop, place_name
from ra_engine.passes.context import Context
from ra_engine.plurals import counted

_HOLDERS_NAMED = 4


class Record:
    def __init__(self, context: Context, state: Round) -> None:
        self._decide, self._definitions = context.decide, state.intervals.definitions
        self._describe = cache(context.target.describe)
        self._pushes: dict[Node, int] = {}  # the numbers of their decisions
        self._pops: dict[Web, int] = {}

    def push(self, push: Push, graph: str) -> None:
        node, degree, limit = push
        text, other = f"push {with_joined(node.values)}", ""
        weight = "it cannot be spilled" if node.weight is None else f"its weight is {node.weight:g}"
        if degree < limit:
            reason = f"its degree {degree} is below its limit {limit}; {weight}"
        elif node.weight is None:
            reason = f"its degree {degree} is not below its limit {limit}, but {weight}"
        else:
            text, other = f"{text} as a spill candidate", "push another candidate"
            reason = (
                "no node that can be spilled has a degree below its limit, and it has the least weight "
                f"for its degree: weight {node.weight:g}, degree {degree}, limit {limit}"
            )
        figures = GraphNode(graph, degree, limit, node.weight, live=tuple(node.ranges))
        self._pushes[node] = self._decide(
            "simplify", text, other, reason, node.values[:1], node=figures
        ).number

    def pop(self, pop: Pop) -> None:
        is_whole = len(pop.webs) == len(pop.node.webs)
        values = pop.node.values if is_whole else pop.webs[0].values
        reasons = [self._holding(pop.holders, pop.taken)]
        if not is_whole:
            reasons.append(f"it is a part of %{pop.node.values[0].name}, which did not fit whole")
        if pop.partner:
            reasons.append(f"this saves the copy with {pop.partner.name}")
        if pop.location:
            text, other = f"{self._describe(pop.location)} for {with_joined(values)}", "nothing else was free"
            if pop.others:
                first = Location(pop.location.file, lowest(pop.others), pop.location.size)
                other = f"{pop.others.bit_count()} more free, from {self._describe(first)}"
        else:
            text = f"no register is free for {with_joined(values)}"
            other = "take it apart" if len(pop.webs) > 1 else "split or spill it"
        decision = self._decide(
            "color",
            text,
            other,
            "; ".join(reasons),
            values,
            {code.id: None for value in values for code in self._definitions.get(value, ())},
            follows=self._pushes[pop.node],
            location=pop.location,
            neighbors=tuple(pop.holders),
        )
        self._pops.update(dict.fromkeys(pop.webs, decision.number))

    def _holding(self, holders: Sequence[Neighbor], count: int) -> str:
        named = [f"{self._describe(holds.location)} ({holds.name})" for holds in holders[:_HOLDERS_NAMED]]
        more = f" and {count - len(named)} more" if count > len(named) else ""
        return f"its neighbors hold {', '.join(named)}{more}" if named else "no neighbor has a register yet"

    def spill(self, spill: Spill) -> int:
        """Returns the decision's number."""
        web, rival = spill.chosen.web, spill.runner_up
        if web.holds:
            rank = "nothing uncolored would free a register there, and it has the least weight for its degree"
        elif rival and not rival.web.holds:
            rank = "of what is uncolored there it has the least weight for its degree"
        else:
            rank = "it is the one that select left uncolored there"
        reason = f"splitting does not help: {spill.obstacle}; {rank} ({_figures(spill.chosen)})"
        other = (
            f"spill {rival.web.name} ({_figures(rival)})" if rival else "nothing else would free a register"
        )
        text = f"choose {with_joined(web.values)} for spilling"
        return self._decide("spill", text, other, reason, web.values, follows=self._pops[web]).number

    def deviation(self, web: Web, value: Value, location: Location, instruction: Instruction) -> None:
        """A result that the walk puts elsewhere than select did."""
        reason = "no register is free for all of its life, and this one is free here"
        if web.holds:
            reason = (
                f"select gave it {self._describe(web.holds.location)}, which is taken here or needs a copy"
            )
        text, other = f"{self._describe(location)} for %{value.name}", "any register that is free here"
        self._decide("color", text, other, reason, [value], [instruction.id], location=location)

    def split(self, stop: Stop, moved: Iterable[tuple[Value, Location]], copy: Instruction) -> None:
        places = dict(moved)
        text = ", ".join(f"%{value.name} to {self._describe(place)}" for value, place in places.items())
        reason = f"{place_name(stop.block, stop.instruction)}, or what follows, needs the registers"
        self._decide("split", f"move {text}", "spill a value instead", reason, places, [copy.id])


def with_joined(values: Sequence[Value]) -> str:
    return f"%{values[0].name}" + (f" and the {len(values) - 1} joined to it" if len(values) > 1 else "")


def _figures(candidate: Candidate) -> str:
    return f"weight {candidate.weight:g}, {counted(candidate.degree, 'neighbor')}"
