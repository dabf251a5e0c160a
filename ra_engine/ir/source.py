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


class Binding(Struct, frozen=True, array_like=True, gc=False):
    """At one point of the allocator's output, a register or slot holds a variable."""

    variable: str
    block: str
    after: int | None  # an instruction's id; None is the block's start
    location: Location


class SourceMap(Struct, frozen=True, omit_defaults=True):
    """A log gives variables by value or by location, and frequencies or branch probabilities."""

    lines: dict[int, SourceLine] = {}  # by instruction id
    variables: dict[str, tuple[str, ...]] = {}  # by the name of a value in the allocator's input
    bindings: tuple[Binding, ...] = ()
    frequencies: dict[str, float] = {}  # by block of the allocator's output; the entry has 1
    probabilities: dict[str, dict[str, float]] = {}  # by block, then by successor
