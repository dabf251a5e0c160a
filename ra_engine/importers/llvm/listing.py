"""A listing's blocks and lines."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.log import Listing
from ra_engine.importers.llvm.syntax import Unsupported

_ATTRIBUTE = (
    r"%ir-block|[a-z-]*address-taken|landing-pad|inlineasm-br|eh[a-z]+-entry|align|bb[a-z_]+|call-frame"
)
_BLOCK = re.compile(rf"(bb\.\d+)(?:\.(.*?))?(?: \(((?:{_ATTRIBUTE}).*)\))?:")  # a name may hold anything
_ALIGNMENT = re.compile(r", align=\d+")
_FIRST_BLOCK = re.compile(r"(?:\d+B)?\s*bb\.\d")
_SUCCESSOR = re.compile(r"%(bb\.\d+)")
_FRAME_OBJECT = re.compile(r"\s*fi#(\d{1,9}): (?:id=(\d+) ?)?(?:size=(\d{1,18})|(variable sized))?")
_POOL_ENTRY = re.compile(r"\s*cp#(\d+): (.*), align=")
_DECLARATION = re.compile(r"\s*((?:fi#|cp#|%jump-table\.).*)")
_SURELY_NOT_CODE = ("\t; ", "\t  liveins:", "\t  DBG_")
_NOT_CODE = ("bb.", "DBG_", "liveins:", ";", "successors:", "}")
_SCALABLE_STACKS = ("2", "4")  # the stack ids of vectors and of predicates


class Line(Struct, gc=False):
    """An instruction in a listing. Pairing fills in the rest."""

    form: Form
    number: int
    index: str  # LLVM's slot index, where it prints one
    id: int = -1
    model: Form | None = None  # the reference's operation that this one is, or rematerializes
    earlier: Form | None = None  # itself in the listing before
    origin: int | None = None  # that operation's id, if this one rematerializes it
    unchecked: str | None = None  # why it cannot be judged where it stands


class ListedBlock(Struct):
    name: str
    number: int
    attributes: list[str]  # its name in the IR comes first
    successors: list[str]
    lines: list[Line]


class FrameObject(Struct, frozen=True, gc=False):
    size: int  # 0 once it is dead
    is_scalable: bool  # its size counts in the shortest vectors that the machine may have
    is_dynamic: bool


def frame_objects(listing: Listing) -> dict[str, FrameObject]:
    """By number. Fixed objects, such as incoming arguments, are left out."""
    return {
        found[1]: FrameObject(int(found[3] or 0), found[2] in _SCALABLE_STACKS, bool(found[4]))
        for found in _header(listing, _FRAME_OBJECT)
    }


def constant_pool(listing: Listing) -> dict[str, str]:
    return {f"%const.{found[1]}": found[2] for found in _header(listing, _POOL_ENTRY)}


def declarations(listing: Listing) -> list[str]:
    """What symbols such as %const.0 stand for. Their alignment may rise."""
    return [_ALIGNMENT.sub("", found[1]) for found in _header(listing, _DECLARATION)]


def _header(listing: Listing, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    return filter(None, map(pattern.match, takewhile(_is_above_code, listing.lines)))


def _is_above_code(line: str) -> bool:
    return "bb." not in line or not _FIRST_BLOCK.match(line)


def blocks_of(listing: Listing, known: dict[str, Form], read: Callable[[str], Form]) -> list[ListedBlock]:
    """`read` is given the texts that `known` lacks."""
    blocks: list[ListedBlock] = []
    lines: list[Line] = []
    for number, raw in enumerate(listing.lines, listing.first_line):
        index, _, text = raw.partition("B\t  ")  # as LLVM prints an instruction with its slot index
        if form := known.get(text):
            lines.append(Line(form, number, index))
            continue
        if not text or not index.isdigit():
            if raw.startswith(_SURELY_NOT_CODE) or not raw:
                continue
            index, _, text = raw.partition("B")
            if not index.isdigit():
                index, text = "", raw
        text = text.strip()
        if not text.startswith(_NOT_CODE):
            if (
                blocks and text and (index or raw[0].isspace())
            ):  # not the header, nor another program's output
                try:
                    lines.append(Line(known.get(text) or read(text), number, index))
                except Unsupported as error:
                    error.line = number
                    raise
        elif text[0] == "b":
            text, _, implied = text.partition(" successors:")  # of .mir text, which need not list them
            if header := _block_header(text):
                lines = []
                blocks.append(
                    ListedBlock(header[0], number, list(header[1]), _SUCCESSOR.findall(implied), lines)
                )
            elif blocks and (index or raw[0].isspace()):
                raise Unsupported("this is no block's heading", number)
        elif text[0] == "s" and blocks and raw[0].isspace():
            blocks[-1].successors = _SUCCESSOR.findall(text.partition(";")[0])
    return blocks


@lru_cache(maxsize=1 << 12)
def _block_header(text: str) -> tuple[str, tuple[str, ...]] | None:
    header = _BLOCK.fullmatch(text)
    if header is None:
        return None
    own_name = [f"%ir-block.{header[2]}"] if header[2] else []
    return header[1], (*own_name, *(header[3] or "").split(", "))
