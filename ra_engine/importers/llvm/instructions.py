"""Paired lines as the model's instructions, each operand named after the reference's register."""

from msgspec import structs

from ra_engine.importers.llvm.folding import explicit_operands
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.listing import Line
from ra_engine.importers.llvm.pairing.origins import Origins
from ra_engine.importers.llvm.storage import OTHER, STACK
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Instruction, Operand, Role

Side = tuple[Operand, ...]


def as_listed(line: Line) -> Instruction:
    """An instruction of a reference, or one that allocation has not touched."""
    form = line.form
    if not form.forgotten:
        return _instruction(line, form.defs, form.uses)
    nothing = tuple(Operand(part.size, undefined=True) for part in form.forgotten)
    return _instruction(line, form.defs + form.forgotten, form.uses + nothing)


def _instruction(line: Line, defs: Side, uses: Side, commutes: tuple[int, ...] = ()) -> Instruction:
    form = line.form
    return Instruction(
        line.id,
        form.role if line.origin is None else Role.REMAT,
        form.opcode,
        defs,
        uses,
        clobbers=form.clobbers,
        effect=(line.model or form).effect,
        branch=form.branch,
        commutes=commutes,
        origin=line.origin,
        text=form.text,
        line=line.number,
    )


class Instructions:
    """Builds those of one round's listings."""

    def __init__(self, forms: Forms, origins: Origins) -> None:
        self._forms = forms
        self._origins = origins
        self._shares_undefined = forms.storage.architecture.shares_undefined

    def build(self, line: Line, earlier: Instruction | None) -> Instruction:
        """`earlier` is the same instruction in the previous listing, whose operands may tell names."""
        form, model = line.form, line.model
        if earlier and earlier.text is form.text:
            return structs.replace(earlier, line=line.number)
        if form.role is not Role.OPERATION:
            hints = earlier or form
            defs = tuple(map(self._named_result, form.defs, hints.defs))
            return _instruction(line, defs, tuple(map(self._named, form.uses, hints.uses)))
        if model is None or model is form:
            return _instruction(line, form.defs, form.uses)
        try:
            return self._operation(line, model, earlier)
        except Unsupported as error:
            error.line = line.number
            raise

    def _operation(self, line: Line, model: Form, earlier: Instruction | None) -> Instruction:
        form = line.form
        given = explicit_operands(model, form, self._forms)
        commutes = given.commutes
        defs = list(map(_placed, model.defs, given.defs))
        uses = list(map(_placed, model.uses, given.uses))
        if len(model.defs) > len(defs) or form.side_defs:
            defs += _implicit_defs(model, form)
        if len(model.uses) > len(uses):
            uses += _implicit_uses(model, form)
        for index in commutes:  # position does not tell which value these hold
            uses[index] = self._named(given.uses[index], (earlier.uses if earlier else given.uses)[index])
        if self._shares_undefined and any(result.early for result in defs):
            uses = [Operand(use.size, undefined=True) if use.undefined else use for use in uses]
        return _instruction(line, tuple(defs), tuple(uses), commutes)

    def _named(self, operand: Operand, hint: Operand) -> Operand:
        """The hint is the operand before rewriting, or else itself."""
        location = operand.location
        if location is None:
            return operand
        value, size = self._origins.of(hint), hint.size
        if value and hint.offset + size <= value.size:
            in_memory = location.file == STACK.name
            # A scalar float moves as a whole vector register, of which only its own bytes count.
            fits = size == operand.size or (size == value.size < operand.size and not in_memory)
            if fits and (in_memory or location.file == self._forms.storage.file_of(value)):
                return Operand(
                    size, value, location, hint.offset, tied=operand.tied, undefined=operand.undefined
                )
        return operand if operand.value is None else Operand(operand.size, None, location)

    def _named_result(self, result: Operand, hint: Operand) -> Operand:
        named = self._named(result, hint)
        return structs.replace(named, undefined=True) if hint.undefined and named.value else named


def _placed(wanted: Operand, given: Operand) -> Operand:
    """The reference's operand, where the listing has it."""
    location, value = given.location, wanted.value
    if location is None:
        return given
    if value is None:
        return given if location == wanted.location else structs.replace(given, fixed=wanted.location)
    if location.file == OTHER.name:
        raise Unsupported("one of these registers is unknown")
    return structs.replace(wanted, location=location)


def _implicit_defs(model: Form, form: Form) -> list[Operand]:
    """The reference's, since the rewriter adds some that write nothing. Then any that are really new."""
    wanted = model.defs[model.explicit_defs :]
    if form.side_defs == wanted:
        return list(wanted)
    spare = [result for result in form.side_defs if result not in wanted]
    defs = [result if result.value is None else _next_of(result, spare) for result in wanted]
    written = [result.location for result in defs if result.location]
    return defs + [new for new in spare if new.location and not any(map(new.location.overlaps, written))]


def _next_of(wanted: Operand, spare: list[Operand]) -> Operand:
    if not spare:
        raise Unsupported("an implicit definition is gone")
    return _placed(wanted, spare.pop(0))


def _implicit_uses(model: Form, form: Form) -> list[Operand]:
    """Physical ones cannot have changed. Virtual ones keep their places, unless the spiller dropped them."""
    wanted, given = model.uses[model.explicit_uses :], form.uses[form.explicit_uses :]
    uses = list(wanted)
    for index, use in enumerate(wanted):
        if use.value:
            is_there = len(given) >= len(wanted) and given[index].size >= use.size
            uses[index] = _placed(use, given[index]) if is_there else Operand(use.size, unchecked=True)
    return uses
