"""Find each instruction of a pass's output in its input. Only operations need a partner.

Most passes keep their order, so the kth is the kth. A scheduler keeps their text, or where it renames
registers their inputs, and the two-address pass their results.
What is left over was deleted, respelled or added.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import chain

from msgspec import structs

from ra_engine.importers.llvm.backend.catalog import Liberties
from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.backend.ordering import mark_forbidden_order
from ra_engine.importers.llvm.backend.rewrites import in_shape_of, respelled, with_tuples_commuted
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.cfg import reachable
from ra_engine.ir.code import OPERATION, Operand, Role
from ra_engine.ir.matching import Matching


class Pairing:
    """Gives lines their partners' ids, and a respelled operation a form in its partner's shape."""

    def __init__(self, reference: list[ListedBlock], liberties: Liberties, meanings: Meanings) -> None:
        self._models = {block.name: block.lines for block in reference}
        self._liberties = liberties
        self._meanings = meanings
        self.has_repeats = False

    def pair(self, blocks: list[ListedBlock]) -> None:
        added = []
        for block in blocks:
            models = self._models.get(block.name, [])
            kept = _survivors(models, block.lines)
            if kept is not None and (len(kept) == len(models) or self._liberties.deletes):
                for model, line in zip(kept, block.lines, strict=True):
                    line.id = model.id
                continue
            if not (self._liberties.expands or self._liberties.lays_out):
                self._reveal_operations(models, block.lines)
                self._reveal_operations(block.lines, models)
            if self._liberties.expands:
                self._require_known_constants(models, block.lines)
            added += self._pair_operations(models, block.lines)
            _pair_moves(models, block.lines)
        for line in added:
            self._account_for(line)

    def _reveal_operations(self, lines: list[Line], others: list[Line]) -> None:
        """One of `lines` looks like a move in `others` if it reads zero there, or one register twice."""
        opcodes = {line.form.opcode for line in lines if _is_operation(line)}
        disguised = [
            other for other in others if other.form.opcode in opcodes and other.form.role is not OPERATION
        ]
        if not disguised:
            return
        lacking = Counter(_signatures(lines)) - Counter(_signatures(others))
        at_index = {line.index: line for line in lines if line.index} if self._liberties.commutes else {}
        moves = {line.form.key for line in lines}
        for other in disguised if lacking else ():
            operation = self._meanings.as_operation(other.form)
            if other.index in at_index:
                is_it = at_index[other.index].form.signature == operation.signature
            else:
                is_it = other.form.key not in moves
            if is_it and lacking[operation.signature] > 0:
                lacking[operation.signature] -= 1
                other.form = operation

    def _require_known_constants(self, models: list[Line], lines: list[Line]) -> None:
        """A constant that is known only by its instruction's text compares with no other opcode's."""
        for side, others in ((lines, models), (models, lines)):
            opcodes = {other.form.opcode for other in others}
            for line in side:
                form = line.form
                is_text = form.role is Role.REMAT and isinstance(form.uses[0].constant, str)
                if is_text and form.opcode not in opcodes and not self._meanings.is_computed(form.opcode):
                    raise Unsupported(f"no rule tells which constant this {form.opcode} makes", line.number)

    def _pair_operations(self, models: list[Line], lines: list[Line]) -> list[Line]:
        """Gives those that have no partner."""
        wanted, given = ([line for line in side if _is_operation(line)] for side in (models, lines))
        by_index = (
            self._liberties.commutes and not self._liberties.reorders and bool(lines and lines[0].index)
        )
        if by_index:  # where a move stood, the coalescer has repeated what it copied
            moves = {model.index for model in models if not _is_operation(model)}
            repeats = [line for line in given if line.index in moves and not line.form.effect]
            given = (
                [line for line in given if line.index not in moves or line.form.effect] if repeats else given
            )
        else:
            repeats = []
        if not self._liberties.reorders and _signatures(wanted) == _signatures(given):
            pairs, is_in_order = list(zip(wanted, given, strict=True)), True
        else:
            values = _value_numbers(models, lines) if self._liberties.renames else {}
            pairs = sorted(self._matched(wanted, given, values), key=lambda pair: pair[1].number)
            numbers = [model.number for model, _ in pairs]
            is_in_order = numbers == sorted(numbers)
        for model, line in pairs:
            line.id = model.id
            if line.form.key != model.form.key or line.form.signature != model.form.signature:
                try:
                    self._align(model.form, line)
                except Unsupported as error:
                    error.line = line.number
                    raise
        if self._liberties.asks_target and len(pairs) < len(wanted):
            _require_no_lost_pseudo(wanted, given)
        if not is_in_order:
            mark_forbidden_order(wanted, given, self._meanings)
        return repeats + [line for line in given if line.id < 0]

    def _matched(
        self, wanted: list[Line], given: list[Line], values: dict[int, int]
    ) -> Iterator[tuple[Line, Line]]:
        matching, liberties = Matching(wanted, given), self._liberties
        if values:
            matching.pair_balanced(lambda line: values[line.number])
        if liberties.keeps_results:
            matching.pair_unique(_result)
        if liberties.reorders:
            matching.pair_balanced(lambda line: line.form.key)
            matching.pair_balanced(_text_without_undef)
            matching.pair_unique(_signature)
        else:
            matching.pair_unique(_place)
            matching.pair_balanced(_signature)
            matching.pair_in_gaps(lambda line: line.form.key)
        gaps = list(matching.gaps())
        if liberties.reorders:
            _require_one_reading(
                [own for gap in gaps for own in gap.left], [own for gap in gaps for own in gap.right]
            )
        for gap in () if liberties.reorders else gaps:
            _require_one_reading(gap.left, gap.right)
        matching.pair_by_rank(_signature, in_gaps=True)
        if liberties.reorders:
            matching.pair_balanced(_signature)
        matching.pair_by_rank(_opcode, in_gaps=True)
        paired = list(matching.pairs())
        yield from paired
        for gap in matching.gaps():
            yield from self._respellings(gap.left, gap.right)

    def _respellings(self, models: list[Line], lines: list[Line]) -> Iterator[tuple[Line, Line]]:
        if len(models) == len(lines):
            yield from zip(models, lines, strict=True)
            return
        rest = iter(models)
        for line in lines:
            fitting = (
                model for model in rest if respelled(model.form, line.form, self._liberties, self._meanings)
            )
            if model := next(fitting, None):
                yield model, line

    def _align(self, model: Form, line: Line) -> None:
        form = line.form
        if form.signature == model.signature:
            line.model = model
            if self._liberties.commutes and (commuted := with_tuples_commuted(model, form)):
                line.form = commuted
            elif not _has_shape_of(model, form):
                line.form = in_shape_of(model, form)
        elif same := respelled(model, form, self._liberties, self._meanings):
            line.form, line.model = same, model
        elif (
            self._liberties.asks_target
            and form.opcode != model.opcode
            and not _is_resolved_alike(model, form)
        ):
            raise Unsupported(f"no rule tells whether this {form.opcode} does what {model.opcode} did")
        elif _has_shape_of(model, form):
            line.model = model
        elif self._liberties.asks_target:
            raise Unsupported(f"this {form.opcode} has other operands than it had")

    def _account_for(self, line: Line) -> None:
        form, liberties = line.form, self._liberties
        originals = self._operations.get(form.signature, []) if liberties.recomputes and form.is_pure else []
        if liberties.commutes and (original := self._repeated_by(line, originals)):
            line.origin, self.has_repeats = original.id, True
            self._align(original.form, line)
        elif liberties.asks_target or (
            liberties.recomputes and form.signature in self._operations and not form.effect
        ):
            what = "was moved or repeated" if form.signature in self._operations else "is new"
            raise Unsupported(f"this {form.opcode} {what}, and no rule tells what it stands for", line.number)
        else:
            line.form = structs.replace(form, effect=True, branch=False)

    @cached_property
    def _operations(self) -> dict[tuple[str, ...], list[Line]]:
        found = defaultdict(list)
        for model in chain.from_iterable(self._models.values()):
            found[model.form.signature].append(model)
        return dict(found)

    @cached_property
    def _copies(self) -> tuple[dict[str, list[str]], dict[str | None, list[str]]]:
        """The virtual registers that moves read, by a move's slot index and by its result."""
        by_index: dict[str, list[str]] = {}
        by_result: dict[str | None, list[str]] = defaultdict(list)
        for model in chain.from_iterable(self._models.values()):
            if model.form.role is not OPERATION:
                by_index[model.index] = [use.value.name for use in model.form.uses if use.value]
                by_result[_result(model)] += by_index[model.index]
        return by_index, by_result

    def _repeated_by(self, line: Line, originals: list[Line]) -> Line | None:
        """The one whose result the move in this line's place had brought."""
        if len(originals) > 1:
            by_index, by_result = self._copies
            copied = reachable(
                by_index.get(line.index, ()) if line.index else (), lambda name: by_result.get(name, ())
            )
            originals = [original for original in originals if _result(original) in copied]
        return originals[0] if len(originals) == 1 else None


def _survivors(models: list[Line], lines: list[Line]) -> list[Line] | None:
    """If lines were only deleted. Of two that are alike with nothing kept in between, the first was dead."""
    rest, kept = reversed(models), []
    for line in reversed(lines):
        for model in rest:
            if _is_same(model, line):
                kept.append(model)
                break
    return kept[::-1] if len(kept) == len(lines) else None


def _value_numbers(models: list[Line], lines: list[Line]) -> dict[int, int]:
    """By line, if any register was renamed. Instructions that compute the same get the same number."""
    if Counter(line.form.key for line in models) == Counter(line.form.key for line in lines):
        return {}
    known: dict[Hashable, int] = {}
    numbers = {}
    for side in (models, lines):
        held: dict[Hashable, Hashable] = {}  # by the first byte of a register
        for line in side:
            form = line.form
            places = (_start(use) for use in form.uses if not use.undefined)
            computed = form.signature or form.opcode, *(held.get(place, place) for place in places)
            number = numbers[line.number] = known.setdefault(computed, len(known))
            held |= {_start(result): (number, at) for at, result in enumerate(form.defs)}
    return numbers


def _start(operand: Operand) -> Hashable:
    return operand.location.part(0, 1) if operand.location else operand


def _require_no_lost_pseudo(models: list[Line], lines: list[Line]) -> None:
    kept = {line.id for line in lines}
    for model in models:
        facts = model.form.facts
        if (
            model.id not in kept
            and facts.has("pseudo")
            and not (facts.has("call") or facts.has("terminator"))
        ):
            raise Unsupported(f"no rule tells what became of this {model.form.opcode}", model.number)


def _require_one_reading(models: list[Line], lines: list[Line]) -> None:
    """Where one of several look-alikes is gone and the registers are new, nothing tells which."""
    gone = Counter(_signatures(models)) - Counter(_signatures(lines)) if lines else Counter()
    for line in lines:
        if line.form.signature in gone:
            raise Unsupported(f"it is unclear which {line.form.opcode} of the input this is", line.number)


def _is_resolved_alike(model: Form, form: Form) -> bool:
    """An access to the frame is named without its addressing mode."""
    return model.signature[0] == form.signature[0]


def _is_same(model: Line, line: Line) -> bool:
    return model.form is line.form or (
        model.form.key == line.form.key and model.form.signature == line.form.signature
    )


def _is_operation(line: Line) -> bool:
    return line.form.role is OPERATION and bool(line.form.signature)


def _has_shape_of(model: Form, form: Form) -> bool:
    """As many operands, and the same physical registers among the implicit ones."""
    if not (model.operands and form.operands):  # the prologue's rules have shaped both
        return True
    if (len(model.uses), model.explicit_uses, model.explicit_defs) != (
        len(form.uses),
        form.explicit_uses,
        form.explicit_defs,
    ):
        return False
    old, new = (
        model.uses[model.explicit_uses :] + model.side_defs,
        form.uses[form.explicit_uses :] + form.side_defs,
    )
    return old == new


def _signatures(lines: list[Line]) -> list[tuple[str, ...]]:
    return [line.form.signature for line in lines]


def _signature(line: Line) -> Hashable:
    return line.form.signature


def _opcode(line: Line) -> Hashable:
    return line.form.signature[0]


def _place(line: Line) -> Hashable:
    return (line.index, line.form.signature) if line.index else None


def _result(line: Line) -> str | None:
    value = line.form.defs[0].value if line.form.defs else None
    return value.name if value else None


def _text_without_undef(line: Line) -> Hashable:
    """The first write to a part of a register says `undef`, whichever that is."""
    return (line.form.key or "").replace("undef ", "")


def _pair_moves(models: list[Line], lines: list[Line]) -> None:
    """No verdict depends on it, but the cursor can follow, and an explanation can say what is gone."""
    wanted, given = ([line for line in side if not _is_operation(line)] for side in (models, lines))
    if not wanted or not given:
        return
    matching = Matching(wanted, given)
    matching.pair_by_rank(lambda line: line.form.key)
    if len(given) > sum(1 for _ in matching.pairs()) < len(wanted):
        matching.pair_unique(_place)
        matching.pair_balanced(lambda line: line.form.defs[0].location if line.form.defs else None)
    for model, line in matching.pairs():
        line.id = model.id if model.form.role is line.form.role or not model.form.signature else -1
