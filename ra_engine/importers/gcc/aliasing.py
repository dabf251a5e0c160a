"""Whether a load or store may pass other instructions. LRA reads a value from its home in memory later
than the program did, and writes it there sooner."""

from collections.abc import Iterable
from enum import IntEnum

from ra_engine.importers.gcc.constants import Step, evaluate
from ra_engine.importers.gcc.rtl import Const, Mem, Node, Op, is_op, parts_of_set, walk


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
    if other.is_readonly:
        return Conflict.NONE
    (base, start), (other_base, other_start) = _address(one, its_step), _address(other, other_step)
    if base == other_base and one.size and other.size and one.segment == other.segment:
        if start >= other_start + other.size or other_start >= start + one.size:
            return Conflict.NONE
        return Conflict.CERTAIN if isinstance(base, str) else Conflict.POSSIBLE
    if isinstance(base, str) and isinstance(other_base, str) and base != other_base:
        is_anchored = "LANCHOR" in base + other_base and "@" not in (base[0], other_base[0])
        return Conflict.POSSIBLE if is_anchored else Conflict.NONE
    is_another_type = one.alias_set != other.alias_set and one.alias_set and other.alias_set
    return Conflict.NONE if is_another_type else Conflict.POSSIBLE


def _address(memory: Mem, step: Step) -> tuple[Node | str | None, int]:
    address = memory.address
    if value := evaluate(address, step.known.get):
        return value.base, value.offset
    if type(address) is Op and is_op(address, "plus") and type(offset := address.operands[1]) is Const:
        return (address.operands[0], offset.offset) if offset.base is None else (address, 0)
    return address, 0
