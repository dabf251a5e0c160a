"""One program's listings as a function's snapshots."""

import dataclasses
from bisect import bisect_left
from collections import defaultdict
from itertools import chain, count
from operator import attrgetter

from msgspec.structs import replace

from ra_engine.importers.aco import meaning
from ra_engine.importers.aco.before_spilling import before_spilling
from ra_engine.importers.aco.log import ALLOCATION, SELECTION, SPILLING, Listing, Program
from ra_engine.importers.aco.pairing import Partners, pair_allocated, pair_selected
from ra_engine.importers.aco.slots import Slots
from ra_engine.importers.aco.syntax import AMD, RawBlock, Statement, Syntax
from ra_engine.importers.common.listings import why_interleaved
from ra_engine.ir.code import Block, Edge, Instruction, Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import RegisterClass

# Until ACO lowers its phis, a scalar needs a definition only on the paths that one lane can take.
_UNIFORM = RegisterClass("uniform", "s", align=16)
_TARGET = dataclasses.replace(AMD, classes={**AMD.classes, _UNIFORM.name: _UNIFORM})

_NAMELESS_RELOADS = (
    "ACO's log does not say what a reload expects, so a spiller that picks the wrong slot goes unseen. "
    "`radbg capture --check-reloads` sees it, in code that is compiled with ACO_DEBUG=novn,noopt."
)
_AFTER_ALLOCATION = "Nothing after register allocation is checked, nor the order in which memory is accessed."
_NO_REFERENCE = (
    "The log lacks the allocator's input, so opcodes, constants and exec are not compared with it: "
    "add ACO_DEBUG=liveinfo."
)
_NO_ALLOCATION = (
    "there is no `After RA:` listing after line {line}: the compiler stopped, or RADV_DEBUG lacks `shaders`"
)


def to_function(program: Program) -> Function:
    if program.is_interleaved:
        why = why_interleaved(program.excerpt.first_line, "let the application compile on one thread")
        return Function(_name(program), AMD, (), unchecked=why, excerpt=program.excerpt)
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
    passes = [snapshots[name] for name in program.listings if name in snapshots]
    notes = [_AFTER_ALLOCATION] if SPILLING in program.listings else [_AFTER_ALLOCATION, _NO_REFERENCE]
    if builder.has_spill_code:
        named = None
        if SELECTION in snapshots and SPILLING in snapshots:
            has_boolean_phis = not program.listings[SELECTION].is_mesa_22
            named = before_spilling(passes[0], passes[1], _TARGET, builder.fresh_ids, has_boolean_phis)
        if named:
            passes[1:2] = named
        else:
            notes.insert(0, _NAMELESS_RELOADS)
    registers = {file: min(number, AMD.files[file].limit) for file, number in program.registers.items()}
    return Function(
        _name(program),
        _TARGET if SELECTION in snapshots else AMD,
        tuple(passes),
        notes=tuple(notes),
        unchecked=unchecked,
        registers=registers,
        excerpt=program.excerpt,
    )


def _name(program: Program) -> str:
    return program.title or f"shader at line {program.excerpt.first_line}"


class _Builder:
    def __init__(self) -> None:
        self.fresh_ids = count()
        self._first: tuple[str, Syntax] | None = None
        self._ids: dict[int, int] = {}  # of the first listing's instructions, by line
        self.has_spill_code = False

    def snapshot(self, listing: Listing) -> Snapshot:
        _require_whole(listing)
        syntax = Syntax(
            listing,
            is_allocated=listing.name == ALLOCATION,
            has_reference=self._first is not None,
            scalar_class=_UNIFORM.name if listing.name == SELECTION else "s",
        )
        _require_closed_graph(syntax, listing)
        partners: Partners = {}
        reference = None
        if self._first and listing.name == SELECTION:
            partners = pair_selected(syntax, self._first[1], self.has_spill_code)
        elif self._first:
            reference, partners = self._first[0], pair_allocated(syntax, self._first[1])
        slots = Slots(syntax)
        code = {
            block.name: self._code(block, slots, partners, is_checked=reference is not None)
            for block in syntax.blocks
        }
        if reference:
            code = {
                block.name: _with_misfits(code[block.name], block, syntax, partners)
                for block in syntax.blocks
            }
        if self._first is None:
            self._first = listing.name, syntax
            instructions = list(chain.from_iterable(code.values()))
            self._ids = dict(map(attrgetter("line", "id"), instructions))
            self.has_spill_code = Role.RELOAD in map(attrgetter("role"), instructions)
        edges = _edges(syntax.blocks, code, listing)
        blocks = tuple(
            Block(block.name, code[block.name], edges[block.name], block.line) for block in syntax.blocks
        )
        return Snapshot(listing.name, blocks, reference, phi_copies=True, scheduled=True, line=listing.line)

    def _code(
        self, block: RawBlock, slots: Slots, partners: Partners, is_checked: bool
    ) -> tuple[Instruction, ...]:
        build, add = meaning.instruction, _added if is_checked else meaning.instruction
        return tuple(
            [
                build(self._ids[partner.line], statement, block, slots, partner if is_checked else None)
                if (partner := partners.get(statement.line))
                else add(next(self.fresh_ids), statement, block, slots)
                for statement in block.statements
            ]
        )


def _added(number: int, statement: Statement, block: RawBlock, slots: Slots) -> Instruction:
    """The allocator adds only moves. Mesa 22 moves a literal that an encoding has no room for by opcode."""
    if statement.opcode in ("s_mov_b32", "v_mov_b32") and statement.defs and statement.defs[0].size == 4:
        return meaning.copy(number, statement, block, slots)
    added = meaning.instruction(number, statement, block, slots)
    if added.role is not Role.OPERATION or added.opcode == "s_nop":
        return added
    return replace(added, effect=True, branch=False)


def _with_misfits(
    code: tuple[Instruction, ...], block: RawBlock, syntax: Syntax, partners: Partners
) -> tuple[Instruction, ...]:
    """Note a wrong name, which later passes would believe, and what was scheduled across a write of exec."""
    writes = [
        partners[write.line].line
        for write in block.statements
        if ":exec" in write.classes and write.line in partners
    ]
    if not writes and not syntax.misnamed:
        return code
    noted, passed = [], 0
    for instruction, statement in zip(code, block.statements, strict=True):
        partner = partners.get(statement.line)
        if partner and bisect_left(writes, partner.line) != passed and _depends_on_exec(statement):
            instruction = replace(instruction, signature=(*instruction.signature, "another exec mask"))
        passed += bool(partner) and ":exec" in statement.classes
        if statement.line in syntax.misnamed:
            instruction = replace(instruction, unchecked=syntax.misnamed[statement.line])
        noted.append(instruction)
    return tuple(noted)


def _depends_on_exec(statement: Statement) -> bool:
    if statement.opcode.startswith(("s_", "p_")):
        return ":exec" in statement.classes or "v" in statement.classes.replace("lv", "").replace("vcc", "")
    return not statement.opcode.startswith(("v_readlane", "v_writelane"))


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
