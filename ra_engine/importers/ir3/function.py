"""One program of a log as a function: its target, its snapshots, and what cannot be said about it."""

import re
from dataclasses import replace

from ra_engine.importers.common.listings import excerpt_of, why_interleaved
from ra_engine.importers.common.readings import Undecided, given_up
from ra_engine.importers.common.slot_flow import with_slot_names
from ra_engine.importers.common.undo_spills import registers_used
from ra_engine.importers.ir3.log import FINAL, REJECTED, Listing, Program
from ra_engine.importers.ir3.snapshots import snapshots
from ra_engine.importers.ir3.target import adreno, slot_name
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, PassError, Snapshot
from ra_engine.ir.target import Target

FLAG_ADVICE = "add optmsgs to IR3_SHADER_DEBUG, and set MESA_SHADER_CACHE_DISABLE=true"
_THREAD_ADVICE = "with OpenGL, set FD_MESA_DEBUG=serialc"
_LIMITS = (
    "An ir3 log does not show faults after allocation (copy lowering, scheduling), whether a run-time "
    "index stays in its array, or whether spill slots clash with the shader's own private memory."
)
_HALF_REGISTER = re.compile(r"\bhr(?!6[13]\.)\d")


def halves_are_separate(program: Program) -> bool | None:
    """The log does not name the GPU, but statistics count half registers only where they have a file."""
    if program.separate_halves is not None:
        return program.separate_halves
    if program.statistics and _uses_halves(program):
        return program.statistics[0] > 0
    return None


def function_of(program: Program, name: str, separate_halves: bool | None) -> Function:
    if program.is_interleaved:
        return Function(name, adreno(True), (), unchecked=why_interleaved(program.line, _THREAD_ADVICE))
    listings = _whole_listings(program)
    function = _translated(Function(name, adreno(not separate_halves), (), (_LIMITS,)), program, listings)
    if program.gave_up and function.snapshots and listings[-1].name not in (FINAL, REJECTED):
        return given_up(function, FINAL, program.gave_up)
    if function.unchecked is not None:
        return function
    if listings[-1].name == REJECTED:
        return _with_complaint(function, program)
    if separate_halves is not None or not _uses_halves(program):
        return function
    why = (
        f"line {listings[-1].line}: half and full registers overlap, which is right up to a5xx "
        "and wrong from a6xx on. The log does not tell the GPU: add disasm to IR3_SHADER_DEBUG"
    )
    unmerged = replace(function, target=adreno(False))
    return Undecided(
        **vars(function), if_wrong=lambda: replace(_translated(unmerged, program, listings), unchecked=why)
    )


def _translated(function: Function, program: Program, listings: list[Listing]) -> Function:
    if not listings:
        return replace(function, unchecked=_why_unfinished(program))
    last_line = program.gave_up or max(
        program.listings[-1].last_line, program.complaint[0] if program.complaint else listings[0].line
    )
    function = replace(function, excerpt=excerpt_of(program.sections, last_line))
    try:
        made = snapshots(listings, function.target)
    except InputError as error:
        return replace(function, unchecked=str(error))
    return replace(
        function,
        target=with_slot_names(function.target, made[-1], slot_name),
        snapshots=made,
        unchecked=None if listings[-1].name in (FINAL, REJECTED) else _why_unfinished(program),
        registers=_registers(program, function.target, made[-1]),
    )


def _whole_listings(program: Program) -> list[Listing]:
    """Up to the first that is cut short, or that repeats a pass because another thread wrote it."""
    whole: list[Listing] = []
    for listing in program.listings:
        if not listing.is_whole or any(listing.name == other.name for other in whole):
            break
        whole.append(listing)
    return whole


def _why_unfinished(program: Program) -> str:
    if program.complaint:
        line, text = program.complaint
        return f"line {line}: the compiler stopped before allocating it: {text}"
    if not program.began:
        return f"line {program.line}: it has no listings: the log is cut short, or else {FLAG_ADVICE}"
    line = program.listings[-1].line if program.listings else program.line
    return (
        f"line {line}: no whole listing of its register allocation follows. The log is cut short, "
        f"or compiler threads wrote at once: {_THREAD_ADVICE}"
    )


def _registers(program: Program, target: Target, last: Snapshot) -> dict[str, int]:
    """The statistics are the final code's, which can lose registers that allocation still needed."""
    counts = zip(("h", "r"), program.statistics or (), strict=False)
    used = registers_used(last, target)
    return {
        file: max(4 * count, used.get(file, 0)) for file, count in counts if count and file in target.files
    }


def _uses_halves(program: Program) -> bool:
    return any(
        _HALF_REGISTER.search(text)
        for listing in program.listings[-1:]
        for block in listing.blocks
        for _, text in block.instructions
    )


def _with_complaint(function: Function, program: Program) -> Function:
    """A program that Mesa's validator stopped is never clean, even if ours finds nothing."""
    last = function.snapshots[-1]
    line, text = program.complaint or (last.line, REJECTED)
    error = PassError("crash", f"Mesa's own validator stopped the compiler: {text}", line=line)
    crashed = replace(function, snapshots=(*function.snapshots[:-1], replace(last, errors=(error,))))
    agreed = replace(
        function, notes=(*function.notes, f"Mesa's own validator rejects it too, on line {line}.")
    )
    return Undecided(**vars(agreed), if_clean=crashed)
