"""`why`: a failure's story, or that of an instruction, an operand, a register or a slot."""

from collections.abc import Iterator

from ra_engine.explain.records import Explanation
from ra_engine.ir.code import Role
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Labelled, Row, aligned, sentence
from radbg.debugger.queries import decisions
from radbg.debugger.queries.here import instruction_row
from radbg.debugger.queries.positions import failing_uses, value_names
from radbg.debugger.queries.provenance import writes_behind
from radbg.debugger.queries.source import source_steps, values_of, variable_behind, where_variables_are_named
from radbg.debugger.queries.spills import is_spill_code, with_spill_reasons
from radbg.debugger.queries.subjects import subject_named
from radbg.debugger.queries.why_failure import failures_answer
from radbg.debugger.queries.why_held import (
    explain_location,
    explain_result,
    explain_use,
    explain_value,
    source_step,
)
from radbg.debugger.queries.why_spilled import spill_story
from radbg.debugger.state import Debugger, Subject

_DECISIONS_SHOWN = 3
_OPERANDS_SHOWN = 6


def why(debugger: Debugger, text: str) -> Answer:
    return where_variables_are_named(debugger, words.phrase(text), lambda there: _why(there, text))


def _why(debugger: Debugger, text: str) -> Answer:
    instruction = debugger.instruction
    about = subject_named(debugger, words.phrase(text)) if text else debugger.selection
    if not text and about and not any(map(about.is_in, (*instruction.defs, *instruction.uses))):
        about = None
    failures = debugger.failures_here
    concerned = [failure for failure in failures if about is None or _is_about(debugger, failure, about)]
    if concerned or (failures and not text):
        return failures_answer(debugger, concerned or failures)
    head, steps = _instruction(debugger) if about is None else _subject(debugger, about)
    if values_of(debugger, variable := words.phrase(text)):
        return with_spill_reasons(debugger, head, steps, variable)
    if not text and is_spill_code(instruction, debugger.target):
        return with_spill_reasons(debugger, head, steps)
    return Answer("why", [head, *aligned(steps)])


def _is_about(debugger: Debugger, failure: Explanation, about: Subject) -> bool:
    if about.value is not None and failure.expected and about.is_in(failure.expected):
        return True
    if about.location and failure.location and about.location.overlaps(failure.location):
        return True
    return any(map(about.is_in, failing_uses(debugger.instruction, failure)))


def _instruction(debugger: Debugger) -> tuple[Row, list[Labelled]]:
    function, snapshot, instruction = debugger.function, debugger.snapshot, debugger.instruction
    taken = decisions.behind(function, snapshot.index, instruction)
    story = spill_story(function, snapshot.index, value_names(instruction.defs), taken)
    steps = [
        *source_steps(snapshot, instruction),
        *_birth(debugger, bool(taken)),
        *(story or [found.labelled for found in taken[:_DECISIONS_SHOWN]]),
    ]
    if instruction.role is not Role.PHI:
        uses = [use for use in instruction.uses if (use.value or use.location) and not use.undefined]
        steps += [source_step(debugger, use) for use in uses[:_OPERANDS_SHOWN]]
    if instruction.role is not Role.OPERATION:
        for result in instruction.defs[:2]:
            steps += explain_result(debugger, result)[1]
    return instruction_row(snapshot, debugger.position), steps


def _birth(debugger: Debugger, is_decided: bool) -> Iterator[Labelled]:
    function, instruction = debugger.function, debugger.instruction
    first = addresses.first_pass_with(function, debugger.snapshot, instruction.id)
    noun = (
        instruction.opcode if instruction.role is Role.OPERATION else instruction.role.value.replace("-", " ")
    )
    text = f"This {noun} is already in the first pass."
    if first.index:
        text = f"This {noun} was added by pass {first.name}."
    if first.index and not is_decided:
        is_recorded = function.passes[first.index].decisions is not None
        text += " No decision names it." if is_recorded else " That pass's decisions are not recorded."
    yield "pass", text, addresses.link(first, instruction.id)


def _subject(debugger: Debugger, about: Subject) -> tuple[Row, list[Labelled]]:
    instruction = debugger.instruction
    uses = () if instruction.role is Role.PHI else instruction.uses
    use = next((use for use in uses if about in (Subject.of(use), Subject(Subject.of(use).value))), None)
    result = next((result for result in instruction.defs if about.value and about.is_in(result)), None)
    if use:
        headline, steps = explain_use(debugger, use)
    elif result:
        headline, steps = explain_result(debugger, result)
    elif about.value is not None:
        headline, steps = explain_value(debugger, about.value)
    else:
        assert about.location is not None
        headline, steps = explain_location(debugger, about.location)
    names = [about.value] if about.value is not None else _names_in(debugger, about)
    taken = decisions.on_values(debugger.function, debugger.snapshot.index, names)
    story = spill_story(debugger.function, debugger.snapshot.index, names, taken)
    steps = [*steps, *(story or [found.labelled for found in taken[-_DECISIONS_SHOWN:]])]
    if variable := next(filter(None, (variable_behind(debugger.snapshot, name) for name in names)), None):
        steps.insert(0, ("source", f"That is the variable {variable}.", None))
    return sentence(headline, "strong"), steps


def _names_in(debugger: Debugger, about: Subject) -> list[str]:
    for write in writes_behind(debugger.snapshot, debugger.position, about):
        results = debugger.snapshot.instructions[write.position].defs
        return [result.value.name for result in results if result.value and about.is_in(result)]
    return []
