"""Give a listing's statements the ids that they have in another listing.

The scheduler reorders a block, so position says little. A statement with a result keeps that result's
number. One without is known by its opcode, its attributes and the originals of its operands, and
failing that by its rank among those of its opcode.
"""

from collections.abc import Hashable, Sequence

from ra_engine.importers.aco.copies import originals
from ra_engine.importers.aco.syntax import Statement, Syntax
from ra_engine.ir.matching import Key, Matching

Partners = dict[int, Statement]  # by line


def pair_allocated(allocated: Syntax, reference: Syntax) -> Partners:
    original = originals(allocated.blocks, reference.values)

    def operation(statement: Statement) -> Hashable:
        return _result(statement) or (
            statement.opcode,
            statement.rest,
            *[original[use].value or original[use].constant for use in statement.uses],
        )

    return _partners(allocated, reference, (operation, _opcode_without_result))


def pair_selected(selected: Syntax, later: Syntax, is_renumbered: bool) -> Partners:
    """The optimizer comes between these two, so this only serves to keep the cursor near its place."""
    keys = [lambda statement: statement.opcode] if is_renumbered else [_result, _opcode_without_result]
    return _partners(selected, later, keys)


def _result(statement: Statement) -> str | None:
    for definition in statement.defs:
        if definition.value:
            return definition.value.name
    return None


def _opcode_without_result(statement: Statement) -> str | None:
    return None if _result(statement) else statement.opcode


def _partners(listing: Syntax, other: Syntax, keys: Sequence[Key[Statement]]) -> Partners:
    partners: Partners = {}
    others = {block.name: block.statements for block in other.blocks}
    for block in listing.blocks:
        matching = Matching(block.statements, others.get(block.name, []))
        for key in keys:
            matching.pair_by_rank(key)
        partners.update({statement.line: partner for statement, partner in matching.pairs()})
    return partners
