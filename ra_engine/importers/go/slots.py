"""Tell apart the stack slots that print alike.

A slot is named after a variable, and shadowing and inlining give several variables one name and type. Each
has a `name` line in a listing, and the compiler gives a value the slot of the first that lists it:

    name x[int]: [v7 v12]        v30 = StoreReg <int> v12 : x[int]     the second x: v12 is no Arg
    name x[int]: [v12 v15]       v31 = StoreReg <int> v7 : x[int]      the parameter
"""

from collections import defaultdict
from typing import NamedTuple

from ra_engine.importers.go.syntax import Listing, Row
from ra_engine.importers.go.types import split_slot

ARGUMENTS = ("Arg", "ArgIntReg", "ArgFloatReg")
TEMPORARY = ".autotmp_"


class SlotKey(NamedTuple):
    name: str  # a parameter's and a temporary's have no type, for any type shares them
    rank: int = 0  # among the variables that print alike
    is_certain: bool = True


def is_slot(location: str | None) -> bool:
    return location is not None and location[-1] == "]"


def parameter_of(argument: Row) -> str:
    """The name and offset that its slot prints: of `Arg {s} [8]` and `ArgIntReg {s+8} [1]`, s+8."""
    name, _, number = argument.aux[2:].rpartition("}")
    offset = number.strip(" []") if argument.opcode == "Arg" else ""
    return f"{name}+{offset}" if offset else name.removesuffix("+0")


def identify_slots(before: Listing, after: Listing, rows: dict[str, Row]) -> dict[str, SlotKey]:
    """For each of `rows`, which are `after`'s, that lives in a slot."""
    homed = [(row, row.location) for row in rows.values() if row.location and row.location[-1] == "]"]
    if not homed:
        return {}
    variables = _Variables(before, {text for _, text in homed})
    keys = {row.name: variables.slot_of(row, text) for row, text in homed}
    for block in after.blocks:  # a store on an edge fills its phi's slot, whatever it stores
        for phi in (row for row in block.rows if row.opcode == "Phi" and row.name in keys):
            for source in filter(None, map(rows.get, phi.operands)):
                if source.opcode == "StoreReg" and source.location == phi.location:
                    keys[source.name] = keys[phi.name]
    return keys


class _Variables:
    def __init__(self, listing: Listing, wanted: set[str]) -> None:
        self._arguments = {
            row.name: parameter_of(row) for row in listing.blocks[0].rows if row.opcode in ARGUMENTS
        }
        self._parameters = set(self._arguments.values())
        self._slots: dict[str, list[SlotKey]] = defaultdict(list)
        self._homes: dict[tuple[str, str], SlotKey] = {}  # by text and value
        for text, values in listing.variables:
            if text in wanted:
                self._add(text, values)

    def _add(self, text: str, values: list[str]) -> None:
        slots, parameter = self._slots[text], SlotKey(split_slot(text)[0])
        own = [value for value in values if self._arguments.get(value) == parameter.name]
        is_parameter = bool(own) and parameter not in slots
        slots.append(parameter if is_parameter else SlotKey(text, len(slots)))
        for value in own if is_parameter else values:
            self._homes.setdefault((text, value), slots[-1])

    def slot_of(self, row: Row, text: str) -> SlotKey:
        name = split_slot(text)[0]
        if row.opcode == "Arg" or name.startswith(TEMPORARY):
            return SlotKey(name)
        owner = row.operands[0] if row.opcode == "StoreReg" and row.operands else row.name
        if home := self._homes.get((text, owner)):
            return home
        slots = self._slots[text] or [SlotKey(name if name in self._parameters else text)]
        return slots[0] if len(slots) == 1 else SlotKey(text, -int(row.name[1:]), is_certain=False)
