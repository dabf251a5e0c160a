"""Find each instruction of the allocator's listing in the reference.

Slot indexes are renumbered, so they cannot help. But operations keep their order, and most keep
their number: the kth of a kind in a block is then the reference's kth. These are the anchors.
What is left over was folded, deleted or cloned, and is told apart by its place between the anchors
and by its registers.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ra_engine.importers.llvm.clones import Clones
from ra_engine.importers.llvm.following import require_known_opcodes
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.origins import RESULT_DOUBT, RULED_OUT, Origins
from ra_engine.ir.code import Operand, Role

_LOOKAHEAD = 256  # deleted operations in a row that a match may skip


class _Gap(NamedTuple):
    """The loose operations between two anchors."""

    block: str
    position: int  # the reference's line that it follows
    models: list[Line]
    lines: list[Line]


def pair_with_reference(reference: list[ListedBlock], blocks: list[ListedBlock], renamed: bool) -> Origins:
    """Give lines their partners' ids. `renamed`: the listing still has virtual registers to go by."""
    origins = Origins(_forms(reference), _forms(blocks))
    models = {block.name: block for block in reference}
    pairs = [(models[block.name], block) for block in blocks if block.name in models]
    gaps = [gap for model, block in pairs for gap in _anchor(model, block, origins)]
    if renamed:
        for model, block in pairs:
            _pair_moves(model, block, origins)
    origins.spread()
    clones = Clones(reference, origins, renamed, [line for gap in gaps for line in gap.lines])
    clones.learn_from_unmistakable()
    for gap in gaps:
        _pair_loose(gap, origins, clones)
    require_known_opcodes([line for gap in gaps for line in gap.lines if line.model is None], reference)
    return origins


def _forms(blocks: list[ListedBlock]) -> Iterator[Form]:
    return (line.form for block in blocks for line in block.lines)


def _pair(model: Line, line: Line, origins: Origins) -> None:
    line.id, line.model = model.id, model.form
    if line.form is not model.form:
        origins.learn(model.form, line.form)


def _anchor(model: ListedBlock, block: ListedBlock, origins: Origins) -> list[_Gap]:
    """Pair the anchors, and return what is left."""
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
    return [_Gap(block.name, gap, loose_models[gap], lines) for gap, lines in loose.items()]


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
    """A copy may have become a spill, a reload or a constant. One that became a KILL reads nothing."""
    is_same = model.opcode == form.opcode or model.role is not form.role
    return is_same and len(model.defs) == len(form.defs)


def _pair_loose(gap: _Gap, origins: Origins, clones: Clones) -> None:
    models, position = deque(gap.models), gap.position
    for line in gap.lines:
        form = line.form
        partner, doubts = _likeliest(models, form, origins)
        if doubts > RESULT_DOUBT and clones.adopt(line, gap.block, position, doubts - RESULT_DOUBT):
            partner = None
        elif partner is None:
            partner = _resembling(list(islice(models, _LOOKAHEAD)), form, origins)
        if partner:
            while models.popleft() is not partner:
                pass
            _pair(partner, line, origins)
            position = partner.number
        origins.spread()


def _likeliest(models: deque[Line], form: Form, origins: Origins) -> tuple[Line | None, int]:
    """The first with the fewest doubts, and their number."""
    best, least = None, RULED_OUT
    for model in islice(models, _LOOKAHEAD):
        if model.form.key == form.key:
            doubts = 0 if model.form is form else origins.doubts(model.form, form)
            if not doubts:
                return model, 0
            if doubts < least:
                best, least = model, doubts
    return best, least


def _resembling(models: list[Line], form: Form, origins: Origins) -> Line | None:
    """The operation that this is with a wrong register, or with one folded. That may change even the stem."""
    found = [model for model in models if model.form.key == form.key]
    if not found and any(sign in form.text for sign in ("%stack.", "%const.", " :: ")):
        others = [
            each
            for each in models
            if each.form.opcode != form.opcode and origins.doubts(each.form, form) < RULED_OUT
        ]
        found = [model for model in others if model.form.stem == form.stem] or others
    return found[0] if found else None
