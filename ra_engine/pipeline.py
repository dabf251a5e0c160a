"""The engine's passes, in order."""

from dataclasses import replace

from ra_engine.faults.registry import FAULTS
from ra_engine.ir.run import Function
from ra_engine.options import Options
from ra_engine.passes.build_ssa import build_ssa
from ra_engine.passes.context import Context, Pass
from ra_engine.passes.match_addresses import match_addresses
from ra_engine.passes.materialize_variables import materialize_variables

# Each of these changes what the program computes with, so its snapshot is its own reference.
REWRITING_PASSES: tuple[tuple[str, Pass], ...] = (
    ("match-addresses", match_addresses),
    ("materialize-variables", materialize_variables),
    ("build-ssa", build_ssa),
)

__all__ = ["Options", "allocate"]


def allocate(function: Function, options: Options) -> Function:
    """Allocate a function's first snapshot."""
    target = function.target.with_registers(options.registers)
    snapshots = [replace(function.snapshots[0], name="input", reference=None)]
    faults = [FAULTS[options.fault]] if options.fault else []
    context = Context(snapshots[0], target, options.max_decisions, {f.piece: f.replacement for f in faults})
    for name, run in REWRITING_PASSES:
        result = run(snapshots[-1], context)
        snapshots.append(replace(result, name=name, reference=None, decisions=context.take_decisions()))
    return replace(function, target=target, snapshots=tuple(snapshots))
