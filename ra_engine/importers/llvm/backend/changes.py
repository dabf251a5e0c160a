"""Whether a pass changed the code, by the text alone. Most change nothing, or only claims on liveness."""

import re

from ra_engine.importers.llvm.backend.meaning import without_claims
from ra_engine.importers.llvm.log import Listing

_NO_CODE = ("DBG_", "liveins:", ";", "Function Live Ins", "#")
_DETAILS = re.compile(r"\(0x\w+\).*?(?=, %|;|$)|;.*|,? align[= ]\d+| \(\)")


class Changes:
    def __init__(self) -> None:
        self._essence: dict[str, str] = {}
        self._code: dict[int, list[str]] = {}

    def between(self, one: Listing, other: Listing) -> bool:
        if one.lines is other.lines or (
            len(one.lines) == len(other.lines) and one.lines[1:] == other.lines[1:]
        ):
            if id(one.lines) in self._code:
                self._code[id(other.lines)] = self._code[id(one.lines)]
            return False
        return self._code_of(one) != self._code_of(other)

    def _code_of(self, listing: Listing) -> list[str]:
        if id(listing.lines) not in self._code:
            known = self._essence
            texts = (
                [line.partition("\t")[2] or line for line in listing.lines]
                if listing.has_slot_indexes
                else listing.lines
            )
            essences = [known[text] if text in known else self._learn(text) for text in texts]
            self._code[id(listing.lines)] = list(filter(None, essences))
        return self._code[id(listing.lines)]

    def _learn(self, line: str) -> str:
        text = line.strip()
        if text.startswith(_NO_CODE):
            essence = ""
        elif text.startswith(("successors:", "bb.", "fi#", "cp#")):
            essence = _DETAILS.sub("", text)
        else:
            essence = without_claims(text) if line[:1].isspace() or text.startswith("%") else ""
        self._essence[line] = essence
        return essence
