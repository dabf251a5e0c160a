"""The engine's passes, in order."""

import gc
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ra_engine.faults.registry import FAULTS
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, PassError, Snapshot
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
from ra_engine.validate.verdict import Kind

__all__ = ["Options", "allocate"]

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
    passes = _Passes(program, Context(program, target, options.max_decisions, replacements), on_pass)
    for name, rewrite in REWRITING_PASSES:
        passes.run(name, rewrite)
    passes.reference = passes.snapshots[-1].name
    passes.run("constraints", constraints)
    if options.prespill:
        passes.run("spill", spill)
    passes.run("assign-slots", assign_slots)
    passes.run("phi-moves", phi_moves)
    passes.run("argument-moves", argument_moves)
    _run_rounds(passes)
    passes.run("lower-copies", lower_copies)
    return replace(function, target=target, snapshots=tuple(passes.snapshots), unchecked=None, registers={})


class _Passes:
    def __init__(self, program: Snapshot, context: Context, on_pass: OnPass | None) -> None:
        self.snapshots = [program]
        self.reference: str | None = None
        self._context, self._on_pass = context, on_pass

    def run(self, name: str, function: Pass) -> None:
        last = self.snapshots[-1]
        if last.errors:
            return
        if self._on_pass:
            self._on_pass(name)
        try:
            result = function(last, self._context)
        except OutOfRegisters as shortage:
            place = (shortage.instruction.id, shortage.instruction.line) if shortage.instruction else ()
            error = PassError(Kind.OUT_OF_REGISTERS, str(shortage), *place)
            result = replace(last, errors=(error,))
        except InputError:
            raise
        except Exception as crash:
            result = replace(
                last, errors=(PassError(Kind.CRASH, f"Pass {name} raised {_described(crash)}."),)
            )
        gc.collect(1)  # a pass's graphs are cyclic, and the next pass can use their memory
        decisions = self._context.take_decisions()
        self.snapshots.append(
            replace(result, name=name, reference=self.reference, decisions=decisions, line=None)
        )


def _run_rounds(passes: _Passes) -> None:
    for number in range(1, MAX_ROUNDS + 1):
        state, suffix = Round(), f"#{number}" if number > 1 else ""
        passes.run(f"intervals{suffix}", partial(intervals, state=state))
        passes.run(f"coalesce{suffix}", partial(coalesce, state=state))
        passes.run(f"color{suffix}", partial(color, state=state, is_last_round=number == MAX_ROUNDS))
        if not state.uncolored:
            return
        passes.run(f"spill-code{suffix}", partial(spill_code, state=state))


def _described(crash: Exception) -> str:
    frame = traceback.extract_tb(crash.__traceback__)[-1]
    return f"{type(crash).__name__}: {crash} (in {frame.name}, {Path(frame.filename).name}:{frame.lineno})"


def _require_supported(function: Function) -> None:
    if not function.snapshots:
        raise InputError(f"function {function.name} has no code to allocate: {function.unchecked}")
    for block in function.snapshots[0].blocks:
        if any(edge.after is not None for edge in block.successors):
            message = f"the engine cannot allocate {function.name}: an edge leaves {block.name} in the middle"
            raise InputError(message, block.line)
