"""Paired lines as the model's instructions, each operand named after the reference's register.

An operation keeps its own signature, for the validator to compare, unless its change is one of those known to
be harmless: a fold from the tables (folds.py), or a condition that follows a swapped comparison.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from msgspec import structs

from ra_engine.importers.llvm.folds import Placed, Unfolded, readings
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.operands import Operands, overlap
from ra_engine.importers.llvm.pairing.leftovers import changed_move
from ra_engine.importers.llvm.pairing.origins import Origins
from ra_engine.importers.llvm.storage import STACK
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import OPERATION, Instruction, Operand, Role

Side = tuple[Operand, ...]

_STALE_NOTE = "its note on memory names another slot than it accesses, and later passes go by the note"


def as_listed(line: Line) -> Instruction:
    """An instruction of a reference. Its physical registers are where they are by right."""
    form = line.form
    if form.role is OPERATION:
        return _instruction(line, form.defs, form.uses, form.signature, form.unchecked)
    nothing = (Operand(part.size, undefined=True) for part in form.forgotten)
    return _instruction(line, (*map(_free, form.defs), *form.forgotten), (*map(_free, form.uses), *nothing))


def _free(operand: Operand) -> Operand:
    return structs.replace(operand, cls=None) if operand.cls else operand


def _instruction(
    line: Line,
    defs: Side,
    uses: Side,
    signature: tuple[str, ...] = (),
    unchecked: str | None = None,
    commutes: tuple[int, ...] = (),
) -> Instruction:
    form = line.form
    model = line.model if line.model and line.model.key else form
    return Instruction(
        line.id,
        form.role if line.origin is None else Role.REMAT,
        form.opcode,
        defs,
        uses,
        clobbers=model.clobbers,
        effect=model.effect,
        branch=form.branch,
        commutes=commutes,
        origin=line.origin,
        text=form.text,
        line=line.number,
        signature=signature,
        unchecked=unchecked or line.unchecked,
    )


class Instructions:
    """Builds those of one round's listings."""

    def __init__(self, forms: Forms, origins: Origins) -> None:
        self._forms = forms
        self._origins = origins
        self._conventions = forms.storage.conventions
        self._swapped: set[int] = set()  # the ids of instructions whose condition rightly changed

    def of_listing(
        self, blocks: list[ListedBlock], earlier: Mapping[int, Instruction]
    ) -> dict[int, Instruction]:
        """`earlier` has the previous listing's, whose operands may tell names."""
        built = {}
        for block in blocks:
            for position, line in enumerate(block.lines):
                form, before = line.form, earlier.get(line.id)
                if before and before.text is form.text:
                    built[line.id] = structs.replace(before, line=line.number)
                elif form.role is not OPERATION:
                    built[line.id] = self._move(line, before or form)
                else:
                    try:
                        built[line.id] = self._operation(line, before, block.lines, position)
                    except Unsupported as error:
                        error.line = line.number
                        raise
        return built

    def _move(self, line: Line, hints: Instruction | Form) -> Instruction:
        form = line.form
        defs = tuple(map(self._named_result, form.defs, hints.defs))
        uses = tuple(map(self._named, form.uses, hints.uses))
        unchecked = _STALE_NOTE if form.stale_note else None
        if line.earlier and line.earlier is not form and not unchecked:
            unchecked = changed_move(line.earlier, form, self._forms.storage)
        return _instruction(line, defs, uses, (), unchecked)

    def _operation(
        self, line: Line, earlier: Instruction | None, block: list[Line], position: int
    ) -> Instruction:
        form, model = line.form, line.model
        if form.key and not form.facts.is_known and (model is None or model.key != form.key):
            raise Unsupported(form.unchecked or "")
        if model is None and form.key:
            added = None if form.effect else f"this {form.opcode} stands for nothing in the reference"
            return structs.replace(
                _instruction(line, form.defs, form.uses, form.signature, added), branch=False
            )
        if model is form or model is None or not model.operands or not form.operands:
            return _instruction(
                line, form.defs, form.uses, form.signature, model.unchecked if model else None
            )
        given, signature = form.operands, model.signature
        commutes: tuple[int, ...] = ()
        if form.key == model.key or line.id in self._swapped:
            found = []
        else:
            found = readings(model.operands, form.opcode, given, self._forms)
            if any(reading.swaps_comparison for reading in found):
                found = self._by_conditions(found, model, block[position + 1 :])
            found.sort(key=lambda reading: not reading.fits_note(form.text))
            signature = signature if found else form.signature
        if found:
            defs = [
                _placed(wanted, *placed) for wanted, placed in zip(model.defs, found[0].defs, strict=False)
            ]
            uses = [
                _placed(wanted, *placed) for wanted, placed in zip(model.uses, found[0].uses, strict=False)
            ]
            commutes = _commuting(found)
        elif (model.explicit_defs, model.explicit_uses) == (form.explicit_defs, form.explicit_uses):
            defs = list(map(_placed, model.defs, given.defs, given.def_classes))
            uses = list(map(_placed, model.uses, given.uses, given.use_classes))
        else:
            return self._reshaped(line, model)
        if len(model.defs) > len(defs) or form.side_defs:
            defs += [_extension(model.defs[len(defs)], defs[index]) for index in model.extended]
            defs += _implicit_defs(model, form)
        if len(model.uses) > len(uses):
            uses += _implicit_uses(model, form)
        for index in commutes:  # position does not tell which value these hold
            use, cls = found[0].uses[index]
            use = structs.replace(use, cls=cls if use.location else None, tied=None)
            uses[index] = self._named(use, earlier.uses[index] if earlier else use)
        if self._conventions.shares_undefined and any(result.early for result in defs):
            uses = [Operand(use.size, undefined=True) if use.undefined else use for use in uses]
        if model.operands.implicit != given.implicit or model.operands.mask != given.mask:
            signature += _lost_implicit_operands(model.operands, given, bool(found))
        unchecked = model.unchecked
        if signature is not model.signature and form.has_slot and form.opcode.startswith("INLINEASM"):
            unchecked = form.unchecked
        if form.stale_note:
            unchecked = _STALE_NOTE
        return _instruction(line, tuple(defs), tuple(uses), signature, unchecked, commutes)

    @staticmethod
    def _reshaped(line: Line, model: Form) -> Instruction:
        """Its operands are not the reference's. That is one failure, so they are not held against it too."""
        form = line.form
        signature = (
            form.signature if form.key != model.key else (*form.signature, "registers of another shape")
        )
        uses = tuple(Operand(use.size, unchecked=True) for use in model.uses)
        unchecked = form.unchecked if form.opcode.startswith("INLINEASM") else model.unchecked
        return _instruction(line, form.defs, uses, signature, unchecked)

    def _by_conditions(
        self, found: list[Unfolded], comparison: Form, after: Sequence[Line]
    ) -> list[Unfolded]:
        """A comparison's inputs may be swapped only if all the readers of its flags follow suit."""
        readers = list(_readers(comparison.side_defs, after))
        swap = self._conventions.swapped_condition
        pairs = [(r.model.operands, r.form.operands, r.form.opcode) for r in readers if r.model]
        is_kept = all(reader.model and reader.model.key == reader.form.key for reader in readers)
        is_swapped = len(pairs) == len(readers) > 0 and all(
            swap and old and new and swap(opcode, old.words) == new.words for old, new, opcode in pairs
        )
        if is_swapped and all(
            reader.model and reader.model.opcode == reader.form.opcode for reader in readers
        ):
            self._swapped.update(reader.id for reader in readers)
            return [reading for reading in found if reading.swaps_comparison or is_kept]
        return [reading for reading in found if not reading.swaps_comparison]

    def _named(self, operand: Operand, hint: Operand) -> Operand:
        """The hint is the operand before rewriting, or else itself."""
        location = operand.location
        if location is None:
            return operand
        value, size = self._origins.of(hint), hint.size
        # A scalar float moves as a whole vector register, of which only its own bytes count.
        if (
            value
            and hint.offset + size <= value.size
            and (size == operand.size or (size == value.size < operand.size and location.file != STACK))
        ):
            return Operand(size, value, location, hint.offset, undefined=operand.undefined, cls=operand.cls)
        return operand if operand.value is None else Operand(operand.size, None, location)

    def _named_result(self, result: Operand, hint: Operand) -> Operand:
        named = self._named(result, hint)
        return structs.replace(named, undefined=True) if hint.undefined and named.value else named


def _placed(wanted: Operand, given: Operand, cls: str | None = None) -> Operand:
    """The reference's operand, where the listing has it."""
    location = given.location
    if location is None:
        return given
    if wanted.value is None:
        return wanted if location == wanted.location else structs.replace(given, fixed=wanted.location)
    return structs.replace(wanted, location=location, cls=cls)


def _extension(upper: Operand, result: Operand) -> Operand:
    """A write to a slot zeroes nothing, so there the upper bytes are left without a place."""
    if result.location and result.location.file == STACK:
        return upper
    if result.location:
        return structs.replace(upper, location=result.location.part(upper.offset, upper.size))
    is_as_wide = result.value and upper.value and result.value.size == upper.value.size
    return structs.replace(upper, value=result.value) if is_as_wide else upper


def _commuting(found: list[Unfolded]) -> tuple[int, ...]:
    """The uses on which the readings disagree."""
    columns: Iterable[tuple[Placed, ...]] = zip(*(reading.uses for reading in found), strict=True)
    where = (
        {(use.value, use.location and use.location.start, use.constant) for use, _ in c} for c in columns
    )
    return tuple(index for index, places in enumerate(where) if len(places) > 1) if len(found) > 1 else ()


def _readers(flags: Side, lines: Sequence[Line]) -> Iterable[Line]:
    def touches(operands: Side) -> bool:
        return any(overlap(operand, flag) for operand in operands for flag in flags)

    count = sum(
        1 for _ in takewhile(lambda line: not touches(line.form.defs) and not line.form.is_call, lines)
    )
    return (line for line in lines[: count + 1] if touches(line.form.uses))


def _lost_implicit_operands(model: Operands, form: Operands, is_folded: bool) -> tuple[str, ...]:
    """Later passes believe them. The rewriter may merge one into a wider one, and a fold has its own."""
    lost: tuple[str, ...] = () if model.mask == form.mask else ("another register mask",)
    present = {(register.name, register.is_def) for register in form.implicit}
    for register in () if is_folded else model.implicit:
        if register.name[0] == "$" and (register.name, register.is_def) not in present:
            others = [t for t in (*form.explicit, *form.implicit) if not isinstance(t, str)]
            pieces = [piece for other in others if other.is_def == register.is_def for piece in other.pieces]
            if not all(
                any(overlap(wanted, piece) for piece in pieces)
                for wanted in register.pieces
                if wanted.location
            ):
                lost += (f"no implicit {register.name}",)
    return lost


def _implicit_defs(model: Form, form: Form) -> list[Operand]:
    """The reference's, since the rewriter adds some that write nothing. Then any that are really new."""
    wanted = model.defs[model.explicit_defs + len(model.extended) :]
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
        if use.value and use.value.cls == STACK:
            uses[index] = _placed(use, given[-1]) if given else Operand(use.size, unchecked=True)
        elif use.value:
            is_there = len(given) >= len(wanted) and given[index].size >= use.size
            uses[index] = _placed(use, given[index]) if is_there else Operand(use.size, unchecked=True)
    return uses
