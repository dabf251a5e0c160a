"""An operation that a pass has respelled, put back into the shape of its reference.

%3 = ADD64rr %1, %2       is  %3 = LEA64r %1, 1, %2, 0, $noreg      a sum in three-address form
%3 = CMOV64rr %1, %2, 4   is  %3 = CMOV64rr %2, %1, 5               commuted, by LLVM's tables
$x0 = ADDXrr $x1, $x2     is  $x0 = ADDXrs $x1, $x2, 0              a pseudo's expansion
"""

from collections import Counter
from collections.abc import Iterator
from operator import eq

from msgspec import structs

from ra_engine.importers.llvm.backend.catalog import Liberties
from ra_engine.importers.llvm.backend.idioms.rules import Spelling, Sum, number
from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.opcodes import facts_of, immediates_among
from ra_engine.importers.llvm.operands import Operands, RegisterOperand, Token, overlap
from ra_engine.importers.llvm.storage import STACK
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Operand, Value
from ra_engine.targets.llvm.records import Opcode, Rewrite

_NOWHERE = Value("nowhere", STACK, 64, True)  # takes a result that is no longer written
_Sources = dict[int, int]  # for each of the reference's registers, by position, where the operation has it


def respelled(model: Form, form: Form, liberties: Liberties, meanings: Meanings) -> Form | None:
    """With its reference's signature and order of operands, if a rule makes it the same operation."""
    old, new = model.operands, form.operands
    if old is None or new is None or old.mask != new.mask or model.has_slot != form.has_slot:
        return None
    sources = None
    if _spelling(model, old) == _spelling(
        form, new
    ):  # but for flags such as nsw, which only tell what is assumed
        sources = {at: at for at in range(len(old.explicit))}
    elif liberties.commutes:
        sources = _commuted(model, old, form, new, meanings) or _summed(model, old, form, new, meanings)
    if sources is None and liberties.expands:
        sources = _expanded(model, old, form, new, meanings)
    if sources is None or _labels(model) != _labels(form):
        return None
    return structs.replace(in_shape_of(model, form, sources), signature=model.signature)


def _spelling(form: Form, found: Operands) -> Spelling:
    return form.opcode, *found.words


def _labels(form: Form) -> list[str]:
    return [word for word in form.signature if "-instr-symbol" in word]


def in_shape_of(model: Form, form: Form, sources: _Sources | None = None) -> Form:
    """Implicit operands come and go with claims on liveness. The reference's must still be there."""
    old, new = model.operands, form.operands
    assert old and new
    explicit: list[Operand] = []
    for position, wanted in enumerate(old.explicit):
        if isinstance(wanted, RegisterOperand) and not wanted.is_def:
            at = position if sources is None else sources.get(position)
            given = _uses_at(new, at) if at is not None else _uses_at(old, position)
            if len(given) != len(wanted.pieces):
                raise Unsupported(f"the registers of this {form.opcode} have another shape")
            explicit += given
    if form.explicit_defs != model.explicit_defs:
        raise Unsupported(f"the results of this {form.opcode} have another shape")
    spare = list(form.uses[form.explicit_uses :])
    # What the opcode itself reads must be read. Any other may have become part of a result.
    own_names = model.facts.record.implicit_uses
    inherent = [piece for read in old.implicit if read.name[1:] in own_names for piece in read.pieces]
    lost = False
    for use in model.uses[model.explicit_uses :]:
        if use.value:
            own = next((own for own in spare if own.value), None)
            explicit.append(own or use)
            spare = [other for other in spare if other is not own]
        else:
            explicit.append(use)
            present = form.uses if use in inherent and form.opcode == model.opcode else form.uses + form.defs
            lost |= bool(use.location) and not use.undefined and not any(overlap(use, own) for own in present)
    signature = (*form.signature, "no implicit read of a register") if lost else form.signature
    return structs.replace(form, uses=tuple(explicit), defs=_defs_in_order(model, form), signature=signature)


def _defs_in_order(model: Form, form: Form) -> tuple[Operand, ...]:
    defs, spare = list(form.defs[: form.explicit_defs]), list(form.defs[form.explicit_defs :])
    for wanted in model.defs[model.explicit_defs :]:
        own = next((own for own in spare if own.location == wanted.location), None)
        if own is None and wanted not in model.side_defs:
            own = next((own for own in spare if own not in form.side_defs), None)
        if own is None:
            if (
                any(own not in form.side_defs or own in model.defs for own in spare)
                and wanted in model.side_defs
            ):
                defs.append(Operand(wanted.size, _NOWHERE))
                continue
            break
        defs.append(own)
        spare.remove(own)
    return (*defs, *spare)


def _pieces(token: Token) -> tuple[Operand, ...]:
    return () if isinstance(token, str) else token.pieces


def _commuting_positions(form: Form) -> tuple[int, ...]:
    """Of two operands that may change places with no other change."""
    spelled, record = form.operands.words if form.operands else [], form.facts.record
    words = list(enumerate(spelled))
    for rewrite in record.commutes:
        is_own = rewrite.opcode == form.opcode and len(rewrite.operands) == len(words)
        swapped = _applied(rewrite, words, record) if is_own and not rewrite.swaps_comparison else None
        if swapped and [word for _, word in swapped] == spelled:
            return rewrite.positions
    return ()


def commuting_uses(form: Form) -> tuple[int, ...]:
    """The indexes of two uses that may change places. The validator tries both orders."""
    found, positions = form.operands, _commuting_positions(form)
    if found is None or not positions:
        return ()
    own = [_use_at(found, position) for position in positions]
    indexes = tuple(at for at, use in enumerate(form.uses) if any(use is other for other in own))
    if len(indexes) > 2:  # one register is read more often, so only its position tells
        is_as_listed = list(form.uses[: len(found.uses)]) == found.uses
        indexes = tuple(_first_use(found, at) for at in positions) if is_as_listed else ()
    return indexes if len(indexes) == 2 else ()


def with_tuples_commuted(model: Form, form: Form) -> Form | None:
    """Operands of several pieces cannot be tried in any order, so their names choose one to be proven."""
    old, new = model.operands, form.operands
    if not (old and new) or len(new.uses) < 4 or len(positions := _commuting_positions(form)) != 2:
        return None
    was, now = ([_pieces(side.explicit[at]) for at in positions] for side in (old, new))
    if len(was[0]) < 2 or sum(map(eq, was, reversed(now))) <= sum(map(eq, was, now)):
        return None
    sources = {at: at for at in range(len(old.explicit))} | dict(zip(positions, positions[::-1], strict=True))
    return in_shape_of(model, form, sources)


def _first_use(found: Operands, position: int) -> int:
    above = found.explicit[:position]
    return sum(
        len(token.pieces) for token in above if isinstance(token, RegisterOperand) and not token.is_def
    )


def _uses_at(found: Operands, position: int) -> list[Operand]:
    """With their ties, which a token lacks."""
    first = _first_use(found, position)
    return found.uses[first : first + len(_pieces(found.explicit[position]))]


def _use_at(found: Operands, position: int) -> Operand | None:
    uses = _uses_at(found, position)
    return uses[0] if len(uses) == 1 else None


_Placed = list[tuple[int, str]]  # words, each with its position in the reference


def _applied(rewrite: Rewrite, words: _Placed, record: Opcode) -> _Placed | None:
    immediates: Iterator[int] = iter(())
    if rewrite.immediates is not None:
        key = immediates_among([word for _, word in words], record)
        if key not in rewrite.immediates:
            return None
        immediates = iter(rewrite.immediates[key])
    if any(word[0] == "%" and int(word[1:]) >= len(words) for word in rewrite.operands):
        return None
    return [
        words[int(word[1:])] if word[0] == "%" else (-1, str(next(immediates)) if word == "?" else word)
        for word in rewrite.operands
    ]


def _commuted(model: Form, old: Operands, form: Form, new: Operands, meanings: Meanings) -> _Sources | None:
    """Up to two commutes in a row, since the three inputs of a multiply-add have six orders."""
    reached = [(model.opcode, list(enumerate(old.words)))]
    for _ in range(2):
        reached = [
            (rewrite.opcode, swapped)
            for opcode, words in reached
            for record in [facts_of(meanings.machine, opcode, len(words)).record]
            for rewrite in record.commutes
            if not rewrite.swaps_comparison and (swapped := _applied(rewrite, words, record))
        ]
        for opcode, words in reached:
            if opcode == form.opcode and [word for _, word in words] == new.words:
                return {position: at for at, (position, _) in enumerate(words)}
    return None


def _summed(model: Form, old: Operands, form: Form, new: Operands, meanings: Meanings) -> _Sources | None:
    """The lower bytes of a sum depend on no others, so it may be wider. It must write no flags."""
    wanted, given = (_sum_of(side.opcode, found, meanings) for side, found in ((model, old), (form, new)))
    if wanted is None or given is None or form.side_defs or given.width < wanted.width:
        return None
    one, other = number(wanted.constant), number(given.constant)
    is_same = (
        wanted.constant == given.constant
        if one is None or other is None
        else (one - other) % 256**wanted.width == 0
    )
    terms = list(given.terms)
    if len(terms) == 2 and _pieces(new.explicit[terms[0][0]]) == _pieces(new.explicit[terms[1][0]]):
        total = sum(factor for _, factor in terms)  # a + a, for a shift by one
        terms = [(terms[0][0], total)] if len(wanted.terms) == 1 else terms
    if not is_same or Counter(factor for _, factor in terms) != Counter(factor for _, factor in wanted.terms):
        return None
    return {position: at for (position, _), (at, _) in zip(wanted.terms, terms, strict=True)}


def _sum_of(opcode: str, found: Operands, meanings: Meanings) -> Sum | None:
    return (
        meanings.idioms.sum(opcode, found.words)
        if len(found.words) == len(found.facts.record.operands)
        else None
    )


def _expanded(model: Form, old: Operands, form: Form, new: Operands, meanings: Meanings) -> _Sources | None:
    wanted, given = (_expansion(side, found, meanings) for side, found in ((model, old), (form, new)))
    if (
        wanted is None
        or given is None
        or [word.partition("#")[0] for word in wanted] != [w.partition("#")[0] for w in given]
    ):
        return None
    pairs = zip(wanted, given, strict=True)
    return {int(one[4:]): int(other[4:]) for one, other in pairs if one.startswith("reg#")}


def _expansion(form: Form, found: Operands, meanings: Meanings) -> Spelling | None:
    """Registers are spelled by their positions. An expansion may add inputs that are undefined."""
    if len(found.words) < len(found.facts.record.operands):
        return None
    words = [
        word if isinstance(token, str) else f"reg#{at}"
        for at, (word, token) in enumerate(zip(found.words, found.explicit, strict=True))
    ]
    spelling = meanings.idioms.expansion(form.opcode, words)
    if spelling is None and form.facts.has("return") and form.facts.has("pseudo") and not form.is_call:
        spelling = ("return", *words)
    undefined = {
        word
        for word, token in zip(words, found.explicit, strict=True)
        if isinstance(token, RegisterOperand) and not token.is_def and token.pieces[0].undefined
    }
    return spelling and tuple(word for word in spelling if word not in undefined)
