"""`execute`: run the interpreter to the cursor, for concrete values beside the symbolic ones."""

from collections.abc import Iterator, Mapping

from ra_engine.ir.code import Operand
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.validate.wording import operand_name, path_text
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Progress, Row, row, sentence
from radbg.debugger.contents import all_contents
from radbg.debugger.here import contents_text, instruction_row
from radbg.debugger.state import Debugger

Outcome = tuple[tuple[str, ...], list[tuple[str, str | None]], Mapping[Location | str, str]]


def execute(debugger: Debugger, text: str) -> Job:
    seed = words.number(text or "0", "the seed")

    def finish(outcome: Outcome) -> Answer:
        path, operands, everything = outcome
        debugger.concrete = debugger.cursor, everything
        return Answer(
            "execute",
            [
                sentence(f"Ran {path_text(path)} with seed {seed}. Operations hash their operands.", "faint"),
                instruction_row(debugger.snapshot, debugger.position),
                *_operand_rows(debugger, operands),
                sentence("`info registers` and `info slots` show the rest.", "faint", "info registers"),
            ],
        )

    return Job("execute", lambda progress: _run(debugger, seed, progress), finish)


def _uses(debugger: Debugger) -> list[tuple[int, Operand]]:
    return [(index, use) for index, use in enumerate(debugger.instruction.uses) if use.value or use.location]


def _run(debugger: Debugger, seed: int, progress: Progress) -> Outcome:
    from ra_engine.oracle.interpreter import hexadecimal, run_until  # slow to load, and seldom needed

    snapshot, id = debugger.snapshot, debugger.instruction.id
    progress(None, "loading the pass")
    original = debugger.function.reference_of(snapshot)
    code = snapshot.load({})
    reference = code if original is snapshot else original.load({})
    progress(None, "running")
    state = run_until(debugger.target, code, id, seed, reference)
    if state is None:
        raise InputError("no path from the entry reaches this instruction")
    paired = original.instruction(id) if original is not snapshot else None
    right = run_until(debugger.target, reference, id, seed) if paired else None
    # The reference took its own way there, and gives the right bytes only if that is the same way.
    is_comparable = right and right.path == tuple(
        each for each in state.path if each in original.block_indexes
    )
    operands: list[tuple[str, str | None]] = []
    for index, use in _uses(debugger):
        theirs = paired.uses[index : index + 1] if paired and is_comparable else ()
        wanted = hexadecimal(right.operand(theirs[0])) if right and theirs and theirs[0].value else None
        operands.append((hexadecimal(state.operand(use)), wanted))
    everything: dict[Location | str, str] = {}
    for location in (
        *snapshot.registers,
        *(each.location for each in all_contents(snapshot, debugger.position)),
    ):
        everything[location] = hexadecimal(state.location(location))
    for each in snapshot.state_before(debugger.position).live_values():
        everything[each.value.name] = hexadecimal(state.value(each.value))
    return state.path, operands, everything


def _operand_rows(debugger: Debugger, operands: list[tuple[str, str | None]]) -> Iterator[Row]:
    snapshot, target = debugger.snapshot, debugger.target
    state = snapshot.state_before(debugger.position)
    failing = {snapshot.failures[index].operand for index in snapshot.failures_at(debugger.position)}
    for (index, use), (data, wanted) in zip(_uses(debugger), operands, strict=True):
        place = target.describe(use.location) if use.location else ""
        held = contents_text(state.read(use.location)) if use.location else operand_name(use, target)
        remark = ""
        if index in failing and wanted:
            remark = "  right on this path; try another seed" if wanted == data else f"  should be {wanted}"
        yield row(
            (f"  {place:<9} ", "location"), (f"{held:<12} ", "value"), (data, "constant"), (remark, "bad")
        )
