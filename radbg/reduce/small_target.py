"""A target's description can be longer than the reduced program. Leave out what that does not need."""

from collections.abc import Mapping
from dataclasses import replace

from ra_engine.ir.target import Target
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.options import Options
from radbg.reduce.delta_debugging import Program
from radbg.reduce.rewriting import operands_in


def small_target(target: Target, program: Program, options: Mapping[str, str] | None) -> Target:
    """`options` are those that an input will be run with, and None for a listing."""
    shipped = shipped_target(target.name) if target.name in shipped_targets() else None
    if options is not None:
        is_enough = shipped and shipped.with_registers(Options.from_strings(options).registers) == target
        return shipped if shipped and is_enough else target
    operands = operands_in(block for snapshot in program for block in snapshot.blocks)
    used = {operand.value.cls for operand in operands if operand.value}
    used |= {operand.cls for operand in operands if operand.cls}
    used |= {spill for name in used if (spill := target.classes[name].spill)}
    classes = {name: cls for name, cls in target.classes.items() if name in used or name in target.files}
    if (
        shipped
        and replace(target, classes=shipped.classes) == shipped
        and classes.items() <= shipped.classes.items()
    ):
        return shipped
    places = {place for operand in operands for place in (operand.location, operand.fixed) if place}
    names = {name: named for name, named in target.names.items() if any(map(named.overlaps, places))}
    return replace(target, classes=classes, names=names)
