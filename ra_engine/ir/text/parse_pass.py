"""One pass's snapshot from `.ra` text, with what the text leaves out filled in."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from msgspec import structs

from ra_engine.ir.cfg import incoming_edges
from ra_engine.ir.code import Block, Edge, Role, Value
from ra_engine.ir.constraints import with_constraints_of
from ra_engine.ir.convention import with_convention_applied
from ra_engine.ir.run import Join, PassError, Snapshot
from ra_engine.ir.tables import Decision, Tables
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.parse_instruction import InstructionDraft, OperandDraft, parse_edges, parse_instruction
from ra_engine.ir.text.parse_target import parse_locations
from ra_engine.ir.text.tokens import Tokens
from ra_engine.ir.well_formed import require_well_formed

TABLE_NAMES = ("intervals", "merged", "affinities", "slots", "frame")
PASS_FLAGS = ("phi-copies", "own-rules", "scheduled", "trusted", "given", "chained")


@dataclass
class _BlockDraft:
    name: str
    line: int | None
    instructions: list[InstructionDraft] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)


class Dialect(NamedTuple):
    own_lines: bool  # line numbers are those of the text itself
    version: int


class PassParser:
    """Takes a pass's lines one by one."""

    def __init__(self, header: Tokens, target: Target, earlier: Sequence[Snapshot], dialect: Dialect) -> None:
        self._target = target
        self._earlier = earlier
        self._own_lines = dialect.own_lines
        self._blocks: list[_BlockDraft] = []
        self._tables: dict[str, list[object]] = {}
        self._recovered: list[str] = []
        self._errors: list[PassError] = []
        self._header = header
        self._name = header.name("a pass's name")
        if any(snapshot.name == self._name for snapshot in earlier):
            header.fail(f"this function already has a pass {self._name!r}")
        self._reference = self._parse_reference(header)
        self._is_version_1 = dialect.version == 1
        self._flags = {"trusted"} if self._is_version_1 else set()  # which compared no opcodes
        while header.peek() in (*PASS_FLAGS, "joined", "decisions"):
            self._flags.add(header.take())
        self._joins: dict[str, Join] | None = {} if "joined" in self._flags else None
        self._decisions: list[Decision] | None = [] if "decisions" in self._flags else None
        self._spill_slots: tuple[Location, ...] | None = None
        if header.peek() not in ("", "line"):
            header.expected("the end of the line", 'write pass NAME, with no colon, or pass "two words"')
        self._line = self._parse_line(header)

    def _parse_reference(self, header: Tokens) -> Snapshot | None:
        if header.accept("reference"):
            if header.accept("self"):
                return None
            name = header.name("an earlier pass's name, or self")
        elif self._earlier:
            name = self._earlier[-1].reference or self._earlier[-1].name
        else:
            return None
        found = next((snapshot for snapshot in self._earlier if snapshot.name == name), None)
        return found or header.fail(f"no earlier pass is named {name!r}")

    def _parse_line(self, tokens: Tokens) -> int | None:
        line = tokens.line if self._own_lines else None
        if tokens.accept("line"):
            line = tokens.number("line")
        tokens.finish()
        return line

    def add(self, tokens: Tokens) -> None:
        if tokens.peek(1) == ":" and not tokens.at_integer() and not tokens.holds("="):
            name = tokens.name("a block's name")
            tokens.take()
            if self._blocks and self._blocks[0].name == name:
                tokens.fail(f"there are two blocks named {name}; is a `pass` line missing above?")
            self._blocks.append(_BlockDraft(name, self._parse_line(tokens)))
        elif tokens.accept("."):
            self._add_record(tokens)
        elif not self._blocks:
            tokens.expected("a block such as b0:")
        elif tokens.accept("->"):
            self._blocks[-1].edges += parse_edges(tokens)
        else:
            self._blocks[-1].instructions.append(parse_instruction(tokens, self._target))
        tokens.finish()

    def _add_record(self, tokens: Tokens) -> None:
        if tokens.accept("join"):
            self._joins = self._joins or {}
            value = tokens.value_name()
            self._joins[value] = Join(tokens.value_name(), tokens.integer() if tokens.peek() else 0)
        elif tokens.accept("decision"):
            self._decisions = self._decisions or []
            decision = tokens.record(Decision)
            self._decisions.append(decision.upgraded() if self._is_version_1 else decision)
        elif tokens.accept("spill-slots"):
            self._spill_slots = parse_locations(tokens, self._target) if tokens.peek() else ()
        elif tokens.accept("error"):
            self._errors.append(tokens.record(PassError))
        elif tokens.peek() in TABLE_NAMES:
            name = tokens.take()
            rows = self._tables.setdefault(name, [])
            if tokens.accept("recovered"):
                self._recovered.append(name)
            elif tokens.peek():
                row = tokens.text[tokens.text.find("{") :]
                tokens.record(dict)
                rows += getattr(tokens.decode(f'{{"{name}": [{row}]}}', Tables), name)
        else:
            tokens.expected(f"join, decision, error, spill-slots, {', '.join(TABLE_NAMES)}")

    def finish(self) -> Snapshot:
        if not self._blocks:
            self._header.fail(f"pass {self._name!r} has no block")
        self._require_colons()
        values = self._values()
        self._number_instructions()
        blocks = tuple(self._finished_blocks(values))
        rows = {name: tuple(table) for name, table in self._tables.items()}
        snapshot = Snapshot(
            name=self._name,
            blocks=blocks,
            reference=self._reference.name if self._reference else None,
            phi_copies="phi-copies" in self._flags,
            joins=self._joins,
            tables=structs.replace(Tables(recovered=tuple(self._recovered)), **rows),
            decisions=None if self._decisions is None else tuple(self._decisions),
            errors=tuple(self._errors),
            line=self._line,
            own_rules="own-rules" in self._flags,
            scheduled="scheduled" in self._flags,
            trusted="trusted" in self._flags,
            given="given" in self._flags,
            chained="chained" in self._flags,
            spill_slots=self._spill_slots,
        )
        lines = {draft.id or 0: draft.tokens.line for draft in self._drafts()}
        require_well_formed(snapshot, self._target, lambda number: lines.get(number, self._header.line))
        returns = {draft.id or 0 for draft in self._drafts() if draft.returns}
        snapshot = with_convention_applied(snapshot, self._reference, self._target, returns)
        return with_constraints_of(self._reference or snapshot, snapshot, self._target)

    def _finished_blocks(self, values: dict[str, Value]) -> Iterator[Block]:
        empty = [Block(block.name, (), self._edges(block), block.line) for block in self._blocks]
        predecessors = incoming_edges(empty)
        for block, finished in zip(self._blocks, empty, strict=True):
            for draft in block.instructions:
                self._fill_in(draft, values, predecessors[block.name])
            instructions = tuple(draft.finish(draft.id or 0, values) for draft in block.instructions)
            yield structs.replace(finished, instructions=instructions)

    def _require_colons(self) -> None:
        """A label without its colon reads as an operation, and the edges to it would get the blame."""
        edges = [edge for block in self._blocks for edge in block.edges]
        edges += [edge for draft in self._drafts() for edge in draft.edges]
        missing = {edge.target for edge in edges} - {block.name for block in self._blocks}
        for draft in self._drafts() if missing else ():
            if draft.opcode in missing and not (draft.defs or draft.uses or draft.edges):
                draft.tokens.fail(f"a block's name ends in a colon: write `{draft.opcode}:`")

    def _drafts(self) -> Iterator[InstructionDraft]:
        for block in self._blocks:
            yield from block.instructions

    def _values(self) -> dict[str, Value]:
        """A class is the one declared, else the one in earlier passes, else that of its location."""
        declared: dict[str, tuple[str, int]] = {}
        mentions: dict[str, OperandDraft] = {}
        mutable = set()
        for draft in self._drafts():
            for operand in (*draft.defs, *draft.uses):
                if operand.name is None:
                    continue
                if operand.name not in mentions or (operand.location and not mentions[operand.name].location):
                    mentions[operand.name] = operand
                if operand.mutable:
                    mutable.add(operand.name)
                if operand.cls and operand.size:
                    declaration = operand.cls, operand.size
                    if declared.setdefault(operand.name, declaration) != declaration:
                        draft.tokens.fail(f"%{operand.name} has another class or size above")
        known = self._earlier_values() if mentions.keys() - declared.keys() else {}
        values = {}
        for name, operand in mentions.items():
            if name in declared:
                values[name] = Value(name, *declared[name], name in mutable)
            else:
                values[name] = known.get(name) or Value(name, *self._class_and_size(operand), name in mutable)
        return values

    def _earlier_values(self) -> dict[str, Value]:
        snapshots = [snapshot for snapshot in (self._reference, *self._earlier[-1:]) if snapshot]
        return {
            operand.value.name: operand.value
            for snapshot in snapshots
            for instruction in snapshot.instructions()
            for operand in instruction.defs
            if operand.value
        }

    def _class_and_size(self, operand: OperandDraft) -> tuple[str, int]:
        classes = list(self._target.classes.values())
        location = operand.location
        if location is None:
            return classes[0].name, classes[0].size
        in_file = [cls for cls in classes if cls.file == location.file]
        fitting = next((cls for cls in in_file if location.size % cls.size == 0), in_file[0])
        return fitting.name, location.size + (operand.part[0] if operand.part else 0)

    def _number_instructions(self) -> None:
        """An instruction with no id takes that of its partner in the reference's block, or a new one."""
        taken = {draft.id for draft in self._drafts() if draft.id is not None}
        if all(draft.id is not None for draft in self._drafts()):
            return
        used = [instruction.id for snapshot in self._earlier for instruction in snapshot.instructions()]
        fresh = count(max((*taken, *used), default=-1) + 1)
        unpaired: dict[tuple[str, str, str | None], deque[int]] = defaultdict(deque)
        for block in self._reference.blocks if self._reference else ():
            for instruction in block.instructions:
                result = instruction.defs[0].value if instruction.defs else None
                name = result.name if result and instruction.role is not Role.OPERATION else None
                if instruction.id not in taken and (name or instruction.role is Role.OPERATION):
                    unpaired[block.name, instruction.opcode, name].append(instruction.id)
        for block_draft in self._blocks:
            for draft in block_draft.instructions:
                if draft.id is None:
                    name = draft.defs[0].name if draft.defs and draft.role is not Role.OPERATION else None
                    partners = unpaired[block_draft.name, draft.opcode, name]
                    draft.id = partners.popleft() if partners else next(fresh)

    def _edges(self, block: _BlockDraft) -> tuple[Edge, ...]:
        edges = []
        for draft in block.instructions:
            if draft is not block.instructions[-1]:
                edges += [structs.replace(edge, after=draft.id) for edge in draft.edges]
            elif draft.edges:
                edges += draft.edges
                draft.fields["branch"] = True
        return (*edges, *block.edges)

    def _fill_in(
        self, draft: InstructionDraft, values: dict[str, Value], entering: list[tuple[str, Edge]]
    ) -> None:
        if self._own_lines:
            draft.fields.setdefault("line", draft.tokens.line)
        if "sources" in draft.fields:
            draft.fields["sources"] = tuple(draft.fields["sources"])
        elif draft.role is Role.PHI and draft.defs:
            result = values.get(draft.defs[0].name or "")
            physical = result is not None and self._target.classes[result.cls].physical
            draft.fields["sources"] = tuple(name for name, edge in entering if edge.is_followed(physical))
