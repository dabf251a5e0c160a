"""Where each spill and reload goes. ACO prints no slots: they follow from holders, bases and offsets."""

import re
from collections import defaultdict
from functools import cached_property

from ra_engine.importers.aco.copies import originals
from ra_engine.importers.aco.syntax import AMD, Statement, Syntax
from ra_engine.ir.cfg import reachable
from ra_engine.ir.code import Operand
from ra_engine.ir.copies import Originals
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location

_LANES = AMD.files["lane"].lanes
_WAVE_OF_BUFFER_SPILLS = 64  # chips that spill through a buffer scale its base by their one wave size
_OFFSET = re.compile(r"offset:(-?\d{1,9})")
_Lane = tuple[str, int]  # a holder's original name, and a first lane


class Slots:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._unplaced_holders: dict[str, int] = {}

    @cached_property
    def _original(self) -> Originals[Operand]:
        return originals(self._syntax.blocks)

    def scratch(self, statement: Statement, size: int) -> Location:
        is_buffer = statement.opcode.startswith("buffer_")
        if len(statement.uses) <= 1 + is_buffer:
            raise InputError("this spill code has no base operand", statement.line)
        base = self._original[statement.uses[1 + is_buffer]]
        if isinstance(base.constant, int):
            address = base.constant // _WAVE_OF_BUFFER_SPILLS if is_buffer else base.constant
        elif is_buffer or base.undefined:
            address = 0
        else:
            raise InputError(
                "the base of this spill code is no constant, so its slot is unknown", statement.line
            )
        offset = _OFFSET.search(statement.rest)
        address += int(offset[1]) if offset else 0
        if address < 0:
            raise InputError("this spill code lies before the start of scratch memory", statement.line)
        return Location("scratch", address, size)

    def lanes(self, statement: Statement, block: str) -> Location:
        name, lane = self._lane(statement)
        holder = statement.uses[0].location
        if statement.opcode == "p_reload":
            size = statement.defs[0].size
        elif statement.uses[2].value or (statement.uses[2].location and self._syntax.mask_size):
            size = statement.uses[2].size
        else:
            size = self._reloaded_size(statement, block)
        register = holder.start // 4 if holder else self._unplaced(name)
        return Location("lane", (register * _LANES + lane) * 4, size)

    def all_lanes(self, holder: str) -> tuple[Location, ...]:
        """Those of a holder that has no register yet."""
        return (Location("lane", self._unplaced(holder) * _LANES * 4, _LANES * 4),)

    def _unplaced(self, holder: str) -> int:
        return AMD.files["v"].limit + self._unplaced_holders.setdefault(holder, len(self._unplaced_holders))

    def _lane(self, statement: Statement) -> _Lane:
        uses = statement.uses
        is_whole = (
            len(uses) == 3 if statement.opcode == "p_spill" else len(uses) == 2 and len(statement.defs) == 1
        )
        holder = self._original[uses[0]].value if is_whole else None
        if holder is None or not isinstance(uses[1].constant, int) or not 0 <= uses[1].constant < _LANES:
            raise InputError(f"{statement.opcode} needs a holder and a lane", statement.line)
        return holder.name, uses[1].constant

    @cached_property
    def _accesses(self) -> dict[tuple[_Lane, str], list[Statement]]:
        accesses = defaultdict(list)
        for block in self._syntax.blocks:
            for statement in block.statements:
                if statement.opcode in ("p_spill", "p_reload"):
                    accesses[self._lane(statement), block.name].append(statement)
        return accesses

    @cached_property
    def _successors(self) -> dict[str, list[str]]:
        successors = defaultdict(list)
        for block in self._syntax.blocks:
            for source in block.linear:
                successors[source].append(block.name)
        return successors

    def _reloaded_size(self, spill: Statement, block: str) -> int:
        """A constant's width is not printed, so take that of a reload which the spill reaches."""
        lane = self._lane(spill)
        later = [access for access in self._accesses[lane, block] if access.line > spill.line]
        reached = reachable(
            self._successors[block],
            lambda name: () if (lane, name) in self._accesses else self._successors[name],
        )
        firsts = later[:1] or [
            self._accesses[lane, name][0] for name in reached if (lane, name) in self._accesses
        ]
        return next((access.defs[0].size for access in firsts if access.opcode == "p_reload"), 4)
