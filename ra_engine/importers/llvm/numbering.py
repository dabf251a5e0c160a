"""Instructions' ids, which last from listing to listing."""

from itertools import count

from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.importers.llvm.pairing.following import take_ids


class Numbering:
    def __init__(self) -> None:
        self._ids = count()
        self.last: dict[str, ListedBlock] = {}  # the blocks of the last listing

    def fill(self, blocks: list[ListedBlock]) -> None:
        """Give new ids to the lines that have none."""
        for block in blocks:
            for line in block.lines:
                if line.id < 0:
                    line.id = next(self._ids)
        self.last = {block.name: block for block in blocks}

    def carry_on(self, blocks: list[ListedBlock]) -> None:
        """Where anything may have happened since the last listing, a guess that lets the cursor follow."""
        changed = []
        for block in blocks:
            earlier = self.last[block.name].lines if block.name in self.last else []
            if [line.form.opcode for line in earlier] == [line.form.opcode for line in block.lines]:
                for partner, line in zip(earlier, block.lines, strict=True):
                    line.id = partner.id
            elif earlier:
                changed.append(block)
        take_ids(self.last.values(), changed, lambda form: form.opcode)
        self.fill(blocks)
