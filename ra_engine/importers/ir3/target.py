"""Adreno's register files. A register here is one component, so r1.y is register 5 of file r."""

from functools import cache

from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target

FULL, HALF, SHARED, SHARED_HALF, PREDICATE = "r", "h", "s", "sh", "p"
ALLOCATED = (FULL, HALF, SHARED, SHARED_HALF)  # the other classes have their registers beforehand
ADDRESSES = ("a0", "a1")
ELEMENT_BYTES = {FULL: 4, HALF: 2, SHARED: 4, SHARED_HALF: 2, PREDICATE: 2, "a0": 2, "a1": 2}
MEMORY = "slot"

# The printer numbers all files in one row: r48.x is the first shared register, r61.x is a0.x.
FIRST_SHARED, FIRST_ADDRESS, NO_REGISTER = 48 * 4, 61 * 4, 63 * 4
_REGISTERS, _SHARED_REGISTERS = 48 * 4, 8 * 4


def register_name(cls: str, number: int) -> str:
    """The printer's spelling of a class's nth register."""
    prefix = {FULL: "r", HALF: "hr", SHARED: "sr", SHARED_HALF: "shr", PREDICATE: "p"}[cls]
    index, component = divmod(number + (FIRST_SHARED if cls in (SHARED, SHARED_HALF) else 0), 4)
    return f"{prefix}{index}.{'xyzw'[component]}"


@cache
def adreno(merged: bool) -> Target:
    """From a6xx on, half registers are `merged`: they overlay the lower half of the full file."""
    files = [
        RegisterFile("r", _REGISTERS, halves="h" if merged else None),
        *([] if merged else [RegisterFile("h", _REGISTERS, size=2)]),
        RegisterFile("s", _SHARED_REGISTERS, physical=True, halves="sh"),
        RegisterFile("p", 4, size=2),
        RegisterFile("a", 2, size=2),
        RegisterFile(MEMORY),
        RegisterFile("sslot", physical=True),  # for the engine: ir3 spills shared values to registers
    ]
    reach = tuple(range(_REGISTERS // 2)) if merged else None
    shared_reach = tuple(range(_SHARED_REGISTERS // 2))
    classes = {
        cls.name: cls
        for cls in [
            *(RegisterClass(file.name, file.name, file.size, file.size, file.physical) for file in files),
            RegisterClass(FULL, "r", spill=MEMORY),
            RegisterClass(HALF, "r" if merged else "h", 2, 2, allowed=reach, spill=MEMORY),
            RegisterClass(SHARED, "s", physical=True, spill="sslot"),
            RegisterClass(SHARED_HALF, "s", 2, 2, physical=True, allowed=shared_reach, spill="sslot"),
            *(RegisterClass(name, "a", 2, 2, allowed=(number,)) for number, name in enumerate(ADDRESSES)),
        ]
    }
    counts = {FULL: _REGISTERS, HALF: _REGISTERS, SHARED: _SHARED_REGISTERS, SHARED_HALF: _SHARED_REGISTERS}
    names = {
        register_name(cls, number): Location(
            classes[cls].file, number * ELEMENT_BYTES[cls], ELEMENT_BYTES[cls]
        )
        for cls, count in (counts | {PREDICATE: 4}).items()
        for number in range(count)
    }
    names |= {f"{name}.x": Location("a", 2 * number, 2) for number, name in enumerate(ADDRESSES)}
    name = "adreno" if merged else "adreno-unmerged"
    return Target(name, {file.name: file for file in files}, classes, names)


def slot_name(slot: Location) -> str:
    """Listings give a slot as a byte offset, so that is what its name holds."""
    return f"mem[{slot.start}:{slot.end}]"
