r"""What a container, a CI job or a mail puts before each line of a log.

No list of such prefixes would be complete. So one is learned from a line that a compiler is known to print,
and holds if the line above has one of the same shape:

    web-1  | # *** IR Dump Before Greedy ...
    web-1  | # Machine code for function f: ...      =>  a word, padding, a bar and one space
"""

import re
from collections.abc import Callable, Iterable, Iterator

_LONGEST = 240  # characters
_END = re.compile(r"(?<=[ \t>|:\]+])")
_TAG, _WORD = r"\[[^\]]*\]", r"\w+(?:[-.,/]\w+)*"
_PART = re.compile(rf"({_TAG})|({_WORD})|( +)|(.)")
_CLOSERS = ("|", "]", ":", ">")


class Prefix:
    def __init__(self, sample: str) -> None:
        """Words, numbers and [tags] vary, and so does their padding. The gap before the text does not."""
        label = sample.rstrip(" ")
        gap = len(sample) - len(label)
        parts = [
            _TAG if tag else _WORD if word else " +" if pad else re.escape(mark)
            for tag, word, pad, mark in _PART.findall(label.lstrip(" "))
        ]
        indent = " *" if label else ""
        shape = indent + "".join(parts)
        # An empty line may have lost the blanks at its end.
        bare = indent + "".join(parts[:-1] if label.endswith("\t") else parts)
        self._whole = re.compile(f"{shape} {{{gap}}}|{bare}$")
        forms = [shape, f"{bare}$"]
        if len(parts) > 1 and label.endswith(_CLOSERS):
            # A field may come and go. A line that kept its prefix would drop out of its listing unnoticed.
            closer = re.escape(label[-1])
            forms.append(f"(?={indent}{parts[0]})(?:[^{closer}]*{closer}){{{label.count(label[-1])}}}")
        self._any = re.compile(f"(?:{'|'.join(forms)}) {{0,{gap}}}")

    def begins(self, line: str) -> bool:
        return self._whole.match(line, 0, _LONGEST * 2) is not None

    def removed(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        match = self._any.match
        for number, line in lines:
            found = match(line, 0, _LONGEST * 2)
            yield number, line[found.end() :] if found else line


def find_prefix(line: str, above: str, is_known: Callable[[str], object]) -> Prefix | None:
    """The shortest after which `line` is known. `above` is the nearest line that is not empty."""
    if "\ufffd" in line or _kind(line) != _kind(above):  # which settles many lines of other files at once
        return None
    for end in _END.finditer(line, 1, _LONGEST):
        if is_known(line[end.start() :]):
            prefix = Prefix(line[: end.start()])
            if prefix.begins(above) or any(is_known(rest) for _, rest in prefix.removed([(0, above)])):
                return prefix
    return None


def _kind(line: str) -> str:
    first = line[:1]
    return " " if first.isdigit() else "a" if first.isalpha() else first
