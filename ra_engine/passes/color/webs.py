"""What `color` places: webs, which must have one register, in bundles, which should stay together."""

from collections import defaultdict
from dataclasses import dataclass, field

from ra_engine.analysis.intervals import Range, covers, united
from ra_engine.analysis.masks import legal_starts
from ra_engine.analysis.reserved import Reserved
from ra_engine.analysis.storage import can_spill, is_spill_id
from ra_engine.ir.code import Value
from ra_engine.ir.target import Location, RegisterClass
from ra_engine.passes.color.merged_definitions import spill_weight
from ra_engine.passes.color.rounds import Round


@dataclass(eq=False, slots=True)
class Web:
    """A value, with those that phis and ties force into its register."""

    values: list[Value]
    cls: RegisterClass
    size: int
    ranges: list[Range]
    starts: int  # a mask of where it may begin
    fixed: Location | None
    pinned: bool  # it can be neither moved nor spilled
    bundle: "Bundle" = field(init=False)
    offset: int = 0  # within its bundle
    # Copies to and from other webs, each with its weight and the distance from that web's start to ours.
    copies: list[tuple["Web", float, int]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"%{self.values[0].name}"

    def weight(self, state: Round) -> float:
        return spill_weight(self.values, self.ranges, state)

    def value_at(self, point: int, state: Round) -> Value:
        return next(
            (value for value in self.values if covers(state.intervals.ranges[value], point)), self.values[0]
        )


@dataclass(eq=False, slots=True)
class Bundle:
    """The webs of one coalesced group."""

    webs: list[Web]
    size: int = 0


def webs_by_value(state: Round, reserved: Reserved) -> dict[Value, Web]:
    target = state.intervals.target
    forced: dict[Value, list[Value]] = defaultdict(list)
    for hint in state.forced:
        forced[hint.result].append(hint.source)
    sources = {hint.source for hint in state.forced}
    webs: dict[Value, Web] = {}
    for value in state.intervals.ranges:
        if value not in sources and not is_spill_id(value, target):
            web = _web([value, *forced.get(value, ())], state, reserved)
            webs.update(dict.fromkeys(web.values, web))
    _bundle(webs, state)
    frequency = state.intervals.flows.physical.frequency
    for hint in state.hints:
        result, source, weight = webs[hint.result], webs[hint.source], frequency(hint.block) * hint.size
        if result is not source:
            result.copies.append((source, weight, hint.offset))
            source.copies.append((result, weight, -hint.offset))
    return webs


def _web(values: list[Value], state: Round, reserved: Reserved) -> Web:
    target, first = state.intervals.target, values[0]
    cls = target.classes[first.cls]
    file = target.files[cls.file]
    ranges, starts, size = state.intervals.ranges[first], legal_starts(cls, file, first.size), first.size
    if len(values) > 1:
        ranges = united(live for value in values for live in state.intervals.ranges[value])
        size = max(value.size for value in values)
        for value in values:
            starts &= legal_starts(cls, file, value.size)
    if cls.physical and not file.physical:
        ranges = reserved.for_all_lanes(ranges)
    return Web(values, cls, size, ranges, starts, reserved.fixed.get(first), not can_spill(cls, target))


def _bundle(webs: dict[Value, Web], state: Round) -> None:
    bundled = set()
    for group in state.groups:
        bundle = Bundle(list(dict.fromkeys(webs[value] for value in group.offsets)), group.high - group.low)
        for web in bundle.webs:
            web.bundle, web.offset = bundle, group.offsets[web.values[0]] - group.low
            bundled.add(web)
    for web in webs.values():
        if web not in bundled:
            web.bundle = Bundle([web], web.size)
