"""The register files of nouveau's chips, from Tesla on."""

from functools import cache

from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target

GENERAL, MEMORY = "r", "l"
REGISTER_BYTES = {GENERAL: 4, "p": 4, "c": 4, "a": 4}  # general, predicate, flags, address
SUFFIX_BYTES = {"b": 1, "s": 2, "l": 2, "h": 2, "": 4, "d": 8, "t": 12, "q": 16}
_COUNTS = {GENERAL: 256, "p": 8, "c": 4, "a": 8}
_TUPLES = ("", "d", "t", "q")


@cache
def nouveau(allocatable: int | None) -> Target:
    """`allocatable` is how many general registers the allocator may use for this program."""
    files = {name: RegisterFile(name, count) for name, count in _COUNTS.items()}
    if allocatable is not None and allocatable < _COUNTS[GENERAL]:
        files[GENERAL] = RegisterFile(GENERAL, _COUNTS[GENERAL], allocatable=allocatable)
    files[MEMORY] = RegisterFile(MEMORY)
    classes = {name: RegisterClass(name, name) for name in files}
    classes[GENERAL] = RegisterClass(GENERAL, GENERAL, align=16, spill=MEMORY)
    names = {}
    for file, count in _COUNTS.items():
        for number in range(min(count, files[file].limit + 1)):
            for suffix in (*_TUPLES, "l", "h") if file == GENERAL else ("",):
                if suffix not in _TUPLES or number * 4 % (SUFFIX_BYTES[suffix] & -SUFFIX_BYTES[suffix]) == 0:
                    names[f"${file}{number}{suffix}"] = register(file, number, suffix)
    return Target("nouveau", files, classes, names)


def register(file: str, number: int, suffix: str) -> Location:
    return Location(file, number * REGISTER_BYTES[file] + 2 * (suffix == "h"), SUFFIX_BYTES[suffix])


def slot_name(slot: Location) -> str:
    suffixes = {SUFFIX_BYTES[suffix]: suffix for suffix in ("b", "s", *_TUPLES)}
    return f"l[{slot.start:#x}]{suffixes[slot.size]}"
