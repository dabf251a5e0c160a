"""The engine's passes, in order."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ra_engine.faults.registry import FAULTS
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, PassError, Run, Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.options import Options
from ra_engine.passes.color.coalesce import coalesce
from ra_engine.passes.color.color import color
from ra_engine.passes.color.rounds import Round, intervals
from ra_engine.passes.color.spill_code import spill_code
from ra_engine.passes.context import Context, OutOfRegisters, Pass
from ra_engine.passes.lower.argument_moves import argument_moves
from ra_engine.passes.lower.constraints import constraints
from ra_engine.passes.lower.lower_copies import lower_copies
from ra_engine.passes.lower.phi_moves import phi_moves
from ra_engine.passes.rewrite.build_ssa import build_ssa
from ra_engine.passes.rewrite.match_addresses import match_addresses
from ra_engine.passes.rewrite.materialize_variables import materialize_variables
from ra_engine.passes.spill.assign_slots import assign_slots
from ra_engine.passes.spill.spill import spill
from ra_engine.validate.failures import Kind

__all__ = ["Options", "allocate", "engine_run"]

VERSION = 2  # a trace of another version has other decisions, and cannot be run again
MAX_ROUNDS = 12

OnPass = Callable[[str], None]  # is told the name of each pass before it runs

# Each of these changes what the program computes with, so its snapshot is its own reference.
REWRITING_PASSES: tuple[tuple[str, Pass], ...] = (
    ("match-addresses", match_addresses),
    ("materialize-variables", materialize_variables),
    ("build-ssa", build_ssa),
)


def allocate(function: Function, options: Options, on_pass: OnPass | None = None) -> Function:
    """Allocate a function's first snapshot. A pass that gives up or raises is the last, and has `errors`."""
    _require_supported(function)
    target = function.target.with_registers(options.registers)
    program = replace(function.snapshots[0], name="input", reference=None, tables=Tables(), decisions=None)
    faults = [FAULTS[options.fault]] if options.fault else []
    replacements = {fault.piece: fault.replacement for fault in faults}
    context = Context(program, target, options.max_decisions, replacements)
    snapshots = [program]
    for name, run_pass in _passes(options):
        if snapshots[-1].errors:
            break
        if on_pass:
            on_pass(name)
        result = _attempt(name, run_pass, snapshots[-1], context)
        reference = REWRITING_PASSES[-1][0] if len(snapshots) > len(REWRITING_PASSES) else None
        decisions = context.take_decisions()
        snapshots.append(replace(result, name=name, reference=reference, decisions=decisions, line=None))
    return replace(function, target=target, snapshots=tuple(snapshots), unchecked=None, registers={})


def engine_run(functions: Iterable[Function], source: str | None, options: Options) -> Run:
    return Run("engine", functions, source, options.to_strings(), engine_version=VERSION)


def _passes(options: Options) -> Iterator[tuple[str, Pass]]:
    """Each has run before the next is asked for."""
    yield from REWRITING_PASSES
    yield "constraints", constraints
    if options.prespill:
        yield "spill", spill
    yield "assign-slots", assign_slots
    yield "phi-moves", phi_moves
    yield "argument-moves", argument_moves
    for number in range(1, MAX_ROUNDS + 1):
        state, suffix = Round(), f"#{number}" if number > 1 else ""
        yield f"intervals{suffix}", partial(intervals, state=state)
        yield f"coalesce{suffix}", partial(coalesce, state=state)
        yield f"color{suffix}", partial(color, state=state, is_last_round=number == MAX_ROUNDS)
        if not state.spills:
            break
        yield f"spill-code{suffix}", partial(spill_code, state=state)
    yield "lower-copies", lower_copies


def _attempt(name: str, run_pass: Pass, snapshot: Snapshot, context: Context) -> Snapshot:
    try:
        return run_pass(snapshot, context)
    except OutOfRegisters as shortage:
        error = shortage.error
    except InputError:
        raise
    except Exception as crash:
        frame = traceback.extract_tb(crash.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        message = f"Pass {name} raised {type(crash).__name__}: {crash} (in {frame.name}, {place})."
        error = PassError(Kind.CRASH, message, raised_at=place)
    return replace(snapshot, errors=(error,))


def _require_supported(function: Function) -> None:
    if not function.snapshots:
        raise InputError(f"function {function.name} has no code to allocate: {function.unchecked}")
    for block in function.snapshots[0].blocks:
        if any(edge.after is not None for edge in block.successors):
            message = f"the engine cannot allocate {function.name}: an edge leaves {block.name} in the middle"
            raise InputError(message, block.line)
