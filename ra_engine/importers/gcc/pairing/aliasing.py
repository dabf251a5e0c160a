"""Whether a load or store may pass other instructions. LRA reads a value from its home in memory later
than the program did, and writes it there sooner."""

from collections.abc import Iterable
from enum import IntEnum

from ra_engine.importers.gcc.constants import Step, evaluate
from ra_engine.importers.gcc.rtl.nodes import Mem, parts_of_set, walk


class Conflict(IntEnum):
    NONE = 0
    POSSIBLE = 1
    CERTAIN = 2


def conflict_with(access: Mem, own: Step, passed: Iterable[Step], is_store: bool) -> Conflict:
    if access.is_readonly:
        return Conflict.NONE
    worst = Conflict.NONE
    for step in passed:
        if step.insn.kind == "call_insn":  # /u and /i mark those that write no memory
            is_harmless = "u" in step.insn.flags or ("i" in step.insn.flags and not is_store)
            worst = max(worst, Conflict.NONE if is_harmless else Conflict.POSSIBLE)
            continue
        written = [parts[0] for parts in map(parts_of_set, step.body) if parts]
        touched = [node for element in step.body for node in walk(element)] if is_store else written
        for other in (*touched, *step.clobbers):
            if type(other) is Mem and step is not own:
                worst = max(worst, _conflict(access, own, other, step))
    return worst


def _conflict(one: Mem, its_step: Step, other: Mem, other_step: Step) -> Conflict:
    """Only known addresses tell. Alias sets do not, for the log does not say which include which."""
    if other.is_readonly:
        return Conflict.NONE
    ours, theirs = evaluate(one.address, its_step.known.get), evaluate(other.address, other_step.known.get)
    if not (ours and ours.base and theirs and theirs.base):
        return Conflict.POSSIBLE
    if ours.base != theirs.base:
        is_anchored = "LANCHOR" in ours.base + theirs.base and "@" not in (ours.base[0], theirs.base[0])
        return Conflict.POSSIBLE if is_anchored else Conflict.NONE
    if not one.size or not other.size or one.segment != other.segment:
        return Conflict.POSSIBLE
    is_apart = ours.offset >= theirs.offset + other.size or theirs.offset >= ours.offset + one.size
    return Conflict.NONE if is_apart else Conflict.CERTAIN
