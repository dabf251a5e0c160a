"""ssa.html, in which one line of the file is the whole column of a pass, as the lines of a text listing."""

import re
from collections.abc import Iterator
from html import unescape

from ra_engine.importers.common.listings import Line

_COLUMN = re.compile(r'<td id="([^"]*)-exp" class="hash-')
_TITLE = re.compile(r"<h1>(.*?)(?:,\d)?</h1>")  # a function is named with its ABI
_FILE = re.compile(r"<strong>([^<]*)</strong>")
_MARKUP = re.compile(r"<button.*?</button>|<[^>]*>")
_POSITION = r"\((?:[+-]?\d+|\?)\)"
_VALUE = re.compile(rf"(v\d+) ({_POSITION}) (= .*)")
_BLOCK = re.compile(r"b\d+:.*")
_VARIABLE = re.compile(r"(name .*): ([v\d ]*)")
_TRAILING_POSITION = re.compile(rf" {_POSITION}$")


def title(line: str) -> str | None:
    found = _TITLE.search(line)
    return unescape(found[1]) if found else None


def source_file(line: str) -> str | None:
    """The first column shows the function's source, and then that of what it inlines."""
    found = _FILE.search(line) if 'id="sources-exp"' in line[:256] else None
    return unescape(found[1]) if found else None


def passes_of(line: str) -> list[str] | None:
    """Of a column. A pass that changes nothing shares the next one's."""
    found = _COLUMN.search(line, 0, 4096)
    return found[1].split("--+--") if found else None


def listing_lines(column: str, number: int) -> Iterator[Line]:
    for item in column.split("<li")[1:]:
        text = unescape(_MARKUP.sub("", f"<li{item}")).strip().replace("←", "<-").replace("→", "->")
        if found := _VALUE.fullmatch(text):
            yield number, f"    {found[2]} {found[1]} {found[3]}"
        elif _BLOCK.fullmatch(text):
            yield number, f"  {text}"
        elif found := _VARIABLE.fullmatch(text if " v" in text else f"{text} "):
            yield number, f"{found[1]}: [{found[2]}]"
        elif text:
            yield number, f"    {_TRAILING_POSITION.sub('', text)}"
