"""One function of a log as the model's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ra_engine.importers.common.listings import excerpt_of
from ra_engine.importers.gcc.calls import Callees, Calls
from ra_engine.importers.gcc.constants import Folding, Frame, evaluate
from ra_engine.importers.gcc.forms import Forms
from ra_engine.importers.gcc.instructions import Builder
from ra_engine.importers.gcc.listing import Listing, read_listing
from ra_engine.importers.gcc.log import Dump, FunctionLog
from ra_engine.importers.gcc.machines import Machine, machine_of
from ra_engine.importers.gcc.passes import Pass
from ra_engine.importers.gcc.rtl import Mem, Unsupported
from ra_engine.importers.gcc.storage import Storage
from ra_engine.ir.code import Block, Instruction, Role
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.source import SourceLine, SourceMap
from ra_engine.ir.target import RegisterClass, RegisterFile, Target

_CANNOT_SHOW = (
    "A GCC log cannot show the constraints of machine instructions, "
    "nor faults from before IRA or after LRA, such as a prologue that does not fit the frame."
)
_NO_INPUT = "IRA's input is not listed, so only LRA is checked; `radbg flags gcc` gives the options."
_NO_TARGET = Target("gcc", {"r": RegisterFile("r", 1)}, {"r": RegisterClass("r", "r")})
_EXCHANGE = re.compile(r"Commutative operand exchange in insn (\d{1,9})")
_INSN = re.compile(r"\((?:call_|jump_)?insn\b")


class Importer:
    """Keeps what one function tells about the next: patterns, and the registers that it writes."""

    def __init__(self) -> None:
        self._forms: dict[Machine, Forms] = {}
        self._callees = Callees()

    def function(self, log: FunctionLog) -> Function:
        shown = [dump for dump in (log.input, log.ira, log.lra) if dump] or log.dumps
        excerpt = excerpt_of([dump.section for dump in shown]) if log.is_contiguous else None
        self._callees.begin(log.dumps[0])
        try:
            return replace(self._checkable(log), excerpt=excerpt)
        except Unsupported as error:
            reason = f"line {error.line or shown[-1].line}: {error.reason}"
            snapshots = tuple(_text_only(dump, number) for number, dump in enumerate(shown, 1))
            return Function(log.name, _NO_TARGET, snapshots, unchecked=reason, excerpt=excerpt)

    def _checkable(self, log: FunctionLog) -> Function:
        ira, lra = log.ira, log.lra
        if ira is None or lra is None or not lra.code:
            missing = "IRA" if ira is None else "LRA"
            raise Unsupported(f"the listing after {missing} is missing; `radbg flags gcc` gives the options")
        machine = machine_of(ira.summary("invalidated by"), ira.summary("entry block defs"), ira.code)
        forms = self._forms.get(machine) or self._forms.setdefault(machine, Forms(machine))
        forms.forget_if_many()
        calls = Calls(machine, ira, self._callees)
        try:
            return _function(log, [dump for dump in (log.input, ira, lra) if dump], forms, calls)
        finally:
            is_whole = log.final is not None and log.final.is_whole
            self._callees.add(log.final if log.final and is_whole else lra, calls, is_whole)


def _function(log: FunctionLog, dumps: list[Dump], forms: Forms, calls: Calls) -> Function:
    listings = [read_listing(dump, forms) for dump in dumps]
    frame = Frame(forms.machine, dumps[-1].eliminations())
    frame.arguments = sorted(set(_argument_homes(listings[0], forms, frame)))
    steps = [Folding(each, frame, calls.lost_to, each is listings[-1]) for each in listings]
    places = (place for each in listings for insn in each.insns.values() for place in insn.form.places)
    storage = Storage(frame, places, steps[-1].slots)
    highest = max(uid for each in listings for uid in (*each.insns, *(block.note for block in each.blocks)))
    builder = Builder(forms, frame, storage, calls, 10 ** len(str(highest)))
    snapshots: list[Snapshot] = []
    for index, name in list(enumerate(("ira", "lra"), len(dumps) - 3))[3 - len(dumps) :]:
        exchanged = frozenset(map(int, _EXCHANGE.findall(dumps[index + 1].remarks)))
        given, made = ((listings[at], steps[at].steps) for at in (index, index + 1))
        done = Pass(given, made, builder, exchanged)
        if not snapshots or snapshots[-1].blocks != done.input:
            snapshots.append(Snapshot(f"before-{name}", done.input, line=dumps[index].line, given=True))
        line = dumps[index + 1].line
        snapshots.append(Snapshot(name, done.output, snapshots[-1].name, line=line, own_rules=True))
    notes = (_CANNOT_SHOW,) if log.input else (_CANNOT_SHOW, _NO_INPUT)
    source = partial(_source_map, builder, done)
    return Function(log.name, storage.target(None), tuple(snapshots), notes, read_source=source)


def _argument_homes(given: Listing, forms: Forms, frame: Frame) -> Iterator[tuple[int, int]]:
    """A pseudo that was loaded from its argument's cell may live there, even once it has changed."""
    start, word = frame.soft[frame.machine.argument_pointer], frame.machine.word
    for insn in given.insns.values():
        if "REG_EQUIV (mem" in insn.notes:
            home = forms.note(insn.notes, "REG_EQUIV")
            if type(home) is Mem and f" {frame.machine.argument_pointer} " in insn.notes:
                address = evaluate(home.address, frame.known)
                if address and address.base == start.base and address.offset >= start.offset:
                    yield address.offset - start.offset, max(home.size, word)


def _source_map(builder: Builder, last: Pass) -> SourceMap:
    lines = {
        number: SourceLine(file, int(line), int(column or 0))
        for number, (file, line, column) in ((number, insn.source) for number, insn in builder.insns.items())
        if file and line
    }
    counts = {name: count for name, count in last.counts.items() if count is not None}
    calls = next(iter(counts.values()), 0)
    frequencies = {name: count / calls for name, count in counts.items()} if calls else {}
    return SourceMap(lines, builder.storage.variables, frequencies=frequencies)


def _text_only(dump: Dump, number: int) -> Snapshot:
    """What cannot be checked can still be read."""
    code = tuple(
        Instruction(at, Role.OPERATION, "unread", text=text, line=at)
        for at, text in dump.section.body()
        if at >= dump.code_line and _INSN.match(text)
    )
    name = "ira" if dump.is_ira else "lra" if dump.is_lra else "listing"
    return Snapshot(f"{name}#{number}", (Block("bb2", code),), line=dump.line)
