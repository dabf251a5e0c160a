"""What a scheduler may not change: the order of effects, and of accesses that are known to share bytes.

Whether two different pointers meet is for alias analysis, whose answers no log shows.
"""

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import structs

from ra_engine.importers.llvm.backend.meaning import Meanings
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line
from ra_engine.importers.llvm.syntax import Unsupported

_ORDERED = re.compile(r"volatile|monotonic|acquire|acq_rel|seq_cst")
_UNCHANGING = re.compile(r"invariant|from (?:constant-pool|got|jump-table|%fixed-stack)")
_NOTE = re.compile(
    r"(load|store)[\w ]* \(s(\d{1,4})\) (?:from|into|on) "
    r"((?:%ir\.|%stack\.|@)[\w.$-]+)(?: ([+-]) (\d{1,9}))?[,)]"
)


class _Touch(NamedTuple):
    is_barrier: bool
    is_store: bool
    bytes_: tuple[Hashable, ...]


@lru_cache(maxsize=4096)
def _noted_bytes(memory: str) -> tuple[Hashable, ...]:
    spans = (
        (pointer, int(sign + offset or 0), int(bits) // 8)
        for _, bits, pointer, sign, offset in _NOTE.findall(memory)
    )
    return tuple((pointer, byte) for pointer, start, size in spans for byte in range(start, start + size))


def _touch(form: Form) -> _Touch | None:
    facts = form.facts
    if not form.effect and not facts.has("load"):
        return None
    memory = form.text.partition(" :: ")[2]
    is_store = facts.has("store")
    if form.is_call or facts.has("terminator") or _ORDERED.search(memory) or "[sideeffect]" in form.text:
        return _Touch(True, is_store, ())
    if form.opcode == "EH_LABEL":
        return _Touch(True, False, ())
    if not is_store and (not facts.has("load") or _UNCHANGING.search(memory) or form.is_pure):
        return None
    return _Touch(False, is_store, _noted_bytes(memory))


def _predecessors(lines: list[Line], touches: dict[int, _Touch]) -> Iterator[tuple[Line, list[Line | None]]]:
    """For each access, the last barrier above it, and the last store to each of its bytes."""
    barrier: Line | None = None
    stores: dict[Hashable, Line] = {}
    for line in lines:
        if touch := touches.get(line.id):
            yield line, [barrier, *map(stores.get, touch.bytes_)]
            if touch.is_barrier:
                barrier = line
            elif touch.is_store:
                stores.update(dict.fromkeys(touch.bytes_, line))


def _are_apart(line: Line, other: Line, meanings: Meanings) -> bool:
    """The parts of a split access may all carry the note of the whole. Their offsets tell them apart."""
    parsed = [meanings.parsed(own.form.key or own.form.text) for own in (line, other)]
    if (frame := meanings.idioms.frame) is None:
        if parsed[0].operands.words == parsed[1].operands.words:
            return False
        raise Unsupported(
            f"whether this accesses the bytes that line {other.number} does is unknown", line.number
        )
    one, two = (frame.access(own.statement.opcode, own.words, own.operands.facts.record) for own in parsed)
    if not (one and two and one.size and two.size and one.base == two.base):
        return False
    return one.offset + one.size <= two.offset or two.offset + two.size <= one.offset


def mark_forbidden_order(models: list[Line], lines: list[Line], meanings: Meanings) -> None:
    """The first instruction of a block that passed one which it may not pass says so in its signature."""
    present = {line.id: line for line in lines if line.form.signature}
    touches = {model.id: touch for model in models if model.id in present and (touch := _touch(model.form))}
    if list(touches) == [line.id for line in lines if line.id in touches]:
        return
    wanted = {line.id: above for line, above in _predecessors(models, touches)}
    position = {line.id: at for at, line in enumerate(lines)}
    for line, above in _predecessors(lines, touches):
        for rank, (old, new) in enumerate(zip(wanted[line.id], above, strict=True)):
            if (old and old.id) == (new and new.id):
                continue
            has_risen = old is not None and position[old.id] > position[line.id]
            other = present[old.id] if old and has_risen else new
            assert other
            if rank and _are_apart(line, other, meanings):
                continue
            passed = f"{'above' if has_risen else 'below'} the {other.form.opcode} of line {other.number}"
            touch = touches[line.id]
            if rank == 0 and not (touch.is_barrier or touch.is_store):
                raise Unsupported(
                    f"this load has moved {passed}, which only constant memory allows", line.number
                )
            why = "which keeps accesses in order" if rank == 0 else "which stores to the same bytes"
            line.form = structs.replace(
                line.form, signature=(*line.form.signature, f"moved {passed}, {why},")
            )
            return
