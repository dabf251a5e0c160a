"""Put an instruction with a memory operand folded into it back into the shape of its reference.

%5 = ADD64rr %5, %7           the reference
ADD64mr %stack.2, $rax        is  %stack.2 = ADD64rr %stack.2, $rax
"""

import re
from typing import NamedTuple

from msgspec import Struct

from ra_engine.importers.llvm.constants import is_unchanging
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.storage import STACK
from ra_engine.importers.llvm.syntax import Unsupported, statement_of
from ra_engine.ir.code import Operand


class Explicit(Struct, gc=False):
    """An instruction's explicit operands, one for each of its model's."""

    defs: list[Operand]
    uses: list[Operand]
    commutes: tuple[int, ...] = ()


class _Address(NamedTuple):
    first: int  # among the explicit uses
    length: int
    content: Operand


def explicit_operands(model: Form, form: Form, forms: Forms) -> Explicit:
    defs, uses = list(form.defs[: form.explicit_defs]), list(form.uses[: form.explicit_uses])
    found = Explicit(defs, uses) if model.opcode == form.opcode else _unfolded(model, form, forms, defs, uses)
    if len(found.defs) != model.explicit_defs or len(found.uses) != model.explicit_uses:
        raise Unsupported(f"how the operands of {model.opcode} became those of this {form.opcode} is unknown")
    return found


def _unfolded(model: Form, form: Form, forms: Forms, defs: list[Operand], uses: list[Operand]) -> Explicit:
    first, length, content = _address(form, forms)
    wanted = model.uses[: model.explicit_uses]
    uses[first : first + length] = [content]
    commutes: tuple[int, ...] = ()
    if len(defs) < model.explicit_defs and content.location:
        defs.insert(0, _resized(content, model.defs[0], form, forms))
        if len(uses) > len(wanted):
            del uses[first]
    elif len(uses) + 1 == len(wanted):
        # A test of a register against itself compares with zero instead; an extension drops its zero.
        uses.append(wanted[-1] if wanted[-1].constant is not None else content)
    elif len(uses) == len(wanted):
        swappable = forms.storage.architecture.commutable(model.opcode, len(wanted))
        files = {value and forms.storage.file_of(value) for value in (wanted[at].value for at in swappable)}
        commutes = tuple(sorted(swappable)) if len(files) == 1 and None not in files else ()
    replaced = [wanted[at] for at, use in enumerate(uses[: len(wanted)]) if use is content or at in commutes]
    if replaced:
        resized = _resized(content, max(replaced, key=lambda use: use.size), form, forms)
        uses = [resized if use is content else use for use in uses]
    return Explicit(defs, uses, commutes)


def _resized(content: Operand, replaced: Operand, form: Form, forms: Forms) -> Operand:
    """A slot or constant takes the size of the register that it replaced."""
    if content.location is None:
        return Operand(replaced.size, constant=content.constant, unchecked=content.unchecked)
    picks_part = re.fullmatch(forms.storage.architecture.picks_part, form.opcode)
    offset = replaced.offset if picks_part else content.offset
    return forms.storage.slot(content.location.start // STACK.size, offset, replaced.size)


def _address(form: Form, forms: Forms) -> _Address:
    for index, use in enumerate(form.uses):
        if use.location and use.location.file == STACK.name:
            return _Address(index, 1, use)
    statement = statement_of(form.text)
    tokens = statement.operands
    registers = [forms.operand_parser.of(token) for token in tokens]
    counts = [len(register.operands) if register and not register.is_def else 0 for register in registers]
    # A five-part address is base, scale, index, displacement and segment.
    for at in range(len(tokens) - 4) if forms.storage.architecture.folds_addresses else ():
        if tokens[at + 1] in ("1", "2", "4", "8") and registers[at + 2] and registers[at + 4]:
            has_inputs = any(register and register.is_input for register in registers[at : at + 5])
            is_constant = tokens[at + 3].startswith("%const.") or is_unchanging(statement.memory)
            content = Operand(1, unchecked=True)  # an ordinary load, folded into its only reader
            if is_constant and not has_inputs:
                address = forms.operand_parser.spelled(tokens[at : at + 5])
                content = Operand(1, constant=forms.constants.at(address, "mb" in form.opcode))
            return _Address(sum(counts[:at]), sum(counts[at : at + 5]), content)
    raise Unsupported(f"this {form.opcode} had another opcode before allocation")
