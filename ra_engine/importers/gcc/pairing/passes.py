"""One pass as two snapshots: what it was given, and what it made of that, on the same blocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from msgspec import structs

from ra_engine.importers.common.realign import Piece, realigned
from ra_engine.importers.gcc.constants import Step, evaluate
from ra_engine.importers.gcc.listing import EXIT, BasicBlock, Listing
from ra_engine.importers.gcc.pairing.instructions import MOVE, REMARK, Builder, is_bare_use
from ra_engine.importers.gcc.pairing.output import OutputBlock
from ra_engine.importers.gcc.pairing.reference import Reference
from ra_engine.importers.gcc.rtl.nodes import Node, Op, Place, Unsupported, assignment, parts_of_set, sides
from ra_engine.ir.code import Block, Edge, Instruction

Steps = Mapping[str, list[Step]]
_ENTRY = "entry"
_OPPOSITES = (("eq", "ne"), ("ordered", "unordered"), ("uneq", "ltgt"))
_OF_INTEGERS = (*_OPPOSITES, ("lt", "ge"), ("gt", "le"), ("ltu", "geu"), ("gtu", "leu"))
_OF_FLOATS = (*_OPPOSITES, ("lt", "unge"), ("gt", "unle"), ("le", "ungt"), ("ge", "unlt"))


@dataclass(eq=False)
class _Stretch:
    name: str
    block: BasicBlock
    steps: list[Step] = field(default_factory=list)
    exits: list[str] = field(default_factory=list)
    unordered: int = 0  # so many of its last exits have no order


class Pass:
    def __init__(
        self,
        given: tuple[Listing, Steps],
        made: tuple[Listing, Steps],
        builder: Builder,
        exchanged: frozenset[int],
    ) -> None:
        (self._input, ours), (self._output, theirs) = given, made
        self._builder, self._exchanged = builder, exchanged
        ours, self._steps = self._with_equal_increments(ours, theirs)
        self._steps = {name: self._with_direct_pointers(steps) for name, steps in self._steps.items()}
        kept = {step.uid: builder.kind(step) for steps in self._steps.values() for step in steps}
        self._reference = Reference(self._input, ours, kept, builder)
        self._exits = {block.name: _exits(block, self._input) for block in self._input.blocks}
        self.output = tuple(self._output_blocks())
        self.input = tuple(
            self._block(
                block.name, block.line, list(self._reference.instructions(block)), self._exits[block.name][0]
            )
            for block in self._input.blocks
        )
        self.counts = {stretch.name: stretch.block.count for stretch in self._stretches}

    def _with_equal_increments(self, ours: Steps, theirs: Steps) -> tuple[Steps, Steps]:
        """LRA may replace an auto-increment by an addition. Then the reference's becomes one too."""
        later = self._output.insns
        changed = {
            uid
            for uid, insn in self._input.insns.items()
            if insn.form.increments and (uid not in later or not later[uid].form.increments)
        }
        stack_pointer = self._builder.frame.machine.stack_pointer
        changed = {uid for uid in changed if stack_pointer not in self._input.insns[uid].form.hard_registers}
        if not changed:
            return ours, theirs

        def separated(steps: list[Step], is_output: bool) -> Iterator[Step]:
            for step in steps:
                count = step.insn.form.increments
                if count != 1 or (step.uid in self._input.insns if is_output else step.uid not in changed):
                    yield step
                else:
                    yield Step(step.insn, step.uid, step.body[:-1], step.clobbers, step.known)
                    increment = step.part(step.uid + self._builder.span, step.body[-1])
                    yield replace(increment, value=evaluate(sides(step.body[-1])[1], step.known.get))

        return (
            {name: list(separated(steps, False)) for name, steps in ours.items()},
            {name: list(separated(steps, True)) for name, steps in theirs.items()},
        )

    def _with_direct_pointers(self, steps: list[Step]) -> list[Step]:
        """Where LRA computes the stack pointer in another register, `r = x; sp = r` is `sp = x; r = sp`."""
        for index, (step, move) in enumerate(pairwise(steps)):
            insn = self._input.insns.get(step.uid) if move.uid not in self._input.insns else None
            bodies = (insn.form.body, step.body, move.body) if insn else ()
            parts = [found for body in bodies if len(body) == 1 and (found := parts_of_set(body[0]))]
            if len(parts) == 3:
                (wanted, _), (register, source), (pointer, moved) = parts
                is_passed_on = type(register) is Place and register == moved and wanted == pointer
                if is_passed_on and type(pointer) is Place and self._builder.sets_pointer(pointer):
                    steps = list(steps)
                    steps[index] = replace(step, body=(assignment(pointer, source),))
                    steps[index + 1] = replace(move, body=(assignment(register, pointer),))
        return steps

    def _cut(self) -> list[_Stretch]:
        """A block is known by its first note, and one that was appended to it by its anchors."""
        by_note = {block.note: block.name for block in self._input.blocks}
        stretches: list[_Stretch] = []
        firsts = {EXIT: EXIT}
        for block in self._output.blocks:
            own = block.name if block.name not in self._exits else f"{block.name}.new"
            stretches.append(_Stretch(by_note.get(block.note, own), block))
            firsts[block.name] = stretches[-1].name
            for step in self._steps[block.name]:
                original = self._reference.by_uid.get(step.uid)
                if original and original.block != stretches[-1].name and original.kind not in (MOVE, REMARK):
                    stretches[-1].exits = [original.block]
                    stretches.append(_Stretch(original.block, block))
                stretches[-1].steps.append(step)
        seen = set()
        for stretch, following in zip(stretches, [*stretches[1:], None], strict=True):
            if stretch.name in seen:
                raise Unsupported("the pass split this block, or moved code out of it", stretch.block.line)
            seen.add(stretch.name)
            if following is None or following.block is not stretch.block:
                exits, stretch.unordered = _exits(stretch.block, self._output)
                stretch.exits = [firsts[target] for target in exits]
                self._turn_back(stretch)
        return stretches

    def _turn_back(self, stretch: _Stretch) -> None:
        """Undo the reversal of a branch's condition."""
        last = stretch.steps[-1] if stretch.steps else None
        original = last and self._reference.by_uid.get(last.uid)
        if last and original and len(stretch.exits) == 2 and last.insn.kind == "jump_insn":
            ours, theirs = _choice(original.step.body), _choice(last.body)
            if ours and theirs and _are_opposite(ours.operands[0], theirs.operands[0]):
                condition = structs.replace(theirs.operands[0], code=ours.operands[0].code)  # type: ignore[union-attr]
                choice = structs.replace(theirs, operands=(condition, *theirs.operands[1:]))
                last.body = (assignment(Op("pc", ""), choice), *last.body[1:])
                stretch.exits.reverse()

    def _output_blocks(self) -> Iterator[Block]:
        self._stretches = stretches = self._cut()
        inputs = {name: exits for name, (exits, _) in self._exits.items()}
        inputs |= {_ENTRY: [self._input.blocks[0].name], EXIT: []}
        pieces = {_ENTRY: Piece([stretches[0].name], False), EXIT: Piece([], False)}
        for stretch in stretches:
            is_empty = all(self._builder.kind(step) is REMARK for step in stretch.steps)
            has_branch = any(
                step.insn.kind == "jump_insn" and self._builder.kind(step) is not REMARK
                for step in stretch.steps[-1:]
            )
            pieces[stretch.name] = Piece(stretch.exits, is_empty, has_branch, stretch.unordered)
        exits = realigned(inputs, pieces)
        self._added = {name: to[0] for name, to in exits.items() if name not in inputs and len(to) == 1}
        originals = {block.name: block for block in self._input.blocks}
        blocks: dict[str, Block] = {}
        for stretch in stretches:
            code = OutputBlock(stretch.name, self._reference, self._builder, self._exchanged).instructions(
                stretch.steps
            )
            if stretch.name in originals and originals[stretch.name].is_landing_pad:
                code.insert(
                    0,
                    structs.replace(
                        self._builder.landing_pad(originals[stretch.name]), line=stretch.block.line
                    ),
                )
            blocks[stretch.name] = self._block(stretch.name, stretch.block.line, code, exits[stretch.name])
        gone: dict[str | None, list[Block]] = {}
        following = None
        for name in reversed(originals):
            if name in blocks:
                following = name
            else:
                code = [self._builder.landing_pad(originals[name])] if originals[name].is_landing_pad else []
                code += self._returned_in(name)
                gone.setdefault(following, []).insert(0, self._block(name, None, code, exits[name]))
        ordered = [passed for name, block in blocks.items() for passed in (*gone.get(name, ()), block)]
        ordered += gone.get(None, [])
        yield from sorted(ordered, key=lambda block: block.name != exits[_ENTRY][0])

    def _returned_in(self, deleted: str) -> list[Instruction]:
        """GCC deletes a last block that is left with only `use`s. The caller still reads those registers."""
        uses = [
            own.step for own in self._reference.blocks[deleted] if own.is_anchor and is_bare_use(own.step)
        ]
        return OutputBlock(deleted, self._reference, self._builder, self._exchanged).instructions(uses)

    def _onward(self, name: str) -> str:
        """Past the blocks that the pass put on an edge."""
        for _ in self._added:
            if name not in self._added:
                break
            name = self._added[name]
        return name

    def _block(self, name: str, line: int | None, code: list[Instruction], exits: Sequence[str]) -> Block:
        """Which leg leads where is part of what a branch does."""
        if code and code[-1].branch and code[-1].signature:
            code[-1] = structs.replace(code[-1], signature=(*code[-1].signature, *map(self._onward, exits)))
        return Block(
            name, tuple(code), tuple(Edge(target) for target in dict.fromkeys(exits) if target != EXIT), line
        )


def _exits(block: BasicBlock, listing: Listing) -> tuple[list[str], int]:
    """Those of its labels and tables in order, the next block, and so many that have no order."""
    last = block.insns[-1] if block.insns else None
    exits = []
    for label in last.form.labels if last else ():
        for entry in listing.tables.get(label, (label,)):
            if entry not in listing.labels and label not in listing.tables:
                raise Unsupported(
                    f"this jump leads to label {entry}, which is not in the listing",
                    last.line if last else None,
                )
            exits += [listing.labels[entry]] if entry in listing.labels else []
    exits += [target for target, flags in block.edges if "FALLTHRU" in flags]
    others = [target for target, _ in block.edges if target not in exits]
    if last and last.form.labels:  # a plain edge that no label leads along cannot be taken
        others = [target for target, flags in block.edges if target in others and "ABNORMAL" in flags]
    return exits + others, len(others)


def _choice(body: tuple[Node, ...]) -> Op | None:
    _, source = (parts_of_set(body[0]) if body else None) or (None, None)
    return source if type(source) is Op and source.code == "if_then_else" else None


def _are_opposite(one: Node, other: Node) -> bool:
    if type(one) is not Op or type(other) is not Op or not one.operands:
        return False
    mode = getattr(one.operands[0], "mode", "")
    pairs = _OF_FLOATS if mode.startswith("CCFP") or mode.endswith("F") else _OF_INTEGERS
    return (one.code, other.code) in pairs or (other.code, one.code) in pairs
