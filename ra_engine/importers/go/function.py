"""A function's two passes: `flagalloc`, the allocator's input, and `regalloc`, checked against it."""

from ra_engine.importers.common.listings import excerpt_of
from ra_engine.importers.go.code import Translation
from ra_engine.importers.go.log import Dump
from ra_engine.importers.go.pairing import Pairing
from ra_engine.importers.go.syntax import Listing
from ra_engine.importers.go.values import Values
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Target
from ra_engine.targets.go import with_trait
from ra_engine.targets.go.machine import machine as machine_of

INPUT, OUTPUT = "flagalloc", "regalloc"
_LIMITS = (
    "A Go log does not show the size of a named type, frame offsets or pointer maps, "
    "nor a value whose type is too narrow before allocation."
)


def unchecked_function(dump: Dump, error: InputError) -> Function:
    excerpt = excerpt_of(dump.sections) if dump.sections else None
    return Function(dump.name, Target("go", {}, {}), (), unchecked=str(error), excerpt=excerpt)


def function_of(dump: Dump, before: Listing, after: Listing, candidates: int) -> Function:
    _require_same_predecessors(before, after)
    opcodes = {row.opcode for block in before.blocks for row in block.rows}
    is_leaf = not any(
        with_trait(name, "call") & ~with_trait(name, "tailCall") & candidates for name in opcodes
    )
    machine = machine_of(candidates, is_leaf)
    pairing = Pairing(before, after, machine, dump.omits_unused)
    values = Values(pairing, machine)
    first_end = max((int(name[1:]) for name in pairing.before.rows | pairing.after.rows), default=0)
    reference, allocated = (
        Translation(side, pairing, values, machine, first_end).blocks()
        for side in (pairing.before, pairing.after)
    )
    used = pairing.before.opcodes | pairing.after.opcodes
    notes = [_LIMITS]
    if disputed := sorted(name for name, opcode in used.items() if opcode.is_disputed):
        notes.append(
            f"The log does not name its release, and Go {machine.describe_releases()} differ on what "
            f"{', '.join(disputed)} may overwrite; only what they agree on is checked. "
            "A line from `go version` above the log settles it."
        )
    return Function(
        dump.name,
        machine.target(used.values(), values.slot_names),
        (
            Snapshot(INPUT, reference, line=before.line),
            Snapshot(
                OUTPUT, allocated, INPUT, line=after.line, own_rules=True, spill_slots=values.spill_slots
            ),
        ),
        notes=tuple(notes),
        excerpt=excerpt_of(dump.sections) if dump.sections else None,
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
