"""A function's rounds as snapshots. An instruction keeps its id from listing to listing."""

from collections.abc import Iterator
from itertools import count

from ra_engine.importers.llvm.edges import define_exception_registers, edges_of
from ra_engine.importers.llvm.following import counterparts, keep_ids
from ra_engine.importers.llvm.forms import Forms
from ra_engine.importers.llvm.instructions import Instructions, as_listed
from ra_engine.importers.llvm.listing import Line, ListedBlock, blocks_of
from ra_engine.importers.llvm.log import Listing
from ra_engine.importers.llvm.pairing import pair_with_reference
from ra_engine.importers.llvm.rounds import Round
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Block, Instruction
from ra_engine.ir.run import Snapshot


class Passes:
    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._ids = count()
        self._last: dict[str, ListedBlock] = {}
        self._built: dict[int, Instruction] = {}  # those of the last listing, by id

    def of_round(self, reference: Listing, round_: Round, suffix: str) -> Iterator[Snapshot]:
        models = self._read(reference)
        for block in models:
            if block.name in self._last:
                keep_ids(self._last[block.name], block)
        name = f"before-{round_.allocator}{suffix}"
        yield self._snapshot(name, None, reference, models, None)
        builder = None
        for listing in round_.results:
            blocks = self._read(listing)
            if builder is None:
                renamed = listing.follows("greedy", "regallocbasic")
                builder = Instructions(self._forms, pair_with_reference(models, blocks, renamed))
                self._built = {}
            else:
                self._follow(blocks)
            yield self._snapshot(listing.pass_name + suffix, name, listing, blocks, builder)

    def _read(self, listing: Listing) -> list[ListedBlock]:
        blocks = blocks_of(listing, self._forms.known, self._forms.read)
        if not blocks or len({block.name for block in blocks}) < len(blocks):
            raise Unsupported("this listing has no blocks, or two of one name", listing.first_line)
        define_exception_registers(blocks, self._forms.storage)
        return blocks

    def _follow(self, blocks: list[ListedBlock]) -> None:
        for block in blocks:
            if block.name in self._last:
                for line, earlier in zip(
                    block.lines, counterparts(self._last[block.name], block), strict=True
                ):
                    if earlier:
                        line.id, line.model, line.origin = earlier.id, earlier.model, earlier.origin

    def _snapshot(
        self,
        name: str,
        reference: str | None,
        listing: Listing,
        listed: list[ListedBlock],
        builder: Instructions | None,
    ) -> Snapshot:
        earlier, ids = self._built, self._ids

        def build(line: Line) -> Instruction:
            if line.id < 0:
                line.id = next(ids)
            return builder.build(line, earlier.get(line.id)) if builder else as_listed(line)

        self._last = {block.name: block for block in listed}
        code = [tuple(map(build, block.lines)) for block in listed]
        self._built = {instruction.id: instruction for instructions in code for instruction in instructions}
        blocks = tuple(
            Block(block.name, instructions, edges_of(block, self._last), block.number)
            for block, instructions in zip(listed, code, strict=True)
        )
        return Snapshot(name, blocks, reference, line=listing.first_line)
