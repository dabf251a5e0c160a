"""The reads whose obligations were refuted, each with its kind. Each walk is shared by all reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ra_engine.ir.cfg import reachable
from ra_engine.ir.code import PHI
from ra_engine.validate.allocated_state import AllocatedState, Read
from ra_engine.validate.cells import PHYSICAL, is_virtual
from ra_engine.validate.failures import Kind, Site, WrongRead
from ra_engine.validate.flow import Flow
from ra_engine.validate.obligations import Obligations, Pair
from ra_engine.validate.terms import is_constant

_AtEntry = tuple[str, int]  # a cell at a block's entry, or a term that the block computed
_UNWRITTEN = ("", 0)


class Refutation(NamedTuple):
    """Where a counterexample starts."""

    read: Read
    piece: int  # the index of the read's first wrong cell
    pair: Pair | None  # the obligation that is refuted, unless the read is wrong within its block

    @property
    def found(self) -> _AtEntry:
        return self.read.start, self.read.places[self.piece]


def refutations(reads: Iterable[Read], obligations: Obligations) -> dict[tuple[int, int], Refutation]:
    """One for each wrong use, by instruction id and operand."""
    found: dict[tuple[int, int], Refutation] = {}
    for read in () if obligations.all_hold else sorted(reads, key=lambda read: read.of_marks):
        if wrong := obligations.first_wrong_cell(read):
            found.setdefault((read.instruction.id, read.use), Refutation(read, *wrong))
    return found


def wrong_reads(
    refuted: list[Refutation], allocated: AllocatedState, flow: Flow, obligations: Obligations
) -> Iterator[WrongRead]:
    origins = _origins([refutation.found for refutation in refuted], allocated, flow, obligations)
    for refutation in refuted:
        read, piece, pair = refutation
        name, place = obligations.root(read.start, pair) if pair else (read.names[piece], read.places[piece])
        if read.of_marks:
            kind = Kind.TORN_SLOT if is_constant(place) else Kind.UNWRITTEN_SLOT
        elif name >= 0 and is_virtual(allocated.reference.cells.place(name)):
            kind = Kind.UNDEFINED_VALUE
        elif len(origins[refutation.found]) > 1:
            kind = Kind.OVERDEFINED
        else:
            kind = Kind.UNDEF if origins[refutation.found] == {_UNWRITTEN} else Kind.WRONG_VALUE
        yield WrongRead(
            kind=kind,
            site=Site.of(read.instruction, read.block),
            operand=read.use,
            location=read.instruction.uses[read.use].location,
            expected=read.expected,
        )


def _origins(
    asked: list[_AtEntry], allocated: AllocatedState, flow: Flow, obligations: Obligations
) -> dict[_AtEntry, set[_AtEntry]]:
    """What the paths bring to each cell: two things at most, for that is all it takes to disagree."""
    origins: dict[_AtEntry, set[_AtEntry]] = defaultdict(set)
    feeds: dict[_AtEntry, list[_AtEntry]] = defaultdict(list)
    names = allocated.reference.cells
    arguments = {names.place(name) for name, _ in obligations.at_entry[flow.entry] if name >= 0}
    phi_results = {
        (block, cell)
        for block in (flow.order if asked else ())
        for phi in flow.blocks[block].instructions
        if phi.role is PHI and allocated.partner(phi, block)
        for cell in allocated.cells_of(phi.defs[0])
    }

    def sources(node: _AtEntry) -> Iterator[_AtEntry]:
        block, term = node
        if term < 0 or node in phi_results:
            origins[node].add(("", term) if term < 0 else node)
            return
        if obligations.shortcuts and (landing := obligations.shortcuts.landing((term,), block)) != block:
            feeds[landing, term].append(node)
            yield landing, term
            return
        if block == flow.entry:
            place = allocated.cells.place(term)
            is_argument = place in arguments and not is_virtual(place) and not allocated.is_memory(term)
            origins[node].add(node if is_argument else _UNWRITTEN)
        for edge in flow.entering[block]:
            if edge.physical if term & PHYSICAL else edge.logical:
                source = edge.source, edge.places.get(term, term)
                feeds[source].append(node)
                yield source

    reachable(asked, sources)
    changed = list(origins)
    for source in changed:
        for node in feeds[source]:
            if len(origins[node]) < 2 and not origins[source] <= origins[node]:
                origins[node].update(sorted(origins[source])[:2])
                changed.append(node)
    return origins
