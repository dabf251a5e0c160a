"""Give a listing's statements the ids that they have in another listing.

The scheduler reorders a block, so position says little. A statement with a result keeps that result's
number. One without is known by its opcode, its attributes and the originals of its operands. Failing
that it is known by the last two, as a store of an upper half is, or by its rank among those of its opcode.
"""

from collections.abc import Hashable, Sequence
from itertools import filterfalse
from operator import attrgetter

from ra_engine.importers.aco.copies import originals
from ra_engine.importers.aco.syntax import Statement, Syntax
from ra_engine.ir.matching import Key, Matching

Partners = dict[int, Statement]  # by line
_OPCODE, _RESULT, _LINE = map(attrgetter, ("opcode", "result", "line"))


def pair_allocated(allocated: Syntax, reference: Syntax) -> Partners:
    original = originals(allocated.blocks, reference.values)

    def operands(statement: Statement) -> Hashable:
        sources = [original[use] for use in statement.uses]
        return statement.rest, *[source.value or source.constant for source in sources]

    def operation(statement: Statement) -> Hashable:
        return statement.opcode, operands(statement)

    return _partners(allocated, reference, (operation, operands, _OPCODE))


def pair_selected(selected: Syntax, later: Syntax, is_renumbered: bool) -> Partners:
    """The optimizer comes between these two, so this only serves to keep the cursor near its place."""
    return _partners(selected, later, (_OPCODE,), by_result=not is_renumbered)


def _partners(
    listing: Syntax, other: Syntax, keys: Sequence[Key[Statement]], by_result: bool = True
) -> Partners:
    partners: Partners = {}
    others = {block.name: block.statements for block in other.blocks}
    for block in listing.blocks:
        ours, theirs = block.statements, others.get(block.name, [])
        if by_result:
            makers = dict(zip(map(_RESULT, theirs), theirs, strict=True))
            for maker in filter(_RESULT, ours):
                if maker.result in makers:
                    partners[maker.line] = makers.pop(maker.result)
            ours, theirs = list(filterfalse(_RESULT, ours)), list(filterfalse(_RESULT, theirs))
        opcodes = list(map(_OPCODE, ours))
        if opcodes == list(map(_OPCODE, theirs)) and len(set(opcodes)) == len(opcodes):  # as in most blocks
            partners.update(zip(map(_LINE, ours), theirs, strict=True))
            continue
        matching = Matching(ours, theirs)
        for key in keys:
            matching.pair_by_rank(key)
        partners.update({statement.line: partner for statement, partner in matching.pairs()})
    return partners
