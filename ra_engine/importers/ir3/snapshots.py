"""A program's listings as snapshots, all checked against the first."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from msgspec import structs

from ra_engine.importers.ir3.code import Translation
from ra_engine.importers.ir3.decisions import Named, merge_decisions, merge_sets, merged_table, pass_decisions
from ra_engine.importers.ir3.log import FINAL, INPUT, ListedBlock, Listing
from ra_engine.importers.ir3.pairing import Paired, pair_block, with_serials
from ra_engine.importers.ir3.syntax import parse_instruction
from ra_engine.ir.code import Block, Edge
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import Target
from ra_engine.ir.well_formed import require_well_formed

_LARGEST_BLOCK_ID = len("block999999")


def snapshots(listings: Sequence[Listing], target: Target) -> tuple[Snapshot, ...]:
    """Raises InputError for a construct that is not known."""
    block_names = _block_names(listings[0])
    made: list[Snapshot] = []
    named: list[Named] = []
    translation = None
    for listing, paired in zip(listings, _paired(listings), strict=True):
        translation = Translation(list(chain.from_iterable(paired)), translation, target)
        blocks = tuple(
            _block(block, code, translation, block_names)
            for block, code in zip(listing.blocks, paired, strict=True)
        )
        snapshot = Snapshot(listing.name, blocks, INPUT if made else None, line=listing.line)
        require_well_formed(snapshot, target)
        _require_agreeing_edges(listing)
        made.append(snapshot)
        named.append(
            Named(
                {instruction.id: instruction for instruction in snapshot.instructions()},
                translation.naming.names,
            )
        )
    if not any(listing.trace for listing in listings):
        return tuple(made)
    return tuple(_with_decisions(made, listings, named, target))


def _block_names(listing: Listing) -> dict[str, str]:
    """A release build names blocks by their addresses, which would make any two runs differ."""
    if all(len(block.name) <= _LARGEST_BLOCK_ID for block in listing.blocks):
        return {}
    return {block.name: f"block{number}" for number, block in enumerate(listing.blocks, 1)}


def _paired(listings: Sequence[Listing]) -> Iterator[list[list[Paired]]]:
    parsed = [
        with_serials(
            [[parse_instruction(text, line) for line, text in block.instructions] for block in listing.blocks]
        )
        for listing in listings
    ]
    serials = (printed.serial or 0 for blocks in parsed for block in blocks for printed in block)
    fresh_ids = count(max(serials, default=0) + 1)
    taken: set[int] = set()
    earlier: dict[str, list[Paired]] = {}
    for listing, blocks in zip(listings, parsed, strict=True):
        names = [block.name for block in listing.blocks]
        paired = [
            pair_block(block, earlier.get(name, ()), fresh_ids, taken)
            for name, block in zip(names, blocks, strict=True)
        ]
        earlier = dict(zip(names, paired, strict=True))
        yield paired


def _block(
    block: ListedBlock, code: list[Paired], translation: Translation, names: Mapping[str, str]
) -> Block:
    predecessors = tuple(names.get(name, name) for name in block.predecessors)
    edges = tuple(
        Edge(names.get(name, name), name in block.successors, name in block.physical_successors)
        for name in dict.fromkeys(block.successors + block.physical_successors)
    )
    instructions = [translation.instruction(paired, predecessors) for paired in code]
    if instructions and (branch := instructions[-1]).branch:  # only the order of `succs` says which is taken
        targets = ", ".join(names.get(name, name) for name in block.successors)
        signature = (*branch.signature, targets, *["divergent"] * block.is_divergent)
        instructions[-1] = structs.replace(branch, signature=signature)
    return Block(names.get(block.name, block.name), tuple(instructions), edges, block.line)


def _require_agreeing_edges(listing: Listing) -> None:
    """Each edge is printed at both its ends. The successors give the graph, and the predecessors the phis."""
    leaving: dict[str, set[tuple[str, bool]]] = defaultdict(set)
    for block in listing.blocks:
        for physical, targets in ((False, block.successors), (True, block.physical_successors)):
            for name in targets:
                leaving[name].add((block.name, physical))
    for block in listing.blocks:
        listed = {(name, False) for name in block.predecessors} | {
            (name, True) for name in block.physical_predecessors
        }
        if listed != leaving[block.name]:
            raise InputError(
                f"the predecessors of {block.name} are not the blocks that lead to it", block.line
            )


def _with_decisions(
    made: Sequence[Snapshot], listings: Sequence[Listing], named: Sequence[Named], target: Target
) -> Iterator[Snapshot]:
    """Merge sets are dumped after the input and before the spiller's listing, each in its names."""
    numbers = count(1)
    dumps = [merge_sets(listing.trace) for listing in listings]
    sets = dumps[1].pop(0) if dumps[1] else None
    sets_named = named[0]
    for index, (snapshot, listing) in enumerate(zip(made, listings, strict=True)):
        if index == 0:
            decisions = merge_decisions(sets or (), sets_named, numbers)
        else:
            decisions = pass_decisions(listing.trace, named[index - 1], named[index], target, numbers)
        if dumps[index]:
            sets, sets_named = dumps[index][-1], named[index]
            decisions += merge_decisions(sets, sets_named, numbers)
        table = None if sets is None else merged_table(sets, sets_named, named[index], listing.name == FINAL)
        yield replace(snapshot, tables=Tables(merged=table), decisions=tuple(decisions))
