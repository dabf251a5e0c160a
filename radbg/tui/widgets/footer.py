"""The last line: the command line, a job's progress, a remark, or the keys that matter now."""

from collections.abc import Sequence

from radbg.debugger.answers import Span, Spans
from radbg.tui.jobs import RunningJob, WaitForFile
from radbg.tui.prompt import Prompt
from radbg.tui.widgets.panel import Line, Panel

_BAR_WIDTH = 20
# Keys, each with what it does, as the footer shows them.
_PANES = "0-9 panes"
_OTHERS = ": command  tab links  / find  b break  ,/. operand  r raw log  y copy  ? help  q quit"
CODE_HINTS = f"j/k step  h/l pass  c/C continue  w why  {_PANES}  {_OTHERS}"
FAILURE_HINTS = f"w why  {{/}} path  c/C continue  {_PANES}  B bisect  j/k step  h/l pass  {_OTHERS}"
LIST_HINTS = "j/k pick  enter go there  backspace back  esc code  f filter  z zoom  ? help  q quit"
HELP_HINTS = "j/k scroll  pagedown page  esc close"
REPLAY_HINTS = "space next  - previous  P play  : take over  ? help  q quit"


class Footer(Panel):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self._prompt = prompt
        self.job: RunningJob | WaitForFile | None = None
        self.hints = self.remark = ""

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if self._prompt.is_open:
            spans = self._prompt.spans(width)
        elif self.job:
            spans = _progress(self.job)
        else:
            spans = ((f" {self.remark}", "note"),) if self.remark else hint_spans(self.hints, width)
        return [((spans, width, "bar"),)]

    def on_click(self) -> None:
        if not self._prompt.is_open:
            self.issue("help")


def hint_spans(text: str, width: int) -> Spans:
    """Where they do not all fit, the last two stay."""
    hints = text.split("  ")
    while len(hints) > 3 and sum(len(hint) + 2 for hint in hints) > width:
        del hints[-3]
    spans: list[Span] = []
    for keys, _, effect in (hint.partition(" ") for hint in hints):
        spans += [(f" {keys} ", "heading"), (f"{effect} ", "faint")]
    return tuple(spans)


def _progress(job: RunningJob | WaitForFile) -> Spans:
    done = round(max(0.0, min(job.share or 0.0, 1.0)) * _BAR_WIDTH)
    bar: Spans = (
        ("━" * done, "link"),
        ("━" * (_BAR_WIDTH - done), "frame"),
        (f" {job.share or 0:.0%} ", "plain"),
    )
    bar = (("… ", "link"),) if job.share is None else bar
    return (f" {job.label} ", "heading"), *bar, *hint_spans("esc cancels", 0), (f" {job.text}", "plain")
