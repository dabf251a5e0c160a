"""A function's two passes: `flagalloc`, the allocator's input, and `regalloc`, checked against it."""

from dataclasses import replace
from functools import partial

from msgspec import structs

from ra_engine.importers.common.deferred import Deferred
from ra_engine.importers.common.listings import excerpt_of
from ra_engine.importers.common.readings import Undecided
from ra_engine.importers.go.candidates import Build, candidates_of, of_one_architecture
from ra_engine.importers.go.code import Translation
from ra_engine.importers.go.decisions import decisions_in
from ra_engine.importers.go.log import Dump
from ra_engine.importers.go.pairing import Pairing
from ra_engine.importers.go.source_terms import source_map
from ra_engine.importers.go.syntax import Listing
from ra_engine.importers.go.values import Values
from ra_engine.ir.code import Block
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Target
from ra_engine.targets.go import with_trait
from ra_engine.targets.go.machine import Machine
from ra_engine.targets.go.machine import machine as machine_of

INPUT, OUTPUT = "flagalloc", "regalloc"
_LIMITS = (
    "A Go log does not show the size of a named type, frame offsets or pointer maps, "
    "nor a value whose type is too narrow before allocation."
)


def read_function(dump: Dump, stated: Build, shared: int) -> Function:
    """`shared` are the candidates that its package's first functions leave."""
    try:
        before, after = dump.listings
        _require_same_predecessors(before, after)
        candidates = candidates_of(before, after, stated, dump.names_liveness_stages, shared)
        return _for_candidates(dump, of_one_architecture(candidates), stated.why_unknown())
    except InputError as error:
        excerpt = excerpt_of(dump.sections) if dump.sections else None
        reason = stated.why_unknown() or str(error)
        return Function(dump.name, Target("go", {}, {}), (), unchecked=reason, excerpt=excerpt)


def _unjudged(function: Function, reason: str) -> Function:
    """It can be looked at, but what would fail may only be something that the table lacks."""
    snapshots = tuple(replace(snapshot, given=True) for snapshot in function.snapshots)
    return replace(function, snapshots=snapshots, unchecked=reason)


def _for_candidates(dump: Dump, candidates: int, unknown: str | None) -> Function:
    """Where releases differ on what an opcode overwrites, it fails only on all, and is clean only on all."""
    opcodes = {row.opcode for row in dump.listings[0].rows()}
    is_leaf = not any(
        with_trait(name, "call") & ~with_trait(name, "tailCall") & candidates for name in opcodes
    )
    machine = machine_of(candidates, is_leaf)
    lenient = _function(dump, machine)
    if not unknown and not all(map(machine.opcode, opcodes)):
        row = next(row for row in dump.listings[0].rows() if not machine.opcode(row.opcode))
        unknown = f"line {row.line}: {row.opcode} is in no table of Go's opcodes that fits this function"
    if unknown:
        return _unjudged(lenient, unknown)
    disputed = sorted(name for name in opcodes if (opcode := machine.opcode(name)) and opcode.is_disputed)
    if not disputed:
        return lenient
    doubt = (
        f"it is right for only some of Go {machine.describe_releases()}, which differ on what "
        f"{', '.join(disputed)} may overwrite; put the output of `go version` above the log"
    )
    strict = _function(dump, machine_of(candidates, is_leaf, is_strict=True))
    if_wrong = partial(replace, lenient, unchecked=doubt)
    return Undecided(**vars(lenient), if_clean=Undecided(**vars(strict), if_wrong=if_wrong))


def _function(dump: Dump, machine: Machine) -> Function:
    before, after = dump.listings
    pairing = Pairing(before, after, machine, dump.omits_unused)
    values = Values(pairing, machine)
    first_end = max((int(name[1:]) for name in pairing.before.rows | pairing.after.rows), default=0)
    reference, allocated = (
        Translation(side, pairing, values, machine, first_end).blocks()
        for side in (pairing.before, pairing.after)
    )
    if not dump.sections:
        reference, allocated = _on_one_line(reference), _on_one_line(allocated)
    decisions = Deferred(partial(decisions_in, dump.sections, pairing, machine.registers))
    output = Snapshot(
        OUTPUT,
        allocated,
        INPUT,
        decisions=decisions if dump.is_traced else None,
        line=after.line,
        own_rules=True,
        spill_slots=values.spill_slots,
    )
    return Function(
        dump.name,
        machine.target((pairing.before.opcodes | pairing.after.opcodes).values(), values.slot_names),
        (Snapshot(INPUT, reference, line=before.line), output),
        notes=(_LIMITS,),
        excerpt=excerpt_of(dump.sections) if dump.sections else None,
        read_source=partial(source_map, pairing, dump.file, machine.allocatable),
    )


def _on_one_line(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """As a column of ssa.html is."""
    return tuple(
        structs.replace(
            block, instructions=tuple(structs.replace(code, shares_line=True) for code in block.instructions)
        )
        for block in blocks
    )


def _require_same_predecessors(before: Listing, after: Listing) -> None:
    """Phis take their sources in that order."""
    expected = {block.name: block.predecessors for block in before.blocks}
    for listing in (before, after):
        names = {block.name for block in listing.blocks}
        for block in listing.blocks:
            if block.predecessors != expected.get(block.name) or not names.issuperset(block.predecessors):
                raise InputError(f"the two listings disagree on the predecessors of {block.name}", block.line)
        if len(names) < len(listing.blocks):
            raise InputError("this listing has two blocks of one name", listing.line)
