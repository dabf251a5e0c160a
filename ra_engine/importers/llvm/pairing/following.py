"""Carry the pairing on from one listing to the next, through passes that only substitute and delete."""

from collections.abc import Callable, Hashable, Iterable, Mapping

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.ir.matching import Matching


def follow(previous: Mapping[str, ListedBlock], blocks: list[ListedBlock]) -> None:
    for block in blocks:
        if block.name in previous:
            for line, earlier in zip(block.lines, _counterparts(previous[block.name], block), strict=True):
                if earlier:
                    line.id, line.model, line.origin = earlier.id, earlier.model, earlier.origin
                    line.earlier, line.unchecked = earlier.form, earlier.unchecked


def _counterparts(previous: ListedBlock, block: ListedBlock) -> list[Line | None]:
    """For each line, itself in the previous listing."""
    before, now = previous.lines, block.lines
    if len(before) == len(now) and all(map(_is_same_kind, before, now)):
        return list(before)
    by_index = {line.index: line for line in before if line.index}
    found = [by_index.pop(line.index, None) for line in now]
    operations = [(at, line) for at, line in enumerate(now) if line.form.key]
    earlier_operations = [line for line in before if line.form.key]
    if len(earlier_operations) != len(operations):
        _keep_rising(found, [at for at, _ in operations])
    elif any(
        found[at] is not earlier for (at, _), earlier in zip(operations, earlier_operations, strict=True)
    ):
        # Expanding a bundle may renumber the indexes. Then only the operations' order is left to go by.
        found = [None] * len(now)
        for (at, _), earlier in zip(operations, earlier_operations, strict=True):
            found[at] = earlier
    return [
        earlier if earlier and _is_same_kind(earlier, line) else None
        for earlier, line in zip(found, now, strict=True)
    ]


def _keep_rising(found: list[Line | None], positions: list[int]) -> None:
    """These passes move nothing, so an operation that is out of order is not the one it was."""
    reached = 0
    for at in positions:
        if earlier := found[at]:
            found[at] = earlier if earlier.number > reached else None
            reached = max(reached, earlier.number)


def _is_same_kind(earlier: Line, line: Line) -> bool:
    """Any operation may stand for another: that it changed is for the validator to find."""
    one, other = earlier.form, line.form
    if one.key or other.key:
        return bool(one.key and other.key)
    return one.role is other.role and len(one.defs) == len(other.defs)


def take_ids(
    numbered: Iterable[ListedBlock], blocks: list[ListedBlock], match_key: Callable[[Form], Hashable]
) -> None:
    """The kth line with a key in a block gets the id of the kth in that block of `numbered`."""
    earlier = {block.name: block.lines for block in numbered}
    for block in blocks:
        matching = Matching(earlier.get(block.name, ()), block.lines)
        matching.pair_by_rank(lambda line: match_key(line.form))
        for partner, line in matching.pairs():
            line.id = partner.id
