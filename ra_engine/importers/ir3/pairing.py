"""Find each instruction of a listing in the listing before it.

Debug builds print a serial on every line. Release builds show it only in a result's name, which is
lost once the result has a register. Such instructions are paired in order, within their block,
among those of the same opcode and use count: the allocator never reorders, and what it adds has a
use count of 0.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs

from ra_engine.importers.ir3.syntax import Printed
from ra_engine.importers.ir3.target import SHARED, SHARED_HALF
from ra_engine.ir.matching import Matching

PARALLEL_COPY, PHI = "_meta:parallel_copy", "_meta:phi"
SPLIT, COLLECT = "_meta:split", "_meta:collect"
SPILL, RELOAD = "spill.macro", "reload.macro"
_ADDED_OR_DELETED = frozenset(("mov", "cov", "spill", "reload", PHI, SPLIT, COLLECT, PARALLEL_COPY))


@dataclass(slots=True, eq=False)
class Paired:
    printed: Printed
    id: int
    results: int  # how many of its operands, from the first, are destinations


def with_serials(blocks: Sequence[Sequence[Printed]]) -> list[list[Printed]]:
    """In a release build's listing, a name's first appearance outside a phi's sources defines it."""
    seen: set[int] = set()

    def with_serial(printed: Printed) -> Printed:
        tokens = printed.statement.tokens
        if printed.serial is not None or not tokens or tokens[0].serial is None or tokens[0].serial in seen:
            return printed
        seen.add(tokens[0].serial)
        return structs.replace(printed, serial=tokens[0].serial)

    return [[with_serial(printed) for printed in block] for block in blocks]


def pair_block(
    block: Sequence[Printed], earlier: Sequence[Paired], fresh_ids: Iterator[int], taken: set[int]
) -> list[Paired]:
    """`taken` holds the ids given out so far, in all listings, and is added to."""
    paired = []
    for printed, index in zip(block, _partners(block, [before.printed for before in earlier]), strict=True):
        partner = None if index is None else earlier[index]
        if partner and _is_same_copy(printed, partner.printed):
            paired.append(Paired(printed, partner.id, partner.results))
            continue
        number = next(fresh_ids) if printed.serial is None or printed.serial in taken else printed.serial
        taken.add(number)
        paired.append(Paired(printed, number, _results(printed)))
    return paired


def _partners(block: Sequence[Printed], earlier: Sequence[Printed]) -> list[int | None]:
    numbered = {printed.line for printed in block if printed.serial is not None}

    def is_open(printed: Printed, is_move: bool) -> bool:
        mnemonic = printed.statement.mnemonic
        return (
            printed.line not in numbered
            and mnemonic != PARALLEL_COPY
            and (mnemonic in _ADDED_OR_DELETED) == is_move
        )

    matching = Matching(earlier, block)
    matching.pair_by_rank(lambda printed: printed.serial)
    if len(numbered) < len(block):
        matching.pair_by_rank(lambda printed: _match_key(printed) if is_open(printed, False) else None)
        # A move needs no partner, so it gets one only where that is certain.
        matching.pair_balanced(lambda printed: _match_key(printed) if is_open(printed, True) else None)
        matching.pair_by_rank(lambda printed: is_open(printed, False) or None, in_gaps=True)  # it was changed
    return matching.partner_indexes()


def _match_key(printed: Printed) -> Hashable:
    statement = printed.statement
    is_move = statement.mnemonic in _ADDED_OR_DELETED and bool(statement.tokens)
    return statement.opcode, printed.use_count, is_move and statement.tokens[0].cls in (SHARED, SHARED_HALF)


def _is_same_copy(printed: Printed, earlier: Printed) -> bool:
    """A parallel copy keeps its serial when it loses entries, but then it is another copy."""
    now, before = printed.statement, earlier.statement
    return now.opcode != PARALLEL_COPY or len(now.tokens) == len(before.tokens)


def _results(printed: Printed) -> int:
    opcode, tokens = printed.statement.opcode, printed.statement.tokens
    if opcode == PARALLEL_COPY:
        return len(tokens) // 2
    if printed.statement.mnemonic in _ADDED_OR_DELETED:
        return int(opcode != SPILL)
    if printed.serial is None:
        return 0
    return next((index for index, token in enumerate(tokens) if token.serial != printed.serial), len(tokens))
