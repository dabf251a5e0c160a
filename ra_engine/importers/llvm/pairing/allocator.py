"""Find each instruction of the allocator's listing in the reference.

Slot indexes are renumbered, so they cannot help. But operations keep their order, and most keep
their number: the kth of a kind in a block is then the reference's kth. These are the anchors. What is left
over was folded, deleted or rematerialized, and is told apart by its place between the anchors and by its
registers. A line that fits nothing is paired with the likeliest all the same, so that its change is reported.
"""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.pairing.origins import RESULT_MISMATCH, RULED_OUT, Origins
from ra_engine.importers.llvm.pairing.rematerialization import Rematerializations
from ra_engine.ir.code import Operand, Role
from ra_engine.ir.matching import Gap, Matching

_LOOKAHEAD = 256  # deleted operations in a row that a match may skip


def pair_with_reference(reference: list[ListedBlock], blocks: list[ListedBlock], renamed: bool) -> Origins:
    """Give lines their partners' ids. `renamed`: the listing still has virtual registers to go by."""
    origins = Origins(_forms(reference), _forms(blocks))
    models = {block.name: block for block in reference}
    pairs = [(models[block.name], block) for block in blocks if block.name in models]
    gaps = [(block.name, gap) for model, block in pairs for gap in _anchor(model, block, origins)]
    if renamed:
        for model, block in pairs:
            _pair_moves(model, block, origins)
    origins.spread()
    loose = [line for _, gap in gaps for line in gap.right]
    rematerializations = Rematerializations(reference, origins, renamed, loose)
    rematerializations.learn_from_unmistakable()
    for name, gap in gaps:
        _pair_loose(name, gap, origins, rematerializations)
    return origins


def _forms(blocks: list[ListedBlock]) -> Iterator[Form]:
    return (line.form for block in blocks for line in block.lines)


def _pair(model: Line, line: Line, origins: Origins) -> None:
    line.id, line.model, line.earlier = model.id, model.form, model.form
    if line.form is not model.form:
        origins.learn(model.form, line.form)


def _anchor(model: ListedBlock, block: ListedBlock, origins: Origins) -> Iterator[Gap[Line]]:
    """Pair the anchors, and give what is left."""
    wanted, given = ([line for line in side.lines if line.form.key] for side in (model, block))
    matching = Matching(wanted, given)
    pinned = [[line.form for line in side if not line.form.rematerializable] for side in (wanted, given)]
    if len(pinned[0]) == len(pinned[1]) and all(map(_may_become, *pinned)):
        matching.pair_by_rank(lambda line: None if line.form.rematerializable else True)
    else:
        matching.pair_balanced(lambda line: None if line.form.rematerializable else line.form.key)
        for _, line, is_moved in matching.matches():
            if is_moved and line and not line.form.is_pure:
                line.unchecked = "this has changed places, and the program's memory is not tracked"
    for partner, line in matching.pairs():
        _pair(partner, line, origins)
    return (gap for gap in matching.gaps() if gap.right)


def _may_become(model: Form, form: Form) -> bool:
    return model.key == form.key or model.opcode in form.facts.folded_from


def _pair_moves(model: ListedBlock, block: ListedBlock, origins: Origins) -> None:
    """A move is the reference's if one of its registers kept its name and has as many moves as before."""
    matching = Matching(
        *([line for line in side.lines if line.form.role is not Role.OPERATION] for side in (model, block))
    )
    matching.pair_balanced(lambda line: _first_register(line.form.defs), _are_alike)
    matching.pair_balanced(lambda line: _first_register(line.form.uses), _are_alike)
    for partner, line in matching.pairs():
        _pair(partner, line, origins)


def _first_register(operands: tuple[Operand, ...]) -> Operand | None:
    return operands[0] if operands and (operands[0].value or operands[0].location) else None


def _are_alike(partner: Line, line: Line) -> bool:
    """A copy may have become a spill, a reload or a constant. One that became a KILL reads nothing."""
    model, form = partner.form, line.form
    is_same = model.opcode == form.opcode or model.role is not form.role
    return is_same and len(model.defs) == len(form.defs)


def _pair_loose(block: str, gap: Gap[Line], origins: Origins, rematerializations: Rematerializations) -> None:
    models, position = deque(gap.left), gap.anchor.number if gap.anchor else 0
    to_come = Counter(line.form.key for line in gap.right)
    for line in gap.right:
        form = line.form
        to_come[form.key] -= 1
        partner, cost = _likeliest(models, form, origins)
        if cost > RESULT_MISMATCH and (twin := _in_its_place(models, form, to_come[form.key], origins)):
            partner, cost = twin, 0
        is_early = partner and to_come[form.key] and _passes_over_survivor(models, partner, to_come)
        limit = RULED_OUT if is_early else cost - RESULT_MISMATCH
        if limit > 0 and rematerializations.adopt(line, block, position, limit):
            partner = None
        elif partner is None:
            partner = _resembling(list(islice(models, _LOOKAHEAD)), form, origins)
            if partner is None and len(gap.left) == len(gap.right) == 1:
                partner = models[0]
        if partner:
            while models.popleft() is not partner:
                pass
            _pair(partner, line, origins)
            position = partner.number
        origins.spread()


def _in_its_place(models: deque[Line], form: Form, later: int, origins: Origins) -> Line | None:
    """Copies blur names. So where none of its kind is added or gone, the first is it if the webs agree."""
    twins = [model for model in islice(models, _LOOKAHEAD) if model.form.key == form.key]
    return twins[0] if len(twins) == later + 1 and origins.shares_webs(twins[0].form, form) else None


def _passes_over_survivor(models: deque[Line], partner: Line, to_come: Counter[str | None]) -> bool:
    """Then the line is a rematerialization for that one, and the partner itself is still to come."""
    passed = takewhile(lambda model: model is not partner, models)
    return any(to_come[model.form.key] and model.form.key != partner.form.key for model in passed)


def _likeliest(models: deque[Line], form: Form, origins: Origins) -> tuple[Line | None, int]:
    """The first with the least mismatch cost, and that cost."""
    best, least = None, RULED_OUT
    for model in islice(models, _LOOKAHEAD):
        if model.form.key == form.key:
            cost = 0 if model.form is form else origins.mismatch_cost(model.form, form)
            if not cost:
                return model, 0
            if cost < least:
                best, least = model, cost
    return best, least


def _resembling(models: list[Line], form: Form, origins: Origins) -> Line | None:
    """The operation that this is with a wrong register, with one folded, or with another immediate."""
    same = [model for model in models if model.form.key == form.key]
    folded = [model for model in models if model.form.opcode in form.facts.folded_from]
    changed = [model for model in models if model.form.opcode == form.opcode]
    fitting = (model for model in folded + changed if origins.mismatch_cost(model.form, form) < RULED_OUT)
    return next(chain(same, fitting, folded), None)
