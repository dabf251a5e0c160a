"""How the table of Go's machines is stored: MessagePack under gzip. Sets of registers are spaced names."""

from msgspec import Raw, Struct

VARIADIC = -1
Positions = tuple[tuple[int, int], ...]


class Form(Struct, frozen=True, array_like=True):
    """An opcode, as some releases have it for one architecture."""

    architecture: str
    releases: tuple[str, ...]
    operands: int  # how many, or VARIADIC
    inputs: Positions  # with each position, the index of the set that is allowed there
    outputs: Positions
    clobbers: int
    traits: tuple[str, ...]  # the fields of the compiler's opInfo and regInfo that are true


class Registers(Struct, frozen=True):
    """Of one architecture in one release."""

    architecture: str
    release: str
    integers: str
    floats: str
    special: str
    allocatable: str
    link: str | None  # allocatable only in a function that calls
    integer_arguments: str
    float_arguments: str


class Table(Struct):
    machines: list[Registers]
    sets: list[str]
    opcodes: dict[str, Raw]  # each a list of forms, decoded when a log has the opcode
