"""Find each instruction of an attempt in the attempt before it.

Spill code renumbers reads, but a result keeps its number. What has no numbered result is paired in
order, among the instructions of its block that read the same but for their numbers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ra_engine.importers.common.listings import parse_line
from ra_engine.importers.nv50.log import Attempt
from ra_engine.importers.nv50.syntax import Statement, parse_statement
from ra_engine.ir.errors import InputError
from ra_engine.ir.matching import Matching

NO_CODE = frozenset(["phi", "union", "merge", "split"])  # the spiller deletes those of a spilled group


@dataclass(slots=True, eq=False)
class Paired:
    id: int
    line: int
    statement: Statement
    is_original: bool = True  # the first attempt has it
    predecessors: tuple[str, ...] | None = None  # of a phi whose sources do not tell them


Listing = Mapping[str, Sequence[Paired]]  # by block


def parsed_listing(attempt: Attempt, ids: Iterator[int]) -> Listing:
    for block in attempt.blocks:
        if (read := len(block.instructions)) != block.length:
            raise InputError(f"{read} of {block.name}'s {block.length} instructions can be read", block.line)
    return {
        block.name: [
            Paired(next(ids), line, parse_line(parse_statement, text, line))
            for line, text in block.instructions
        ]
        for block in attempt.blocks
    }


def pair_with(listing: Listing, earlier: Listing) -> None:
    for name, block in listing.items():
        matching = Matching(earlier.get(name, ()), block)
        matching.pair_by_rank(_match_key)
        matching.pair_by_rank(_is_operation, in_gaps=True)  # it was changed
        for paired in block:
            paired.is_original = False
        for before, paired in matching.pairs():
            paired.id, paired.is_original = before.id, before.is_original


def _is_operation(paired: Paired) -> bool | None:
    statement = paired.statement
    return (
        None if statement.opcode in NO_CODE or statement.is_plain_move or statement.slot is not None else True
    )


def instructions_of(listing: Listing) -> list[Paired]:
    return [paired for block in listing.values() for paired in block]


def _match_key(paired: Paired) -> tuple[str, int | None]:
    statement = paired.statement
    return statement.form, statement.results[0].number if statement.results else None
