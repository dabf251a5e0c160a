"""Find each instruction of the allocator's listing in the reference.

Slot indexes are renumbered, so they cannot help. But operations keep their order, and most keep
their number: the kth of a kind in a block is then the reference's kth. These are the anchors.
What is left over was folded, deleted or cloned, and is told apart by its place between the anchors
and by its registers.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import islice

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.origins import Origins
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Operand, Role

_LOOKAHEAD = 256  # deleted operations in a row that a match may skip


def pair_with_reference(reference: list[ListedBlock], blocks: list[ListedBlock], renamed: bool) -> Origins:
    """Give lines their partners' ids. `renamed`: the listing still has virtual registers to go by."""
    origins = Origins(_forms(reference), _forms(blocks))
    models = {block.name: block for block in reference}
    pairs = [(models[block.name], block) for block in blocks if block.name in models]
    gaps = [(block.name, *gap) for model, block in pairs for gap in _anchor(model, block, origins)]
    if renamed:
        for model, block in pairs:
            _pair_moves(model, block, origins)
    origins.spread()
    clones = _Clones(reference, origins, renamed)
    for name, position, loose_models, loose in gaps:
        _pair_loose(deque(loose_models), loose, origins, clones, (name, position))
    return origins


def _forms(blocks: list[ListedBlock]) -> Iterator[Form]:
    return (line.form for block in blocks for line in block.lines)


def _pair(model: Line, line: Line, origins: Origins) -> None:
    line.id, line.model = model.id, model.form
    if line.form is not model.form:
        origins.learn(model.form, line.form)


def _anchor(
    model: ListedBlock, block: ListedBlock, origins: Origins
) -> list[tuple[int, list[Line], list[Line]]]:
    """Pair the anchors. For each gap that has loose operations: its start's line, and those of both sides."""
    wanted = [line for line in model.lines if line.form.key]
    given = [line for line in block.lines if line.form.key]
    kinds = [[None if line.form.repeatable else line.form.stem for line in side] for side in (wanted, given)]
    uneven: set[str | None] = {None}
    if kinds[0] != kinds[1]:
        counts = Counter(kinds[0])
        counts.subtract(Counter(kinds[1]))
        uneven.update(kind for kind, count in counts.items() if count)
    partners: dict[str | None, deque[Line]] = defaultdict(deque)
    loose_models: dict[int, list[Line]] = defaultdict(list)
    gap = model.number
    for line, kind in zip(wanted, kinds[0], strict=True):
        if kind in uneven:
            loose_models[gap].append(line)
        else:
            partners[kind].append(line)
            gap = line.number
    loose: dict[int, list[Line]] = defaultdict(list)
    gap = model.number
    for line, kind in zip(given, kinds[1], strict=True):
        if kind in uneven:
            loose[gap].append(line)
        else:
            partner = partners[kind].popleft()
            _pair(partner, line, origins)
            gap = partner.number
    return [(gap, loose_models[gap], lines) for gap, lines in loose.items()]


def _pair_moves(model: ListedBlock, block: ListedBlock, origins: Origins) -> None:
    """A move is the reference's if one of its registers kept its name and has as many moves as before."""
    wanted = [line for line in model.lines if line.form.role is not Role.OPERATION]
    given = [line for line in block.lines if line.form.role is not Role.OPERATION]
    taken: set[int] = set()
    for side in ("defs", "uses") if wanted else ():
        before, after = _by_register(wanted, side), _by_register(given, side)
        for register, lines in after.items():
            if len(lines) != len(before.get(register, ())):
                continue
            for partner, line in zip(before[register], lines, strict=True):
                if line.id < 0 and partner.id not in taken and _are_alike(partner.form, line.form):
                    taken.add(partner.id)
                    _pair(partner, line, origins)


def _by_register(moves: list[Line], side: str) -> dict[Operand, list[Line]]:
    groups = defaultdict(list)
    for line in moves:
        operands: tuple[Operand, ...] = getattr(line.form, side)
        if operands and (operands[0].value or operands[0].location):
            groups[operands[0]].append(line)
    return groups


def _are_alike(model: Form, form: Form) -> bool:
    return model.opcode == form.opcode and len(model.defs) == len(form.defs)


def _pair_loose(
    models: deque[Line], lines: list[Line], origins: Origins, clones: "_Clones", place: tuple[str, int]
) -> None:
    for line in lines:
        form = line.form
        near = (
            list(islice(models, _LOOKAHEAD)) if models and not _is(models[0].form, form, origins) else models
        )
        partner = next((model for model in near if _is(model.form, form, origins)), None)
        if partner is None and not clones.adopt(line, *place):
            partner = next((model for model in near if model.form.key == form.key), None) or _unfolded(
                near, form, origins
            )
            if partner is None:
                clones.require_known(line)
        if partner:
            while models.popleft() is not partner:
                pass
            _pair(partner, line, origins)
            place = place[0], partner.number
        origins.spread()


def _is(model: Form, form: Form, origins: Origins) -> bool:
    return model is form or (model.key == form.key and origins.agree(model, form))


def _unfolded(models: "deque[Line] | list[Line]", form: Form, origins: Origins) -> Line | None:
    """The operation that this is a folded form of. Folding may change even the stem."""
    if "%stack." not in form.text and " :: " not in form.text and "%const." not in form.text:
        return None
    others = [
        model for model in models if model.form.opcode != form.opcode and origins.agree(model.form, form)
    ]
    return next((model for model in others if model.form.stem == form.stem), None) or next(iter(others), None)


class _Clones:
    """Operations that were rematerialized together with their inputs."""

    def __init__(self, reference: list[ListedBlock], origins: Origins, renamed: bool) -> None:
        self._reference = reference
        self._origins = origins
        self._renamed = renamed
        self._candidates: dict[tuple[str | None, str | None], list[tuple[str, Line]]] | None = None
        self._predecessors: dict[str, list[str]] = defaultdict(list)

    def adopt(self, line: Line, block: str, position: int) -> bool:
        form = line.form
        if form.effect:
            return False
        candidates = [
            (name, model)
            for name, model in self._index().get((form.key, self._origins.web_of(form.defs[0])), ())
            if self._origins.agree(model.form, form)
        ]
        if not candidates:
            return False
        if not self._renamed and len(candidates) > 1:
            raise Unsupported(
                "which instruction this repeats is unclear; add -print-after=greedy", line.number
            )
        exact = [each for each in candidates if each[1].form.defs[0].value == self._origins.of(form.defs[0])]
        model = self._nearest(exact or candidates, block, position)
        line.model, line.origin = model.form, model.id
        self._origins.learn(model.form, form)
        return True

    def require_known(self, line: Line) -> None:
        """A wrong clone is for the validator to find. An opcode out of nowhere is a rewrite that we don't know."""
        if all(form.opcode != line.form.opcode for form in _forms(self._reference)):
            raise Unsupported(f"this {line.form.opcode} matches nothing from before allocation", line.number)

    def _index(self) -> dict[tuple[str | None, str | None], list[tuple[str, Line]]]:
        if self._candidates is None:
            self._candidates = defaultdict(list)
            for block in self._reference:
                for successor in block.successors:
                    self._predecessors[successor].append(block.name)
                for line in block.lines:
                    form = line.form
                    if form.key and not form.effect and (web := self._origins.web_of(form.defs[0])):
                        self._candidates[form.key, web].append((block.name, line))
                        self._candidates[form.key, None].append((block.name, line))
        return self._candidates

    def _nearest(self, candidates: list[tuple[str, Line]], block: str, position: int) -> Line:
        """The first on the way back from a place."""
        earlier = [line for name, line in candidates if name == block and line.number <= position]
        if earlier or len(candidates) == 1:
            return earlier[-1] if earlier else candidates[0][1]
        last_of = dict(candidates)
        seen, work = set(), deque(self._predecessors[block])
        while work:
            name = work.popleft()
            if name in last_of:
                return last_of[name]
            if name not in seen:
                seen.add(name)
                work += self._predecessors[name]
        return candidates[0][1]
