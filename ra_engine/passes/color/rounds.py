"""What the passes of one round hand to each other. None of it outlives the round."""

from dataclasses import dataclass, field

from ra_engine.analysis.intervals import Intervals
from ra_engine.ir.code import Value
from ra_engine.passes.joins import CopyHint, MergeSet


@dataclass
class Round:
    intervals: Intervals = field(init=False)
    hints: list[CopyHint] = field(default_factory=list)  # the copies between registers
    forced: list[CopyHint] = field(default_factory=list)
    groups: list[MergeSet] = field(default_factory=list)
    weights: dict[Value, float] = field(default_factory=dict)  # how often each is read and written
    uncolored: dict[Value, str] = field(default_factory=dict)  # with the reason; empty if the round succeeds
