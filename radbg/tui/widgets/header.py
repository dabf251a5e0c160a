"""The title line, and the strip of passes with their verdicts."""

from collections.abc import Sequence

from textual import events

from radbg.debugger import addresses
from radbg.debugger.answers import Span, Spans
from radbg.debugger.panes.overview import file_name, pass_mark, run_verdict
from radbg.debugger.state import Debugger
from radbg.tui.text import fitted, width_of
from radbg.tui.widgets.panel import Line, Panel

_LONGEST_NAME = 32


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: max(0, most - 1)]}…"


class Header(Panel):
    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self._debugger = debugger
        self._ends: list[tuple[int, int]] = []  # for each pass in view: the column after it, and its index

    def draw(self, width: int, height: int) -> Sequence[Line]:
        debugger, trace = self._debugger, self._debugger.trace
        text, tone = run_verdict(trace)
        own = len(debugger.snapshot.failures)
        in_pass = f"{own:,} in this pass " if trace.failing and own != trace.totals.failures else ""
        verdict: Spans = ((f" {text}{',' * bool(in_pass)} ", tone), (in_pass, "faint"))
        room = max(0, width - width_of(verdict))
        count = f" {debugger.cursor.function + 1:,}/{len(trace.functions):,}" * (len(trace.functions) > 1)
        name = _cut(debugger.function.name, room // 2)
        title: Spans = (
            (" radbg ", "heading"),
            (f" {_cut(file_name(trace), max(8, room - len(name) - len(count) - 12))}", "plain"),
            (" · ", "faint"),
            (name, "strong"),
            (count, "faint"),
        )
        return [
            ((title, room, "bar"), (verdict, width - room, "bar")),
            ((self._strip(width), width, "base"),),
        ]

    def _strip(self, width: int) -> Spans:
        """The current pass, the first that fails, and as many others as fit have names; the rest, marks."""
        function, current = self._debugger.function, self._debugger.cursor.snapshot
        marks = [pass_mark(function, entry) for entry in function.passes]
        names = [_cut(entry.name, _LONGEST_NAME) for entry in function.passes]
        first_failing = next((index for index, entry in enumerate(function.passes) if entry.failures), None)
        nearest = sorted(
            range(len(names)), key=lambda at: (at != current, at != first_failing, abs(at - current))
        )
        in_view = nearest[: max(1, (width - _LONGEST_NAME) // 2)]
        room, named = width - 2 * len(in_view) - 4, set[int]()
        for index in in_view:
            room -= len(names[index]) + 3
            if room < 0 and named:
                break
            named.add(index)
        spans: list[Span] = [(" ", "plain")]
        self._ends = []
        for index in sorted(in_view):
            mark, tone = marks[index]
            if index == current:
                spans += [(f" {mark} {names[index]} ", "tab"), (" ", "plain")]
            elif index in named:
                spans += [(f" {mark} ", tone), (f"{names[index]}  ", "plain" if tone == "bad" else "faint")]
            else:
                spans.append((f"{mark} ", tone))
            self._ends.append((width_of(tuple(spans)), index))
        return fitted(tuple(spans), width)

    def on_click(self, event: events.Click) -> None:
        if event.y == 0:
            self.issue("info verdict")
        elif (index := next((index for end, index in self._ends if event.x < end), None)) is not None:
            self.issue(addresses.pass_index_link(self._debugger.function, index))
