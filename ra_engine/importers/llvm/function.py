"""One function of a log as the model's."""

from dataclasses import replace
from functools import partial
from itertools import takewhile

from ra_engine.importers.llvm.backend.catalog import PHI_ELIMINATION, PROLOGUE
from ra_engine.importers.llvm.backend.chain import Chain
from ra_engine.importers.llvm.backend.frames import with_frame
from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.constants import Constants
from ra_engine.importers.llvm.forms import Form, Forms
from ra_engine.importers.llvm.listing import blocks_of, constant_pool, frame_objects
from ra_engine.importers.llvm.log import REWRITER, SLOT_COLORING, FunctionLog, Listing
from ra_engine.importers.llvm.machines import frame_pointer_of, with_word_size
from ra_engine.importers.llvm.numbering import Numbering
from ra_engine.importers.llvm.passes import Passes
from ra_engine.importers.llvm.rounds import Round, rounds_of, what_is_missing
from ra_engine.importers.llvm.storage import Storage
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Block, Edge, Instruction, Role
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target
from ra_engine.targets.llvm import MACHINES
from ra_engine.targets.llvm.machine import Machine

_CANNOT_SHOW = (
    "An LLVM log cannot show faults from before phi elimination or after its last listing, "
    "whether two pointers may alias, nor which registers are reserved only by a function's options "
    "or its CPU. Unwind information is not checked."
)
_NO_ALLOCATOR = "No register allocator is listed, so only the other passes are checked."
_ALLOCATOR_ONLY = (
    "This log cannot show faults from before allocation or after slot coloring, "
    "which `radbg capture` lists too, "
    "nor which registers are reserved only by a function's options or its CPU."
)
_SECOND_RETURN = (
    "Pass stack-slot-coloring#setjmp is slot coloring, checked again with an edge from each later call "
    "to where setjmp returns a second time."
)
_NO_TARGET = Target("llvm", {"r": RegisterFile("r", 1)}, {"r": RegisterClass("r", "r")})
_NO_COLORING = f"Slot coloring is not listed; add -print-after={SLOT_COLORING} to have it checked."


def function_of(log: FunctionLog, machine: Machine | None, colors_slots: bool) -> Function:
    rounds = rounds_of(log)
    unchecked = None if _is_whole_as_it_is(log, rounds) else what_is_missing(log, rounds, colors_slots)
    listings = [listing for round_ in rounds for listing in (round_.reference, *round_.results) if listing]
    shown = listings or log.listings
    last_line = (log.listings[-1] if unchecked else shown[-1]).first_line
    if machine is None:
        known = ", ".join(MACHINES)
        unchecked = unchecked or f"line {shown[0].first_line}: the target is unknown; radbg reads {known}"
    elif (listings or log.has_checked_pass) and all(round_.reference for round_ in rounds):
        try:
            function = _function(log, rounds, listings, machine)
            if function.snapshots or not unchecked:
                lines = [snapshot.line or last_line for snapshot in function.snapshots] or [last_line]
                why_not = next(
                    iter(function.passes_not_checked.values()), "no pass that radbg checks is listed"
                )
                unchecked = unchecked or (None if function.snapshots else why_not)
                return replace(
                    function, unchecked=unchecked, excerpt=log.excerpt(min(lines), max(*lines, last_line))
                )
        except Unsupported as error:
            unchecked = unchecked or str(error)
    snapshots = tuple(_text_only(listing, number) for number, listing in enumerate(shown, 1))
    return Function(
        log.name, _NO_TARGET, snapshots, (), unchecked, excerpt=log.excerpt(shown[0].first_line, last_line)
    )


def _is_whole_as_it_is(log: FunctionLog, rounds: list[Round]) -> bool:
    """Some passes were run alone, so nothing is missing although allocation is unfinished."""
    if (
        not all(listing.end and not listing.interleaved for listing in log.pipeline)
        or log.pipeline[-1].before
    ):
        return False
    if rounds:
        return (
            log.pipeline[-1].is_stated_whole
            and not log.pipeline[-1].is_allocated
            and all(round_.reference and round_.results for round_ in rounds)
        )
    return log.pipeline[-1].is_stated_whole or log.pipeline[0].is_allocated


def _function(log: FunctionLog, rounds: list[Round], listings: list[Listing], machine: Machine) -> Function:
    pipeline = list(takewhile(lambda listing: listing.end and not listing.interleaved, log.pipeline))
    first, last = (listings[0], listings[-1]) if listings else (log.pipeline[0], log.pipeline[-1])
    program_objects = {n: found for n, found in frame_objects(first).items() if n not in first.spill_slots}
    slots = [found for number, found in frame_objects(last).items() if number not in program_objects]
    is_dynamic = any(found.is_dynamic for found in program_objects.values())
    framed = next((listing for listing in pipeline if listing.follows(PROLOGUE)), None)
    storage = Storage(
        with_word_size(machine, framed.lines if framed else last.lines if slots else [], program_objects),
        widest_slot=max((slot.size * (2 if slot.is_scalable else 1) for slot in slots), default=0),
        frame_pointer=frame_pointer_of(machine, first.lines) if is_dynamic else "",
    )
    constants_of = partial(Constants, storage.conventions, constant_pool(last), first.lines)
    numbering = Numbering()
    passes = Passes(Forms(storage, program_objects, constants_of()), log.coalescing, numbering)
    chain = Chain(log, lambda: Meanings(storage, program_objects, constants_of()), numbering)
    snapshots: list[Snapshot] = []
    spill_slots: tuple[Location, ...] = ()
    for number, round_ in enumerate(rounds, 1):
        assert round_.reference
        needs_in = partial(passes.needs_in, round_.reference) if number == 1 else None
        snapshots += chain.through(pipeline[: pipeline.index(round_.reference) + 1], needs_in=needs_in)
        snapshots += passes.of_round(round_.reference, round_, f"#{number}" if number > 1 else "")
        spill_slots = snapshots[-1].spill_slots or ()
        pipeline = (
            [] if round_.shortage or not round_.results else pipeline[pipeline.index(round_.results[-1]) :]
        )
        if not pipeline:
            break
        if round_.results[-1].follows(SLOT_COLORING) and len(round_.results) > 1:
            before, after = round_.results[-2:]
            snapshots += chain.across_second_return(before, after, f"#setjmp{number if number > 1 else ''}")
    if rounds and rounds[-1].results and not rounds[-1].results[-1].is_allocated and len(snapshots) > 1:
        snapshots[-1] = replace(snapshots[-1], chained=True)  # its values are to get their registers later
    snapshots += chain.through(pipeline, is_all=not rounds)
    target = (
        with_frame(storage.target(spill_slots), chain.frame_slots) if framed else storage.target(spill_slots)
    )
    return Function(
        log.name,
        target,
        tuple(snapshots),
        log.notes
        + _notes(log, listings)
        + (_SECOND_RETURN,) * any("#setjmp" in own.name for own in snapshots),
        passes_not_checked=chain.not_checked,
    )


def _notes(log: FunctionLog, listings: list[Listing]) -> tuple[str, ...]:
    if not listings:
        return (_NO_ALLOCATOR, _CANNOT_SHOW)
    has_others = any(listing.follows(PROLOGUE, PHI_ELIMINATION) for listing in log.pipeline)
    notes = (_CANNOT_SHOW if has_others else _ALLOCATOR_ONLY,)
    return (*notes, _NO_COLORING) if listings[-1].follows(REWRITER) else notes


def _text_only(listing: Listing, number: int) -> Snapshot:
    """What cannot be checked can still be read."""
    try:
        listed = blocks_of(listing, {}, lambda text: Form(text, Role.OPERATION, "unread"))
    except Unsupported:  # it is garbled, so only the raw log shows it
        listed = []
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
