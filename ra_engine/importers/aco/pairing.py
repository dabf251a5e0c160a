"""Give a listing's statements the ids that they have in another listing.

The scheduler reorders a block, so position says little. A statement with a result keeps that result's
number. One without is known by its opcode, its attributes and the originals of its operands, and
failing that by its rank among its like.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from itertools import compress
from operator import attrgetter, not_

from ra_engine.importers.aco.copies import Copies
from ra_engine.importers.aco.syntax import Statement, Syntax

Partners = dict[int, Statement]  # by line


def _result(statement: Statement) -> str | None:
    for definition in statement.defs:
        if definition.value:
            return definition.value.name
    return None


def pair_allocated(allocated: Syntax, reference: Syntax) -> Partners:
    copies = Copies(allocated.blocks, reference.values)

    def likeness(statement: Statement) -> Hashable:
        originals = map(copies.original, statement.uses)
        return statement.opcode, statement.rest, *[each.value or each.constant for each in originals]

    partners: Partners = {}
    for ours, theirs in _blocks(allocated, reference):
        ours, theirs = _match_results(ours, theirs, partners)
        ours, theirs = _match(ours, theirs, likeness, partners)
        _match(ours, theirs, attrgetter("opcode"), partners)
    return partners


def pair_selected(selected: Syntax, later: Syntax, is_renumbered: bool) -> Partners:
    """The optimizer comes between these two, so this only serves to keep the cursor near its place."""
    partners: Partners = {}
    for ours, theirs in _blocks(selected, later):
        if not is_renumbered:
            ours, theirs = _match_results(ours, theirs, partners)
        _match(ours, theirs, attrgetter("opcode"), partners)
    return partners


def _blocks(one: Syntax, other: Syntax) -> Iterator[tuple[list[Statement], list[Statement]]]:
    theirs = {block.name: block.statements for block in other.blocks}
    return ((block.statements, theirs.pop(block.name, [])) for block in one.blocks)


def _match_results(
    ours: list[Statement], theirs: list[Statement], partners: Partners
) -> tuple[list[Statement], list[Statement]]:
    """Pair those that have the same result, and return those that have none."""
    our_results, their_results = list(map(_result, ours)), list(map(_result, theirs))
    by_result = dict(zip(their_results, theirs, strict=True))
    for statement, result in zip(ours, our_results, strict=True):
        if result and result in by_result:
            partners[statement.line] = by_result.pop(result)
    return list(compress(ours, map(not_, our_results))), list(compress(theirs, map(not_, their_results)))


def _match(
    ours: list[Statement], theirs: list[Statement], key: Callable[[Statement], Hashable], partners: Partners
) -> tuple[list[Statement], list[Statement]]:
    """Pair in order those whose keys are equal, and return the rest of each side."""
    if list(map(key, ours)) == list(map(key, theirs)):
        partners.update(zip(map(attrgetter("line"), ours), theirs, strict=True))
        return [], []
    waiting: dict[Hashable, deque[Statement]] = defaultdict(deque)
    for statement in theirs:
        waiting[key(statement)].append(statement)
    left = []
    for statement in ours:
        if likes := waiting.get(key(statement)):
            partners[statement.line] = likes.popleft()
        else:
            left.append(statement)
    rest = [statement for likes in waiting.values() for statement in likes]
    return left, sorted(rest, key=attrgetter("line"))
