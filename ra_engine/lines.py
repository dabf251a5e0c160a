"""A text file's lines as their author meant them, whatever editor, terminal or CI job they went through."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from ra_engine.ir.errors import InputError

MAX_LINE_LENGTH = 1 << 22  # characters

_BATCH = 1 << 17  # characters cleaned at a time, which is far quicker than line by line
_ESCAPE = re.compile(r"\x1b(?:\[[0-9;:?]{0,64}[A-Za-z]|\([A-Z])")
_CLOCK = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_GITLAB_STREAM = r"(?: \d\d[OE])?"
_TIME_STAMP = re.compile(rf"\n(?=[\d\[])(?:{_CLOCK}{_GITLAB_STREAM}:?|\[{_CLOCK}\]:?|\[ *\d+\.\d+\])[ \t]?")


def clean_lines(stream: IO[bytes]) -> Iterator[str]:
    """Lines without their ends, byte-order marks, colour codes and time stamps. None is added or lost."""
    return chain.from_iterable(_batches(stream))


def _batches(stream: IO[bytes]) -> Iterator[list[str]]:
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="replace", newline="\n")
    count = 0
    while batch := text.read(_BATCH):
        if not batch.endswith("\n"):
            batch += text.readline(MAX_LINE_LENGTH + 1)
        batch = batch.removesuffix("\n")
        if len(batch) - batch.rfind("\n") - 1 > MAX_LINE_LENGTH:
            line = count + batch.count("\n") + 1
            raise InputError(f"this line is over the limit of {MAX_LINE_LENGTH:,} characters", line)
        plain = _ESCAPE.sub("", batch).replace("\ufeff", "")
        lines = _TIME_STAMP.sub("\n", "\n" + plain).split("\n")[1:]  # a stamp is found by the end before it
        count += len(lines)
        yield [line.rstrip("\r") for line in lines] if "\r" in batch else lines
