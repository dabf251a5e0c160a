"""One program of a log as a function: its target, its snapshots, and what cannot be said about it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ra_engine.importers.ir3.log import FINAL, REJECTED, Listing, Program
from ra_engine.importers.ir3.snapshots import snapshots
from ra_engine.importers.ir3.target import MEMORY, adreno, with_slot_names
from ra_engine.ir.code import Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Excerpt, Function, PassError
from ra_engine.ir.target import Location, Target
from ra_engine.validate.validator import Validator

FLAG_ADVICE = "add optmsgs to IR3_SHADER_DEBUG, and set MESA_SHADER_CACHE_DISABLE=true"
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
    listings = _whole_listings(program)
    function = _translated(Function(name, adreno(not separate_halves), (), (_LIMITS,)), program, listings)
    if function.unchecked is not None:
        return function
    if listings[-1].name == REJECTED:
        return _with_complaint(function, program)
    if separate_halves is None and _uses_halves(program) and _fails(function):
        unmerged = _translated(replace(function, target=adreno(False)), program, listings)
        if not _fails(unmerged):
            why = (
                f"line {listings[-1].line}: half and full registers overlap, which is right up to a5xx "
                "and wrong from a6xx on. The log does not tell the GPU: add disasm to IR3_SHADER_DEBUG"
            )
            return replace(unmerged, unchecked=why)
    return function


def _translated(function: Function, program: Program, listings: list[Listing]) -> Function:
    if not listings:
        return replace(function, unchecked=_why_unfinished(program))
    first = listings[0].line
    last = max(program.listings[-1].last_line, program.complaint[0] if program.complaint else 0, first)
    function = replace(function, excerpt=Excerpt(first, tuple(program.lines[: last - first + 1])))
    try:
        made = snapshots(listings, function.target)
    except InputError as error:
        return replace(function, unchecked=str(error))
    code = list(made[-1].instructions())
    written = {each.location for instruction in code for each in instruction.defs if each.location}
    reloaded = {each.uses[0].location for each in code if each.role is Role.RELOAD}
    slots = {each for each in written | reloaded if each and each.file == MEMORY}
    return replace(
        function,
        target=with_slot_names(function.target, slots),
        snapshots=made,
        unchecked=None if listings[-1].name in (FINAL, REJECTED) else _why_unfinished(program),
        registers=_registers(program, function.target, written),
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
        "or compiler threads wrote at once: with OpenGL, set FD_MESA_DEBUG=serialc"
    )


def _registers(program: Program, target: Target, written: Iterable[Location]) -> dict[str, int]:
    """The statistics are the final code's, which can lose registers that allocation still needed."""
    half, full = program.statistics or (0, 0)
    counts = {file: 4 * count for file, count in (("r", full), ("h", half)) if count and file in target.files}
    for location in written:
        if location.file in counts:
            file = target.files[location.file]
            counts[file.name] = max(counts[file.name], min(-(-location.end // file.size), file.limit))
    return counts


def _uses_halves(program: Program) -> bool:
    return any(
        _HALF_REGISTER.search(text)
        for listing in program.listings[-1:]
        for block in listing.blocks
        for _, text in block.instructions
    )


def _fails(function: Function) -> bool:
    return bool(Validator(function.target).check(function.snapshots[-1], function.snapshots[0]).failures)


def _with_complaint(function: Function, program: Program) -> Function:
    """A program that Mesa's validator stopped is never clean, even if ours finds nothing."""
    last = function.snapshots[-1]
    line, text = program.complaint or (last.line, REJECTED)
    if _fails(function):
        return replace(
            function, notes=(*function.notes, f"Mesa's own validator rejects it too, on line {line}.")
        )
    error = PassError("crash", f"Mesa's own validator stopped the compiler: {text}", line=line)
    return replace(function, snapshots=(*function.snapshots[:-1], replace(last, errors=(error,))))
