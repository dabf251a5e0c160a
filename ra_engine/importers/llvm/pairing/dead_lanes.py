"""Parts of a use that were undefined until the coalescer made them look defined.

    %1 = COPY $q0                                %2 = COPY $q0
    undef %2.ssub_0 = COPY %1.ssub_0      =>     use %2
    use %2

LLVM remembers that the use needs one lane, and may give the others' registers to another value. No later
listing shows that, so it is taken from the one before the coalescer. A set of bytes is an integer here.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from msgspec import structs

from ra_engine.importers.llvm.forms import Form, part_of
from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.ir.code import OPERATION, Block, Instruction, Operand, Value

_MOST_SWEEPS = 8

Needs = dict[int, int]  # by the index of a use that is defined only in part, those bytes


class DeadLanes:
    def __init__(self, before: list[ListedBlock], after: list[ListedBlock]) -> None:
        """Slot indexes pair the coalescer's listings. The scheduler then moves lines within blocks."""
        defined = _defined_uses(before)
        earlier = {line.index: line.form for block in before for line in block.lines if line.index}
        pairs = [
            (
                block.name,
                line,
                old if (old := earlier.get(line.index)) and _is_alike(old, line.form) else None,
            )
            for block in after
            for line in block.lines
        ]
        commuted = _named_in_two_ways([(old, line.form) for _, line, old in pairs if old])
        self._needed: dict[Hashable, int] = defaultdict(int)
        for block, line, old in pairs:
            is_known = old is not None and not any(
                use.value and use.value.name in commuted for use in old.uses
            )
            for index, use in enumerate(line.form.uses):
                if use.value:
                    needed = defined[line.index][index] if is_known else _all(use.size)
                    self._needed[_key(block, line.form, use)] |= needed

    def needs_in(self, reference: list[ListedBlock]) -> dict[int, Needs]:
        """By the ids of its lines."""
        found: dict[int, Needs] = defaultdict(dict)
        for block in reference:
            for line in block.lines:
                for index, use in enumerate(line.form.uses):
                    needed = self._needed.get(_key(block.name, line.form, use))
                    if needed and needed != _all(use.size) and not use.undefined:
                        found[line.id][index] = needed
        return found


def has_parts(blocks: list[ListedBlock]) -> bool:
    """Whether any value is defined in part."""
    results = (line.form.defs for block in blocks for line in block.lines if line.form.defs)
    return any(
        (value := defs[0].value) and sum([part.size for part in defs if part.value is value]) < value.size
        for defs in results
    )


def narrowed(
    code: dict[int, Instruction], needs: Mapping[int, Needs], is_reference: bool
) -> dict[int, Instruction]:
    """An operation's use keeps its constraints, and its needed parts follow the last. A move is cut up."""
    changed = {}
    for number, needed in needs.items():
        instruction = code.get(number)
        if instruction is None or max(needed) >= len(instruction.uses):
            continue
        if instruction.role is OPERATION:
            changed[number] = _narrowed_operation(instruction, needed)
        elif is_reference:
            changed[number] = _narrowed_move(instruction, needed)
    return code | changed if changed else code


def narrowed_blocks(
    blocks: tuple[Block, ...], needs: Mapping[int, Needs], is_reference: bool
) -> tuple[Block, ...]:
    if not needs:
        return blocks
    code = narrowed({own.id: own for block in blocks for own in block.instructions}, needs, is_reference)
    return tuple(
        structs.replace(block, instructions=tuple(code[own.id] for own in block.instructions))
        for block in blocks
    )


def _narrowed_operation(operation: Instruction, needs: Needs) -> Instruction:
    uses = list(operation.uses)
    for index, needed in needs.items():
        whole = structs.replace(uses[index], tied=None, fixed=None)
        uses[index] = structs.replace(uses[index], undefined=True)
        uses += [part_of(whole, at, size) for at, size, is_needed in _runs(needed, whole.size) if is_needed]
    return structs.replace(operation, uses=tuple(uses))


def _narrowed_move(move: Instruction, needs: Needs) -> Instruction:
    defs: list[Operand] = []
    uses: list[Operand] = []
    for index, (result, source) in enumerate(zip(move.defs, move.uses, strict=True)):
        if index not in needs or result.size != source.size:
            defs.append(result)
            uses.append(source)
            continue
        for at, size, is_needed in _runs(needs[index], source.size):
            defs.append(structs.replace(part_of(result, at, size), undefined=result.undefined and not at))
            uses.append(part_of(source, at, size) if is_needed else Operand(size, undefined=True))
    return structs.replace(move, defs=tuple(defs), uses=tuple(uses))


def _runs(bytes_: int, size: int) -> Iterator[tuple[int, int, bool]]:
    for run in re.finditer("0+|1+", f"{bytes_:0{size}b}"[::-1][:size]):
        yield run.start(), len(run[0]), run[0][0] == "1"


def _all(size: int) -> int:
    return (1 << size) - 1


def _key(block: str, form: Form, use: Operand) -> Hashable:
    """Lines that it cannot tell apart need all that any of them needs."""
    return block, form.key or form.opcode, use.value and use.value.name, use.offset, use.size


def _is_alike(old: Form, new: Form) -> bool:
    return old.opcode == new.opcode and [use.size for use in old.uses] == [use.size for use in new.uses]


def _named_in_two_ways(pairs: list[tuple[Form, Form]]) -> set[str]:
    """The coalescer may commute an instruction. Then one of its inputs seems to have become two registers."""
    names: dict[str, set[str]] = defaultdict(set)
    for old, new in pairs:
        for was, now in (*zip(old.defs, new.defs, strict=False), *zip(old.uses, new.uses, strict=True)):
            if was.value and now.value and not was.undefined:
                names[was.value.name].add(now.value.name)
    return {name for name, later in names.items() if len(later) > 1}


def _defined_uses(blocks: list[ListedBlock]) -> dict[str, list[int]]:
    """By slot index, the bytes of each use that may be defined. Any write may reach any block."""
    ever: dict[str, int] = {}
    for _ in range(_MOST_SWEEPS):
        before, defined = dict(ever), {}
        for block in blocks:
            now: dict[str, int] = {}
            for line in block.lines:
                defined[line.index] = _step(line.form, now, ever)
        if ever == before:
            return defined
    return {
        line.index: [_all(use.size) for use in line.form.uses] for block in blocks for line in block.lines
    }


def _step(form: Form, now: dict[str, int], ever: dict[str, int]) -> list[int]:
    def defined(value: Value) -> int:
        return now.get(value.name, ever.get(value.name, 0))

    read = [
        0 if use.undefined else _all(use.size) & (defined(use.value) >> use.offset if use.value else -1)
        for use in form.uses
    ]
    for index, result in enumerate(form.defs):
        if value := result.value:
            is_plain_move = form.role is not OPERATION and form.uses[index].size == result.size
            kept = 0 if result.undefined else defined(value) & ~(_all(result.size) << result.offset)
            now[value.name] = kept | (read[index] if is_plain_move else _all(result.size)) << result.offset
            ever[value.name] = ever.get(value.name, 0) | now[value.name]
    return read
