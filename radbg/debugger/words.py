"""Commands' arguments: words as a shell splits them, numbers, values and locations."""

import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from os.path import expanduser

from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.parse_target import location_from_text
from radbg.debugger.state import Subject

_NAMES_SHOWN = 20
_PART = re.compile(r"(.+)\[([0-9]{1,6}):([0-9]{1,6})\]")


def split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise InputError("a quotation is not closed") from None


def quote(word: str) -> str:
    return word if word and not set(word) & set(" \t'\"\\") else shlex.quote(word)


def phrase(text: str) -> str:
    """A name that needs no quotes around its spaces, for nothing follows it."""
    return " ".join(split(text))


def expanded(name: str) -> str:
    """A path with `~` spelled out."""
    return expanduser(name)  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def is_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= 18


def index_in(word: str, count: int) -> int | None:
    """`#3` is an index, whatever things are called."""
    return int(word[1:]) if word[:1] == "#" and is_number(word[1:]) and int(word[1:]) < count else None


def number(word: str, what: str) -> int:
    if not is_number(word):
        raise InputError(f"{what} must be a number, not {word!r}")
    return int(word)


def no_arguments(text: str) -> None:
    if text:
        raise InputError(f"this command takes no arguments, but got {text!r}")


def unknown(noun: str, word: str, known: Iterable[str], advice: str = "") -> InputError:
    """`advice` is for where no name is close, and there are too many to list."""
    names = list(islice(known, 1000))
    if close := get_close_matches(word, names, 1, 0.7):
        return InputError(f"there is no {noun} {word!r}; did you mean {close[0]}?")
    if 0 < len(names) <= _NAMES_SHOWN:
        advice = f"there are {', '.join(names)}"
    return InputError(f"there is no {noun} {word!r}{'; ' * bool(advice)}{advice}")


def location_named(word: str, target: Target) -> Location | None:
    """As the compiler or `Target.describe` spells it; by number, unless the compiler counts otherwise."""
    start, dots, end = word.partition("..")
    if dots:
        first, last = location_named(start, target), location_named(end, target)
        is_run = first and last and first.file == last.file and first.start < last.end
        return (
            Location(first.file, first.start, last.end - first.start) if first and last and is_run else None
        )
    if named := target.names.get(word) or target.names.get(f"${word}"):
        return named
    # ir3's r1 is r1.x to r1.w.
    if components := sorted(place for name, place in target.names.items() if name.startswith(f"{word}.")):
        return Location(components[0].file, components[0].start, components[-1].end - components[0].start)
    if (part := _PART.fullmatch(word)) and (whole := target.names.get(part[1])):
        offset, size = int(part[2]), int(part[3]) - int(part[2])
        return whole.part(offset, size) if 0 < size <= whole.size - offset else None
    try:
        location = location_from_text(word, target)
    except InputError:
        return None
    is_misleading = _counts_otherwise(target, location.file) and target.describe(location) != word
    return None if is_misleading else location


def _counts_otherwise(target: Target, file: str) -> bool:
    """Whether the compiler has an `r5` that is not the file's register 5, as ir3 and AVR have."""
    size, pattern = target.files[file].size, re.compile(rf"\$?{re.escape(file)}([0-9]+)(\.[xyzw])?")
    numbered = (
        (pattern.fullmatch(name), place) for name, place in target.names.items() if place.file == file
    )
    return any(found and (found[2] or int(found[1]) != place.start // size) for found, place in numbered)


def subject_name(about: Subject, target: Target) -> str:
    return target.describe(about.location) if about.location and about.value is None else f"%{about.value}"
