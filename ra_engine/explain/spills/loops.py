"""A function's spills and reloads by loop and by value, each value with its reason.

The reasons are tried in this order: a register that was free all along; the worst shortage within the loop,
then anywhere in the value's range; a call whose preserved registers are each taken somewhere in that range.
"""

import re
from collections import defaultdict
from functools import cache, cached_property

from ra_engine.explain.spills.avoidable import avoidable_spills
from ra_engine.explain.spills.loop_lines import loop_lines
from ra_engine.explain.spills.ranges import Access, Allocation, SpillRange, allocation_of
from ra_engine.explain.spills.records import Cause, FunctionSpills, Loop, Pressure, Reason, SpilledValue, Term
from ra_engine.explain.spills.shortages import FileScan, Shortage
from ra_engine.explain.spills.terms import Terms
from ra_engine.explain.spills.units import bits
from ra_engine.ir.run import Function
from ra_engine.ir.source import SourceLine
from ra_engine.ir.target import Location
from ra_engine.validate.failures import Site

_SYMBOL = re.compile(r'[@&]"?([^\s",]+)')


def spills_of(function: Function, with_reasons: bool = True, with_pressure: bool = False) -> FunctionSpills:
    snapshot = allocation_of(function)
    if snapshot is None:
        return FunctionSpills(
            function.name, "", skipped=function.unchecked or "its allocation is not finished"
        )
    allocation = Allocation(function, snapshot)
    if not allocation.has_spills:
        return FunctionSpills(function.name, snapshot.name)
    return SpillAnalysis(allocation, with_reasons, with_pressure).spills


class SpillAnalysis:
    def __init__(self, allocation: Allocation, with_reasons: bool, with_pressure: bool) -> None:
        self._with_pressure = with_pressure
        self.allocation, self._source = allocation, allocation.function.source
        files = {spill.file for spill in allocation.ranges.values() if spill.file and with_reasons}
        self.scans = {file: FileScan(allocation, file) for file in sorted(files)}
        self._avoidable = avoidable_spills(allocation, self.scans)
        self._loop_lines = loop_lines(allocation.flow, self._source.lines)
        self._terms = Terms(allocation)
        self._reason_of, self._used_in = cache(self._shortage_reason), cache(self._values_used_in)

    @cached_property
    def spills(self) -> FunctionSpills:
        allocation = self.allocation
        paid: dict[str | None, dict[SpillRange, list[Access]]] = defaultdict(lambda: defaultdict(list))
        for spill in allocation.ranges.values():
            # An instruction may name one slot in several operands: its halves, or one value twice.
            distinct = {(a.instruction.id, a.block, a.is_store): a for a in spill.accesses if not a.is_free}
            for access in distinct.values():
                paid[allocation.loop_of(access.block)][spill].append(access)
        loops = sorted((self._loop(*item) for item in paid.items()), key=lambda loop: -loop.cost)
        has_frequencies = bool(self._source.frequencies)
        return FunctionSpills(
            allocation.function.name,
            allocation.snapshot.name,
            tuple(loops),
            has_frequencies,
            tuple(sorted(line.line for line in self._loop_lines.values())),
        )

    def _loop(self, header: str | None, paid: dict[SpillRange, list[Access]]) -> Loop:
        alike: dict[tuple[Term, Cause, tuple[str, ...]], list[tuple[Reason, list[Access]]]] = defaultdict(
            list
        )
        for spill, accesses in paid.items():
            reason = self._reason(spill, header)
            alike[self._terms.of_range(spill), reason.cause, reason.registers].append((reason, accesses))
        values = sorted((self._value(key[0], ranges) for key, ranges in alike.items()), key=lambda v: -v.cost)
        flow = self.allocation.flow
        files = {value.reason.file for value in values if self._with_pressure} & self.scans.keys()
        pressure = {file: self._pressure(header, self.scans[file]) for file in files}
        if header is None:
            return Loop(flow.reachable[0], 0, None, 1.0, tuple(values), pressure)
        frequency = self.allocation.frequency(header)
        return Loop(
            header, flow.depth[header], self._loop_lines.get(header), frequency, tuple(values), pressure
        )

    def _pressure(self, header: str | None, scan: FileScan) -> Pressure:
        allocation = self.allocation
        blocks = [
            block
            for block in allocation.snapshot.blocks
            if block.name in scan.pressure and allocation.is_within(allocation.loop_of(block.name), header)
        ]
        needs, limits = zip(*(point for block in blocks for point in scan.pressure[block.name]), strict=True)
        ids = tuple(instruction.id for block in blocks for instruction in block.instructions)
        return Pressure(ids, needs, limits, scan.usable.bit_count())

    def _value(self, term: Term, ranges: list[tuple[Reason, list[Access]]]) -> SpilledValue:
        def frequency(access: Access) -> float:
            return self.allocation.frequency(access.block)

        reason, _ = max(ranges, key=lambda found: sum(map(frequency, found[1])))
        accesses = sorted((access for _, some in ranges for access in some), key=frequency, reverse=True)
        stores = sum(access.is_store for access in accesses)
        sites = tuple(dict.fromkeys(Site.of(access.instruction, access.block) for access in accesses))
        return SpilledValue(
            term, reason, stores, len(accesses) - stores, sum(map(frequency, accesses)), sites
        )

    def _reason(self, spill: SpillRange, loop: str | None) -> Reason:
        if register := self._avoidable.get(spill):
            return Reason(Cause.AVOIDABLE, file=spill.file, registers=(self._register_name(register),))
        if (scan := self.scans.get(spill.file)) is None:
            return Reason(Cause.UNKNOWN)

        def rank(item: tuple[str | None, Shortage]) -> tuple[bool, bool, float, int]:
            is_short, weight, excess = item[1].rank
            return is_short, self.allocation.is_within(item[0], loop), weight, excess

        where, worst = max(scan.worst[spill].items(), key=rank, default=(None, None))
        if worst is None or (worst.need <= worst.limit and scan.free_throughout(spill)):
            return Reason(Cause.UNKNOWN, file=spill.file)
        return self._reason_of(worst, spill.file, loop, not self.allocation.is_within(where, loop))

    def _register_name(self, register: Location) -> str:
        """A compiler has a name for the whole register, even if this function mentions only a part."""
        target = self.allocation.target
        names = (
            name for name, at in target.names.items() if at.start == register.start and at.overlaps(register)
        )
        return (
            target.describe(register)
            if register in target.names.values()
            else next(names, target.describe(register))
        )

    def _shortage_reason(self, found: Shortage, file: str, loop: str | None, is_outside: bool) -> Reason:
        instruction, units = found.instruction, self.allocation.units
        taken = self.scans[file].usable & ~found.available if found.cause is Cause.CONSTRAINT else 0
        symbols = (symbol[1] for part in instruction.signature[1:] if (symbol := _SYMBOL.search(part)))
        has_tuples = file in self.allocation.files_with_tuples
        can_idle = loop is not None and not is_outside and not has_tuples
        return Reason(
            found.cause,
            Site.of(instruction, found.block),
            self._line_near(found),
            file,
            found.need,
            found.limit,
            len({*found.holders, *found.losers} - self._used_in(loop)) if can_idle else 0,
            self._terms.of_values(found.holders),
            self._terms.of_values(found.losers),
            tuple(self._register_name(units.locations[unit]) for unit in bits(taken)),
            next(symbols, None) if found.cause is Cause.CALL else None,
            is_outside,
            has_tuples,
        )

    def _values_used_in(self, loop: str | None) -> set[int]:
        allocation = self.allocation
        blocks = {
            name for name in allocation.flow.reachable if allocation.is_within(allocation.loop_of(name), loop)
        }
        return allocation.values.met_in(blocks)

    def _line_near(self, found: Shortage) -> SourceLine | None:
        """Spill code has no line, so it takes that of the next instruction with one, or else the last."""
        code, lines = self.allocation.flow.blocks[found.block].instructions, self._source.lines
        at = code.index(found.instruction) if lines else len(code)
        near = (*code[at:], *reversed(code[:at])) if lines else ()
        return next((lines[other.id] for other in near if other.id in lines), None)
