"""What a move of the cursor answers: the instruction, and its failures or what it reads and writes."""

from collections.abc import Iterator, Sequence

from ra_engine.explain.records import Explanation
from ra_engine.explain.source_terms import failure_in_source
from ra_engine.explain.wording import describe, operand_name
from ra_engine.ir.code import Operand, Role
from ra_engine.reaching.state import Held
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import Content, State
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, Span, Tone, prose, row
from radbg.debugger.highlight import highlighted
from radbg.debugger.queries.positions import failing_uses
from radbg.debugger.state import Debugger, Subject

INVALID = (Held.UNDEF, Held.OVERDEFINED, Held.CLOBBERED)  # reading one of these is an error
_FAILURES_SHOWN = 4
_OPERANDS_SHOWN = 12


def here(debugger: Debugger, *remarks: Row) -> Answer:
    snapshot, position = debugger.snapshot, debugger.position
    rows = [*remarks, instruction_row(snapshot, position)]
    if failures := snapshot.failures_at(position):
        for index in failures[:_FAILURES_SHOWN]:
            rows += _failure_rows(snapshot, snapshot.failures[index])
        if len(failures) > _FAILURES_SHOWN:
            rows.append(
                row((f"  and {len(failures) - _FAILURES_SHOWN} more here", "faint"), link="info failures")
            )
    else:
        rows += _reads_and_writes(debugger)
    if reason := snapshot.why_unchecked(position):
        rows.append(row(("? unchecked: ", "warning"), *prose(reason), hang=2))
    for note in debugger.notes:
        if note.cursor == debugger.cursor:
            rows.append(row(("  note    ", "faint"), (note.text, "note"), hang=10, most_lines=2))
    return Answer("failure" if failures else "instruction", rows, kind="failure" if failures else "move")


def instruction_row(snapshot: TracedSnapshot, position: int, indent: str = "") -> Row:
    label = f"{indent}{addresses.site_at(snapshot, position)}  "
    link = addresses.link_at(snapshot, position)
    return Row(((label, "link"), *highlighted(snapshot, position)), link, hang=len(label), most_lines=2)


def _failure_rows(snapshot: TracedSnapshot, failure: Explanation) -> Iterator[Row]:
    description = describe(failure, snapshot.target)
    yield row((f"✗ {failure.kind}: ", "bad"), *prose(description.message), link="why", hang=2)
    if in_source := failure_in_source(failure, snapshot.source):
        yield row("  ", *prose(in_source), link="info source", hang=2)
    if description.expected and description.actual:
        yield row(
            ("  expected ", "faint"),
            (description.needed or description.expected, "good"),
            ("   actual ", "faint"),
            (description.actual, "bad"),
            ("   in ", "faint"),
            (description.where or "", "location"),
            link="why",
            hang=2,
        )


def content_tone(content: Content) -> Tone:
    kind = content.origin.kind
    if kind in INVALID or kind is Held.UNKNOWN:
        return "warning" if content.live else "faint"
    if not content.live:
        return "faint"
    return "constant" if kind is Held.CONSTANT else "value"


def contents_text(contents: Sequence[Content]) -> str:
    labels = [content.label for content in contents]
    if len(labels) == 2 and labels[1] == "0" and contents[0].origin.kind is Held.CONSTANT:
        return labels[0]  # zero-extended
    return " + ".join(labels if len(labels) <= 4 else [*labels[:3], "…"])


def _reads_and_writes(debugger: Debugger) -> Iterator[Row]:
    snapshot, instruction = debugger.snapshot, debugger.instruction
    before, after = snapshot.state_before(debugger.position), snapshot.state_after(debugger.position)
    uses = () if instruction.role is Role.PHI else instruction.uses
    for verb, operands, state in (("reads ", uses, before), ("writes", instruction.defs, after)):
        spans: list[Span] = []
        named = [operand for operand in operands if operand.value or operand.location]
        for operand in named[:_OPERANDS_SHOWN]:
            spans += _operand(snapshot, operand, state)
            if not _is_live(operand, after):
                spans.append((" (last use)" if state is before else " (never read)", "faint"))
            spans.append((",  ", "faint"))
        if spans:
            more = ",  …" if len(named) > _OPERANDS_SHOWN else ""
            yield row((f"  {verb}  ", "faint"), *spans[:-1], (more, "faint"), hang=10, most_lines=2)


def _operand(snapshot: TracedSnapshot, operand: Operand, state: State) -> list[Span]:
    name = operand_name(operand, snapshot.target)
    if operand.location is None:
        return [(name, "value")]
    contents = state.read(operand.location)
    held = contents_text(contents)
    spans: list[Span] = [(snapshot.target.describe(operand.location), "location"), (" = ", "faint")]
    if (
        operand.value
        and name != held
        and not (len(contents) == 1 and contents[0].origin.aliases and name in contents[0].names)
    ):
        return [*spans, (name, "value"), (" = ", "faint"), (held, "value")]
    return [*spans, (held, "value")]


def _is_live(operand: Operand, state: State) -> bool:
    if operand.location:
        return state.is_live(operand.location)
    return operand.value is not None and state.is_value_live(operand.value.name)


def subjects(debugger: Debugger) -> list[Subject]:
    """The operands of the cursor's instruction, those that fail first."""
    instruction = debugger.instruction
    failing = [use for failure in debugger.failures_here for use in failing_uses(instruction, failure)]
    operands = (*failing, *instruction.defs, *instruction.uses)
    return [about for about in dict.fromkeys(map(Subject.of, operands)) if about != Subject()]


def selected(debugger: Debugger) -> Subject | None:
    """What the user selected, else the chief operand of the cursor's instruction."""
    return debugger.selection or next(iter(subjects(debugger)), None)
