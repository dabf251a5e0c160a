"""One program's listings as a function's snapshots."""

import dataclasses
from collections import defaultdict
from itertools import count

from msgspec.structs import replace

from ra_engine.importers.aco import meaning
from ra_engine.importers.aco.log import ALLOCATION, SELECTION, SPILLING, Listing, Program
from ra_engine.importers.aco.pairing import Partners, pair_allocated, pair_selected
from ra_engine.importers.aco.slots import Slots
from ra_engine.importers.aco.syntax import AMD, RawBlock, Statement, Syntax
from ra_engine.ir.code import Block, Edge, Instruction, Operand, Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import RegisterClass

# Until ACO lowers its phis, a scalar needs a definition only on the paths that one lane can take.
_UNIFORM = RegisterClass("uniform", "s", align=16)
_TARGET = dataclasses.replace(AMD, classes={**AMD.classes, _UNIFORM.name: _UNIFORM})

_NOTES = (
    "ACO's log does not say what a reload expects, so a spiller that picks the wrong slot goes unseen.",
    "Nothing after register allocation is checked, nor whether exec is right.",
)
_NO_REFERENCE = "With ACO_DEBUG=liveinfo the log also lists the allocator's input, and more can be checked."
_NO_ALLOCATION = (
    "there is no `After RA:` listing after line {line}: the compiler stopped, or RADV_DEBUG lacks `shaders`"
)


def to_function(program: Program) -> Function:
    builder = _Builder()
    unchecked = (
        None if ALLOCATION in program.listings else _NO_ALLOCATION.format(line=program.excerpt.first_line)
    )
    snapshots = {}
    for name in (SPILLING, ALLOCATION, SELECTION):  # the first one's instructions give the ids
        if name in program.listings:
            try:
                snapshots[name] = builder.snapshot(program.listings[name])
            except InputError as error:
                unchecked = str(error)
    registers = {file: min(number, AMD.files[file].limit) for file, number in program.registers.items()}
    return Function(
        program.title or f"shader at line {program.excerpt.first_line}",
        _TARGET if SELECTION in snapshots else AMD,
        tuple(snapshots[name] for name in program.listings if name in snapshots),
        notes=_NOTES if SPILLING in program.listings else (*_NOTES, _NO_REFERENCE),
        unchecked=unchecked,
        registers=registers,
        excerpt=program.excerpt,
    )


class _Builder:
    def __init__(self) -> None:
        self._fresh_ids = count()
        self._first: tuple[str, Syntax] | None = None
        self._instructions: dict[int, Instruction] = {}  # of the first listing, by line
        self._has_spill_code = False

    def snapshot(self, listing: Listing) -> Snapshot:
        _require_whole(listing)
        syntax = Syntax(
            listing, listing.name == ALLOCATION, _UNIFORM.name if listing.name == SELECTION else "s"
        )
        _require_closed_graph(syntax, listing)
        partners: Partners = {}
        reference = None
        if self._first and listing.name == SELECTION:
            partners = pair_selected(syntax, self._first[1], self._has_spill_code)
        elif self._first:
            reference, partners = self._first[0], pair_allocated(syntax, self._first[1])
        slots = Slots(syntax)
        code = {
            block.name: tuple(
                [
                    self._instruction(statement, block, slots, partners.get(statement.line), reference)
                    for statement in block.statements
                ]
            )
            for block in syntax.blocks
        }
        if self._first is None:
            self._first = listing.name, syntax
            self._instructions = {
                instruction.line or 0: instruction for block in code.values() for instruction in block
            }
            self._has_spill_code = any(move.role is Role.RELOAD for move in self._instructions.values())
        edges = _edges(syntax.blocks, code, listing)
        blocks = tuple(
            Block(block.name, code[block.name], edges[block.name], block.line) for block in syntax.blocks
        )
        return Snapshot(listing.name, blocks, reference, phi_copies=True, line=listing.line)

    def _instruction(
        self,
        statement: Statement,
        block: RawBlock,
        slots: Slots,
        partner: Statement | None,
        reference: str | None,
    ) -> Instruction:
        if partner is None:
            # The allocator moves a literal to a register where an encoding has no room for it.
            is_copy = reference and statement.opcode.endswith("_mov_b32")
            build = meaning.copy if is_copy else meaning.instruction
            return build(next(self._fresh_ids), statement, block, slots)
        original = self._instructions[partner.line]
        instruction = meaning.instruction(original.id, statement, block, slots)
        if reference is None:
            return instruction
        if instruction.opcode != original.opcode and instruction.role is Role.OPERATION:
            if len(instruction.uses) < len(original.uses):
                instruction = meaning.with_literal_restored(instruction)
            # A shorter encoding takes its two factors or terms in whichever order suits it.
            return replace(instruction, commutes=(0, 1) if len(instruction.uses) > 1 else ())
        for operand in original.defs + original.uses:
            if operand.fixed:
                defs = _as_fixed(instruction.defs, original.defs)
                return replace(instruction, defs=defs, uses=_as_fixed(instruction.uses, original.uses))
        return instruction


def _as_fixed(operands: tuple[Operand, ...], originals: tuple[Operand, ...]) -> tuple[Operand, ...]:
    pairs = zip(operands, originals, strict=False)
    fixed = (
        replace(operand, fixed=original.fixed) if original.fixed else operand for operand, original in pairs
    )
    return (*fixed, *operands[len(originals) :])


def _require_whole(listing: Listing) -> None:
    if not listing.lines or not (listing.is_closed or listing.lines[-1][1].rstrip().endswith("s_endpgm")):
        raise _cut_short(listing)


def _cut_short(listing: Listing) -> InputError:
    last_line = listing.lines[-1][0] if listing.lines else listing.line
    return InputError(f"`{listing.name}:` is cut short", last_line)


def _require_closed_graph(syntax: Syntax, listing: Listing) -> None:
    """Only predecessors are printed, so a listing that lost its end has a branch that leads nowhere."""
    names = {block.name for block in syntax.blocks}
    sources = {source for block in syntax.blocks for source in block.logical + block.linear}
    last = syntax.blocks[-1]
    ends_in_branch = not last.statements or "branch" in last.statements[-1].opcode
    if len(names) < len(syntax.blocks):
        raise InputError(
            f"`{listing.name}:` lists a block twice; is it mixed with another thread's?", listing.line
        )
    if not sources <= names or (ends_in_branch and last.name not in sources):
        raise _cut_short(listing)


def _edges(
    blocks: list[RawBlock], code: dict[str, tuple[Instruction, ...]], listing: Listing
) -> dict[str, tuple[Edge, ...]]:
    edges: dict[str, tuple[Edge, ...]] = defaultdict(tuple)
    for block in blocks:
        for source in dict.fromkeys(block.logical + block.linear):
            point = _copy_point(code[source], listing.is_mesa_22) if listing.name == ALLOCATION else None
            edges[source] += (Edge(block.name, source in block.logical, source in block.linear, None, point),)
    return edges


def _copy_point(instructions: tuple[Instruction, ...], is_mesa_22: bool) -> int | None:
    """Phis become copies in the predecessor: before its branch, or in Mesa 22 where its lanes' code ends."""
    if not instructions or not instructions[-1].branch:
        return None
    ends = (instruction.id for instruction in reversed(instructions) if instruction.opcode == "p_logical_end")
    return next(ends, instructions[-1].id) if is_mesa_22 else instructions[-1].id
