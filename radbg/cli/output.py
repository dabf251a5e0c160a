"""What subcommands print: users' text made harmless, JSON, and progress on a terminal."""

import json
import os
import sys
import time
from collections.abc import Iterable
from math import inf
from typing import Self

from ra_engine.report import Report, printable

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 30
_BAR_WIDTH = 20
_ERASE_LINE = "\r\x1b[K"


def say(*lines: str) -> None:
    say_all(lines)


def say_all(lines: Iterable[str]) -> None:
    Progress.erase()
    for line in lines:
        print(printable(line))
    sys.stdout.flush()


def say_json(record: object) -> None:
    say(json.dumps(record))


def say_report(report: Report, as_json: bool) -> None:
    if as_json:
        say_json(report.as_json())
    else:
        say_all(report.lines())


def warn(message: str, *details: str) -> None:
    Progress.erase()
    print(f"radbg: {printable(message)}", *map(printable, details), sep="\n  ", file=sys.stderr)


class Progress:
    """One line on standard error while long work runs, if that is a terminal. Call it with the share done."""

    _is_drawn = False

    def __init__(self, label: str, is_logged: bool = False) -> None:
        """With `is_logged`, a file or a pipe gets a line now and then: CI ends a job that is long silent."""
        self.label = label
        self._logged_at = time.monotonic() if is_logged else inf
        self._is_wanted = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        self()
        return self

    def __exit__(self, *_: object) -> None:
        self.erase()

    def __call__(self, share: float | None = None) -> None:
        if not self._is_wanted and time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            warn(self.label if share is None else f"{share:.0%}, {self.label}")
        if not self._is_wanted or (
            Progress._is_drawn and time.monotonic() < self._drawn_at + _REDRAW_SECONDS
        ):
            return
        bar = "" if share is None else f"{'━' * round(share * _BAR_WIDTH):─<{_BAR_WIDTH}} {share:4.0%} "
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        line = f"{bar}{printable(self.label)} (Ctrl-C cancels)"[: width - 1]
        self._drawn_at, Progress._is_drawn = time.monotonic(), True
        print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)

    @classmethod
    def erase(cls) -> None:
        if cls._is_drawn:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            cls._is_drawn = False
