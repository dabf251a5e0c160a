"""A quick proof for the commonest snapshot: one that is its own reference and has no registers yet.

There each value is its own place, so all reads are right exactly if no value is live into the entry.
The proof only ever accepts. Whatever it cannot accept goes through the whole validator.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.cfg import incoming_edges, reachable_blocks
from ra_engine.ir.code import PHI, Block, Edge, Instruction, Operand
from ra_engine.ir.run import Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import Target
from ra_engine.validate.failures import Site, Verdict


def proven_uses(snapshot: Snapshot, target: Target) -> int | None:
    """How many uses of values there are, if a definition reaches each on every path."""
    if snapshot.joins is not None or snapshot.tables.intervals:
        return None
    if len(reachable_blocks(snapshot.blocks)) < len(snapshot.blocks):
        return None
    entering = incoming_edges(snapshot.blocks)
    scan = _Scan({name for name, cls in target.classes.items() if cls.physical})
    if not all(scan.add(block, entering[block.name]) for block in snapshot.blocks):
        return None
    # A mutable value need only be defined on some path, so an edge that leaves early takes nothing away.
    if scan.has_ssa and any(edge.after is not None for b in snapshot.blocks for edge in b.successors):
        return None
    for source, names in scan.read_by_phis.items():
        scan.exposed[source] |= names - scan.defined[source]
    if not all(names <= scan.seen for names in scan.exposed.values()):
        return None
    for physical in (False, True) if scan.physical else (False,):
        exposed = {
            name: live & scan.physical if physical else live - scan.physical
            for name, live in scan.exposed.items()
        }
        predecessors = {
            name: [source for source, edge in edges if edge.is_followed(physical)]
            for name, edges in entering.items()
        }
        if _is_live_into(snapshot.blocks[0].name, exposed, predecessors, scan.defined):
            return None
    return scan.uses


class _Scan:
    def __init__(self, physical_classes: set[str]) -> None:
        self._physical_classes = physical_classes
        self.seen: set[str] = set()
        self.physical: set[str] = set()
        self.defined: dict[str, set[str]] = {}
        self.exposed: dict[str, set[str]] = {}
        self.read_by_phis: dict[str, set[str]] = defaultdict(set)
        self.uses = 0
        self.has_ssa = False

    def add(self, block: Block, entering: list[tuple[str, Edge]]) -> bool:
        """False for anything but values with no location, each mutable or defined once and whole."""
        defined = self.defined[block.name] = set()
        exposed = self.exposed[block.name] = set()
        seen, uses = self.seen, 0
        for instruction in block.instructions:
            is_phi = instruction.role is PHI
            if is_phi and not self._add_phi(instruction, entering):
                return False
            for use in instruction.uses:
                if use.unchecked:
                    return False
                if use.value is not None and not use.undefined:
                    if use.location:
                        return False
                    uses += 1
                    if use.value.name not in defined and not is_phi:
                        exposed.add(use.value.name)
            for definition in instruction.defs:
                if (value := definition.value) is not None:
                    if definition.location:
                        return False
                    if not value.mutable:
                        self.has_ssa = True
                        if value.name in seen or value.name in defined or definition.size < value.size:
                            return False
                    defined.add(value.name)
                    if value.cls in self._physical_classes:
                        self.physical.add(value.name)
        seen |= defined
        self.uses += uses
        return True

    def _add_phi(self, phi: Instruction, entering: list[tuple[str, Edge]]) -> bool:
        """False if it lacks a source."""
        for source, use in zip(phi.sources, phi.uses, strict=True):
            if use.value is not None and not use.undefined:
                self.read_by_phis[source].add(use.value.name)
        value = phi.defs[0].value
        is_physical = value is None or value.cls in self._physical_classes
        needed = [source for source, edge in entering if edge.logical and (edge.physical or not is_physical)]
        return set(phi.sources).issuperset(needed)


def _is_live_into(
    entry: str, pending: dict[str, set[str]], predecessors: dict[str, list[str]], defined: dict[str, set[str]]
) -> bool:
    live: dict[str, set[str]] = defaultdict(set)
    while pending:
        block, names = pending.popitem()  # the last in listing order first
        fresh = names - live[block]
        if fresh and block == entry:
            return True
        live[block] |= fresh
        for source in predecessors.get(block, ()) if fresh else ():
            pending.setdefault(source, set()).update(fresh - defined[source])
    return False


class LocatedPart:
    """What the proof leaves open: the instructions that use slots or bare registers, without their values.

    Only slots tie one to another. Without any, each distinct arrangement of registers is judged once.
    """

    def __init__(self, snapshot: Snapshot, target: Target) -> None:
        # Each with its block, and the id of its like.
        self._judged_as: list[tuple[Instruction, str, int]] | None = []
        distinct: dict[Hashable, Instruction] = {}
        for block in snapshot.blocks:
            for instruction in _located(block):
                operands = [
                    operand if operand.location else None for operand in instruction.defs + instruction.uses
                ]
                like = distinct.setdefault((instruction.role, len(instruction.defs), *operands), instruction)
                self._judged_as.append((instruction, block.name, like.id))
        files = target.files
        if any(
            instruction.role is PHI
            or any(
                o.location and files[o.location.file].is_memory for o in instruction.defs + instruction.uses
            )
            for instruction in distinct.values()
        ):
            self._judged_as, blocks = None, tuple(map(_located_block, snapshot.blocks))
        else:
            blocks = (Block(snapshot.blocks[0].name, tuple(map(_without_values, distinct.values()))),)
        self.snapshot = replace(snapshot, blocks=blocks, tables=Tables())

    def widened(self, verdict: Verdict, unchecked: list[Site]) -> Verdict | None:
        """Its verdict, for all that it stands for. `unchecked` has a site for each such use."""
        if self._judged_as is None:
            return verdict
        if verdict.checked:
            return None
        counts = Counter(site.instruction for site in unchecked)
        return structs.replace(
            verdict,
            unchecked=sum([counts[like] for _, _, like in self._judged_as]),
            unchecked_sites=tuple(
                [
                    Site.of(instruction, block)
                    for instruction, block, like in self._judged_as
                    if like in counts
                ]
            ),
        )


def _located(block: Block) -> Iterator[Instruction]:
    for instruction in block.instructions:
        for operand in instruction.defs + instruction.uses:
            if operand.location:
                yield instruction
                break


def _located_block(block: Block) -> Block:
    kept = {edge.after for edge in block.successors} | {instruction.id for instruction in _located(block)}
    located = [
        instruction for instruction in block.instructions if instruction.clobbers or instruction.id in kept
    ]
    edges = [structs.replace(edge, copies_before=None) for edge in block.successors]
    return structs.replace(block, instructions=tuple(map(_without_values, located)), successors=tuple(edges))


def _without_values(instruction: Instruction) -> Instruction:
    uses = [
        Operand(use.size, constant=0, address=use.address) if use.value else use for use in instruction.uses
    ]
    return structs.replace(instruction, uses=tuple(uses))
