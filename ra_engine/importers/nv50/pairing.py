"""Find each instruction of an attempt in the attempt before it.

Spill code renumbers reads, but a result keeps its number. What has no numbered result is paired in
order, among the instructions of its block that read the same but for their numbers.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from ra_engine.importers.nv50.log import Attempt
from ra_engine.importers.nv50.syntax import Statement, parse_statement
from ra_engine.ir.errors import InputError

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
    earlier: Listing | None = None
    for attempt in attempts:
        for block in attempt.blocks:
            if len(block.instructions) != block.length:
                read = len(block.instructions)
                raise InputError(
                    f"{read} of {block.name}'s {block.length} instructions can be read", block.line
                )
        earlier = {
            block.name: _pair_block(
                [(line, parse_statement(text, line)) for line, text in block.instructions],
                None if earlier is None else earlier.get(block.name, ()),
                ids,
            )
            for block in attempt.blocks
        }
        yield earlier


def instructions_of(listing: Listing) -> list[Paired]:
    return [each for block in listing.values() for each in block]


def _pair_block(
    block: Sequence[tuple[int, Statement]], earlier: Sequence[Paired] | None, ids: Iterator[int]
) -> list[Paired]:
    candidates: dict[tuple[str, int | None], deque[Paired]] = defaultdict(deque)
    for each in earlier or ():
        candidates[_likeness(each.statement)].append(each)
    paired = []
    for line, statement in block:
        if alike := candidates.get(_likeness(statement)):
            partner = alike.popleft()
            paired.append(Paired(partner.id, line, statement, partner.is_original))
        else:
            paired.append(Paired(next(ids), line, statement, earlier is None))
    return paired


def _likeness(statement: Statement) -> tuple[str, int | None]:
    return statement.form, statement.results[0].number if statement.results else None
