"""One function of a log as the model's."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from msgspec import structs

from ra_engine.importers.common.deferred import Deferred
from ra_engine.importers.common.listings import excerpt_of
from ra_engine.importers.gcc.calls import Callee, Calls
from ra_engine.importers.gcc.constants import Folding, evaluate
from ra_engine.importers.gcc.decisions import Decisions, allocatable
from ra_engine.importers.gcc.frame import Frame
from ra_engine.importers.gcc.listing import Listing, read_listing
from ra_engine.importers.gcc.log import REMEDY, Dump, FunctionLog
from ra_engine.importers.gcc.pairing.instructions import Builder
from ra_engine.importers.gcc.pairing.passes import Pass
from ra_engine.importers.gcc.pairing.storage import Storage
from ra_engine.importers.gcc.rtl.forms import Forms, forms_of
from ra_engine.importers.gcc.rtl.nodes import PSEUDO, Mem, Unsupported
from ra_engine.ir.code import Block, Instruction, Role
from ra_engine.ir.run import Function, PassError, Snapshot
from ra_engine.ir.source import SourceLine, SourceMap
from ra_engine.ir.tables import Tables
from ra_engine.ir.target import RegisterClass, RegisterFile, Target

_CANNOT_SHOW = (
    "A GCC log cannot show the constraints of machine instructions, "
    "nor faults from before IRA or after LRA, such as a prologue that does not fit the frame."
)
_NO_TARGET = Target("gcc", {"r": RegisterFile("r", 1)}, {"r": RegisterClass("r", "r")})
_EXCHANGE = re.compile(r"Commutative operand exchange in insn (\d{1,9})")
_INSN = re.compile(r"\((?:call_|jump_)?insn\b")


def function_of(log: FunctionLog, callees: Mapping[str, Callee]) -> Function:
    shown = [dump for dump in (log.input, log.ira, log.lra) if dump] or log.dumps
    excerpt = excerpt_of([dump.section for dump in shown])
    try:
        return replace(_Import(log, callees).function(), excerpt=excerpt)
    except Unsupported as error:
        snapshots = [_text_only(dump, number) for number, dump in enumerate(shown, 1)]
        if log.errors:
            snapshots[-1] = replace(snapshots[-1], errors=log.errors)
        reason = None if log.errors else f"line {error.line or shown[-1].line}: {error.reason}"
        return Function(log.name, _NO_TARGET, tuple(snapshots), unchecked=reason, excerpt=excerpt)


class _Import:
    def __init__(self, log: FunctionLog, callees: Mapping[str, Callee]) -> None:
        if log.ira is None or log.lra is None or not log.lra.code:
            raise Unsupported(f"the listing after {'LRA' if log.ira else 'IRA'} is missing; {REMEDY}")
        if log.has_crashed:
            raise Unsupported("GCC stopped in the middle of this pass")
        self._log, self._ira, self._lra = log, log.ira, log.lra
        forms = forms_of(log.ira.machine())
        self._no_input = log.why_no_input()
        self._dumps = [log.ira, log.lra] if self._no_input or not log.input else [log.input, log.ira, log.lra]
        self._listings = listings = [read_listing(dump, forms) for dump in self._dumps]
        calls = Calls(forms.machine, log.ira, callees)
        self._frame = frame = Frame(forms.machine, log.lra.eliminations(), log.lra.frame_pointers())
        frame.arguments = sorted(set(_argument_homes(listings[0], forms, frame)))
        self._foldings = [
            Folding(listing, frame, calls.lost_to, listing is listings[-1]) for listing in listings
        ]
        places = (
            place for listing in listings for insn in listing.insns.values() for place in insn.form.places
        )
        self._storage = Storage(frame, places, self._foldings[-1].slots)
        highest = max(
            uid for listing in listings for uid in (*listing.insns, *(block.note for block in listing.blocks))
        )
        self._builder = Builder(forms, frame, self._storage, calls, 10 ** len(str(highest)))

    def function(self) -> Function:
        middle, last = self._listings[-2:]
        decisions = Decisions(self._ira, self._frame.machine, self._storage, _originals(middle))
        snapshots: list[Snapshot] = []
        lra = self._pass(-1)
        if self._no_input is None:
            ira = self._pass(1)
            snapshots.append(Snapshot("input", ira.input, line=self._dumps[0].line, given=True))
            snapshots.append(Snapshot("ira", ira.output, "input", line=self._ira.line, own_rules=True))
        else:
            snapshots.append(Snapshot("ira", lra.input, line=self._ira.line, given=True))
        blocks = snapshots[-1].blocks
        tables = Tables(merged=decisions.copies(blocks, middle.insns))
        of_ira = Deferred(partial(decisions.of_ira, blocks, middle.insns))
        snapshots[-1] = replace(snapshots[-1], decisions=of_ira, tables=tables)
        if blocks != lra.input:
            snapshots.append(Snapshot("lra-input", lra.input, line=self._ira.line, given=True))
        allocated = Snapshot(
            "lra",
            lra.output,
            snapshots[-1].name,
            decisions=Deferred(partial(decisions.of_lra, of_ira, self._lra, lra.output, last.insns)),
            errors=tuple(_with_competitors(error, middle) for error in self._log.errors),
            line=self._lra.line,
            own_rules=True,
            spill_slots=self._storage.spill_area(self._foldings[-1].program_memory, last.is_leaf),
        )
        return Function(
            self._log.name,
            self._storage.target(),
            (*snapshots, allocated),
            (_CANNOT_SHOW,),
            read_source=partial(self._source_map, lra),
            passes_not_checked={"ira": self._no_input} if self._no_input else {},
        )

    def _pass(self, index: int) -> Pass:
        exchanged = frozenset(map(int, _EXCHANGE.findall(self._dumps[index].remarks)))
        given, made = ((self._listings[at], self._foldings[at].steps) for at in (index - 1, index))
        return Pass(given, made, self._builder, exchanged)

    def _source_map(self, lra: Pass) -> SourceMap:
        sources = ((number, insn.source) for number, insn in self._builder.insns.items())
        lines = {
            number: SourceLine(file, int(line), int(column or 0))
            for number, (file, line, column) in sources
            if file and line
        }
        counts = {name: count for name, count in lra.counts.items() if count is not None}
        calls = next(iter(counts.values()), 0)
        frequencies = {name: count / calls for name, count in counts.items()} if calls else {}
        numbers = allocatable(self._ira) & self._frame.machine.registers.keys() - self._frame.pointers
        registers = tuple(map(self._storage.register, sorted(numbers)))
        return SourceMap(lines, self._storage.variables, frequencies, registers)


def _argument_homes(given: Listing, forms: Forms, frame: Frame) -> Iterator[tuple[int, int]]:
    """A pseudo that was loaded from its argument's cell may live there, even once it has changed."""
    start, word = frame.soft[frame.machine.argument_pointer], frame.machine.word
    for insn in given.insns.values():
        if "REG_EQUIV (mem" in insn.notes and f" {frame.machine.argument_pointer} " in insn.notes:
            home = forms.note(insn.notes, "REG_EQUIV")
            address = evaluate(home.address, frame.known) if type(home) is Mem else None
            if (
                type(home) is Mem
                and address
                and address.base == start.base
                and address.offset >= start.offset
            ):
                yield address.offset - start.offset, max(home.size, word)


def _with_competitors(error: PassError, listing: Listing) -> PassError:
    insn = listing.insns.get(error.instruction or -1)
    pseudos = (str(place.number) for place in (insn.form.places if insn else ()) if place.space is PSEUDO)
    return structs.replace(error, values=tuple(dict.fromkeys(pseudos)))


def _originals(listing: Listing) -> dict[int, int]:
    places = (place for insn in listing.insns.values() for place in insn.form.places)
    return {
        place.number: place.original
        for place in places
        if place.space is PSEUDO and place.original != place.number
    }


def _text_only(dump: Dump, number: int) -> Snapshot:
    """What cannot be checked can still be read."""
    code = tuple(
        Instruction(at, Role.OPERATION, "unread", text=text, line=at)
        for at, text in dump.section.body()
        if at >= dump.code_line and _INSN.match(text)
    )
    name = "ira" if dump.is_ira else "lra" if dump.is_lra else "listing"
    return Snapshot(f"{name}#{number}", (Block("bb2", code),), line=dump.line)
