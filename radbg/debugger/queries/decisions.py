"""The recorded decisions behind an instruction or a value."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ra_engine.ir.code import Instruction
from ra_engine.ir.tables import Decision
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from radbg.debugger.answers import Labelled

_MOST_PER_KEY = 8
_ABOUT_THE_FIRST = ("color", "spill", "remat")  # the other values of these kinds are only rivals
_OF_ONE_ROUND = ("coalesce", "simplify", "color")


class Taken(NamedTuple):
    pass_name: str
    decision: Decision

    @property
    def labelled(self) -> Labelled:
        decision = self.decision
        reason = f" Reason: {decision.reason.rstrip('.')}." if decision.reason else ""
        others = f" Alternatives: {decision.alternatives.rstrip('.')}." if decision.alternatives else ""
        text = f"Pass {self.pass_name}: {decision.text.rstrip('.')}.{reason}{others}"
        if decision.contradiction:
            text = f"Pass {self.pass_name}: {decision.text} (not carried out: {decision.contradiction})."
        return f"decision {decision.number}", text, f"goto decision {decision.number}"


def deciding(function: TracedFunction, last: int | None = None) -> Iterator[TracedSnapshot]:
    """The passes that took decisions, up to that index."""
    passes = function.passes if last is None else function.passes[: last + 1]
    return (function.snapshot(index) for index, entry in enumerate(passes) if entry.decisions)


def numbered(function: TracedFunction, number: int) -> tuple[TracedSnapshot, Decision] | None:
    for snapshot in deciding(function):
        if (table := snapshot.decisions) and number <= table[-1].number:
            found = table[bisect_left(table, number, key=lambda decision: decision.number)]
            return (snapshot, found) if found.number == number else None
    return None


def _in_force(function: TracedFunction, last: int, found: Iterable[Taken]) -> list[Taken]:
    """A later round undoes all of an earlier one but its spills. Rounds are named `color`, `color#2`, ..."""
    latest = {entry.name.partition("#")[0]: entry.name for entry in function.passes[: last + 1]}
    return [
        taken
        for taken in found
        if taken.decision.kind not in _OF_ONE_ROUND or taken.pass_name in latest.values()
    ]


def on_instruction(function: TracedFunction, last: int, instruction: int) -> list[Taken]:
    """Those that made, changed or removed it, in the passes up to `last`."""
    found = (
        Taken(snapshot.name, table[index])
        for snapshot in deciding(function, last)
        if (table := snapshot.decisions)
        for index in (table.by_instruction.get(instruction) or ())[:_MOST_PER_KEY]
    )
    return _in_force(function, last, found)


def on_values(function: TracedFunction, last: int, names: Iterable[str]) -> list[Taken]:
    """Those that are chiefly about one of the values, or about the representative that it was joined to."""
    found: dict[int, Taken] = {}
    wanted = dict.fromkeys(names)
    for snapshot in deciding(function, last):
        assert snapshot.decisions is not None
        for name in (*wanted, *_representatives(snapshot, wanted)):
            for index in (snapshot.decisions.by_value.get(name) or ())[:_MOST_PER_KEY]:
                decision = snapshot.decisions[index]
                if decision.values[0] == name or (name in wanted and decision.kind not in _ABOUT_THE_FIRST):
                    found[decision.number] = Taken(snapshot.name, decision)
    return _in_force(function, last, (found[number] for number in sorted(found)))


def _representatives(snapshot: TracedSnapshot, names: Iterable[str]) -> Iterator[str]:
    if joins := snapshot.joins:
        yield from (joins[at][1].representative for name in names for at in joins.by_value.get(name) or ())


def behind(function: TracedFunction, last: int, instruction: Instruction) -> list[Taken]:
    """Those that put the instruction there, and then those that placed its results."""
    results = [result.value.name for result in instruction.defs[:_MOST_PER_KEY] if result.value]
    found = [*on_instruction(function, last, instruction.id), *on_values(function, last, results)]
    return list({taken.decision.number: taken for taken in found}.values())


def decision_positions(snapshot: TracedSnapshot, decision: Decision) -> Sequence[int]:
    """Of the instructions that it names, else of its chief value's definition."""
    if found := [at for at in map(snapshot.ids.get, decision.instructions) if at is not None]:
        return found
    sites = snapshot.values.get(decision.values[0]) if decision.values else None
    return (sites.definitions or sites.uses)[:1] if sites else ()
