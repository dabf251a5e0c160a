"""Put an instruction with a memory operand folded into it back into the shape of its reference.

%5 = ADD64rr %5, %7           the reference
ADD64mr %stack.2, $rax        is  %stack.2 = ADD64rr %stack.2, $rax

It must be, word for word, what one of the tables' folds makes of the reference's instruction.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ra_engine.importers.llvm.forms import Forms
from ra_engine.importers.llvm.opcodes import ANY_REGISTER, immediates_among
from ra_engine.importers.llvm.operands import Operands, RegisterOperand, Token
from ra_engine.importers.llvm.storage import STACK
from ra_engine.ir.code import Operand
from ra_engine.targets.llvm.records import SLOT, Rewrite

_NUMBER = re.compile(r"-?\d{1,20}")
_ADDRESS_LENGTH = 5  # base, scale, index, displacement and segment
_IN_MEMORY = "1"  # how a stack map marks a value in a slot; its size, the slot and an offset follow

Placed = tuple[Operand, str | None]  # a piece, and the class that the instruction demands of it


class Unfolded(Struct, gc=False):
    """An instruction's explicit operands, one for each of its reference's."""

    defs: list[Placed]
    uses: list[Placed]
    swaps_comparison: bool = False

    def fits_note(self, text: str) -> bool:
        """Inputs that commute may differ in size. The note on memory has that of the one that was spilled."""
        slots = (use for use, _ in self.uses if use.location and use.location.file == STACK)
        return any(f"(s{8 * slot.size})" in text for slot in slots)


def readings(model: Operands, opcode: str, form: Operands, forms: Forms) -> list[Unfolded]:
    """Each way in which `form` is a fold of `model`. There are several where its inputs commute."""
    if form.facts.takes_slots:
        given = _stack_map(model, form, forms) if model.facts.takes_slots else None
        return list(_in_order(model, given, False)) if given else []
    found: list[Unfolded] = []
    for fold in model.facts.record.folds:
        if fold.opcode == opcode and len(fold.operands) == len(form.explicit):
            template = _filled(fold, model)
            given = _match(fold, template, model, form, forms) if template else None
            found += _in_order(model, given, fold.swaps_comparison) if given else ()
    return found


def _filled(fold: Rewrite, model: Operands) -> list[str] | None:
    """The template with the immediates that the model's own call for, if the fold applies to them."""
    if fold.zero is not None and not _is_zero(model.explicit[fold.zero]):
        return None
    if fold.immediates is None:
        return list(fold.operands)
    new = fold.immediates.get(immediates_among(model.words, model.facts.record))
    if new is None:
        return None
    rest = iter(new)
    return [str(next(rest)) if word == "?" else word for word in fold.operands]


def _is_zero(token: Token) -> bool:
    return token == "$noreg" if isinstance(token, str) else token.pieces[0].constant == 0


def _match(
    fold: Rewrite, template: list[str], model: Operands, form: Operands, forms: Forms
) -> dict[int, list[Placed]] | None:
    """By the model's positions, what stands for each of its registers."""
    at = template.index(SLOT)
    is_slot = forms.is_slot(form.explicit[at]) and not fold.load
    address = range(at, at + 1) if is_slot else range(at, at + _ADDRESS_LENGTH)
    given: dict[int, list[Placed]] = {}
    for position, (word, token) in enumerate(zip(template, form.explicit, strict=True)):
        if position in address:
            continue
        wanted = model.explicit[int(word[1:])] if word[0] == "%" else word
        if isinstance(wanted, str) or isinstance(token, str):
            if wanted != token and not _is_same_byte(word, wanted, token, fold.operands[position]):
                return None
        else:
            given[int(word[1:])] = _placed(token, form, position)
    for position in fold.positions:
        wanted = model.explicit[position]
        if isinstance(wanted, str):
            return None
        content: list[Placed] | None
        if is_slot:
            content = _in_slot(str(form.explicit[at]), 0, wanted, form.facts.record.memory_size, forms)
        else:
            content = _loaded(fold, form.explicit[address.start : address.stop], wanted, form, forms)
        if content is None:
            return None
        given[position] = content
    if fold.zero is not None:
        given[fold.zero] = [(piece, None) for piece in _pieces(model.explicit[fold.zero])]
    return given


def _is_same_byte(word: str, wanted: Token, token: Token, unfilled: str) -> bool:
    """An immediate that a fold works out is printed with or without a sign, by version."""
    if unfilled != "?" or not (isinstance(token, str) and _NUMBER.fullmatch(token)):
        return False
    return -128 <= int(token) < 256 and (int(token) - int(word)) % 256 == 0


def _pieces(token: Token) -> tuple[Operand, ...]:
    return () if isinstance(token, str) else token.pieces


def _placed(register: RegisterOperand, form: Operands, position: int) -> list[Placed]:
    classes = form.facts.classes
    first = classes[position] if position < len(classes) else ANY_REGISTER
    return [(piece, None if index else first) for index, piece in enumerate(register.pieces)]


def _in_slot(slot: str, offset: int, wanted: RegisterOperand, accessed: int, forms: Forms) -> list[Placed]:
    """A slot takes the size of the register that it replaced, unless more of it is accessed."""
    placed: list[Placed] = []
    for piece in wanted.pieces:
        size = max(piece.size, accessed) if len(wanted.pieces) == 1 else piece.size
        placed.append((forms.storage.slot(slot, offset, size), None))
        offset += size
    return placed


def _loaded(
    fold: Rewrite, address: Sequence[Token], wanted: RegisterOperand, form: Operands, forms: Forms
) -> list[Placed] | None:
    if wanted.is_def or len(wanted.pieces) != 1:
        return None
    content = forms.constants.folded_load(address, fold, form.facts.record.memory_size, wanted.pieces[0])
    if "?" in fold.operands[fold.operands.index(SLOT) :][:_ADDRESS_LENGTH]:
        content = Operand(wanted.pieces[0].size, unchecked=True)  # it addresses one element of the constant
    return [(content, None)] if content else None


def _stack_map(model: Operands, form: Operands, forms: Forms) -> dict[int, list[Placed]] | None:
    """`%5` may become `1, 8, %stack.2, 0`. A result that is tied to it is then in that slot, and left out."""
    results = [token for token in form.explicit if not isinstance(token, str) and token.is_def]
    tokens = form.explicit[: len(results) - 1 if results else None : -1]  # reversed, to be popped
    given: dict[int, list[Placed]] = {}
    for position, wanted in enumerate(model.explicit):
        if not isinstance(wanted, str) and wanted.is_def:
            continue
        token = tokens.pop() if tokens else None
        if isinstance(wanted, str) or token is None:
            if token != wanted:
                return None
        elif not isinstance(token, str):
            given[position] = _placed(token, form, position)
        else:
            size, slot, offset = (str(tokens.pop()) if tokens else "" for _ in range(3))
            is_plain = token == _IN_MEMORY and forms.is_slot(slot) and size.isdecimal() and offset.isdecimal()
            if not is_plain or int(size[:9]) < sum(piece.size for piece in wanted.pieces):
                return None
            given[position] = _in_slot(slot, int(offset[:9]), wanted, int(size[:9]), forms)
            if wanted.tied is not None:
                given[wanted.tied] = given[position]
    unplaced = [
        at for at, token in enumerate(model.explicit) if not isinstance(token, str) and at not in given
    ]
    if tokens or len(unplaced) != len(results):
        return None
    return given | {at: _placed(result, form, at) for at, result in zip(unplaced, results, strict=True)}


def _in_order(model: Operands, given: dict[int, list[Placed]], swaps_comparison: bool) -> Iterator[Unfolded]:
    """Nothing, if any register of the model has no counterpart of its own shape."""
    unfolded = Unfolded([], [], swaps_comparison)
    for position, wanted in enumerate(model.explicit):
        if not isinstance(wanted, str):
            if len(given.get(position, ())) != len(wanted.pieces):
                return
            (unfolded.defs if wanted.is_def else unfolded.uses).extend(given[position])
    yield unfolded
