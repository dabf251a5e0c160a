"""Put an instruction with a memory operand folded into it back into the shape of its reference.

%5 = ADD64rr %5, %7           the reference
ADD64mr %stack.2, $rax        is  %stack.2 = ADD64rr %stack.2, $rax
"""

import re
from typing import NamedTuple

from ra_engine.importers.llvm.constants import is_unchanging
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.syntax import Unsupported, statement_of
from ra_engine.ir.code import Operand

# To fold an operand, LLVM swaps the last two inputs of whatever it can, changing the opcode if need be.
_KEEPS_ORDER = re.compile(
    r"V?(?:P?SUB|SBB|DIV|P?ANDN|U?COMI|PS[LR]|PACK|PUNPCK|PSHUF|CVT|SQRT)|CMP\d|S[AH][LR]X"
)
# These read just the part of a vector that they need.
_PICKS_PART = re.compile(r"V?(?:INSERTPS|MOV[LH]P[SD])")


class Unfolded(NamedTuple):
    defs: list[Operand]
    uses: list[Operand]
    commutes: tuple[int, ...]


class _Address(NamedTuple):
    first: int  # among the explicit uses
    count: int
    content: Operand


def unfold(model: Form, form: Form, forms: Forms) -> Unfolded:
    """The explicit operands, one for each of the model's."""
    defs, uses = list(form.defs[: form.explicit_defs]), list(form.uses[: form.explicit_uses])
    first, count, content = _address(form, forms)
    uses[first : first + count] = [content]
    if len(defs) < model.explicit_defs and content.location:
        defs.insert(0, content)
        if len(uses) > model.explicit_uses:
            del uses[first]
    elif len(uses) + 1 == model.explicit_uses:
        # TEST r, r compares with zero instead, and RISC-V drops the zero register of an extension.
        last = model.uses[model.explicit_uses - 1]
        uses.append(last if last.constant is not None else content)
    if (len(defs), len(uses)) != (model.explicit_defs, model.explicit_uses):
        raise Unsupported(f"how {model.opcode} became {form.opcode} is unknown")
    may_swap = len(uses) > 1 and defs[:1] != [content] and not _KEEPS_ORDER.match(model.opcode)
    may_swap = may_swap and uses[-1] is not uses[-2] and _are_alike(*model.uses[len(uses) - 2 : len(uses)])
    commutes = (len(uses) - 2, len(uses) - 1) if may_swap else ()
    if (
        may_swap
        and len(uses) > 2
        and uses[0].tied is not None
        and _are_alike(model.uses[0], model.uses[len(uses) - 1])
    ):
        commutes = (0, *commutes)
    return Unfolded(_fitted(defs, model.defs, form, forms), _fitted(uses, model.uses, form, forms), commutes)


def _are_alike(one: Operand, other: Operand) -> bool:
    return bool(one.value and other.value) and one.size == other.size


def _fitted(operands: list[Operand], wanted: tuple[Operand, ...], form: Form, forms: Forms) -> list[Operand]:
    """A slot or constant takes the size of the register that it replaced."""
    fitted = []
    for operand, like in zip(operands, wanted, strict=False):
        if operand.value and operand.location:
            number = int(operand.value.name.partition(".")[2])
            offset = like.offset if _PICKS_PART.match(form.opcode) else operand.offset
            operand = forms.storage.slot(number, offset, like.size)
        elif not operand.value and not operand.location:
            operand = Operand(like.size, constant=operand.constant, unchecked=operand.unchecked)
        fitted.append(operand)
    return fitted


def _address(form: Form, forms: Forms) -> _Address:
    for index, use in enumerate(form.uses):
        if use.value and use.location:
            return _Address(index, 1, use)
    statement = statement_of(form.text)
    tokens = statement.operands
    mentions = [forms.mentions.of(token) for token in tokens]
    counts = [len(each.operands) if each and not each.is_def else 0 for each in mentions]
    for at in range(len(tokens) - 4) if forms.storage.architecture.folds_addresses else ():
        if tokens[at + 1] in ("1", "2", "4", "8") and mentions[at + 2] and mentions[at + 4]:
            has_inputs = any(each and each.is_input for each in mentions[at : at + 5])
            is_constant = tokens[at + 3].startswith("%const.") or is_unchanging(statement.memory)
            content = Operand(1, unchecked=True)  # an ordinary load, folded into its only reader
            if is_constant and not has_inputs:
                address = forms.mentions.spelled(tokens[at : at + 5])
                content = Operand(1, constant=forms.constants.at(address, "mb" in form.opcode))
            return _Address(sum(counts[:at]), sum(counts[at : at + 5]), content)
    raise Unsupported(f"this {form.opcode} had another opcode before allocation")
