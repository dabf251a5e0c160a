"""A log's program as a function. Each attempt leaves three passes, all checked against `input`:

ssa, input, coalesce, color, spill-code, coalesce#2, color#2, spill-code#2, ...
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from msgspec import structs

from ra_engine.importers.common.listings import excerpt_of, why_interleaved
from ra_engine.importers.common.slot_flow import with_slot_names
from ra_engine.importers.nv50.code import Original, Translation
from ra_engine.importers.nv50.decisions import AttemptTables
from ra_engine.importers.nv50.groups import Groups
from ra_engine.importers.nv50.log import Attempt, Program
from ra_engine.importers.nv50.pairing import Listing, instructions_of, pair_with, parsed_listing
from ra_engine.importers.nv50.ssa import Reference
from ra_engine.importers.nv50.target import nouveau, slot_name
from ra_engine.ir.code import OPERATION, Block, Instruction
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, PassError, Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import Target
from ra_engine.ir.well_formed import require_well_formed

FLAG_ADVICE = "set NV50_PROG_DEBUG=7 and MESA_SHADER_CACHE_DISABLE=true, with a debug build of Mesa"
SSA, INPUT = "ssa", "input"
_LIMITS = (
    "An nv50 log is checked with the registers that its trace gives. It does not show faults in "
    "fixed inputs or after allocation: the final listing has no value numbers."
)


@dataclass(frozen=True)
class _Round:
    attempt: Attempt
    listing: Listing
    translation: Translation
    groups: Groups
    tables: AttemptTables
    code: Snapshot  # as the attempt found it


def function_of(program: Program, name: str) -> Function:
    function = Function(name, nouveau(None), (), notes=(_LIMITS,), unchecked=_why_unfinished(program))
    if not program.attempts or program.is_interleaved:
        return function
    function = replace(
        function, excerpt=excerpt_of(program.sections, program.outcome[0] if program.outcome else None)
    )
    try:
        ids = count()
        rounds = list(_rounds(program.attempts, function.target, ids))
        target = with_slot_names(nouveau(rounds[-1].groups.allocatable), rounds[-1].code, slot_name)
        snapshots = tuple(_snapshots(rounds, program, target))
        if program.ssa:
            ssa = _ssa(program.ssa, rounds[0], target, ids)
            snapshots = (ssa, _checked_against(ssa, snapshots[0]), *snapshots[1:])
        return replace(function, target=target, snapshots=snapshots)
    except InputError as error:
        return replace(function, unchecked=str(error))


def _why_unfinished(program: Program) -> str | None:
    if program.is_interleaved:
        return why_interleaved(program.line, "let the application compile on one thread")
    if not program.attempts:
        return f"line {program.line}: no allocation is traced. The log is cut short, or else {FLAG_ADVICE}"
    if program.outcome is None:
        return f"line {program.attempts[-1].line}: the log is cut short in this attempt at allocation"
    return None


def _ssa(ssa: Attempt, first: _Round, target: Target, ids: Iterator[int]) -> Snapshot:
    reference = Reference(parsed_listing(ssa, ids), first.listing, first.attempt, ids)
    # Successors are listed in no order that means anything, and splitting an edge changes it.
    rank = {
        (block.name, reference.leads_to.get(name, name)): index
        for block in first.attempt.blocks
        for index, name in enumerate(block.successors)
    }
    for block in ssa.blocks:
        block.successors.sort(key=lambda name, source=block.name: rank.get((source, name), 0))  # type: ignore[misc]
    blocks = Translation(ssa, reference.listing, Original(first.listing)).blocks()
    snapshot = Snapshot(SSA, blocks, line=ssa.line)
    require_well_formed(snapshot, target)
    return snapshot


def _checked_against(ssa: Snapshot, first: Snapshot) -> Snapshot:
    """The allocator adds moves, and a plain branch where a block fell through. Any other addition fails."""
    known = {instruction.id for instruction in ssa.instructions()}

    def judged(instruction: Instruction, block: Block) -> Instruction:
        if instruction.role is not OPERATION or instruction.id in known:
            return instruction
        onward = ("bra", *(edge.target for edge in block.successors))
        is_harmless = instruction.signature == onward and instruction is block.instructions[-1]
        return instruction if is_harmless else structs.replace(instruction, effect=True, branch=False)

    blocks = (
        structs.replace(
            block, instructions=tuple([judged(instruction, block) for instruction in block.instructions])
        )
        for block in first.blocks
    )
    return replace(first, blocks=tuple(blocks), reference=SSA)


def _rounds(attempts: Sequence[Attempt], target: Target, ids: Iterator[int]) -> Iterator[_Round]:
    original = earlier = None
    for index, attempt in enumerate(attempts):
        listing = parsed_listing(attempt, ids)
        if earlier:
            pair_with(listing, earlier)
        earlier = listing
        original = original or Original(listing)
        code = instructions_of(listing)
        groups = Groups(attempt, code)
        translation = Translation(attempt, listing, original, groups.is_tesla)
        name, reference = (_pass_name("spill-code", index - 1), INPUT) if index else (INPUT, None)
        snapshot = Snapshot(name, translation.blocks(), reference, line=attempt.line)
        require_well_formed(snapshot, target)
        yield _Round(
            attempt, listing, translation, groups, AttemptTables(attempt, code, groups, translation), snapshot
        )


def _pass_name(name: str, index: int) -> str:
    return f"{name}#{index + 1}" if index else name


def _snapshots(rounds: Sequence[_Round], program: Program, target: Target) -> Iterator[Snapshot]:
    numbers = count(1)
    yield rounds[0].code
    for index, current in enumerate(rounds):
        snapshot, printed = replace(current.code, reference=INPUT), current.tables
        if current.attempt.nodes or current.attempt.choices:  # they follow the last join and interval
            snapshot = replace(
                snapshot,
                name=_pass_name("coalesce", index),
                joins=printed.joins(),
                tables=Tables(printed.intervals(), printed.merged("pending")),
                decisions=tuple(printed.join_decisions(numbers)),
            )
            yield snapshot
        if current is rounds[-1] and program.outcome is None:
            return
        colors = tuple(printed.color_decisions(target, numbers))
        tables = Tables(snapshot.tables.intervals, printed.merged("rolled back"))
        snapshot = replace(snapshot, name=_pass_name("color", index), tables=tables, decisions=colors)
        if current is not rounds[-1]:
            following = rounds[index + 1].code
            yield snapshot
            yield replace(following, decisions=tuple(printed.spill_decisions(following, numbers)))
        elif program.outcome and program.outcome[1]:
            yield _with_registers(snapshot, current, target)
        else:
            decisions = (*colors, *printed.spill_decisions(None, numbers))
            yield replace(snapshot, decisions=decisions, errors=(_gave_up(program, current),))


def _with_registers(colored: Snapshot, last: _Round, target: Target) -> Snapshot:
    tables = Tables(colored.tables.intervals, last.tables.merged("committed"))
    colored = replace(colored, blocks=last.translation.blocks(last.groups.location), tables=tables)
    require_well_formed(colored, target)
    return colored


def _gave_up(program: Program, last: _Round) -> PassError:
    gives_up = (
        f"The allocator gives up after {len(program.attempts)} attempt{'s' * (len(program.attempts) > 1)}"
    )
    spilled = [choice for choice in last.attempt.choices if choice.spilled]
    if not spilled:
        line, text = last.attempt.error or (program.outcome and program.outcome[0], "it does not say why")
        return PassError("out-of-registers", f"{gives_up}: {text}.", line=line)
    variables = [
        last.groups.variables[choice.leader] for choice in spilled if choice.leader in last.groups.variables
    ]
    names = ", ".join(f"%{variable.name}" for variable in variables[:6]) + (
        " and more" if variables[6:] else ""
    )
    among = f" among {last.groups.allocatable}" if last.groups.allocatable else ""
    definition = last.groups.definitions.get(spilled[0].leader)
    message = f"{gives_up}: the last still finds no register{among} for {names}."
    return PassError("out-of-registers", message, definition.id if definition else None, spilled[0].line)
