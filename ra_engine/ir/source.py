"""What a log tells beside the code: source lines, variables, and how often each block runs.

Instructions go by id, so one map serves every pass of a function.
"""

from msgspec import Struct

from ra_engine.ir.target import Location


class SourceLine(Struct, frozen=True, omit_defaults=True, gc=False):
    file: str  # as the compiler printed it
    line: int
    column: int = 0  # 0 is unknown
    inlined_at: "SourceLine | None" = None  # the call that this code stands for


class SourceMap(Struct, frozen=True, omit_defaults=True):
    lines: dict[int, SourceLine] = {}  # by instruction id
    variables: dict[str, tuple[str, ...]] = {}  # by the name of a value in the allocator's input
    frequencies: dict[str, float] = {}  # by block of the allocator's output; the entry has 1
    registers: tuple[Location, ...] = ()  # that the allocator may hand out, whether or not it does
