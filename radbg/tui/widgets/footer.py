"""The last line: the command line, a job's progress, a remark, or the keys that matter now."""

from collections.abc import Sequence

from radbg.debugger.answers import Span, Spans
from radbg.tui.jobs import RunningJob
from radbg.tui.prompt import Prompt
from radbg.tui.widgets.panel import Line, Panel

Hint = tuple[str, str]  # keys, and what they do

_BAR_WIDTH = 20
_LAST_HINTS = (("?", "help"), ("q", "quit"))
CODE_HINTS = (
    ("j/k", "step"),
    ("h/l", "pass"),
    ("c/C", "continue"),
    ("w", "why"),
    ("1-8", "panes"),
    (":", "command"),
    ("tab", "links"),
    ("/", "find"),
    ("b", "break"),
    (",/.", "operand"),
    ("r", "raw log"),
    ("y", "copy"),
    *_LAST_HINTS,
)
LIST_HINTS = (
    ("j/k", "pick"),
    ("enter", "go there"),
    ("backspace", "back"),
    ("esc", "code"),
    ("z", "zoom"),
    *_LAST_HINTS,
)
HELP_HINTS = (("j/k", "scroll"), ("pagedown", "page"), ("esc", "close"))
REPLAY_HINTS = (
    ("space", "next"),
    ("-", "previous"),
    ("P", "play"),
    ("any command", "take over"),
    *_LAST_HINTS,
)


class Footer(Panel):
    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self._prompt = prompt
        self.hints: Sequence[Hint] = ()  # where they do not fit, the last two stay
        self.job: RunningJob | None = None
        self.remark = ""

    def draw(self, width: int, height: int) -> Sequence[Line]:
        if self._prompt.is_open:
            spans = self._prompt.spans(width)
        elif self.job:
            spans = _progress(self.job)
        else:
            spans = ((f" {self.remark}", "note"),) if self.remark else self._hints(width)
        return [((spans, width, "bar"),)]

    def _hints(self, width: int) -> Spans:
        hints = list(self.hints)
        while len(hints) > 3 and sum(len(keys) + len(text) + 3 for keys, text in hints) > width:
            del hints[-3]
        return hint_spans(hints)

    def on_click(self) -> None:
        if not self._prompt.is_open:
            self.issue("help")


def hint_spans(hints: Sequence[Hint]) -> Spans:
    spans: list[Span] = []
    for keys, text in hints:
        spans += [(f" {keys} ", "heading"), (f"{text} ", "faint")]
    return tuple(spans)


def _progress(job: RunningJob) -> Spans:
    done = round(max(0.0, min(job.share or 0.0, 1.0)) * _BAR_WIDTH)
    bar: Spans = (
        ("━" * done, "link"),
        ("━" * (_BAR_WIDTH - done), "frame"),
        (f" {job.share or 0:.0%} ", "plain"),
    )
    return (
        (f" {job.label} ", "heading"),
        *(bar if job.share is not None else (("… ", "link"),)),
        (" esc ", "heading"),
        ("cancels  ", "faint"),
        (job.text, "plain"),
    )
