"""`why` on a failure: its cause, what is there, where the right value went, and which pass did it."""

import re
from collections.abc import Iterable, Iterator

from ra_engine.explain.wording import path_text
from ra_engine.ir.code import Instruction
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from ra_engine.validate.verdict import Failure, Site, Step
from radbg.debugger import addresses
from radbg.debugger.answers import Row, Told, aligned, prose, row
from radbg.debugger.queries import decisions
from radbg.debugger.queries.collisions import had_a_choice, overwritten
from radbg.debugger.queries.provenance import path_from_entry

_FAILURES_COMPARED = 64
_DECISIONS_TOLD = 2
_VALUE = re.compile(r"%([\w.$#]*\w)")


def failure_rows(function: TracedFunction, snapshot: TracedSnapshot, failure: Failure) -> Iterator[Row]:
    def linked(label: str, steps: Iterable[Step]) -> Iterator[Told]:
        for index, step in enumerate(steps):
            yield "" if index else label, step.text, addresses.site_link(function, snapshot, step.site)

    link = addresses.site_link(function, snapshot, failure.site)
    yield row(("✗ ", "bad"), *prose(failure.message, "strong"), link=link, hang=2)
    first, original = _first_showing(function, snapshot, failure)
    story, effect = failure.steps[:-1], _effect(snapshot, failure)
    yield from aligned(
        [
            *linked("cause", failure.steps[-1:]),
            *linked("actual", (step for step in story if not step.of_expected)),
            *linked("expected", (step for step in story if step.of_expected)),
            *linked("effect", effect[:1]),
            *linked("its cause", effect[1:]),
            *linked("path", () if effect else _path(snapshot, failure)),
            *linked("place", _place(function, snapshot, failure.cause or failure.site)),
            *_since(function, first, original, failure),
            *decided(_decisions(function, first, original)[-_DECISIONS_TOLD:]),
        ]
    )


def decided(taken: Iterable[decisions.Taken]) -> list[Told]:
    return [(each.label, each.explanation, each.link) for each in taken]


def _effect(snapshot: TracedSnapshot, failure: Failure) -> list[Step]:
    """Of a failure that tells no cause, such as one of a table: the wrong read that goes with it."""
    others = () if failure.steps else snapshot.failures[:_FAILURES_COMPARED]
    read = next((each for each in others if each.path and each.steps), None)
    return [Step(read.message, read.site), read.steps[-1]] if read else []


def _path(snapshot: TracedSnapshot, failure: Failure) -> list[Step]:
    """Where the message does not name it."""
    position = snapshot.ids.get(failure.site.instruction) if failure.site else None
    if len(failure.path) > 1 or position is None:
        return []
    path = failure.path or path_from_entry(snapshot, position)
    if len(path) == 1:
        return [Step(f"It is in the entry block, {path[0]}, so no branch has to be taken.", failure.site)]
    return [Step(f"One way there is {path_text(path)}.", failure.site)] if path else []


def _place(function: TracedFunction, snapshot: TracedSnapshot, site: Site | None) -> list[Step]:
    """Where to look for an instruction that the failure gives no line for."""
    if site is None or site.line:
        return []
    holder = addresses.last_pass_with(function, snapshot, site.instruction)
    if holder is None or (position := holder.ids.get(site.instruction)) is None:
        return []
    if holder is not snapshot:
        gone = f"{holder.instructions[position].opcode} at {addresses.site_at(holder, position)}"
        return [Step(f"Instruction {site.instruction} is {gone}, last seen in pass {holder.name}.", site)]
    block, born = snapshot.block_at(position), addresses.first_pass_with(function, snapshot, site.instruction)
    for side, near in (
        ("after", range(position, block.start - 1, -1)),
        ("before", range(position, block.end)),
    ):
        if line := next(filter(None, (snapshot.instructions[at].line for at in near[:100])), None):
            return [Step(f"{site} has no line: pass {born.name} added it, {side} line {line}.", site)]
    return [Step(f"{site} has no line: pass {born.name} added it.", site)] if born.index else []


def _first_showing(
    function: TracedFunction, snapshot: TracedSnapshot, failure: Failure
) -> tuple[TracedSnapshot, Failure]:
    """The first pass that shows this failure, and the shape that it has there.

    A failure may change its shape: a phi that lacks a source is gone later, and then its reader fails.
    """
    while snapshot.index and function.passes[snapshot.index - 1].failures:
        earlier = function.snapshot(snapshot.index - 1)
        found = next((each for each in _near(earlier, failure) if _is_same(failure, each)), None)
        if found is None:
            gone = (
                each
                for each in _near(earlier, failure)
                if not any(_is_same(each, other) for other in _near(snapshot, each))
            )
            found = next((each for each in gone if bool(each.path) == bool(failure.path)), None)
        if found is None:
            break
        snapshot, failure = earlier, found
    return snapshot, failure


def _near(snapshot: TracedSnapshot, failure: Failure) -> Iterator[Failure]:
    position = snapshot.ids.get(failure.site.instruction) if failure.site else None
    indexes = () if position is None else snapshot.failures_at(position)
    return (
        snapshot.failures[index] for index in (*indexes, *range(len(snapshot.failures))[:_FAILURES_COMPARED])
    )


def _is_same(failure: Failure, other: Failure) -> bool:
    if failure.site is None or other.site is None:
        return failure.message == other.message
    if failure.site.instruction == other.site.instruction:
        return failure.kind == other.kind if failure.operand is None else failure.operand == other.operand
    return bool(failure.cause and other.cause and failure.cause.instruction == other.cause.instruction)


def _since(
    function: TracedFunction, first: TracedSnapshot, original: Failure, failure: Failure
) -> Iterator[Told]:
    text = f"It first fails in pass {first.name}"
    if first.index and not function.passes[first.index - 1].failures:
        text += f"; the one before, {function.passes[first.index - 1].name}, is clean"
    elif not first.index and len(function.passes) > 1:
        text += ", the first listing, so nothing that ran later is to blame"
    link = addresses.pass_link(first)
    if original.site and original.site.instruction in first.ids:
        link = addresses.link(first, original.site.instruction)
    yield "pass", f"{text}.", link
    if original.site and failure.site and original.site.instruction != failure.site.instruction:
        yield "", f"There, {original.message}", link


def _decisions(function: TracedFunction, first: TracedSnapshot, failure: Failure) -> list[decisions.Taken]:
    """Those of the pass that broke it about the cause, else the earlier ones that made the cause."""
    site = failure.cause or failure.site
    holders = (first, function.snapshot(max(0, first.index - 1)), function.reference_of(first))
    cause = site and next(filter(None, (each.instruction(site.instruction) for each in holders)), None)
    if not cause:
        return []
    if collision := _collision(function, first, failure, cause):
        return collision
    sources = [each.value.name for each in cause.uses[:8] if each.value]
    named = _VALUE.findall(failure.message)
    candidates = (
        decisions.behind(function, first.index, cause),
        decisions.on_values(function, first.index, [*sources, *named]),
    )
    for found in candidates:
        if own := [each for each in found if each.snapshot.index == first.index]:
            return sorted(own, key=lambda each: each.decision.number)
    return decisions.on_instruction(function, first.index, cause.id) or candidates[1][:_DECISIONS_TOLD]


def _collision(
    function: TracedFunction, first: TracedSnapshot, failure: Failure, cause: Instruction
) -> list[decisions.Taken]:
    """The one decision to blame, where the cause overwrites a value that this pass placed."""
    before = function.snapshot(max(0, first.index - 1))
    holders = (first.instruction(each) for each in failure.involved)
    placed = (each for each in holders if each and each != before.instruction(each.id))
    victims = overwritten(cause, placed, failure.location)
    found = decisions.on_values(function, first.index, (each.value.name for each in victims if each.value))
    if found and had_a_choice(cause, victims):
        found += decisions.behind(function, first.index, cause)
    own = (each for each in found if each.snapshot.index == first.index)
    return sorted(own, key=lambda each: each.decision.number)[-1:]
