"""One function of a log as the model's."""

from ra_engine.importers.llvm.constants import Constants
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.listing import blocks_of, constant_pool, frame_objects
from ra_engine.importers.llvm.log import REWRITER, SLOT_COLORING, FunctionLog, Listing
from ra_engine.importers.llvm.machines import frame_pointer_of, with_word_size
from ra_engine.importers.llvm.passes import Passes
from ra_engine.importers.llvm.rounds import Round, rounds_of, what_is_missing
from ra_engine.importers.llvm.storage import Storage
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Block, Edge, Instruction, Role
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import RegisterClass, RegisterFile, Target
from ra_engine.targets.llvm import MACHINES
from ra_engine.targets.llvm.machine import Machine

_CANNOT_SHOW = (
    "An LLVM log cannot show faults from before allocation or after slot coloring, "
    "nor which registers are reserved only by a function's options or its CPU."
)
_NO_TARGET = Target("llvm", {"r": RegisterFile("r", 1)}, {"r": RegisterClass("r", "r")})
_NO_COLORING = f"Slot coloring is not listed; add -print-after={SLOT_COLORING} to have it checked."


def function_of(log: FunctionLog, machine: Machine | None, colors_slots: bool) -> Function:
    rounds = rounds_of(log)
    unchecked = what_is_missing(log, rounds, colors_slots)
    listings = [listing for round_ in rounds for listing in (round_.reference, *round_.results) if listing]
    shown = listings or log.listings
    excerpt = log.excerpt(shown[0], log.listings[-1] if unchecked else shown[-1])
    if machine is None:
        known = ", ".join(MACHINES)
        unchecked = unchecked or f"line {shown[0].first_line}: the target is unknown; radbg reads {known}"
    elif listings and all(round_.reference for round_ in rounds):
        try:
            target, snapshots = _allocation(log, rounds, listings, machine)
            notes = (_CANNOT_SHOW, _NO_COLORING) if listings[-1].follows(REWRITER) else (_CANNOT_SHOW,)
            return Function(log.name, target, snapshots, notes, unchecked, excerpt=excerpt)
        except Unsupported as error:
            unchecked = unchecked or str(error)
    snapshots = tuple(_text_only(listing, number) for number, listing in enumerate(shown, 1))
    return Function(log.name, _NO_TARGET, snapshots, (), unchecked, excerpt=excerpt)


def _allocation(
    log: FunctionLog, rounds: list[Round], listings: list[Listing], machine: Machine
) -> tuple[Target, tuple[Snapshot, ...]]:
    first, last = listings[0], listings[-1]
    program_objects = frame_objects(first)
    slots = [found for number, found in frame_objects(last).items() if number not in program_objects]
    is_dynamic = any(found.is_dynamic for found in program_objects.values())
    storage = Storage(
        with_word_size(machine, last.lines if slots else [], program_objects),
        widest_slot=max((slot.size * (2 if slot.is_scalable else 1) for slot in slots), default=0),
        frame_pointer=frame_pointer_of(machine, first.lines) if is_dynamic else "",
    )
    constants = Constants(storage.conventions, constant_pool(last), first.lines)
    passes = Passes(Forms(storage, program_objects, constants), log.coalescing)
    snapshots: list[Snapshot] = []
    for number, round_ in enumerate(rounds, 1):
        if round_.reference:
            snapshots += passes.of_round(round_.reference, round_, f"#{number}" if number > 1 else "")
        if round_.shortage:
            break
    return storage.target(snapshots[-1].spill_slots or ()), tuple(snapshots)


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
