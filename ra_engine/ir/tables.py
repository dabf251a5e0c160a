"""What a pass knew and chose, beside the code that it left.

Values go by name and instructions by id. A position counts a snapshot's instructions in listing
order from 0, and a range of positions includes both ends.
"""

from typing import Literal

from msgspec import Struct, structs

from ra_engine.ir.target import Location

Ranges = tuple[tuple[int, int], ...]


class Interval(Struct, frozen=True, gc=False):
    value: str
    ranges: Ranges


class Member(Struct, frozen=True, gc=False):
    """A value that was joined to a representative, and the definitions that it brought."""

    value: str
    offset: int
    definitions: tuple[int, ...]


class MergedGroup(Struct, frozen=True, omit_defaults=True, gc=False):
    representative: str
    own: tuple[int, ...]  # the representative's own definitions
    members: tuple[Member, ...]
    state: Literal["pending", "committed", "rolled back"]
    ranges: Ranges = ()
    weight: float | None = None
    purged: tuple[Member, ...] = ()  # the definitions that left it when spill code deleted their instructions


class Affinity(Struct, frozen=True, gc=False):
    """Two spills that meet in a merge block, and so must share a slot."""

    first: str
    second: str
    block: str


class AffinityGroup(Struct, frozen=True, gc=False):
    slots: dict[str, Location | None]  # of each member; None while it has none
    links: tuple[Affinity, ...] = ()


class Slot(Struct, frozen=True, gc=False):
    location: Location
    owners: tuple[str, ...]
    stores: tuple[int, ...]
    reloads: tuple[int, ...]


class Variable(Struct, frozen=True, gc=False):
    """A declared variable's place in the stack frame."""

    name: str
    offset: int
    size: int


class Tables(Struct, frozen=True, omit_defaults=True):
    """None is a table that was not recorded, which is not the same as an empty one."""

    intervals: tuple[Interval, ...] | None = None
    merged: tuple[MergedGroup, ...] | None = None
    affinities: tuple[AffinityGroup, ...] | None = None
    slots: tuple[Slot, ...] | None = None
    frame: tuple[Variable, ...] | None = None
    recovered: tuple[str, ...] = ()  # the tables that were worked out from a listing, not printed


class GraphNode(Struct, frozen=True, omit_defaults=True, gc=False):
    """A node of an interference graph, at the moment when simplify pushes it."""

    graph: str  # each graph has a stack of its own
    degree: int  # at most so many of its registers can be taken by the neighbors still in the graph
    limit: int  # how many registers suit it; a degree below this guarantees it one
    weight: float | None = None  # None where it cannot be spilled
    # The edges, in linear space: nodes are neighbors where these half-open ranges of points overlap.
    live: Ranges = ()


class Neighbor(Struct, frozen=True, array_like=True, gc=False):
    """What held a register that a node therefore could not have."""

    location: Location
    value: str | None
    kind: Literal["value", "fixed", "clobber", "lanes", "reserved"] = "value"  # all others are precolored

    @property
    def name(self) -> str:
        return f"%{self.value}" if self.value else "spill lanes" if self.kind == "lanes" else self.kind


class Decision(Struct, frozen=True, omit_defaults=True, gc=False):
    number: int  # from 1, through all passes of one function
    kind: str  # fold, materialize, spill, remat, affinity, slot, coalesce, simplify, color, ...
    text: str  # what was chosen
    alternatives: str = ""  # what else was possible
    reason: str = ""  # the numbers that settled it
    values: tuple[str, ...] = ()  # that it is about, the chief one first
    instructions: tuple[int, ...] = ()  # that it made, changed or removed
    line: int | None = None  # where the log prints it
    follows: int | None = None  # the decision that it carries on: a pop's push, a spill's pop or choice
    node: GraphNode | None = None  # a push
    location: Location | None = None  # the register or slot that it gave, if any
    neighbors: tuple[
        Neighbor, ...
    ] = ()  # a pop: the holders of the lowest registers; of all, if it gave none
    declined: bool = False  # it considered a join, and did not make it
    contradiction: str = ""  # what the listing has instead, if it was printed but not carried out

    def upgraded(self) -> "Decision":
        """From format version 1, which told a declined join by its words alone."""
        return structs.replace(self, declined=True) if self.text.startswith("do not join %") else self
