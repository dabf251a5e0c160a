"""A text file's lines as their author meant them, whatever editor, terminal or CI job they went through."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from webencodings import IncrementalDecoder

from ra_engine.ir.errors import InputError

MAX_LINE_LENGTH = 1 << 22  # characters

_BATCH = 1 << 17  # bytes cleaned at a time, which is far quicker than line by line
_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,64}[A-Za-z]|\([A-Z]|[\]_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\))")
_MAILED_SPACE = re.compile(r"(?<=\s)\xa0|\xa0(?=\s)")  # HTML keeps a run of spaces so
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_GITLAB_STREAM = r"(?: \d\d[OE])?"
_TEAMCITY_LEVEL = r"(?:[iWEF ]:(?=\s)|:)?"
_TIME_STAMP = re.compile(
    rf"\n(?=[\d\[])(?:{_CLOCK}{_GITLAB_STREAM}:?|\[{_CLOCK}\]{_TEAMCITY_LEVEL}|\[ *\d+\.\d+\])[ \t]?"
)


def clean_lines(stream: IO[bytes]) -> Iterator[str]:
    """Lines without their ends, byte-order marks, colour codes and time stamps. None is added or lost."""
    return chain.from_iterable(_batches(stream))


def _batches(stream: IO[bytes]) -> Iterator[list[str]]:
    decoder = IncrementalDecoder("utf-8")  # or UTF-16, by its byte-order mark
    count, rest, is_last = 0, "", False
    while not is_last:
        data = stream.read(_BATCH)
        is_last = not data
        text = rest + decoder.decode(data, is_last)
        if len(text) > MAX_LINE_LENGTH and text.find("\n", 0, MAX_LINE_LENGTH + 1) < 0:
            raise InputError(f"this line is over the limit of {MAX_LINE_LENGTH:,} characters", count + 1)
        batch, has_lines, rest = (text, text, "") if is_last else text.rpartition("\n")
        if not has_lines:
            continue
        plain = (_ESCAPE.sub("", batch) if "\x1b" in batch else batch).replace("\ufeff", "")
        plain = _TIME_STAMP.sub("\n", "\n" + plain)  # a stamp is found by the end before it
        lines = (_MAILED_SPACE.sub(" ", plain) if "\xa0" in plain else plain).split("\n")[1:]
        count += len(lines)
        yield [line.rstrip("\r") for line in lines] if "\r" in batch else lines
