"""An instruction's text in tones, whichever compiler printed it.

The operands tell which word is what. Where the text has only one of an operand's value and location,
the other is put beside it, and so is the source's variable:

    add.f r3.y, r2.z        =>        add.f r3.y‹%ssa_32›, r2.z‹%ssa_27›
"""

import re
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

from ra_engine.explain.source_terms import variable_of
from ra_engine.ir.code import Instruction, Role
from ra_engine.ir.source import SourceMap
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.write import brief, instruction_text
from ra_engine.trace.read_snapshot import TracedSnapshot
from radbg.debugger.answers import Span, Spans, Tone

_WORD = re.compile(r"([%$]?\w(?:[\w.$#]*\w)?(?:-[a-z]+)*(?:\[\d+(?:-\d+)?\])?)")
_REGISTER = re.compile(r"(?:\w+\.)?([A-Za-z]+)\[?(\d+)(?:-(\d+))?\]?")
_LONGEST_TEXT = 4000


@lru_cache(2048)
def highlighted(snapshot: TracedSnapshot, position: int) -> Spans:
    instruction, target = snapshot.instructions[position], snapshot.target
    text = brief(instruction_text(instruction, target).strip())
    pieces = _WORD.split(text[:_LONGEST_TEXT])
    operands = (*instruction.defs, *instruction.uses)
    names = {operand.value.name for operand in operands if operand.value}
    values = [None if word == instruction.opcode else _value_in(word, names) for word in pieces[1::2]]
    places = [*(operand.location for operand in operands if operand.location), *instruction.clobbers]
    locations = [
        None if value else _operand_location(word, gap, places, target)
        for word, gap, value in zip(pieces[1::2], pieces[2::2], values, strict=True)
    ]
    placed = [
        (operand.value.name, operand.location) for operand in operands if operand.value and operand.location
    ]
    unnamed = [(name, location) for name, location in placed if name not in values]
    unplaced = dict(placed) if instruction.text and not any(locations) else {}
    spans: list[Span] = [(pieces[0], "faint")]
    for word, value, location, gap in zip(pieces[1::2], values, locations, pieces[2::2], strict=True):
        if value:
            cut = len(value) + word.startswith("%")
            spans += [(word[:cut], "value"), (word[cut:], "faint")]
            if variable := variable_of(value, snapshot.source):
                spans += [("‹", "faint"), (variable, "note"), ("›", "faint")]
            if value in unplaced:
                spans += [("@", "faint"), (target.describe(unplaced[value]), "location")]
        elif location:
            spans += [(word, "location"), *_claim(unnamed, location, snapshot.source)]
        else:
            spans.append((word, _tone(word, instruction)))
        spans.append((gap, "faint"))
    spans.append(("…" if len(text) > _LONGEST_TEXT else "", "faint"))
    runs = groupby((span for span in spans if span[0]), key=itemgetter(1))
    return tuple([("".join([text for text, _ in run]), tone) for tone, run in runs])


def _value_in(word: str, names: set[str]) -> str | None:
    """Also where a part follows the name. A bare number is never a value."""
    if word[0].isdigit():
        return None
    name = word.removeprefix("%")
    return next((stem for stem in (name, name.partition(".")[0]) if stem in names), None)


def _operand_location(word: str, gap: str, places: list[Location], target: Target) -> Location | None:
    """A class may be spelled like a register, as in ACO's `v2: %5`."""
    if word in target.names:
        return target.names[word]
    location = _location(word, target)
    return location if location and not gap.startswith(": ") and any(map(location.overlaps, places)) else None


def _location(word: str, target: Target) -> Location | None:
    if found := _REGISTER.fullmatch(word[:40]):
        first = int(found[2])
        count = int(found[3] or first) - first + 1
        if found[1] in target.files:
            return target.register(found[1], first, count)
        for file in target.files.values():
            if file.halves == found[1]:
                return Location(file.name, first * file.size // 2, count * file.size // 2)
    return None


def _claim(unnamed: list[tuple[str, Location]], location: Location, source: SourceMap) -> list[Span]:
    for name, home in unnamed:
        if home.overlaps(location):
            unnamed.remove((name, home))
            variable = f" {variable_of(name, source) or ''}".rstrip()
            return [("‹", "faint"), (f"%{name}", "name"), (variable, "note"), ("›", "faint")]
    return []


def _tone(word: str, instruction: Instruction) -> Tone:
    if word.startswith(instruction.opcode):
        return "opcode" if instruction.role is Role.OPERATION else "move"
    return "constant" if word[0].isdigit() else "faint"
