"""`execute`: run the interpreter to the cursor, for concrete values beside the symbolic ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from ra_engine.explain.wording import operand_name, path_text
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from radbg.debugger import words
from radbg.debugger.answers import Answer, Job, Progress, Row, row, sentence
from radbg.debugger.queries.contents import all_contents
from radbg.debugger.queries.here import contents_text, instruction_row
from radbg.debugger.state import Debugger

_SEEDS_TRIED = 12


class _Outcome(NamedTuple):
    seed: int
    path: tuple[str, ...]
    operands: list[tuple[str, str | None]]  # the bytes of each use, and those that it has in the reference
    everything: Mapping[Location | str, str]


def execute(debugger: Debugger, text: str) -> Job:
    """With no seed given, on a wrong read, it looks for one that shows it."""
    seeds = [words.number(text, "the seed")] if text else range(_SEEDS_TRIED if _failing(debugger) else 1)

    def finish(outcome: _Outcome) -> Answer:
        debugger.concrete = debugger.cursor, outcome.everything
        ran = f"Ran {path_text(outcome.path)} with seed {outcome.seed}. Unknown opcodes hash their operands."
        rows = [
            sentence(ran, "faint"),
            instruction_row(debugger.snapshot, debugger.position),
            *_operand_rows(debugger, outcome.operands),
            sentence("`info registers` and `info slots` now show bytes too.", "faint", "info registers"),
        ]
        return Answer("execute", rows)

    return Job("execute", lambda progress: _run(debugger, seeds, progress), finish)


def _failing(debugger: Debugger) -> set[int]:
    """The indexes of the uses that fail."""
    return {failure.operand for failure in debugger.failures_here if failure.operand is not None}


def _run(debugger: Debugger, seeds: Sequence[int], progress: Progress) -> _Outcome:
    from ra_engine.oracle.interpreter import hexadecimal, run_until  # slow to load, and seldom needed

    snapshot, instruction, target = debugger.snapshot, debugger.instruction, debugger.target
    progress(None, "loading the pass")
    original = debugger.function.reference_of(snapshot)
    code = snapshot.load({})
    reference = code if original is snapshot else original.load({})
    failing = _failing(debugger)
    paired = original.instruction(instruction.id) if original is not snapshot and failing else None
    for seed in seeds:
        progress(None, f"seed {seed}")
        state = run_until(target, code, instruction.id, seed, reference)
        if state is None:
            raise InputError("no path from the entry reaches this instruction")
        right = run_until(target, reference, instruction.id, seed) if paired else None
        # The reference took its own way there, and gives the right bytes only if that is the same way.
        way = tuple(block for block in state.path if block in original.block_indexes)
        theirs = []
        if paired and right and right.path == way:
            theirs = [hexadecimal(right.operand(use)) if use.value else None for use in paired.uses]
        ours = [hexadecimal(state.operand(use)) for use in instruction.uses]
        operands = list(zip(ours, chain(theirs, repeat(None)), strict=False))
        if any(_is_wrong(*operand) for index, operand in enumerate(operands) if index in failing):
            break
    assert state is not None
    places = (
        *snapshot.registers,
        *(content.location for content in all_contents(snapshot, debugger.position)),
    )
    everything: dict[Location | str, str] = {place: hexadecimal(state.location(place)) for place in places}
    for live in snapshot.state_before(debugger.position).live_values():
        everything[live.value.name] = hexadecimal(state.value(live.value))
    return _Outcome(seed, state.path, operands, everything)


def _is_wrong(data: str, wanted: str | None) -> bool:
    return wanted not in (None, data) or "??" in data


def _operand_rows(debugger: Debugger, operands: list[tuple[str, str | None]]) -> Iterator[Row]:
    snapshot, target = debugger.snapshot, debugger.target
    state = snapshot.state_before(debugger.position)
    failing = _failing(debugger)
    for index, (use, (data, wanted)) in enumerate(zip(debugger.instruction.uses, operands, strict=True)):
        if not (use.value or use.location):
            continue
        place = target.describe(use.location) if use.location else ""
        held = contents_text(state.read(use.location)) if use.location else operand_name(use, target)
        remark = ""
        if index in failing and wanted:
            remark = "  right on this path; try another seed" if wanted == data else f"  should be {wanted}"
        yield row(
            (f"  {place:<9} ", "location"), (f"{held:<12} ", "value"), (data, "constant"), (remark, "bad")
        )
