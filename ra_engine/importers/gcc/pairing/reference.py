"""The listing that a pass was given. Its anchors are the instructions that are no moves.

A pseudo that equals a constant or a memory cell may get no location. Its definition then vanishes, and the
output computes it again where it is needed. Such a definition is the *origin* of those repeats.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from ra_engine.importers.gcc.constants import Step, evaluate, part_of
from ra_engine.importers.gcc.listing import BasicBlock, Listing
from ra_engine.importers.gcc.pairing.instructions import MOVE, OTHER, REMARK, Builder, Kind
from ra_engine.importers.gcc.pairing.templates import Template
from ra_engine.importers.gcc.pairing.trees import is_pool_load
from ra_engine.importers.gcc.rtl.nodes import PSEUDO, Const, Mem, Node, Op, Place, parts_of_set, sides
from ra_engine.ir.code import UNPROVEN, Instruction, Operand


@dataclass(eq=False, slots=True)
class Original:
    step: Step
    kind: Kind
    block: str
    index: int  # in its block
    is_vanished: bool  # the output has no such instruction with its UID
    is_displaced: bool  # it has another
    constant: Const | None = None  # it is read as a move from that
    is_by_note: bool = False  # only a note says so
    is_paired: bool = False
    repeats: int | None = None  # another that computes the same function

    @property
    def is_anchor(self) -> bool:
        return self.kind is not MOVE and self.kind is not REMARK and self.constant is None

    @property
    def is_deleted(self) -> bool:
        return self.is_vanished and not self.is_displaced and self.kind is OTHER

    @property
    def parts(self) -> tuple[Node, Node] | None:
        return parts_of_set(self.step.body[0]) if len(self.step.body) == 1 else None


class Reference:
    def __init__(
        self, listing: Listing, steps: Mapping[str, list[Step]], kept: Mapping[int, Kind], builder: Builder
    ) -> None:
        """`kept` has the kind of each of the output's instructions."""
        self.listing, self._builder = listing, builder
        self.pool: dict[tuple[str | None, int], tuple[Const, int]] = {}  # what notes say it holds, with sizes
        self.blocks: dict[str, list[Original]] = {}
        for name, in_block in steps.items():
            originals = self.blocks[name] = []
            for index, step in enumerate(in_block):
                kind = builder.kind(step)
                now = kept.get(step.uid)
                originals.append(Original(step, kind, name, index, now is not kind, now not in (kind, None)))
                if kind is OTHER:
                    self._fold(originals[-1], is_gone=now is None or now is MOVE)
        self.by_uid = {
            original.step.uid: original for originals in self.blocks.values() for original in originals
        }
        for original in self.by_uid.values() if self.pool else ():  # one load's note holds for all
            result, source = (original.kind is OTHER and original.parts) or (None, None)
            if type(result) is Place and source and original.constant is None:
                original.constant = self.pooled(is_pool_load(source, original.step.known.get), result.size)

    def pooled(self, entry: Const | None, size: int) -> Const | None:
        """The first bytes of an entry of the constant pool, if a note has told them."""
        content, whole = self.pool.get((entry.base, entry.offset), (None, 0)) if entry else (None, 0)
        return content and part_of(content, 0, min(whole, size), whole)

    def _fold(self, original: Original, is_gone: bool) -> None:
        step = original.step
        if step.value is None and "REG_EQU" not in step.insn.notes:
            return
        result, source = original.parts or (None, None)
        if type(result) is not Place or source is None or self._builder.sets_pointer(result):
            return
        original.constant = step.value
        if step.value is None and step.uid == step.insn.uid and not self.template(original).has_effect:
            entry = is_pool_load(source, step.known.get)
            if not (entry or is_gone):
                return
            note = self._builder.forms.note(step.insn.notes, "REG_EQUIV", *(("REG_EQUAL",) if entry else ()))
            original.constant = evaluate(note, self._builder.frame.known) if note else None
            original.is_by_note = bool(original.constant and not entry)
            if entry and original.constant:
                self.pool[entry.base, entry.offset] = original.constant, result.size

    def template(self, original: Original) -> Template:
        return self._builder.template(original.step.body)

    @cached_property
    def _pure(self) -> list[Original]:
        anchors = (
            original
            for original in self.by_uid.values()
            if original.kind is OTHER and original.constant is None
        )
        return [
            original
            for original in anchors
            if original.parts
            and type(original.parts[0]) is Place
            and not self._builder.has_effect(original.step, self.template(original))
        ]

    @cached_property
    def _by_key(self) -> dict[object, list[Original]]:
        found: dict[object, list[Original]] = defaultdict(list)
        for original in self._pure:
            result, source = sides(original.step.body[0])
            found[self.template(original).signature].append(original)
            found[getattr(result, "original", None)].append(original)
            if original.is_vanished:
                found[outline(source)].append(original)
                found[outline(source), original.block].append(original)
        return found

    def origins(
        self, result: Place, source: Node, template: Template, block: str
    ) -> Iterator[list[Original]]:
        """Those that an unpaired operation may repeat, the likeliest first."""
        by_key = self._by_key
        yield by_key.get((outline(source), block), [])
        yield by_key.get(result.original, []) if result.original >= 0 else []
        yield by_key.get(outline(source), [])
        yield [original for original in by_key.get(template.signature, [])[:1] if type(source) is not Mem]

    def share_origin(self, origin: Original) -> int:
        """The first with its signature, which stands for all: on equal inputs they give equal results."""
        alike = [
            original
            for original in self._by_key[self.template(origin).signature]
            if self.is_timeless(original)
        ]
        if origin not in alike or len(alike) == 1:
            return origin.step.uid
        for later in alike[1:]:
            later.repeats = alike[0].step.uid
        return alike[0].step.uid

    def is_home(self, store: Original, pseudo: Place) -> bool:
        """Whether a note says that the pseudo equals the very cell that this stores it to."""
        maker, cell = self._with_homes.get(pseudo.number), sides(store.step.insn.form.body[0])[0]
        home = maker and self._builder.forms.note(maker.step.insn.notes, "REG_EQUIV")
        return type(home) is Mem and type(cell) is Mem and home.address == cell.address

    @cached_property
    def _with_homes(self) -> dict[int, Original]:
        noted = (
            original for original in self.by_uid.values() if "REG_EQUIV (mem" in original.step.insn.notes
        )
        return {hole.place.number: original for original in noted for hole in self.template(original).results}

    @cached_property
    def _unwritten(self) -> set[int]:
        templates = [self.template(original) for original in self.by_uid.values()]
        read = {hole.place.number for own in templates for hole in own.uses if hole.place.space is PSEUDO}
        return read - {hole.place.number for own in templates for hole in own.results}

    def only_reads(self, pseudo: Place) -> bool:
        """It is IRA that sets up i386's pointer to the global offset table."""
        return pseudo.space is PSEUDO and pseudo.number in self._unwritten

    def is_timeless(self, original: Original) -> bool:
        return all(load.is_readonly for load in self.template(original).loads)

    def instructions(self, block: BasicBlock) -> Iterator[Instruction]:
        builder = self._builder
        if block is self.listing.blocks[0] and (unset := list(self._unkept_frame_pointers())):
            yield builder.undefined(unset, block.line)
        if block.is_landing_pad:
            yield builder.landing_pad(block)
        for original in self.blocks[block.name]:
            yield self._instruction(original)
            if original.step.insn.form.has_narrow_subreg:
                yield from builder.rest_of_word(original.step)

    def _unkept_frame_pointers(self) -> Iterator[Operand]:
        """A nonlocal goto's buffer gets the frame pointer, even where that is a register like any other."""
        frame, insns = self._builder.frame, self.listing.insns.values()
        for number in frame.candidates - frame.pointers:
            if any(number in insn.form.hard_registers for insn in insns):
                register = self._builder.storage.register(number)
                yield Operand(register.size, location=register)

    def _instruction(self, original: Original) -> Instruction:
        builder, step = self._builder, original.step
        if original.kind is REMARK:
            return builder.remark(step, step.uid)
        if not original.is_anchor:
            result, source = sides(original.step.body[0])
            assert type(result) is Place
            move = builder.move(step, step.uid, result, original.constant or source)
            if original.is_by_note:
                return structs.replace(move, uses=(*move.uses, UNPROVEN))
            return move
        template, operands = self.template(original), builder.storage.operands
        defs, uses = (
            [
                builder.fixed(piece, hole, template)
                for hole in holes
                for piece in operands(hole.place, hole.is_result)
            ]
            for holes in (template.results, template.uses)
        )
        made = builder.operation(step, step.uid, step, defs, uses)
        if step.insn.kind == "call_insn" and original.is_vanished and {"u", "i"} & set(step.insn.flags):
            return structs.replace(made, effect=False)  # a const or pure function whose result is unused
        return made if original.repeats is None else structs.replace(made, origin=original.repeats)


def outline(source: Node) -> tuple[str, str]:
    """What a repeat has in common with its origin. A load may be repeated in part."""
    return (source.code, source.mode) if type(source) is Op else ("mem", "")
