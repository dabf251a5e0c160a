"""Turn mutable values into SSA values.

Requires: no edge leaves in the middle of a block. Changes: each definition of a mutable value gets a
name of its own, phis join them where they are live, and a read that no definition reaches is undefined.

A value gets a phi in every block that it is live into, along its own kind of edge. Then each phi whose
sources are all the same, or itself, gives way to that source. Defining a part builds a new whole:

    %v[4:8] = op       =>      %v.2 = op
                               %v.3 = collect %v.1[0:4], %v.2
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from msgspec import structs

from ra_engine.ir.cfg import incoming_edges
from ra_engine.ir.code import PHI, Block, Edge, Instruction, Operand, Role, Value
from ra_engine.ir.run import Snapshot
from ra_engine.passes.context import Context
from ra_engine.passes.editing import changed, with_instructions
from ra_engine.passes.operands import whole


@dataclass(eq=False, slots=True)
class _LiveIn:
    """What a mutable value holds on entry to a block: a phi, until it is found to be `same_as` something."""

    variable: Value
    block: str
    sources: dict[str, "_Content"] = field(default_factory=dict)
    readers: list["_LiveIn"] = field(default_factory=list)
    is_phi: bool = True
    same_as: "_Content" = None
    name: Value | None = None


_Content = Value | _LiveIn | None  # None is undefined


def build_ssa(snapshot: Snapshot, context: Context) -> Snapshot:
    touched = {block.name for block in snapshot.blocks if any(map(_has_mutable, block.instructions))}
    if not touched:
        return snapshot
    if (entry := snapshot.blocks[0].name) in incoming_edges(snapshot.blocks):
        # A phi needs an edge for what it holds the first time.
        preheader = Block(context.new_name(entry), (), (Edge(entry),))
        snapshot = replace(snapshot, blocks=(preheader, *snapshot.blocks))
    builder = _Builder(snapshot, context)
    for block in snapshot.blocks:
        if block.name in touched:
            builder.survey(block)
    builder.place_phis()
    blocks = [
        builder.rewrite(block) if block.name in touched or builder.phis[block.name] else block
        for block in snapshot.blocks
    ]
    return replace(snapshot, blocks=tuple(blocks))


def _has_mutable(code: Instruction) -> bool:
    return any(operand.value and operand.value.mutable for operand in code.defs + code.uses)


def _mutable(operand: Operand) -> Value | None:
    return operand.value if operand.value and operand.value.mutable else None


def _keeps_the_rest(result: Operand, variable: Value) -> bool:
    return result.size < variable.size and not result.undefined


def _resolved(content: _Content) -> _Content:
    skipped = []
    while isinstance(content, _LiveIn) and not content.is_phi:
        skipped.append(content)
        content = content.same_as
    for entry in skipped:
        entry.same_as = content
    return content


class _Builder:
    def __init__(self, snapshot: Snapshot, context: Context) -> None:
        self.phis: dict[str, list[_LiveIn]] = defaultdict(list)
        self._context = context
        incoming = incoming_edges(snapshot.blocks).items()
        self._predecessors = {
            physical: {
                name: [source for source, edge in edges if edge.is_followed(physical)]
                for name, edges in incoming
            }
            for physical in (False, True)
        }
        self._names: dict[tuple[int, int], Value] = {}  # by instruction and index of the definition
        self._last: dict[tuple[str, Value], Value] = {}  # a block's last definition
        self._entries: dict[tuple[str, Value], _LiveIn] = {}
        self._unfilled: list[_LiveIn] = []
        self._read_by_phis: list[tuple[str, Value]] = []

    def survey(self, block: Block) -> None:
        """Name the block's definitions, and note what it reads before defining it."""
        for code in block.instructions:
            for index, use in enumerate(code.uses):
                if (variable := _mutable(use)) and code.role is PHI:
                    self._read_by_phis.append((code.sources[index], variable))
                elif variable:
                    self._latest(block.name, variable)
            for index, result in enumerate(code.defs):
                if variable := _mutable(result):
                    if _keeps_the_rest(result, variable):
                        self._latest(block.name, variable)
                    name = self._context.new_value(variable)
                    self._names[code.id, index] = self._last[block.name, variable] = name

    def _latest(self, block: str, variable: Value) -> Value | _LiveIn:
        key = block, variable
        latest = self._last.get(key) or self._entries.get(key)
        if latest is None:
            latest = self._entries[key] = _LiveIn(variable, block)
            self._unfilled.append(latest)
        return latest

    def _incoming(self, entry: _LiveIn) -> list[str]:
        physical = self._context.target.classes[entry.variable.cls].physical
        return self._predecessors[physical].get(entry.block, [])

    def place_phis(self) -> None:
        for block, variable in self._read_by_phis:
            self._latest(block, variable)
        while self._unfilled:
            entry = self._unfilled.pop()
            for predecessor in self._incoming(entry):
                source = entry.sources[predecessor] = self._latest(predecessor, entry.variable)
                if isinstance(source, _LiveIn):
                    source.readers.append(entry)
        self._drop_trivial_phis()
        for entry in self._entries.values():
            if entry.is_phi:
                entry.name = self._context.new_value(entry.variable)
                self.phis[entry.block].append(entry)

    def _drop_trivial_phis(self) -> None:
        work = list(self._entries.values())
        while work:
            entry = work.pop()
            if not entry.is_phi:
                continue
            sources = {_resolved(source) for source in entry.sources.values()} - {entry}
            if len(sources) > 1:
                continue
            entry.is_phi, entry.same_as = False, next(iter(sources), None)
            readers = [reader for reader in entry.readers if reader.is_phi]
            work += readers
            if isinstance(entry.same_as, _LiveIn):
                entry.same_as.readers += readers

    def rewrite(self, block: Block) -> Block:
        code = [self._phi(entry) for entry in self.phis[block.name]]
        defined: dict[Value, Value] = {}
        for old in block.instructions:
            code += self._renamed(old, block.name, defined) if _has_mutable(old) else [old]
        code.sort(key=lambda instruction: instruction.role is not PHI)
        return with_instructions(block, code)

    def _phi(self, entry: _LiveIn) -> Instruction:
        blank, sources = Operand(entry.variable.size), tuple(self._incoming(entry))
        uses = tuple(_reading(blank, entry.sources[name]) for name in sources)
        return Instruction(self._context.new_id(), PHI, "phi", (_reading(blank, entry),), uses, sources)

    def _renamed(self, code: Instruction, block: str, defined: dict[Value, Value]) -> Iterator[Instruction]:
        def current(variable: Value) -> _Content:
            return defined.get(variable) or self._entries[block, variable]

        uses, defs, collects = list(code.uses), list(code.defs), []
        for index, use in enumerate(uses):
            if (variable := _mutable(use)) and code.role is PHI:
                uses[index] = _reading(use, self._latest(code.sources[index], variable))
            elif variable:
                uses[index] = _reading(use, current(variable))
        for index, result in enumerate(defs):
            if variable := _mutable(result):
                name = written = self._names[code.id, index]
                if result.size < variable.size:
                    written = self._context.new_value(variable, size=result.size)
                    rest = current(variable) if _keeps_the_rest(result, variable) else None
                    collects.append(self._collect(name, rest, written, result.offset))
                defs[index] = structs.replace(result, value=written, offset=0, undefined=False)
                defined[variable] = name
        yield changed(code, defs, uses)
        yield from collects

    def _collect(self, value: Value, rest: _Content, part: Value, offset: int) -> Instruction:
        end = offset + part.size
        below, above = Operand(offset), Operand(value.size - end, offset=end)
        pieces = (_reading(below, rest), whole(part), _reading(above, rest))
        uses = tuple(piece for piece in pieces if piece.size)
        return Instruction(self._context.new_id(), Role.COLLECT, "collect", (whole(value),), uses)


def _reading(use: Operand, content: _Content) -> Operand:
    content = _resolved(content)
    value = content.name if isinstance(content, _LiveIn) else content
    if value is None:
        return Operand(use.size, undefined=True, address=use.address)
    return structs.replace(use, value=value)
