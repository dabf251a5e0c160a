"""A node of the interference graph at one decision: its neighbors, and the simplify stack."""

from collections.abc import Sequence

from ra_engine.ir.tables import Decision, Neighbor
from ra_engine.ir.target import Location
from ra_engine.plurals import counted
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, Span, chained, lazy_rows, prose, row, sentence
from radbg.debugger.panes.outline import about_cursor
from radbg.debugger.queries.coloring import Moment, Pushed, coloring_of, has_pushes
from radbg.debugger.queries.decisions import deciding, numbered, on_instruction
from radbg.debugger.state import Debugger

_TOP_SHOWN = 16


def graph_pane(debugger: Debugger) -> Answer:
    passes = [snapshot for snapshot in deciding(debugger.function) if has_pushes(snapshot)]
    if not passes:
        return Answer("graph", [sentence("This run recorded no simplify stack.", "faint")])
    if debugger.cursor.snapshot < passes[0].index and debugger.decision is None:
        text, link = f"There is no graph before {passes[0].name}.", addresses.pass_link(passes[0])
        return Answer("graph", [sentence(text, "faint", link)])
    moment = _moment(debugger)
    if moment is None:
        first = next(iter(coloring_of(passes[0]).graphs.values()), [])[:1]
        start = [sentence("Go to the first push.", "link", _link(pushed.number)) for pushed in first]
        return Answer("graph", [sentence("Nothing here is a node of the graph.", "faint"), *start])
    pane = _Pane(debugger, moment)
    stack = moment.stack()
    rows = chained(
        [pane.intro(), _top_of(stack)],
        pane.neighbors(),
        [_heading("stack", "from the top; `)` and `(` step through the decisions")],
        lazy_rows(stack, pane.on_stack),
    )
    return Answer("graph", rows, focus=0)


def _moment(debugger: Debugger) -> Moment | None:
    """The cursor's decision, or the pop that led to it. Else the pop of a value at the cursor."""
    function, last = debugger.function, debugger.cursor.snapshot
    names, number = about_cursor(debugger)[0], debugger.decision
    while number and (found := numbered(function, number)):
        snapshot, decision = found
        if has_pushes(snapshot) and (moment := coloring_of(snapshot).moment(decision)):
            return moment
        names = [*decision.values[:1], *names]
        number = decision.follows if (decision.follows or number) < number else None
    # A store or a reload has no node in the round that spilled its value.
    behind = (taken.decision for taken in on_instruction(function, last, debugger.instruction.id))
    names += [name for decision in behind if decision.kind == "spill" for name in decision.values[:1]]
    rounds = [coloring_of(snapshot) for snapshot in deciding(function, last) if has_pushes(snapshot)]
    return next(filter(None, (coloring.moment_of(name) for name in names for coloring in rounds[::-1])), None)


def _link(number: int) -> str:
    return f"goto decision {number}"


def _heading(title: str, remark: str) -> Row:
    return row((title, "heading"), *prose(f"  {remark}", "faint"), hang=2)


def _top_of(stack: Sequence[Pushed]) -> Row:
    """One line, so that a short pane still has room for neighbors."""
    names = " ".join(f"%{pushed.name}" for pushed in stack[:_TOP_SHOWN])
    return row((f"{len(stack):,} on the stack ", "heading"), (f" {names}", "value"), hang=2, most_lines=1)


class _Pane:
    def __init__(self, debugger: Debugger, moment: Moment) -> None:
        self._debugger, self._moment, self._coloring = debugger, moment, moment.coloring

    def intro(self) -> Row:
        decision = self._moment.decision
        failed = self._moment.is_pop and decision.location is None
        return row(
            (f"{decision.number} ", "link"),
            ("pop: " if self._moment.is_pop else "", "faint"),
            *prose(decision.text, "bad" if failed else "strong"),
            link=_link(decision.number),
            hang=2,
        )

    def on_stack(self, pushed: Pushed) -> Row:
        node, is_own = pushed.node, pushed is self._moment.pushed
        is_candidate = node.degree >= node.limit
        weight = "unspillable" if node.weight is None else f"weight {node.weight:.3g}"
        return row(
            ("▸ " if is_own else "  ", "link"),
            (f"{'%' + pushed.name:<7} ", "value"),
            (
                f"degree {node.degree} {'≥' if is_candidate else '<'} {node.limit}",
                "warning" if is_candidate else "plain",
            ),
            (f", {weight}", "faint"),
            link=_link(pushed.number),
            hang=4,
        )

    def neighbors(self) -> Sequence[Row]:
        moment = self._moment
        nodes = self._coloring.neighbors(moment.pushed)
        pop = moment.decision if moment.is_pop else next(iter(self._coloring.pops(moment.pushed)), None)
        # Without the edges, all that is known is who held a register.
        has_edges = bool(moment.pushed.node.live)
        holders = [
            holder for holder in (pop.neighbors if pop else ()) if holder.kind != "value" or not has_edges
        ]
        node = moment.pushed.node
        title = counted(len(nodes), "neighbor") if has_edges else "neighbors"
        heading = _heading(title, f"pushed with degree {node.degree}, limit {node.limit}")
        return chained([heading], lazy_rows(holders, self._holder), lazy_rows(nodes, self._neighbor))

    def _holder(self, holder: Neighbor) -> Row:
        remark = "" if holder.kind == "value" else "  precolored"
        name: Span = (f"  {holder.name:<7} ", "value" if holder.value else "plain")
        return row(name, (self._describe(holder.location), "location"), (remark, "faint"), hang=4)

    def _neighbor(self, other: Pushed) -> Row:
        name: Span = (f"  {'%' + other.name:<7} ", "value")
        if other.number < self._moment.pushed.number:
            return row(name, ("on the stack", "faint"), link=_link(other.number))
        pops = self._coloring.pops(other) if self._moment.is_pop else []
        if not pops:
            return row(name, "in the graph", link=_link(other.number))
        return row(name, self._registers(pops), link=_link(pops[0].number), hang=4)

    def _registers(self, pops: Sequence[Decision]) -> Span:
        registers = dict.fromkeys(self._describe(pop.location) for pop in pops if pop.location)
        return (", ".join(registers), "location") if registers else ("no register", "bad")

    def _describe(self, location: Location) -> str:
        target = self._debugger.target
        return target.describe(location) if location.file in target.files else f"{location.file}?"
