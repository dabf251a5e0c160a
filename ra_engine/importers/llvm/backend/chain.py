"""A function's listings outside the allocator's rounds, as snapshots that are each the next one's reference.

A pass that changes nothing is left out. One that cannot be judged is noted with the reason, and its output
starts the chain anew as a `given` snapshot. So does a listing that a link has to read in its own way.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from ra_engine.importers.llvm.backend import catalog
from ra_engine.importers.llvm.backend.branches import added_blocks, follow_branches
from ra_engine.importers.llvm.backend.catalog import Liberties
from ra_engine.importers.llvm.backend.changes import Changes
from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.backend.pairing import Pairing
from ra_engine.importers.llvm.backend.prologue import Layout, lay_out
from ra_engine.importers.llvm.backend.reuse import fold_repeats
from ra_engine.importers.llvm.backend.second_return import returns_twice
from ra_engine.importers.llvm.backend.simplifying import restore_operations
from ra_engine.importers.llvm.backend.snapshots import blocks_in
from ra_engine.importers.llvm.backend.unfolding import unfold_loads
from ra_engine.importers.llvm.backend.values import Values
from ra_engine.importers.llvm.edges import enter_landing_pads, has_skipped_code
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import ListedBlock, blocks_of, declarations
from ra_engine.importers.llvm.log import REWRITER, SLOT_COLORING, FunctionLog, Listing
from ra_engine.importers.llvm.numbering import Numbering
from ra_engine.importers.llvm.pairing.dead_lanes import Needs, narrowed_blocks
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location
from ra_engine.llvm_passes import PRECEDED_BY

UNLISTED = "unlisted passes"
_PRECEDED_BY = {**PRECEDED_BY, SLOT_COLORING: REWRITER}

NeedsIn = Callable[
    [Listing], dict[int, Needs]
]  # the lanes that a listing's uses need, by their lines' positions


class Chain:
    def __init__(self, log: FunctionLog, meanings: Callable[[], Meanings], numbering: Numbering) -> None:
        self._log, self._make_meanings, self._numbering = log, meanings, numbering
        self._changes = Changes()
        self._runs: Counter[str] = Counter()
        self._listing: Listing | None = None  # the last that was read,
        self._blocks: list[ListedBlock] = []  # its blocks,
        self._reference: str | None = None  # and the snapshot that has them as they stand
        self._is_first = True
        self._needs_in: NeedsIn | None = None
        self.not_checked: dict[str, str] = {}
        self.frame_slots: set[Location] = set()

    @cached_property
    def _meanings(self) -> Meanings:
        return self._make_meanings()

    def across_second_return(self, before: Listing, after: Listing, suffix: str) -> list[Snapshot]:
        """Slot coloring once more, with the edges that setjmp adds."""
        return self.through([before, after], suffix) if returns_twice(after) else []

    def through(
        self,
        listings: Sequence[Listing],
        suffix: str = "",
        is_all: bool = False,
        needs_in: NeedsIn | None = None,
    ) -> list[Snapshot]:
        """`is_all`: the function has no other snapshots, so a pass that changes nothing is shown too."""
        snapshots: list[Snapshot] = []
        self._listing, self._needs_in = None, needs_in
        idle = None
        for before, after in pairwise(listings):
            name = after.pass_name
            self._runs[name] += not after.before and not suffix
            if not self._changes.between(before, after):
                idle = (before, after) if name in catalog.CHECKED and not after.before else idle
            elif after.before or not name:
                self._skip(
                    UNLISTED, after, "a pass above this listing changed the code; -print-after-all names it"
                )
            else:
                snapshots += self._pass(before, after, suffix)
        if is_all and idle and not snapshots and not self.not_checked:
            return self._pass(*idle, suffix)
        return snapshots

    def _skip(self, name: str, listing: Listing, why: str) -> None:
        if self._log.is_in_range(listing):
            self.not_checked.setdefault(name, f"line {listing.first_line}: {why}")

    def _pass(self, before: Listing, after: Listing, suffix: str) -> list[Snapshot]:
        name = after.pass_name
        liberties = catalog.CHECKED.get(name)
        if liberties is None:
            self._skip(name, after, "radbg has no rules for what this pass does")
            return []
        is_input = before.pass_name == (name if before.before else _PRECEDED_BY.get(name))
        if not (is_input or self._log.lists_every_pass):
            self._skip(
                name, after, f"other passes may have run since the last listing; add -print-before={name}"
            )
            return []
        count = self._runs[name]
        liberties = replace(liberties, asks_target=True) if self._log.is_from_mir else liberties
        try:
            return list(self._link(before, after, liberties, name + (suffix or f"#{count}" * (count > 1))))
        except Unsupported as error:
            error.line = error.line or after.first_line
            self.not_checked.setdefault(name, str(error))
            self._listing = None
            if name == catalog.PROLOGUE:  # which registers the caller keeps is then unknown
                self._meanings.require_at_returns([self._meanings.stack_pointer])
            return []

    def _link(self, before: Listing, after: Listing, liberties: Liberties, name: str) -> Iterator[Snapshot]:
        models, blocks = self._taken_up(before), self._read(after)
        old_forms, new_forms = _forms(models), _forms(blocks)
        _require_same_declarations(before, after, added_blocks(models, blocks))
        _require_same_order(models, blocks, liberties, after)
        layout = self._translate(before, models, after, blocks, liberties)
        self._numbering.fill(models)
        needs = self._needs(before, models) if liberties.knows_lanes else {}
        follow_branches(models, blocks, self._meanings.idioms)
        pairing = Pairing(models, liberties, self._meanings)
        pairing.pair(blocks)
        self._numbering.fill(blocks)
        has_setjmp = after.pass_name == SLOT_COLORING and returns_twice(after)
        reference = self._reference
        if reference is None or has_setjmp or needs or not _are_same(old_forms, _forms(models)):
            reference = f"before-{name}"
            # A fault that the first listing has already is no pass's that is listed.
            is_judged = self._is_first and has_skipped_code(models)
            code = narrowed_blocks(blocks_in(models, self._meanings, returns_twice=has_setjmp), needs, True)
            yield Snapshot(reference, code, line=before.first_line, given=not is_judged, chained=True)
        is_two_address = "TiedOpsRewritten" in after.properties and "NoVRegs" not in after.properties
        code = blocks_in(blocks, self._meanings, liberties.commutes, is_two_address, has_setjmp)
        yield Snapshot(
            name,
            narrowed_blocks(code, needs, False),
            reference,
            line=after.first_line,
            own_rules=True,
            scheduled=liberties.reorders,
            spill_slots=layout.spill_area if layout else None,
            chained=True,
        )
        self._listing, self._blocks, self._is_first = after, blocks, False
        is_as_listed = _are_same(new_forms, _forms(blocks)) and not (
            pairing.has_repeats or has_setjmp or needs
        )
        self._reference = name if is_as_listed else None
        for line, form in zip((line for block in blocks for line in block.lines), new_forms, strict=True):
            line.form, line.model, line.origin = form, None, None
        if layout:
            self.frame_slots |= layout.accessed
            self._meanings.require_at_returns([*layout.preserved, self._meanings.stack_pointer])
            self._listing = None

    def _needs(self, listing: Listing, models: list[ListedBlock]) -> dict[int, Needs]:
        lines = [line for block in models for line in block.lines]
        found = self._needs_in(listing) if self._needs_in else {}
        return {lines[position].id: needs for position, needs in found.items()}

    def _translate(
        self,
        before: Listing,
        models: list[ListedBlock],
        after: Listing,
        blocks: list[ListedBlock],
        liberties: Liberties,
    ) -> Layout | None:
        """Read both listings in the way that this pass calls for."""
        if liberties.reuses:
            fold_repeats(models, blocks, self._meanings)
        if liberties.simplifies and self._meanings.idioms.simplifies:
            for model, block in zip(models, blocks, strict=True):
                restore_operations(model, block, self._meanings)
        if liberties.keeps_results:
            for model, block in zip(models, blocks, strict=True):
                unfold_loads(model, block, self._meanings)
        if liberties.expands:
            values = Values(self._meanings)
            for model, block in zip(models, blocks, strict=True):
                if _operations(model) != _operations(block):
                    values.fold(model)
                    values.fold(block)
        return lay_out(before, models, after, blocks, self._meanings) if liberties.lays_out else None

    def _taken_up(self, listing: Listing) -> list[ListedBlock]:
        if self._listing is None or self._changes.between(self._listing, listing):
            blocks, self._reference = self._read(listing), None
            self._numbering.carry_on(blocks)
            return blocks
        if listing.has_slot_indexes and not self._listing.has_slot_indexes:
            for block, indexed in zip(self._blocks, self._read(listing), strict=True):
                for line, other in zip(block.lines, indexed.lines, strict=True):
                    line.index = other.index
        return self._blocks

    def _read(self, listing: Listing) -> list[ListedBlock]:
        blocks = blocks_of(listing, self._meanings.known, self._meanings.read)
        if not blocks or len({block.name for block in blocks}) < len(blocks):
            raise Unsupported("this listing has no blocks, or two of one name", listing.first_line)
        for block in blocks:
            for line in block.lines:
                if line.form.unchecked and line.form.signature:
                    raise Unsupported(line.form.unchecked, line.number)
        enter_landing_pads(blocks, self._meanings.storage)
        return blocks


def _forms(blocks: list[ListedBlock]) -> list[Form]:
    return [line.form for block in blocks for line in block.lines]


def _operations(block: ListedBlock) -> list[str]:
    return [line.form.opcode for line in block.lines if line.form.signature]


def _are_same(one: list[Form], other: list[Form]) -> bool:
    return len(one) == len(other) and all(map(lambda ours, theirs: ours is theirs, one, other))


def _require_same_order(
    models: list[ListedBlock], blocks: list[ListedBlock], liberties: Liberties, listing: Listing
) -> None:
    wanted = [block.name for block in models]
    known = set(wanted)
    given = [block.name for block in blocks if block.name in known or not liberties.splits_edges]
    if wanted != given:
        raise Unsupported("blocks were added, deleted or moved", listing.first_line)


def _require_same_declarations(before: Listing, after: Listing, added: dict[str, str | None]) -> None:
    """The prologue places objects, slot coloring resizes slots, and a jump table's edges may be split."""
    given = [
        re.sub(r"bb\.\d+", lambda name: added.get(name[0]) or name[0], line) if added else line
        for line in declarations(after)
    ]
    for changed in sorted(set(declarations(before)).difference(given)):
        if not (changed.startswith("fi#") and after.pass_name in (catalog.PROLOGUE, SLOT_COLORING)):
            raise Unsupported(f"{re.split('[: ]', changed)[0]} is not what it was", after.first_line)
