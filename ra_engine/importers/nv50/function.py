"""One program of a log as a function. Each attempt leaves three passes, all checked against the first:

input, coalesce, color, spill-code, coalesce#2, color#2, spill-code#2, ...
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ra_engine.importers.nv50.code import Original, Translation
from ra_engine.importers.nv50.decisions import Account
from ra_engine.importers.nv50.groups import Groups
from ra_engine.importers.nv50.log import Attempt, Program
from ra_engine.importers.nv50.pairing import instructions_of, paired_listings
from ra_engine.importers.nv50.target import MEMORY, nouveau, with_slot_names
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Excerpt, Function, PassError, Snapshot
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import Target
from ra_engine.ir.well_formed import require_well_formed
from ra_engine.report import counted

FLAG_ADVICE = "set NV50_PROG_DEBUG=7 and MESA_SHADER_CACHE_DISABLE=true, with a debug build of Mesa"
INPUT = "input"
_LIMITS = (
    "An nv50 log is checked with the registers that its trace gives. It does not show faults in "
    "fixed inputs or after allocation: the final listing has no value numbers."
)


@dataclass(frozen=True)
class _Round:
    attempt: Attempt
    translation: Translation
    groups: Groups
    account: Account
    code: Snapshot  # as the attempt found it


def function_of(program: Program, name: str) -> Function:
    function = Function(name, nouveau(None), (), (_LIMITS,), _why_unfinished(program))
    if not program.attempts:
        return function
    function = replace(function, excerpt=Excerpt(program.attempts[0].line, tuple(program.lines)))
    try:
        rounds = list(_rounds(program.attempts, function.target))
        slots = {
            operand.location
            for instruction in rounds[-1].code.instructions()
            for operand in instruction.defs + instruction.uses
            if operand.location and operand.location.file == MEMORY
        }
        target = with_slot_names(nouveau(rounds[-1].groups.allocatable), slots)
        snapshots = tuple(_snapshots(rounds, program, target))
        return replace(function, target=target, snapshots=snapshots, notes=(_LIMITS, *_doubts(snapshots[-1])))
    except InputError as error:
        return replace(function, unchecked=str(error))


def _why_unfinished(program: Program) -> str | None:
    if not program.attempts:
        return f"line {program.line}: no allocation is traced. The log is cut short, or else {FLAG_ADVICE}"
    if program.outcome is None:
        return f"line {program.attempts[-1].line}: the log is cut short in this attempt at allocation"
    return None


def _doubts(last: Snapshot) -> Iterator[str]:
    """The spiller stores each guarded write of a union for all threads, which the model cannot judge."""
    lines = [
        each.line
        for each in last.instructions()
        if any(use.unchecked and use.value is None for use in each.uses)
    ]
    if lines:
        others = f" (and {len(lines) - 1} more)" if lines[1:] else ""
        yield (
            f"Line {lines[0]}{others} writes a spilled value for some threads only, and is not checked. The "
            "store after it is for all threads: it is wrong unless the register still holds the write before."
        )


def _rounds(attempts: Sequence[Attempt], target: Target) -> Iterator[_Round]:
    original = None
    for index, (attempt, listing) in enumerate(zip(attempts, paired_listings(attempts), strict=True)):
        original = original or Original(listing)
        translation, code = Translation(attempt, listing, original), instructions_of(listing)
        name, reference = (_pass_name("spill-code", index - 1), INPUT) if index else (INPUT, None)
        snapshot = Snapshot(name, translation.blocks(), reference, line=attempt.line)
        require_well_formed(snapshot, target)
        groups = Groups(attempt, code)
        yield _Round(attempt, translation, groups, Account(attempt, code, groups, translation), snapshot)


def _pass_name(name: str, index: int) -> str:
    return f"{name}#{index + 1}" if index else name


def _snapshots(rounds: Sequence[_Round], program: Program, target: Target) -> Iterator[Snapshot]:
    numbers = count(1)
    yield rounds[0].code
    for index, each in enumerate(rounds):
        snapshot, account = replace(each.code, reference=INPUT), each.account
        if each.attempt.intervals is not None:  # they follow the last join
            snapshot = replace(
                snapshot,
                name=_pass_name("coalesce", index),
                joins=account.joins(),
                tables=Tables(account.intervals(), account.merged("pending")),
                decisions=tuple(account.join_decisions(numbers)),
            )
            yield snapshot
        if each is rounds[-1] and program.outcome is None:
            return
        colors = tuple(account.color_decisions(target, numbers))
        tables = Tables(snapshot.tables.intervals, account.merged("rolled back"))
        snapshot = replace(snapshot, name=_pass_name("color", index), tables=tables, decisions=colors)
        if each is not rounds[-1]:
            following = rounds[index + 1].code
            yield snapshot
            yield replace(following, decisions=tuple(account.spill_decisions(following, numbers)))
        elif program.outcome and program.outcome[1]:
            yield _with_registers(snapshot, each, target)
        else:
            decisions = (*colors, *account.spill_decisions(None, numbers))
            yield replace(snapshot, decisions=decisions, errors=(_gave_up(program, each),))


def _with_registers(colored: Snapshot, last: _Round, target: Target) -> Snapshot:
    tables = Tables(colored.tables.intervals, last.account.merged("committed"))
    colored = replace(colored, blocks=last.translation.blocks(last.groups.location), tables=tables)
    require_well_formed(colored, target)
    return colored


def _gave_up(program: Program, last: _Round) -> PassError:
    gives_up = f"The allocator gives up after {counted(len(program.attempts), 'attempt')}"
    spilled = [choice for choice in last.attempt.choices if choice.spilled]
    if not spilled:
        line, text = last.attempt.error or (program.outcome and program.outcome[0], "it does not say why")
        return PassError("out-of-registers", f"{gives_up}: {text}.", line=line)
    variables = [
        last.groups.variables[each.leader] for each in spilled if each.leader in last.groups.variables
    ]
    names = ", ".join(f"%{each.name}" for each in variables[:6]) + (" and more" if variables[6:] else "")
    among = f" among {last.groups.allocatable}" if last.groups.allocatable else ""
    definition = last.groups.definitions.get(spilled[0].leader)
    message = f"{gives_up}: the last still finds no register{among} for {names}."
    return PassError("out-of-registers", message, definition.id if definition else None, spilled[0].line)
