"""Where a block's branches lead. A jump and a fall-through are the same, so both are only edges.

JCC %bb.8, 4                    JCC %bb.7, 5            Splitting an edge may invert a condition.
JMP %bb.7           is          bb.10: JMP %bb.8        Both say: if 4 then bb.8, else bb.7.
"""

from collections.abc import Mapping

from msgspec import structs

from ra_engine.importers.llvm.backend.idioms.rules import Idioms
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.syntax import Unsupported


def _targets(form: Form) -> list[str]:
    return [word[1:] for word in form.operands.words if word.startswith("%bb.")] if form.operands else []


def _conditional(block: ListedBlock) -> list[Line]:
    lines = []
    for line in reversed(block.lines):
        if line.form.branch and line.form.signature:
            lines.append(line)
        elif line.form.signature and not line.form.facts.has("terminator"):
            break
    return lines[::-1]


def defaults(blocks: list[ListedBlock]) -> dict[str, str | None]:
    """For each block, where it leads when no condition holds, if that is one block."""
    found: dict[str, str | None] = {}
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        last = next((line.form for line in reversed(block.lines) if line.form.facts.is_known), None)
        if last and last.facts.has("barrier"):
            found[block.name] = _targets(last)[0] if last.branch and not last.signature else None
        else:
            found[block.name] = following.name if following else None
    return found


def added_blocks(reference: list[ListedBlock], blocks: list[ListedBlock]) -> dict[str, str | None]:
    """Those on edges, each with where it leads."""
    if len(reference) == len(blocks):
        return {}
    known = {block.name for block in reference}
    return {name: default for name, default in defaults(blocks).items() if name not in known}


def follow_branches(reference: list[ListedBlock], blocks: list[ListedBlock], idioms: Idioms) -> None:
    """Give a block the successor that it really has, and a branch that decides alike its old signature."""
    models = {block.name: block for block in reference}
    wanted, given = defaults(reference), defaults(blocks)
    added = added_blocks(reference, blocks)
    for block in blocks:
        default, model = given[block.name], models.get(block.name)
        if model is None:
            block.successors = [default] if default and not _conditional(block) else block.successors
            continue
        old_default = wanted[block.name] if wanted[block.name] in model.successors else None
        is_alike = old_default in (None, _onward(default, added))
        if (added or not is_alike) and _pair_conditions(model, block, old_default, default, added, idioms):
            continue
        if not is_alike and not any(old_default in _targets(line.form) for line in _conditional(block)):
            kept = [name for name in block.successors if _onward(name, added) != old_default]
            block.successors = kept + ([default] if default and default not in kept else [])


def _onward(name: str | None, added: Mapping[str, str | None]) -> str | None:
    for _ in added:
        if name is None or name not in added:
            break
        name = added[name]
    return name


def _pair_conditions(
    model: ListedBlock,
    block: ListedBlock,
    old_default: str | None,
    default: str | None,
    added: Mapping[str, str | None],
    idioms: Idioms,
) -> bool:
    """Whether the last condition was inverted."""
    old, new = _conditional(model), _conditional(block)
    if len(old) != len(new):
        return False
    for partner, line in zip(old, new, strict=True):
        signature = [
            f"%{_onward(word[1:], added)}" if word[:4] == "%bb." else word for word in line.form.signature
        ]
        is_inverted = line is new[-1] and _targets(partner.form) == [_onward(default, added)] != [old_default]
        if is_inverted:
            inverse = idioms.inverse(signature[0], signature[1:])
            if inverse is None:
                raise Unsupported(f"no rule tells the opposite of this {line.form.opcode}", line.number)
            if f"%{old_default}" not in inverse:
                return False
            signature = [f"%{_onward(default, added)}" if word[:4] == "%bb." else word for word in inverse]
        if tuple(signature) != line.form.signature and (
            is_inverted or tuple(signature) == partner.form.signature
        ):
            line.form = structs.replace(line.form, signature=tuple(signature))
        if is_inverted:
            return True
    return False
