"""Which instruction of one snapshot is which of another, although names, ids, lines and order differ."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from ra_engine.ir.code import Block, Instruction, Role
from ra_engine.ir.matching import Match, Matching
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.text.write import instruction_text
from ra_engine.validate.failures import Site
from radbg.diff.fingerprints import Fingerprint, fingerprints


@dataclass(frozen=True)
class Side:
    """One pass of one function."""

    function: Function
    snapshot: Snapshot

    @cached_property
    def reference(self) -> Snapshot:
        return self.function.reference_of(self.snapshot)

    def site_of(self, wanted: int) -> Site | None:
        code = ((instruction, block) for block in self.snapshot.blocks for instruction in block.instructions)
        return next((Site.of(found, block.name) for found, block in code if found.id == wanted), None)

    def text(self, instruction: Instruction) -> str:
        return instruction_text(instruction, self.function.target).strip()


class Entry(NamedTuple):
    instruction: Instruction
    block: str
    rank: int  # in its block, from 0
    fingerprint: Fingerprint

    @property
    def site(self) -> Site:
        return Site.of(self.instruction, self.block)


class Section(NamedTuple):
    blocks: Match[Block]
    entries: list[Match[Entry]]


class Alignment:
    """The mappings lead from the left side to the right."""

    def __init__(self, left: Side, right: Side) -> None:
        self.left, self.right = left, right
        blocks = list(_block_matches(left.snapshot, right.snapshot))
        hashes = [fingerprints(side.snapshot, side.reference) for side in (left, right)]
        matchings = [
            Matching(_entries(pair.left, hashes[0]), _entries(pair.right, hashes[1])) for pair in blocks
        ]
        for matching in matchings:
            if left.function is right.function:
                matching.pair_unique(lambda entry: entry.instruction.id)
            matching.pair_unique(_deep)
        names_agree = _do_names_agree(matchings)
        for matching in matchings:
            _pair_the_rest(matching, names_agree)
        self.sections = [Section(pair, list(m.matches())) for pair, m in zip(blocks, matchings, strict=True)]
        self.blocks = {pair.left.name: pair.right.name for pair in blocks if pair.left and pair.right}
        self.instructions: dict[int, Entry] = {}
        self.values: dict[str, str] = {}
        for matching in matchings:
            for ours, theirs in matching.pairs():
                self.instructions[ours.instruction.id] = theirs
                for one, other in zip(ours.instruction.defs, theirs.instruction.defs, strict=False):
                    if one.value and other.value:
                        self.values.setdefault(one.value.name, other.value.name)


Align = Callable[[Snapshot, Snapshot], Alignment]


def aligner(left: Function, right: Function) -> Align:
    """It aligns each pair of passes once."""
    return cache(lambda ours, theirs: Alignment(Side(left, ours), Side(right, theirs)))


def _block_matches(left: Snapshot, right: Snapshot) -> Iterator[Match[Block]]:
    contents = {id(block): _operations(block) for block in left.blocks + right.blocks}
    matching = Matching(left.blocks, right.blocks)
    if {block.name for block in left.blocks} == {block.name for block in right.blocks}:
        matching.pair_unique(lambda block: block.name)
    matching.pair_unique(lambda block: contents[id(block)])
    matching.pair_in_gaps(lambda block: (block.name, contents[id(block)]))
    matching.pair_in_gaps(lambda block: contents[id(block)])
    matching.pair_unique(lambda block: block.name)
    matching.pair_by_rank(lambda block: len(block.successors), in_gaps=True)
    matching.pair_replacements()
    return matching.matches()


def _operations(block: Block) -> int:
    return hash(tuple(sorted(code.opcode for code in block.instructions if code.role is Role.OPERATION)))


def _entries(block: Block | None, hashes: dict[int, Fingerprint]) -> list[Entry]:
    if block is None:
        return []
    code = enumerate(block.instructions)
    return [Entry(instruction, block.name, rank, hashes[instruction.id]) for rank, instruction in code]


def _do_names_agree(matchings: list[Matching[Entry]]) -> bool:
    """Whether the values were not renumbered, going by the operations that are paired so far."""
    agree = [
        _results(ours) == _results(theirs)
        for matching in matchings
        for ours, theirs in matching.pairs()
        if _results(ours) and ours.instruction.role is Role.OPERATION
    ]
    return sum(agree) > 0.95 * len(agree)


def _pair_the_rest(matching: Matching[Entry], names_agree: bool) -> None:
    if names_agree:
        matching.pair_unique(lambda entry: None if entry.instruction.is_move else _results(entry))
    matching.pair_in_gaps(lambda entry: (_deep(entry), entry.instruction.is_move and _locations(entry)))
    matching.pair_in_gaps(_deep)
    matching.pair_in_gaps(lambda entry: (entry.fingerprint.shallow, _locations(entry)))
    matching.pair_in_gaps(lambda entry: entry.fingerprint.shallow)
    matching.pair_by_rank(_deep)
    matching.pair_in_gaps(lambda entry: (entry.fingerprint.opcode, _locations(entry)))
    matching.pair_in_gaps(lambda entry: entry.fingerprint.opcode)
    matching.pair_by_rank(_operation, in_gaps=True)
    matching.pair_by_rank(_operation)
    matching.pair_replacements()


def _deep(entry: Entry) -> int:
    return entry.fingerprint.deep


def _locations(entry: Entry) -> Hashable:
    return tuple(operand.location for operand in entry.instruction.defs + entry.instruction.uses)


def _results(entry: Entry) -> Hashable:
    names = tuple(result.value.name for result in entry.instruction.defs if result.value)
    return (entry.fingerprint.opcode, names) if names else None


def _operation(entry: Entry) -> str | None:
    return entry.fingerprint.opcode if entry.instruction.role is Role.OPERATION else None
