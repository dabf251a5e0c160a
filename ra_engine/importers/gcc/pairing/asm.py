"""The constraints of an asm statement, which are the only ones that a log prints.

    (set r0 (asm_operands "text" "=&r" 0 [inputs] [(asm_input "0") (asm_input "c")]))     once for each result

With several alternatives in a constraint, none of them is certain.
"""

from msgspec import structs

from ra_engine.importers.gcc.constants import Step
from ra_engine.importers.gcc.pairing.instructions import Builder
from ra_engine.importers.gcc.pairing.templates import Template
from ra_engine.importers.gcc.rtl.nodes import HARD, Hole, Op, Place, parts_of_set
from ra_engine.ir.code import Operand


def with_asm_rules(
    template: Template, reference: Step, defs: list[Operand], uses: list[Operand], builder: Builder
) -> tuple[list[Operand], list[Operand]]:
    defs, uses, outputs = list(defs), list(uses), {}
    parts = [parts_of_set(element) or (None, element) for element in template.body]
    asms = [(result, asm) for result, asm in parts if type(asm) is Op and asm.code == "asm_operands"]
    for result, asm in asms:
        if type(result) is Hole and len(asm.words) == 3:
            _, constraint, number = asm.words
            outputs[number] = result.index
            is_early = "&" in constraint and "," not in constraint
            placed = _held_to(constraint, defs[result.index], result, builder)
            defs[result.index] = structs.replace(placed, early=is_early)
    for _, asm in asms[:1]:
        inputs, constraints = (getattr(vector, "operands", ()) for vector in (*asm.operands, asm, asm)[:2])
        for use, written in zip(inputs, constraints, strict=False):
            if type(use) is Hole and type(written) is Op:
                constraint = "".join(written.words)
                placed = _held_to(constraint, uses[use.index], use, builder)
                uses[use.index] = structs.replace(placed, tied=outputs.get(constraint))
    return defs + _scratches(template, reference, builder), uses


def _held_to(constraint: str, operand: Operand, hole: Hole, builder: Builder) -> Operand:
    allowed = builder.frame.machine.letters.get(constraint.lstrip("=+&"))
    location = operand.location
    if allowed is None or location is None or hole.place.space is HARD:
        return operand
    if isinstance(allowed, int):
        return structs.replace(operand, fixed=builder.storage.register(allowed))
    return operand if location.file == allowed else structs.replace(operand, cls=allowed)


def _scratches(template: Template, reference: Step, builder: Builder) -> list[Operand]:
    """A register in the clobber list may hold no operand, just as an early result may not."""
    machine = builder.frame.machine
    named = {hole.place.number for hole in (*template.results, *template.uses) if hole.place.space is HARD}
    numbers = {lost.number for lost in reference.clobbers if type(lost) is Place and lost.space is HARD}
    numbers = (numbers & machine.registers.keys()) - named - {*machine.stacked, *builder.storage.reserved}
    registers = map(builder.storage.register, sorted(numbers))
    return [Operand(place.size, location=place, early=True) for place in registers if place.file != "status"]
