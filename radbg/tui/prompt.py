"""The command line's editing, history and completion.

It is no Input widget, since keys that come in one burst must reach it, and then the screen, in their order.
"""

import os
from collections.abc import Callable

from radbg.debugger.answers import Spans


def _common_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (these are no paths)


class Prompt:
    def __init__(self, complete: Callable[[str], list[str]]) -> None:
        self.is_open = False
        self.history: list[str] = []
        self._complete = complete
        self._before = self._after = ""  # the caret
        self._recalled = 0
        self._choices: list[str] = []  # while Tab goes through them

    @property
    def text(self) -> str:
        return self._before + self._after

    def open(self, text: str = "") -> None:
        self.is_open, self._before, self._after = True, text, ""
        self._recalled, self._choices = len(self.history), []

    def submit(self) -> str:
        self.is_open, line = False, self.text.strip()
        if line and self.history[-1:] != [line]:
            self.history.append(line)
        return line

    def insert(self, text: str) -> None:
        self._before, self._choices = self._before + text, []

    def edit(self, key: str) -> None:
        if key in ("tab", "shift+tab"):
            self._tab(1 if key == "tab" else -1)
            return
        before, after, self._choices = self._before, self._after, []
        if key in ("up", "down"):
            self._recalled = max(0, min(self._recalled + (1 if key == "down" else -1), len(self.history)))
            self._before, self._after = [*self.history, ""][self._recalled], ""
        elif key == "backspace" and not self.text:
            self.is_open = False
        else:
            start, end = ("", before + after), (before + after, "")
            self._before, self._after = {
                "left": (before[:-1], before[-1:] + after),
                "right": (before + after[:1], after[1:]),
                "home": start,
                "ctrl+a": start,
                "end": end,
                "ctrl+e": end,
                "backspace": (before[:-1], after),
                "delete": (before, after[1:]),
                "ctrl+u": ("", after),
                "ctrl+k": (before, ""),
                "ctrl+w": (before[: before.rstrip().rfind(" ") + 1], after),
            }.get(key, (before, after))

    def _tab(self, direction: int) -> None:
        """First to what all choices start with, and then through them."""
        if self._choices:
            self._before = self._choices[(self._choices.index(self._before) + direction) % len(self._choices)]
        elif choices := self._complete(self._before):
            common = _common_start(choices)
            if len(common) > len(self._before) or len(choices) == 1:
                self._before = common
            else:
                self._before, self._choices = choices[0], choices

    def spans(self, width: int) -> Spans:
        """The line with its caret, and then the last words of what it may become."""
        choices = self._choices or self._complete(self._before)
        if self._choices:
            choices = choices[choices.index(self._before) + 1 :]
        stem = _common_start(self._choices) if self._choices else self._before
        start = stem.rfind(" ") + 1
        hint = "  ".join(choice[start:].strip() for choice in choices[:30] if choice != self._before)
        return (
            (" : ", "heading"),
            (self._before[-max(1, width - 10) :], "strong"),
            (self._after[:1] or " ", "tab"),
            (self._after[1:], "strong"),
            (f"   {hint}", "faint"),
        )
