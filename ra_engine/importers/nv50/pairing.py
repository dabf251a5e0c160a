"""Find each instruction of an attempt in the attempt before it.

Spill code renumbers reads, but a result keeps its number. What has no numbered result is paired in
order, among the instructions of its block that read the same but for their numbers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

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
    is_original: bool  # the first attempt has it


Listing = Mapping[str, Sequence[Paired]]  # by block


def paired_listings(attempts: Sequence[Attempt]) -> Iterator[Listing]:
    ids = count()
    earlier: Listing = {}
    for attempt in attempts:
        listing = {}
        for block in attempt.blocks:
            if (read := len(block.instructions)) != block.length:
                raise InputError(
                    f"{read} of {block.name}'s {block.length} instructions can be read", block.line
                )
            listing[block.name] = code = [
                Paired(next(ids), line, parse_line(parse_statement, text, line), is_original=not earlier)
                for line, text in block.instructions
            ]
            matching = Matching(earlier.get(block.name, ()), code)
            matching.pair_by_rank(_match_key)
            for before, paired in matching.pairs():
                paired.id, paired.is_original = before.id, before.is_original
        yield (earlier := listing)


def instructions_of(listing: Listing) -> list[Paired]:
    return [paired for block in listing.values() for paired in block]


def _match_key(paired: Paired) -> tuple[str, int | None]:
    statement = paired.statement
    return statement.form, statement.results[0].number if statement.results else None
