"""One function of a log as the model's."""

from ra_engine.importers.llvm.architecture import Architecture
from ra_engine.importers.llvm.constants import Constants
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.listing import blocks_of, constant_pool, frame_objects
from ra_engine.importers.llvm.log import REWRITER, SLOT_COLORING, FunctionLog, Listing
from ra_engine.importers.llvm.machines import KNOWN, architecture_of
from ra_engine.importers.llvm.passes import Passes
from ra_engine.importers.llvm.rounds import Round, rounds_of, what_is_missing
from ra_engine.importers.llvm.storage import OTHER, Storage
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Block, Edge, Instruction, Role
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import RegisterClass, Target

_CANNOT_SHOW = (
    "An LLVM log cannot show faults from before allocation or after slot coloring, "
    "nor whether a register belongs to its operand's class."
)
_SHORT_MASKS = (
    "Register masks are cut short, so calls are taken to follow the C convention; "
    "add -print-regmask-num-regs=-1 to have them checked as they are."
)
_NO_TARGET = Target("llvm", {OTHER.name: OTHER}, {OTHER.name: RegisterClass(OTHER.name, OTHER.name, 8, 8)})
_NO_COLORING = f"Slot coloring is not listed; add -print-after={SLOT_COLORING} to have it checked."


def function_of(
    log: FunctionLog, previous: Architecture | None, colors_slots: bool
) -> tuple[Function, Architecture | None]:
    """`previous` is that of the function before, for one that is too small to tell its own."""
    rounds = rounds_of(log)
    unchecked = what_is_missing(log, rounds, colors_slots)
    listings = [listing for round_ in rounds for listing in (round_.reference, *round_.results) if listing]
    shown = listings or log.listings
    excerpt = log.excerpt(shown[0], log.listings[-1] if unchecked else shown[-1])
    architecture = architecture_of(shown[-1].lines) or architecture_of(shown[0].lines) or previous
    if architecture is None:
        unchecked = unchecked or f"line {shown[0].first_line}: the target is unknown; radbg reads {KNOWN}"
    elif listings and all(round_.reference for round_ in rounds):
        try:
            target, snapshots, notes = _allocation(log, rounds, listings, architecture)
            return Function(log.name, target, snapshots, notes, unchecked, excerpt=excerpt), architecture
        except Unsupported as error:
            unchecked = str(error)
    snapshots = tuple(_text_only(listing, number) for number, listing in enumerate(shown, 1))
    return Function(log.name, _NO_TARGET, snapshots, (), unchecked, excerpt=excerpt), architecture


def _allocation(
    log: FunctionLog, rounds: list[Round], listings: list[Listing], architecture: Architecture
) -> tuple[Target, tuple[Snapshot, ...], tuple[str, ...]]:
    program_objects = set(frame_objects(listings[0]))
    storage = Storage(architecture.variant(listings[-1].lines, program_objects) or architecture)
    constants = Constants(storage.architecture, constant_pool(listings[-1]))
    passes = Passes(Forms(storage, program_objects, constants), log.coalescing)
    snapshots: list[Snapshot] = []
    for number, round_ in enumerate(rounds, 1):
        if round_.reference:
            snapshots += passes.of_round(round_.reference, round_, f"#{number}" if number > 1 else "")
    notes = [_CANNOT_SHOW]
    if storage.has_short_masks:
        notes.append(_SHORT_MASKS)
    if listings[-1].follows(REWRITER):
        notes.append(_NO_COLORING)
    return storage.target(frame_objects(listings[-1])), tuple(snapshots), tuple(notes)


def _text_only(listing: Listing, number: int) -> Snapshot:
    """What cannot be checked can still be read."""
    listed = blocks_of(listing, {}, lambda text: Form(text, Role.OPERATION, "unread"))
    named = {block.name: block for block in listed}
    blocks = []
    for block in named.values():
        code = tuple(
            Instruction(line.number, Role.OPERATION, line.form.opcode, text=line.form.text, line=line.number)
            for line in block.lines
        )
        edges = tuple(Edge(successor) for successor in block.successors if successor in named)
        blocks.append(Block(block.name, code, edges, block.number))
    name = f"{'before-' if listing.before else ''}{listing.pass_name or 'listing'}#{number}"
    return Snapshot(name, tuple(blocks) or (Block("bb.0"),), line=listing.first_line)
