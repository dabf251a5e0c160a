"""What commands answer: rows of text in tones, each of which may be a link. A link is a command.

Nothing here is markup. Rows are made when they are asked for, so an answer may be of any length.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, overload

Tone = Literal[
    "plain", "faint", "frame", "strong", "heading", "link", "command", "tab", "good", "bad", "warning",
    "note", "opcode", "move", "value", "location", "constant", "name", "selected", "related", "graph",
    "hue0", "hue1", "hue2", "hue3", "hue4", "hue5",
]  # fmt: skip
T = TypeVar("T")
Span = tuple[str, Tone]
Spans = tuple[Span, ...]
Labelled = tuple[str, str, str | None]  # a label, a sentence and a link

_IN_PROSE = re.compile(r"(%[\w.$#]*\w(?:\[\d+:\d+\])?)|`([^`]+)`")


class Row(NamedTuple):
    spans: Spans
    link: str | None = None
    hang: int = 0  # where it is wrapped, later lines are indented this far
    most_lines: int = 100  # that it is wrapped to
    optional: int = 0  # how many of its last spans are left out where they alone would take another line

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.spans])


def row(*parts: str | Span, link: str | None = None, hang: int = 0, most_lines: int = 100) -> Row:
    spans: list[Span] = [(part, "plain") if isinstance(part, str) else part for part in parts]
    return Row(tuple(spans), link, hang, most_lines)


def prose(text: str, tone: Tone = "plain") -> list[Span]:
    """A sentence, in which values and `commands` stand out."""
    spans: list[Span] = []
    end = 0
    for found in _IN_PROSE.finditer(text):
        spans += [(text[end : found.start()], tone), (found[0], "value" if found[1] else "command")]
        end = found.end()
    return [*spans, (text[end:], tone)]


def sentence(text: str, tone: Tone = "plain", link: str | None = None) -> Row:
    return row(*prose(text, tone), link=link)


def aligned(steps: Iterable[Labelled]) -> list[Row]:
    """Sentences with a label before each."""
    steps = list(steps)
    width = max((len(label) for label, _, _ in steps), default=0)
    return [
        row((f"  {label:<{width}}  ", "link" if link else "faint"), *prose(text), link=link, hang=width + 4)
        for label, text, link in steps
    ]


class LazyRows(Sequence[Row]):
    def __init__(self, count: int, make: Callable[[int], Row]) -> None:
        self._count, self._make = count, make

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        wanted = range(self._count)[index]
        return self._make(wanted) if isinstance(wanted, int) else [self._make(at) for at in wanted]


def lazy_rows(items: Sequence[T], make: Callable[[T], Row]) -> LazyRows:
    return LazyRows(len(items), lambda index: make(items[index]))


def chained(*parts: Sequence[Row]) -> LazyRows:
    def make(index: int) -> Row:
        for part in parts:
            if index < len(part):
                break
            index -= len(part)
        return part[index]

    return LazyRows(sum(map(len, parts)), make)


class Answer(NamedTuple):
    title: str
    rows: Sequence[Row]
    focus: int | None = None  # the row that is about the cursor
    unfolded: Callable[[], Iterable[Row]] | None = None  # all of it, where `rows` folds details away
    view: str | None = None  # a pane or screen that shows this better than the rows do,
    payload: object = None  # and what that screen needs
    kind: Literal["finding", "move", "failure", "note", "error"] = "finding"  # a failure is a move to one
    sequel: "Job | None" = None  # gives the whole answer, where this is only its quick part

    def lines(self) -> Iterator[str]:
        return (row.text.rstrip() for row in (self.unfolded() if self.unfolded else self.rows))


def said(text: str, tone: Tone = "plain", title: str = "") -> Answer:
    return Answer(title, [sentence(text, tone)])


Progress = Callable[[float | None, str], None]  # is told the share that is done, if known, and what goes on


class Job(NamedTuple):
    """Long work. The TUI runs `work` in a forked process, so it changes no state, and its result must pickle.

    Cancelling raises KeyboardInterrupt in it. `finish` gets the result, may move the cursor, and answers.
    """

    label: str
    work: Callable[[Progress], Any]
    finish: Callable[[Any], Answer]
