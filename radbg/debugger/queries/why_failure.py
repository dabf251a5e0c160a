"""`why` on a failure: its explanation as rows, with links, and where to find what it names."""

from collections.abc import Iterable, Iterator, Sequence

from ra_engine.explain.records import Explanation
from ra_engine.explain.source_terms import failure_in_source
from ra_engine.explain.wording import Step, describe, path_text, repair_steps
from ra_engine.plurals import counted
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import TracedFunction
from ra_engine.validate.failures import Site, WrongRead
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Job, Labelled, Progress, Row, aligned, prose, row, sentence
from radbg.debugger.queries.decisions import Taken
from radbg.debugger.queries.provenance import path_from_entry
from radbg.debugger.state import Debugger

_FAILURES_SHOWN = 3
_FAILURES_SEARCHED = 64
_SEARCHING = Step("Looking for one…")


def failures_answer(debugger: Debugger, failures: Sequence[Explanation]) -> Answer:
    """Repairs that were not searched for when the pass was checked come as its sequel."""
    function, snapshot = debugger.function, debugger.snapshot
    repaired = debugger.repaired.setdefault((function.index, snapshot.index), {})
    by_cause: dict[object, list[Explanation]] = {}
    for index, failure in enumerate(failures):
        by_cause.setdefault(failure.cause if failure.repairs else index, []).append(failure)
    groups = list(by_cause.values())
    shown = [repaired.get(first.failure, first) for first, *_ in groups[:_FAILURES_SHOWN]]
    pending = [failure for failure in shown if _awaits_repairs(failure) and failure.failure not in repaired]

    def answer(explanations: Iterable[Explanation], is_searching: bool) -> Answer:
        rows: list[Row] = []
        for failure, (_, *followers) in zip(explanations, groups, strict=False):
            rows += [row()] * bool(rows) + list(failure_rows(function, snapshot, failure, is_searching))
            if followers:
                more = f"The same cause gives {counted(len(followers), 'more failure')} here."
                rows.append(sentence(more, "faint", "info failures"))
        if rest := sum(map(len, groups[_FAILURES_SHOWN:])):
            more = f"This instruction has {counted(rest, 'more failure')}."
            rows.append(sentence(more, "faint", "info failures"))
        return Answer("why", rows)

    def search(_progress: Progress) -> list[Explanation]:
        from ra_engine.explain.passes import with_repairs  # a stored trace opens without the validator

        model, reference = snapshot.load(), function.reference_of(snapshot)
        original = model if reference is snapshot else reference.load()
        return [with_repairs(model, original, function.target, failure) for failure in pending]

    def finish(found: list[Explanation]) -> Answer:
        repaired.update((old.failure, new) for old, new in zip(pending, found, strict=True))
        return answer([repaired.get(failure.failure, failure) for failure in shown], False)

    sequel = Job("looking for repairs", search, finish) if pending else None
    return answer(shown, bool(pending))._replace(sequel=sequel)


def _awaits_repairs(failure: Explanation) -> bool:
    return failure.repairs is None and isinstance(failure.failure, WrongRead)


def failure_rows(
    function: TracedFunction, snapshot: TracedSnapshot, failure: Explanation, is_searching: bool = False
) -> Iterator[Row]:
    def linked(label: str, steps: Iterable[Step | None]) -> Iterator[Labelled]:
        for index, step in enumerate(filter(None, steps)):
            yield "" if index else label, step.text, addresses.site_link(function, snapshot, step.site)

    description, blame = describe(failure, function.target), failure.blame
    link = addresses.site_link(function, snapshot, failure.site)
    yield row(("✗ ", "bad"), *prose(description.message, "strong"), link=link, hang=2)
    in_source = failure_in_source(failure, function.source)
    effect = [] if description.mistake else _effect(snapshot)
    yield from aligned(
        [
            *linked("cause", [description.mistake]),
            *linked("repair", repair_steps(failure, description)),
            *linked("repair", [_SEARCHING] if is_searching and _awaits_repairs(failure) else []),
            *([("source", in_source, "info source")] if in_source else []),
            *linked("actual", description.writers),
            *linked("expected" if failure.path else "values", description.fate),
            *linked("effect", effect[:1]),
            *linked("its cause", effect[1:]),
            *linked("path", () if effect else _path(snapshot, failure)),
            *linked("place", _place(function, snapshot, failure.cause or failure.site)),
            *_since(function, failure),
            *(
                Taken(blame.decision_pass, made).labelled
                for made in (blame.decision, blame.contradicted)
                if made
            ),
        ]
    )


def _effect(snapshot: TracedSnapshot) -> list[Step | None]:
    """Of a failure that tells no cause, such as one of a table: the wrong read that goes with it."""
    for read in snapshot.failures[:_FAILURES_SEARCHED]:
        if read.path:
            description = describe(read, snapshot.target)
            return [Step(description.message, read.site), description.mistake]
    return []


def _path(snapshot: TracedSnapshot, failure: Explanation) -> list[Step]:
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


def _since(function: TracedFunction, failure: Explanation) -> Iterator[Labelled]:
    first, original = function.snapshot(failure.blame.pass_index), failure.blame.original
    text = f"It first fails in pass {first.name}"
    if first.index and not function.passes[first.index - 1].failures:
        text += f"; the one before, {function.passes[first.index - 1].name}, is clean"
    elif not first.index and len(function.passes) > 1:
        text += ", the first listing, so nothing that ran later is to blame"
    site = (original or failure).site
    is_there = site and site.instruction in first.ids
    link = addresses.link(first, site.instruction) if site and is_there else addresses.pass_link(first)
    yield "pass", f"{text}.", link
    if original:
        yield "", f"There, {describe(original, function.target).message}", link
