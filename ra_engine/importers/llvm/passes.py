"""A function's rounds as snapshots. An instruction keeps its id from listing to listing."""

from collections.abc import Iterator
from itertools import count

from ra_engine.importers.llvm import merges
from ra_engine.importers.llvm.edges import define_exception_registers, edges_of
from ra_engine.importers.llvm.forms import Forms
from ra_engine.importers.llvm.instructions import Instructions, as_listed
from ra_engine.importers.llvm.listing import ListedBlock, blocks_of
from ra_engine.importers.llvm.log import FAST_ALLOCATOR, Listing
from ra_engine.importers.llvm.pairing.allocator import pair_with_reference
from ra_engine.importers.llvm.pairing.following import follow, keep_ids
from ra_engine.importers.llvm.rounds import Round
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Block, Instruction
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Tables


class Passes:
    def __init__(self, forms: Forms, coalescing: list[Listing]) -> None:
        self._forms = forms
        self._coalescing = coalescing
        self._ids = count()
        self._last: dict[str, ListedBlock] = {}  # the blocks of the last listing

    def of_round(self, reference: Listing, round_: Round, suffix: str) -> Iterator[Snapshot]:
        models = self._read(reference)
        keep_ids(self._last, models)
        self._number(models)
        name = f"before-{round_.allocator}{suffix}"
        code = {line.id: as_listed(line) for block in models for line in block.lines}
        merged = merges.before_allocation(models, self._read_coalescing())
        yield Snapshot(name, self._blocks(code), tables=_tables(merged), line=reference.first_line)
        builder = None
        for listing in round_.results:
            blocks = self._read(listing)
            if builder is None:
                renamed = listing.follows(round_.allocator) and round_.allocator != FAST_ALLOCATOR
                origins = pair_with_reference(models, blocks, renamed)
                self._number(blocks)
                builder, code = Instructions(self._forms, origins), {}
                groups = merges.after_splitting(blocks, origins) if renamed else merged
            else:
                follow(self._last, blocks)
                self._number(blocks)
            code = {
                line.id: builder.build(line, code.get(line.id)) for block in blocks for line in block.lines
            }
            groups = merges.still_present(groups, code)
            yield Snapshot(
                listing.pass_name + suffix,
                self._blocks(code),
                name,
                tables=_tables(groups),
                line=listing.first_line,
            )

    def _read(self, listing: Listing) -> list[ListedBlock]:
        blocks = blocks_of(listing, self._forms.known, self._forms.read)
        if not blocks or len({block.name for block in blocks}) < len(blocks):
            raise Unsupported("this listing has no blocks, or two of one name", listing.first_line)
        define_exception_registers(blocks, self._forms.storage)
        return blocks

    def _read_coalescing(self) -> merges.Coalescing | None:
        """For the first round. No verdict depends on these listings, so they need not be understood."""
        listings, self._coalescing = self._coalescing, []
        try:
            return (self._read(listings[0]), self._read(listings[1])) if listings else None
        except Unsupported:
            return None

    def _number(self, blocks: list[ListedBlock]) -> None:
        for block in blocks:
            for line in block.lines:
                if line.id < 0:
                    line.id = next(self._ids)
        self._last = {block.name: block for block in blocks}

    def _blocks(self, code: dict[int, Instruction]) -> tuple[Block, ...]:
        return tuple(
            Block(
                name,
                tuple([code[line.id] for line in block.lines]),
                edges_of(block, self._last),
                block.number,
            )
            for name, block in self._last.items()
        )


def _tables(merged: merges.Groups) -> Tables:
    return Tables(merged=merged, recovered=("merged",))
