"""Why coloring spilled a value: its push, its pop with the neighbors in the way, and its spill."""

from collections.abc import Iterable, Iterator

from ra_engine.ir.tables import Decision
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.answers import Labelled
from radbg.debugger.queries.decisions import Taken, deciding, numbered

_MOST_NAMES = 8


def spill_story(
    function: TracedFunction, last: int, names: Iterable[str], behind: Iterable[Taken]
) -> list[Labelled]:
    """For the first of the values that a round up to pass `last` spilled, else for a spill in `behind`.

    Empty where there is none, and for spills that were planned before coloring, which have no such story.
    """
    for name in list(names)[:_MOST_NAMES]:
        if spills := list(_spills_of(function, last, name)):
            return list(map(_step, [*_leading_to(function, spills[0].decision), *spills]))
    spill = next((taken for taken in behind if _is_colorings_spill(taken.decision)), None)
    return list(map(_step, [*_leading_to(function, spill.decision), spill])) if spill else []


def _step(taken: Taken) -> Labelled:
    decision = taken.decision
    stage = "simplify" if decision.node else "select" if decision.kind == "color" else "spill"
    text = f"{decision.text[:1].upper()}{decision.text[1:]}: {decision.reason.rstrip('.')}."
    if stage == "spill" and decision.location:
        text = f"Pass {taken.pass_name}: {decision.text}."
    elif stage == "spill" and decision.alternatives:
        text += f" The alternative: {decision.alternatives}."
    return f"{stage} {decision.number}", text, f"goto decision {decision.number}"


def _is_colorings_spill(decision: Decision) -> bool:
    return decision.kind == "spill" and decision.follows is not None


def _spills_of(function: TracedFunction, last: int, name: str) -> Iterator[Taken]:
    for snapshot in deciding(function, last):
        if (table := snapshot.decisions) and table.by_kind.get("spill"):
            found = (table[index] for index in table.by_value.get(name) or ())
            yield from (Taken(snapshot.name, decision) for decision in found if _is_colorings_spill(decision))


def _leading_to(function: TracedFunction, decision: Decision) -> list[Taken]:
    """Those that it follows from, the earliest first."""
    chain: list[Taken] = []
    while 0 < (decision.follows or 0) < decision.number and (
        found := numbered(function, decision.follows or 0)
    ):
        snapshot, decision = found
        chain.append(Taken(snapshot.name, decision))
    return chain[::-1]
