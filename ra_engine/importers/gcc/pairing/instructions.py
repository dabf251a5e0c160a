"""Steps as the model's instructions, as far as that is the same in a reference and in an output."""

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import count

from msgspec import structs

from ra_engine.importers.gcc.calls import Calls
from ra_engine.importers.gcc.constants import Step, evaluate
from ra_engine.importers.gcc.frame import Frame
from ra_engine.importers.gcc.listing import BasicBlock, Insn
from ra_engine.importers.gcc.pairing.storage import Storage, constant_operand, with_value
from ra_engine.importers.gcc.pairing.templates import Template
from ra_engine.importers.gcc.rtl.forms import Forms
from ra_engine.importers.gcc.rtl.nodes import (
    ARGUMENT,
    HARD,
    PSEUDO,
    SLOT,
    Const,
    Hole,
    Mem,
    Node,
    Op,
    Place,
    is_op,
    parts_of_set,
)
from ra_engine.ir.code import OPERATION, Instruction, Operand, Role
from ra_engine.ir.target import Location, align_up


class Kind(Enum):
    MOVE = "move"  # between registers, slots and constants
    STORE = "store"
    OTHER = "other"
    REMARK = "remark"  # a bare `clobber`, a `use` of a pseudo, or a plain jump


MOVE, STORE, OTHER, REMARK = Kind


def is_bare_use(step: Step) -> bool:
    return len(step.body) == 1 and is_op(step.body[0], "use")


class Builder:
    """An instruction's id is its UID. Those that we add have ids past `span`, which is above every UID."""

    def __init__(self, forms: Forms, frame: Frame, storage: Storage, calls: Calls, span: int) -> None:
        self.forms, self.frame, self.storage, self.calls, self.span = forms, frame, storage, calls, span
        self.ids = count(3 * span)
        self.insns: dict[int, Insn] = {}  # by id
        self._templates: dict[tuple[Node, ...], Template] = {}

    def template(self, body: tuple[Node, ...]) -> Template:
        template = self._templates.get(body)
        if template is None:
            template = self._templates[body] = Template(body, self.forms.printer)
        return template

    def kind(self, step: Step) -> Kind:
        body = step.body
        if len(body) == 1 and type(only := body[0]) is Op:
            if only.code == "set":
                result, source = only.operands
                if type(result) is Place and type(source) is not Op and type(source) is not Mem:
                    return OTHER if self.sets_pointer(result) else MOVE
                if is_op(result, "pc") and is_op(source, "label"):
                    return REMARK
            elif only.code == "use":
                return OTHER if type(used := only.operands[0]) is Place and used.space is HARD else REMARK
        for element in body:
            if type(element) is Op and element.code == "set" and type(element.operands[0]) is Mem:
                return STORE
        return OTHER if body else REMARK

    def sets_pointer(self, result: Place) -> bool:
        return result.space is HARD and result.number in self.frame.pointers

    def has_effect(self, step: Step, template: Template) -> bool:
        if step.insn.kind == "call_insn":
            return True
        sets_pointer = any(self.sets_pointer(hole.place) for hole in template.results)
        return template.has_effect or sets_pointer or is_bare_use(step)

    def fixed(self, operand: Operand, hole: Hole, template: Template) -> Operand:
        """Calls, returns, asm and stack adjustments must keep the hard registers that they name."""
        place = hole.place
        if place.space is not HARD or operand.location is None or operand.size != place.size:
            return operand
        if template.opcode in ("call", "use", "asm") or (hole.is_result and self.sets_pointer(place)):
            return structs.replace(operand, fixed=self.storage.operands(place, hole.is_result)[0].location)
        return operand

    def instruction(
        self,
        step: Step,
        number: int,
        role: Role,
        opcode: str,
        defs: Sequence[Operand],
        uses: Sequence[Operand],
    ) -> Instruction:
        insn = self.insns[number] = step.insn
        text = self.forms.printer.statements(step.body) if step.uid != insn.uid else insn.form.text
        clobbers = self.storage.lost(step.clobbers) if step.clobbers else ()
        return Instruction(
            number, role, opcode, tuple(defs), tuple(uses), (), clobbers, text=text, line=insn.line
        )

    def source(self, node: Node, like: Sequence[Operand]) -> Sequence[Operand]:
        """A register or a constant, in as many pieces as `like`."""
        if type(node) is Place:
            return self.storage.operands(node)
        assert type(node) is Const
        return [
            constant_operand(Const(node.base, node.offset >> 64 * index) if index else node, piece.size)
            for index, piece in enumerate(like)
        ]

    def move(self, step: Step, number: int, result: Place, source: Node, is_new: bool = False) -> Instruction:
        defs = self.storage.operands(result, True)
        uses = self.source(source, defs)
        role = Role.COPY if len(defs) == 1 else Role.PARALLEL_COPY
        if result.space is SLOT:
            role, defs = Role.SPILL, tuple(map(with_value, defs, uses))
        elif type(source) is Place and source.space is SLOT:
            role, uses = Role.RELOAD, tuple(map(with_value, uses, defs))
        elif is_new and type(source) is Const:
            role = Role.REMAT
        return self.instruction(step, number, role, role.value, defs, uses)

    def remark(self, step: Step, number: int) -> Instruction:
        """A bare `clobber` makes a register undefined."""
        lost = [lost for lost in step.clobbers if type(lost) is Place] if not step.body else []
        defs = [operand for place in lost for operand in self.storage.operands(place, True)]
        step = Step(step.insn, step.uid, step.body, (), step.known)
        if defs:
            uses = [Operand(result.size, undefined=True) for result in defs]
            return self.instruction(step, number, Role.PARALLEL_COPY, "clobber", defs, uses)
        is_jump = step.insn.kind == "jump_insn"
        made = self.instruction(step, number, OPERATION, "jump" if is_jump else "note", (), ())
        return structs.replace(made, branch=is_jump)

    def operation(
        self, step: Step, number: int, reference: Step, defs: list[Operand], uses: list[Operand]
    ) -> Instruction:
        """`reference` is the step itself, or its partner."""
        template, insn = self.template(reference.body), step.insn
        self.insns[number] = insn
        role = OPERATION
        if insn.kind == "call_insn":
            lost = self.calls.lost_to(insn)
            clobbers = self.storage.lost(step.clobbers + reference.clobbers, lost, self.calls.half_saved)
            role = self._complete_call(reference, template, defs, uses)
        elif template.opcode == "asm":
            clobbers = self.storage.lost(step.clobbers + reference.clobbers)
        else:
            clobbers = self.storage.lost(step.clobbers) if step.clobbers else ()
        signature = template.signature
        if step.clobbers != reference.clobbers and template.opcode in ("call", "asm"):
            named = (lost for lost in reference.clobbers if type(lost) is Place and lost.space is HARD)
            dropped = (lost for lost in named if lost not in step.clobbers)
            signature += tuple(f"not clobbering {self.forms.printer.show(lost)}" for lost in dropped)
        return Instruction(
            number,
            role,
            template.opcode,
            tuple(defs),
            tuple(uses),
            clobbers=clobbers,
            effect=self.has_effect(reference, template),
            branch=insn.kind == "jump_insn",
            text=self.forms.printer.statements(step.body) if step.uid != insn.uid else insn.form.text,
            line=insn.line,
            signature=signature,
        )

    def _complete_call(
        self, call: Step, template: Template, defs: list[Operand], uses: list[Operand]
    ) -> Role:
        """A call that returns one of its arguments, as memcpy does, is a copy of that with an effect."""
        if "j" in call.insn.flags:  # a sibling call, whose arguments lie in this function's own cells
            uses += [operand for cell in self._cells_passed(call) for operand in self.storage.operands(cell)]
        result, argument = call.insn.form.returned or (None, None)
        holes = [hole for hole in template.uses if hole.place.number == getattr(argument, "number", None)]
        if (
            type(result) is not Place
            or not holes
            or any(hole.place.number != result.number for hole in template.results)
        ):
            return OPERATION
        defs[:] = self.storage.operands(result, True)
        uses[:] = [structs.replace(use, address=at != holes[-1].index) for at, use in enumerate(uses)]
        return Role.COPY

    def _cells_passed(self, call: Step) -> Iterator[Place]:
        for memory in call.insn.form.arguments:
            if type(memory) is Mem and memory.size:
                offset = self.frame.argument_at(evaluate(memory.address, self.frame.known), memory.size)
                if offset is not None and offset >= 0:
                    yield Place(ARGUMENT, offset, memory.mode, memory.size, memory.size)

    def landing_pad(self, block: BasicBlock) -> Instruction:
        registers: list[Location] = [self.storage.register(number) for number in block.received()]
        defs = tuple(Operand(register.size, location=register) for register in registers)
        names = ", ".join(self.frame.machine.name_of(number) or "" for number in block.received())
        text, opcode = f"{names} = exception", "landing-pad"
        return Instruction(
            block.note, OPERATION, opcode, defs, text=text, line=block.line, signature=(opcode,)
        )

    def undefined(self, defs: Sequence[Operand], line: int) -> Instruction:
        uses = tuple(Operand(result.size, undefined=True) for result in defs)
        names = ", ".join(f"%{result.value.name}" for result in defs if result.value) or "frame pointer"
        text = f"{names} = undefined"
        return Instruction(
            next(self.ids), Role.PARALLEL_COPY, "clobber", tuple(defs), uses, text=text, line=line
        )

    def rest_of_word(self, step: Step) -> Iterator[Instruction]:
        """A write to part of a word leaves the rest of that word undefined, and other words alone."""
        word = self.frame.machine.word
        for result, _ in filter(None, map(parts_of_set, step.body)):
            if type(result) is Place and result.size < word < result.whole and result.space is PSEUDO:
                end = result.offset + result.size
                if not result.keeps_rest and end % word:
                    rest = Operand(align_up(end, word) - end, self.storage.value(result.number), offset=end)
                    yield self.undefined([rest], step.insn.line)
