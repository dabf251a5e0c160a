"""What each reload should deliver, worked out from the listing after instruction selection.

ACO lists nothing just before it spills, and the spiller renumbers every value. But if the optimizer is
off, the operations are still those that were selected, in their order. The reference is then the spilled
listing, with their operands named as they were selected, and with the selected phis and moves:

    selected              spilled                    reference
    %1 = v_add ...        %7 = v_add ...             %7 = v_add ...
                          spill %7; %9 = reload
    v_mul %1              v_mul %9                   v_mul %7

What was added since selection, such as the code for exec, keeps its operands and their spill code.
"""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator
from dataclasses import replace

from msgspec import structs

from ra_engine.importers.common.slot_flow import MemoryPhi, SlotFlow, Store
from ra_engine.ir.cfg import Flows, reachable
from ra_engine.ir.code import OPERATION, PHI, Block, Instruction, Operand, Role, Value
from ra_engine.ir.matching import Matching
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target, align_up

NAME = "Before Spilling"
# Lowering adds operations on lane masks and on the scratch address, and replaces pseudo-instructions.
_LOWERED = re.compile(r"p_|s_(and|or|xor|not|wqm|cselect|cmp|mov|add|endpgm|sendmsg|nop|load_dwordx2)")
_PREFIX = "selected."


def before_spilling(
    selected: Snapshot, spilled: Snapshot, target: Target, ids: Iterator[int], has_boolean_phis: bool
) -> tuple[Snapshot, Snapshot] | None:
    """The reference, and `spilled` as checked against it. None unless the two listings line up."""
    partners = _partners(selected, spilled)
    if partners is None:
        return None
    naming = _Naming(selected, spilled, partners, has_boolean_phis)
    pairs = zip(selected.blocks, spilled.blocks, strict=True)
    reference = replace(spilled, name=NAME, blocks=tuple(naming.block(*pair, ids) for pair in pairs))
    needed = _needed(reference, target)
    blocks = tuple(_pruned(block, needed, ids) for block in reference.blocks)
    checked = tuple(_with_followed_reloads(block, needed) for block in spilled.blocks)
    return replace(reference, blocks=blocks), replace(spilled, blocks=checked, reference=NAME)


def _partners(selected: Snapshot, spilled: Snapshot) -> dict[int, Instruction] | None:
    """By the selected operation's line. A kind of which a block has gained or lost some is left out."""
    if [block.name for block in selected.blocks] != [block.name for block in spilled.blocks]:
        return None
    partners: dict[int, Instruction] = {}
    for ours, theirs in zip(selected.blocks, spilled.blocks, strict=True):
        if _unlowered(ours) != _unlowered(theirs):
            return None
        matching = Matching(ours.instructions, theirs.instructions)
        matching.pair_balanced(_operation_key)
        if any(match.is_moved for match in matching.matches()):
            return None
        partners.update((early.line or 0, late) for early, late in matching.pairs())
    return partners


def _unlowered(block: Block) -> list[Hashable]:
    kept = (instruction for instruction in block.instructions if not _LOWERED.match(instruction.opcode))
    return list(filter(None, map(_operation_key, kept)))


def _operation_key(instruction: Instruction) -> Hashable:
    """None for moves, and for the constants that the spiller may compute anew."""
    if instruction.role is not OPERATION:
        return None
    if instruction.opcode == "p_startpgm":
        return instruction.opcode
    if (
        instruction.defs
        and not any(use.value or use.location for use in instruction.uses)
        and "mov" in instruction.opcode
    ):
        return None
    operands = (
        (use.value.cls == "v", align_up(use.size, 4)) if use.value else use.constant  # GFX7 widens bytes
        for use in instruction.uses
        if use.constant is not None or (use.value and use.value.cls != "lv")
    )
    # Mesa 26 drops that attribute once it has placed the code for exec.
    return instruction.opcode, *instruction.attributes.replace("disable_wqm", "").split(), *operands


class _Naming:
    """Gives each selected value its name in the reference, where it can be followed."""

    def __init__(
        self, selected: Snapshot, spilled: Snapshot, partners: dict[int, Instruction], has_boolean_phis: bool
    ) -> None:
        self._partners, self._flows = partners, Flows(spilled.blocks)
        self._values: dict[str, tuple[Value, str]] = {}  # with the block that defines it
        readers: dict[str, list[str]] = defaultdict(list)
        lost = []
        for block in selected.blocks:
            for instruction in block.instructions:
                self._name_results(instruction, block.name, has_boolean_phis)
        for block in selected.blocks:
            for move in (move for move in block.instructions if move.role is not OPERATION):
                results = [result.value.name for result in move.defs if result.value]
                for index, use in enumerate(move.uses):
                    if use.value:
                        readers[use.value.name] += results
                    where = move.sources[index] if move.role is PHI else block.name
                    if (use.value or use.location) and self._renamed(use, where) is None:
                        lost += results
        for name in reachable(lost, readers.__getitem__):
            self._values.pop(name, None)

    def _name_results(self, instruction: Instruction, block: str, has_boolean_phis: bool) -> None:
        partner = self._partners.get(instruction.line or 0)
        for index, result in enumerate(instruction.defs):
            value = result.value
            if value and partner and index < len(partner.defs):
                late = partner.defs[index].value
                if late and late.size == value.size:
                    self._values[value.name] = late, block
            elif value and instruction.role is not OPERATION and value.cls != "lv":
                # A scalar phi is lowered to other code where lanes part, or if it may be a lane mask.
                is_uniform = (
                    has_boolean_phis
                    and instruction.opcode == "p_phi"
                    and set(instruction.sources) == set(self._flows.physical.predecessors[block])
                )
                if value.cls == "v" or instruction.role is not PHI or is_uniform:
                    cls = "v" if value.cls == "v" else "s"
                    self._values[value.name] = Value(_PREFIX + value.name, cls, value.size), block

    def _renamed(self, operand: Operand, block: str) -> Operand | None:
        """Where its definition does not dominate it, ACO has since repaired it with phis of its own."""
        value, home = self._values.get(operand.value.name if operand.value else "", (None, block))
        if value is None or not self._flows.along(value.cls != "v").dominates(home, block):
            return None
        return structs.replace(operand, value=value)

    def block(self, selected: Block, spilled: Block, ids: Iterator[int]) -> Block:
        """A selected move comes to stand before the next paired operation, or at the block's end."""
        phis: list[Instruction] = []
        moves: list[Instruction] = []
        renamed: dict[int, list[Instruction]] = {}
        for instruction in selected.instructions:
            if partner := self._partners.get(instruction.line or 0):
                renamed[partner.id], moves = (
                    [*moves, self._operation(instruction, partner, selected.name)],
                    [],
                )
            elif instruction.role is not OPERATION and (
                move := self._move(instruction, selected.name, next(ids))
            ):
                (phis if move.role is PHI else moves).append(move)
        code = [new for old in spilled.instructions for new in renamed.get(old.id, (old,))]
        end = len(code) - bool(code and code[-1].branch)
        edges = tuple(structs.replace(edge, copies_before=None) for edge in spilled.successors)
        return structs.replace(
            spilled, instructions=(*phis, *code[:end], *moves, *code[end:]), successors=edges
        )

    def _operation(self, selected: Instruction, spilled: Instruction, block: str) -> Instruction:
        uses = list(spilled.uses)
        for index, (early, late) in enumerate(zip(selected.uses, spilled.uses, strict=False)):
            if (
                late.value
                and (named := self._renamed(early, block))
                and named.value
                and named.size == late.size
            ):
                uses[index] = structs.replace(late, value=named.value)
        return (
            spilled if tuple(uses) == spilled.uses else structs.replace(spilled, uses=tuple(uses), text=None)
        )

    def _move(self, move: Instruction, block: str, number: int) -> Instruction | None:
        defs = [self._renamed(result, block) for result in move.defs]
        if None in defs:
            return None
        blocks = move.sources or [block] * len(move.uses)
        uses = [self._renamed(use, where) or use for use, where in zip(move.uses, blocks, strict=True)]
        return structs.replace(move, id=number, defs=tuple(defs), uses=tuple(uses), text=None, line=None)


def _needed(reference: Snapshot, target: Target) -> Container[object]:
    """The ids of the operations, and of the moves that they depend on. Few reloads are among those."""
    code = list(reference.instructions())
    makers = {result.value.name: move for move in code for result in move.defs if result.value}
    contents = {load.instruction.id: load.content for load in SlotFlow(reference, target).loads}
    by_id = {instruction.id: instruction for instruction in code}

    def suppliers(node: int | Store | MemoryPhi | None) -> list[int | Store | MemoryPhi | None]:
        if isinstance(node, int):
            names = (use.value.name for use in by_id[node].uses if use.value)
            return [contents.get(node), *(makers[name].id for name in names if name in makers)]
        if isinstance(node, MemoryPhi):
            return list(node.sources.values())
        return [node.instruction.id] if node else []

    roots = (instruction.id for instruction in code if instruction.role is OPERATION or instruction.effect)
    return reachable(roots, suppliers)


def _pruned(block: Block, needed: Container[object], ids: Iterator[int]) -> Block:
    """The spiller's phis get no partners, or they would count as values of the program's own."""
    kept = (
        structs.replace(instruction, id=next(ids))
        if instruction.role is PHI and not instruction.effect
        else instruction
        for instruction in block.instructions
        if instruction.id in needed
    )
    return structs.replace(block, instructions=tuple(kept))


def _with_followed_reloads(block: Block, needed: Container[object]) -> Block:
    code = (
        structs.replace(move, uses=(*move.uses[:-1], structs.replace(move.uses[-1], followed=True)))
        if move.role is Role.RELOAD and move.id not in needed
        else move
        for move in block.instructions
    )
    return structs.replace(block, instructions=tuple(code))
