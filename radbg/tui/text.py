"""Spans cut and wrapped to a width. Here users' text loses all that a terminal would act on."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from ra_engine.report import printable
from radbg.debugger.answers import Row, Span, Spans

_WORDS = re.compile(r" +|[^ ]+")
_SOLID = ("tab", "selected", "related")  # tones in which even a space shows
_FLAGS = re.compile(r"(?:\([a-z_]{4,}\))+|(?<![\w(%$.-])[a-z-]{6,}(?: [a-z-]{4,})*(?= )")


@lru_cache(8192)
def _shown(span: Span) -> tuple[str, int]:
    """The text as the screen shows it, and its width. A command's tone takes the place of its backquotes."""
    text = span[0].strip("`") if span[1] == "command" else span[0]
    if not text.isprintable():
        text = printable(text.replace("\t", " "))
    return text, len(text) if text.isascii() else cell_len(text)


def width_of(spans: Spans) -> int:
    return sum([_shown(span)[1] for span in spans])


@lru_cache(4096)
def fitted(spans: Spans, width: int) -> Spans:
    """Exactly so wide: padded, or cut with an ellipsis."""
    result: list[Span] = []
    is_cut = width_of(spans) > width
    room = width - is_cut
    for raw, tone in spans:
        if room <= 0:
            break
        text, size = _shown((raw, tone))
        if size:
            result.append((text if size <= room else set_cell_size(text, room), tone))
            room -= size
    if is_cut and width > 0:
        result.append(("…", "faint"))
    elif room > 0:
        result.append((" " * room, "plain"))
    return tuple(result)


def joined(spans: Iterable[Span]) -> Spans:
    """Neighbours that look alike as one, for each costs the terminal an escape sequence."""
    result: list[Span] = []
    for text, tone in spans:
        if result and (
            tone == result[-1][1] or (text.isspace() and tone not in _SOLID and result[-1][1] not in _SOLID)
        ):
            result[-1] = result[-1][0] + text, result[-1][1]
        else:
            result.append((text, tone))
    return tuple(result)


def shifted(spans: Spans, count: int) -> Spans:
    """Without its first so many characters."""
    for index, (text, tone) in enumerate(spans):
        if count < len(text):
            return ((text[count:], tone), *spans[index + 1 :]) if count or index else spans
        count -= len(text)
    return ()


@lru_cache(2048)
def squeezed(spans: Spans, width: int) -> Spans:
    """Where operands would be cut off, an ellipsis takes the place of flags such as `killed renamable`."""
    last = max(
        (index for index, (_, tone) in enumerate(spans) if tone in ("value", "name", "location")), default=0
    )
    if width_of(spans[: last + 2]) <= width:
        return spans
    return tuple(
        (_FLAGS.sub("…", text) if tone == "faint" and index < last else text, tone)
        for index, (text, tone) in enumerate(spans)
    )


def span_at(spans: Spans, column: int) -> Span | None:
    for span in spans:
        column -= _shown(span)[1]
        if column < 0:
            return span
    return None


@lru_cache(1024)
def wrapped(row: Row, width: int) -> tuple[Spans, ...]:
    """Broken at spaces. The last line may be too wide, where the row allows no more lines."""
    if width_of(row.spans) <= width:
        return (row.spans,)
    hang = row.hang if row.hang < width // 2 else 2
    lines: list[list[Span]] = [[]]
    used = 0
    for word in _words(row.spans, max(1, width - hang)):
        size = width_of(word)
        if used + size > width and len(lines) < row.most_lines:
            if word[0][0].isspace():
                continue
            lines.append([(" " * hang, "plain")])
            used = hang
        lines[-1] += word
        used += size
    return tuple(map(tuple, lines))


def _words(spans: Spans, longest: int) -> list[Spans]:
    """And the spaces between them. A word may have several tones, as `(%x),` has."""
    words: list[Spans] = []
    room = 0  # that the last word has left
    for raw, tone in spans:
        for text in _WORDS.findall(_shown((raw, tone))[0]):
            for start in range(0, len(text), longest):
                piece = text[start : start + longest]
                if not piece.isspace() and len(piece) <= room:
                    words[-1] += ((piece, tone),)
                    room -= len(piece)
                else:
                    words.append(((piece, tone),))
                    room = 0 if piece.isspace() else longest - len(piece)
    return words
