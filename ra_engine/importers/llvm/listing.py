"""A listing's blocks and lines."""

import re
from collections.abc import Callable

from msgspec import Struct

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.log import Listing
from ra_engine.importers.llvm.syntax import Unsupported

_ATTRIBUTE = (
    r"%ir-block|[a-z-]*address-taken|landing-pad|inlineasm-br|eh[a-z]+-entry|align|bb[a-z_]+|call-frame"
)
_BLOCK = re.compile(rf"(bb\.\d+)(?:\.(.*?))?(?: \(((?:{_ATTRIBUTE}).*)\))?:")  # a name may hold anything
_ALIGNMENT = re.compile(r", align=\d+")
_NOT_CODE = ("DBG_", "liveins:", ";", "successors:", "}")
_SCALABLE_STACKS = ("2", "4")  # the stack ids of vectors and of predicates


class Line(Struct, gc=False):
    """An instruction in a listing. Pairing fills in the rest."""

    form: Form
    number: int
    index: str  # LLVM's slot index, where it prints one
    id: int = -1
    model: Form | None = None  # the reference's operation that this one is, or rematerializes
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
    pattern = r"\s*fi#(\d{1,9}): (?:id=(\d+) ?)?(?:size=(\d{1,18})|(variable sized))?"
    return {
        found[1]: FrameObject(int(found[3] or 0), found[2] in _SCALABLE_STACKS, bool(found[4]))
        for found in _header(listing, pattern)
    }


def constant_pool(listing: Listing) -> dict[str, str]:
    return {f"%const.{found[1]}": found[2] for found in _header(listing, r"\s*cp#(\d+): (.*), align=")}


def declarations(listing: Listing) -> list[str]:
    """What symbols such as %const.0 stand for. Their alignment may rise."""
    return [_ALIGNMENT.sub("", found[1]) for found in _header(listing, r"\s*((?:fi#|cp#|%jump-table\.).*)")]


def _header(listing: Listing, pattern: str) -> list[re.Match[str]]:
    matches = []
    for line in listing.lines:
        if found := re.match(pattern, line):
            matches.append(found)
        elif "bb." in line and re.match(r"(?:\d+B)?\s*bb\.\d", line):
            break
    return matches


def blocks_of(listing: Listing, known: dict[str, Form], read: Callable[[str], Form]) -> list[ListedBlock]:
    """`read` is given the texts that `known` lacks."""
    blocks: list[ListedBlock] = []
    lines: list[Line] = []
    for number, raw in enumerate(listing.lines, listing.first_line):
        index, _, text = raw.partition("B")
        if not index.isdigit():
            index, text = "", raw
        text = text.strip()
        if form := known.get(text):
            lines.append(Line(form, number, index))
        elif text.startswith("bb.") and (header := _BLOCK.fullmatch(text)):
            lines = []
            attributes = [f"%ir-block.{header[2]}"] if header[2] else []
            blocks.append(
                ListedBlock(header[1], number, attributes + (header[3] or "").split(", "), [], lines)
            )
        elif not blocks or not text or not (index or raw[0].isspace()):
            continue  # the header, or another program's output
        elif text.startswith("successors:"):
            blocks[-1].successors = re.findall(r"%(bb\.\d+)", text.partition(";")[0])
        elif not text.startswith(_NOT_CODE):
            try:
                lines.append(Line(read(text), number, index))
            except Unsupported as error:
                error.line = number
                raise
    return blocks
