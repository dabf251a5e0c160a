"""Paired lines as the model's instructions, each operand named after the reference's register."""

from msgspec import structs

from ra_engine.importers.llvm.folding import unfold
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.listing import Line
from ra_engine.importers.llvm.origins import Origins
from ra_engine.importers.llvm.storage import OTHER, STACK
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Instruction, Operand, Role, Value


def as_listed(line: Line) -> Instruction:
    """An instruction of a reference, or one that allocation has not touched."""
    form = line.form
    defs, uses = form.defs, form.uses
    if form.forgotten:
        defs += form.forgotten
        uses += tuple(Operand(each.size, undefined=True) for each in form.forgotten)
    if defs and any(each.early for each in defs):
        defs = _without_early_reads(defs, uses)
    return Instruction(
        line.id, form.role, form.opcode, defs, uses, (), form.clobbers, form.effect, form.branch,
        text=form.text, line=line.number,
    )  # fmt: skip


def _without_early_reads(defs: tuple[Operand, ...], uses: tuple[Operand, ...]) -> tuple[Operand, ...]:
    """An asm may name one register both as an input and as a clobber. That is not the allocator's doing."""
    read = [use.location for use in uses if use.location and use.tied is None]
    return tuple(
        structs.replace(each, early=False)
        if each.location and any(map(each.location.overlaps, read))
        else each
        for each in defs
    )


class Instructions:
    """Builds those of one round's listings."""

    def __init__(self, forms: Forms, origins: Origins) -> None:
        self._forms = forms
        self._origins = origins
        self._ignores_undefined = forms.storage.architecture.shares_undefined

    def build(self, line: Line, earlier: Instruction | None) -> Instruction:
        """`earlier` is the same instruction in the previous listing, whose operands may tell names."""
        form, model = line.form, line.model
        if earlier and earlier.text is form.text and not form.forgotten:
            return structs.replace(earlier, line=line.number)
        commutes: tuple[int, ...] = ()
        if form.role is not Role.OPERATION:
            defs = self._named(form.defs, earlier.defs if earlier else form.defs)
            uses = self._named(form.uses, earlier.uses if earlier else form.uses)
        elif model is None or (model is form and line.origin is None):
            return as_listed(line)
        else:
            try:
                defs, uses, commutes = self._like(model, form)
            except Unsupported as error:
                error.line = line.number
                raise
        role = form.role if line.origin is None else Role.REMAT
        effect = (model or form).effect
        return Instruction(
            line.id, role, form.opcode, defs, uses, (), form.clobbers, effect, form.branch, commutes, line.origin,
            "", form.text, line.number,
        )  # fmt: skip

    def _like(
        self, model: Form, form: Form
    ) -> tuple[tuple[Operand, ...], tuple[Operand, ...], tuple[int, ...]]:
        commutes: tuple[int, ...] = ()
        if model.opcode != form.opcode:
            given_defs, given_uses, commutes = unfold(model, form, self._forms)
        elif (model.explicit_defs, model.explicit_uses) == (form.explicit_defs, form.explicit_uses):
            given_defs, given_uses = (
                list(form.defs[: form.explicit_defs]),
                list(form.uses[: form.explicit_uses]),
            )
        else:
            raise Unsupported(f"this {form.opcode} had other operands before allocation")
        defs = list(map(_placed, model.defs, given_defs))
        uses = list(map(_placed, model.uses, given_uses))
        if len(model.defs) > len(defs) or form.side_defs:
            defs += _implicit_defs(model, form)
        if len(model.uses) > len(uses):
            uses += _implicit_uses(model, form)
        if commutes:
            self._name_commuted(uses, given_uses, commutes)
        if any(each.early for each in defs):
            if self._ignores_undefined:
                uses = [Operand(use.size, undefined=True) if use.undefined else use for use in uses]
            fixed = _without_early_reads(model.defs, model.uses)
            defs[: len(fixed)] = [
                structs.replace(d, early=m.early) for d, m in zip(defs, fixed, strict=False)
            ]
        return tuple(defs), tuple(uses), commutes

    def _name_commuted(self, uses: list[Operand], given: list[Operand], commutes: tuple[int, ...]) -> None:
        """Position does not tell which value these hold."""
        for index in commutes:
            use = uses[index]
            if use.location:
                uses[index] = Operand(use.size, None, use.location, tied=use.tied, undefined=use.undefined)
                if given[index].value and (origin := self._origins.of(given[index])):
                    uses[index] = self._with_value(uses[index], origin, 0, use.size)

    def _named(self, operands: tuple[Operand, ...], hints: tuple[Operand, ...]) -> tuple[Operand, ...]:
        """A move's operands. Each hint is the operand before rewriting, or else itself."""
        named = []
        for operand, hint in zip(operands, hints, strict=False):
            if operand.location:
                origin = self._origins.of(hint)
                operand = self._with_value(operand, origin, hint.offset, hint.size)
            named.append(operand)
        return tuple(named)

    def _with_value(self, operand: Operand, value: Value | None, offset: int, size: int) -> Operand:
        location = operand.location
        if value and location and offset + size <= value.size and self._forms.storage.holds(value, location):
            # A scalar float moves as a whole vector register, of which only its own bytes count.
            if size == operand.size or (
                size < operand.size and size == value.size and location.file != STACK.name
            ):
                return Operand(size, value, location, offset, tied=operand.tied, undefined=operand.undefined)
        return operand if operand.value is None else Operand(operand.size, None, location)


def _placed(wanted: Operand, given: Operand) -> Operand:
    """The reference's operand, where the listing has it."""
    location = given.location
    if location is None:
        return given
    value = wanted.value
    if value is None:
        return given if location == wanted.location else structs.replace(given, fixed=wanted.location)
    if location.file == OTHER.name:
        raise Unsupported("one of these registers is unknown")
    # Of a definition, `undefined` speaks of a value's other bytes, which a location does not have.
    undefined = wanted.undefined and given.undefined
    return Operand(
        wanted.size, value, location, wanted.offset, None, None, given.tied, undefined, wanted.early
    )


def _implicit_defs(model: Form, form: Form) -> list[Operand]:
    """The reference's, since the rewriter adds some that write nothing. Then any that are really new."""
    wanted = model.defs[model.explicit_defs :]
    if form.side_defs == wanted:
        return list(wanted)
    spare = [each for each in form.side_defs if each not in wanted]
    defs = [each if each.value is None else _next_of(each, spare) for each in wanted]
    known = [each.location for each in defs if each.location]
    return defs + [each for each in spare if each.location and not any(map(each.location.overlaps, known))]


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
