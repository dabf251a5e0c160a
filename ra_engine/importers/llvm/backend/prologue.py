"""The pass that lays out the frame, saves registers, and turns frame indexes into offsets.

Its input has slots by number and its output has bytes of one frame, so two slots that overlap, an offset
from the wrong pointer and a lost restore are all wrong reads. Each return reads the registers that the
caller keeps.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from msgspec import structs

from ra_engine.importers.llvm.backend.frames import ENTRY, FrameWalk, Resolved, frame_bytes, has_frame_index
from ra_engine.importers.llvm.backend.idioms.rules import Access, Address, Frame, number
from ra_engine.importers.llvm.backend.meaning import Meanings, Parsed
from ra_engine.importers.llvm.backend.values import Values
from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.log import Listing
from ra_engine.importers.llvm.storage import without
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.code import Operand, Role, Value
from ra_engine.ir.target import Location
from ra_engine.targets.llvm.machine import Machine

_OBJECT = re.compile(
    r"\s*fi#(-?\d{1,9}): (id=\d+ ?)?(?:size=(\d{1,18})|variable sized), align=(\d{1,10})(, fixed)?"
    r"(?:, at location \[SP([+-]\d{1,18}|)\])?"
)
_NOTED = re.compile(r"%stack\.\d+")
_NOTED_FIXED = re.compile(r"%fixed-stack\.\d+")
_VOTERS = 24
_UNPRINTED_OFFSET = -1  # LLVM's printer takes it for "not yet placed"

_Steps = list[tuple[Line, Resolved]]


class _Object(NamedTuple):
    offset: int
    size: int
    alignment: int
    is_fixed: bool  # by the calling convention, as an argument is


class Layout(NamedTuple):
    spill_area: tuple[Location, ...]  # all of the frame but the program's own objects
    accessed: set[Location]
    preserved: list[Location]  # what each return must find as it was on entry


def lay_out(
    before: Listing,
    reference: list[ListedBlock],
    after: Listing,
    blocks: list[ListedBlock],
    meanings: Meanings,
) -> Layout:
    """Rewrite the forms of both listings."""
    rules = meanings.idioms.frame
    if rules is None:
        raise Unsupported(f"frames are not followed on {meanings.machine.name}", after.first_line)
    if funclet := next((block for block in reference if "ehfunclet-entry" in block.attributes), None):
        raise Unsupported("a funclet has a frame of its own, which is not followed", funclet.number)
    return _Prologue(before, reference, after, blocks, meanings, rules).layout()


class _Prologue:
    def __init__(
        self,
        before: Listing,
        reference: list[ListedBlock],
        after: Listing,
        blocks: list[ListedBlock],
        meanings: Meanings,
        rules: Frame,
    ) -> None:
        self._reference, self._blocks, self._meanings, self._rules = reference, blocks, meanings, rules
        self._after = after
        self._values = Values(meanings)
        given, placed = _objects(before), _objects(after)
        fixed = -min(0, *given, 0)
        self._objects: dict[str, _Object] = {}
        for index, wanted in given.items():
            name = f"%stack.{index}" if index >= 0 else f"%fixed-stack.{index + fixed}"
            found = placed.get(index)
            if found is None or found.size != wanted.size or (index < 0 and found.offset != wanted.offset):
                raise Unsupported(f"{name} is not what it was", after.first_line)
            self._objects[name] = found
        added = -min(0, *placed, 0) - fixed
        self._own_notes = {f"%fixed-stack.{index + added}" for index in range(fixed)}  # as renumbered
        self._own = {name: found for name, found in self._objects.items() if not meanings.is_slot(name)}
        # Above the stack pointer on entry lies the caller's frame, but for what a convention grants.
        self._granted = [
            frame_bytes(at.offset, at.size) for at in placed.values() if at.offset >= 0 < at.size
        ]
        self._shift: int | None = (
            None  # from where the listing says that locals lie, in a frame that is aligned
        )
        self._keys = {block.name: {self._spelling(line.form) for line in block.lines} for block in reference}

    def layout(self) -> Layout:
        opaque = self._pointers_read()
        walk = FrameWalk(self._meanings, self._rules, self._was_there, self._is_slot, opaque=opaque)
        steps = walk.walk(self._blocks)
        self._place_frame_address(steps)
        if walk.aligned_at is not None:
            self._shift = 0
            self._shift = self._likeliest_shift(self._walk_reference(opaque), steps, walk.aligned_at)
        models = self._walk_reference(opaque)
        extents = self._extents()
        preserved = self._preserved(models, steps)
        slots = sorted({slot for _, step in steps for slot in step.slots})
        for line, step in models:
            line.form = _returning(step.form, preserved, self._on_entry)
        for line, step in steps:
            form = _returning(step.form, preserved, lambda at: None)
            line.form = self._with_frame_rules(line, form, step, slots, extents)
        self._drop_unreached({id(line) for line, _ in (*models, *steps)})
        if preserved:
            self._reference[0].lines.insert(0, Line(self._entry_copy(preserved), 0, ""))
        areas = frame_bytes(-ENTRY, ENTRY), *self._granted
        return Layout(
            tuple(run for at in areas for run in without(at, extents.values())), set(slots), preserved
        )

    def _place_frame_address(self, steps: _Steps) -> None:
        """Win64 lists it where the first argument's home is, and means the stack pointer at a directive."""
        tops = (step.stack_pointer for line, step in steps if line.form.opcode == self._rules.marks_frame)
        if top := next(tops, None):
            for name, own in self._own.items():
                if own.is_fixed and own.offset == own.size == self._meanings.stack_pointer.size:
                    self._objects[name] = self._own[name] = own._replace(offset=top.offset, size=0)

    def _drop_unreached(self, reached: set[int]) -> None:
        """Nothing is known of the frame in a block that no edge leads to."""
        for block in (*self._reference, *self._blocks):
            for line in block.lines:
                if id(line) not in reached:
                    line.form = structs.replace(line.form, signature=(), effect=False)

    def _spelling(self, form: Form) -> str:
        """Notes on memory number the fixed objects anew."""
        return (form.key or form.text).partition(" :: ")[0]

    def _was_there(self, block: str, form: Form) -> bool:
        return self._spelling(form) in self._keys.get(block, ()) and not self._notes_slot(form.text)

    def _notes_slot(self, text: str) -> bool:
        return "%stack." in text and any(
            map(self._meanings.is_slot, _NOTED.findall(text.partition(" :: ")[2]))
        )

    def _is_slot(self, parsed: Parsed, access: Access, address: Address) -> bool:
        statement = parsed.statement
        if any(map(self._meanings.is_slot, _NOTED.findall(statement.memory))):
            return True
        is_frames = any(flag.startswith("frame-") for flag in statement.flags) or not (
            self._own_notes.issuperset(_NOTED_FIXED.findall(statement.memory))
        )
        if not (is_frames or (self._rules.pushed(statement.opcode) and access.moved)):
            return False
        is_probe = any(use.constant == 0 for use in parsed.operands.uses)
        is_saving = parsed.operands.facts.has("store") and "frame-setup" in statement.flags and not is_probe
        return is_saving or not any(
            own.offset - max(access.size, 1) < address.offset < own.offset + max(own.size, 1)
            for own in self._own.values()
            if own.size or own.is_fixed
        )

    def _pointers_read(self) -> frozenset[int]:
        """A frame pointer that the program reads, as for its own address, and that only the prologue sets."""
        values = self._values
        pointers = {values.named(f"${name}") for name in self._meanings.machine.frame_pointers}
        written = {
            r for block in self._reference for line in block.lines for r in values.registers(line.form.defs)
        }
        set_up = {
            register
            for block in self._blocks
            for line in block.lines
            if "frame-setup" in line.form.text
            for register in values.registers(line.form.defs)
        }
        return frozenset(set_up.intersection(pointers) - written)

    def _addresses(self) -> dict[str, Address]:
        return {
            name: Address(found.offset)
            if found.is_fixed or self._shift is None
            else Address(found.offset + self._shift, True)
            for name, found in self._objects.items()
        }

    def _walk_reference(self, opaque: frozenset[int]) -> _Steps:
        walk = FrameWalk(
            self._meanings,
            self._rules,
            lambda block, form: not has_frame_index(form),
            lambda parsed, access, address: self._meanings.is_slot(access.base),
            self._addresses(),
            opaque,
        )
        return walk.walk(self._reference)

    def _likeliest_shift(self, models: _Steps, steps: _Steps, aligned_at: int) -> int:
        """The listing gives no address in an aligned frame, so most accesses must agree on one."""
        wanted, given = (
            [step.address.offset for _, step in side if step.address and step.address.is_aligned]
            for side in (models, steps)
        )
        strictest = max(
            (own for own in self._own.values() if not own.is_fixed),
            key=lambda own: own.alignment,
            default=None,
        )
        if not wanted or not given or strictest is None:
            return 0
        wanted, given = (list(dict.fromkeys(reversed(side))) for side in (wanted, given))
        shifts = dict.fromkeys(ours - theirs for ours in given[:_VOTERS] for theirs in wanted[:_VOTERS])
        fitting = [s for s in shifts if (strictest.offset + s - aligned_at) % strictest.alignment == 0]
        if not fitting:
            raise Unsupported("where the aligned objects lie is unclear", self._after.first_line)
        present = set(given)
        return max(fitting, key=lambda shift: sum(offset + shift in present for offset in wanted))

    def _extents(self) -> dict[str, Location]:
        """Of the program's own objects. Arguments may share bytes, as those of a tail call do."""
        addresses = self._addresses()
        extents = {
            name: frame_bytes(addresses[name].offset, own.size) for name, own in self._own.items() if own.size
        }
        end, last = 0, ""
        for name in sorted(
            (name for name in extents if not self._own[name].is_fixed), key=extents.__getitem__
        ):
            if extents[name].start < end:
                raise Unsupported(f"{last} and {name} overlap in the frame", self._after.first_line)
            end, last = extents[name].end, name
        return extents

    def _with_frame_rules(
        self, line: Line, form: Form, step: Resolved, slots: list[Location], extents: dict[str, Location]
    ) -> Form:
        """What lies below the stack pointer is lost to a call, and beyond the red zone to any signal."""
        top = step.stack_pointer
        assert top
        lost: list[Location] = []
        locals_ = (
            {name: at for name, at in extents.items() if not self._own[name].is_fixed}
            if form.is_call or step.stored
            else {}
        )
        if form.facts.has("return"):
            has_arguments = any(own.is_fixed for own in self._own.values())
            pops = top.offset > 0 and (form.is_call or has_arguments)
            pushes = top.offset < 0 and form.is_call and self._adjusts_stack(form)
            if (pops or pushes) and not top.is_stale:
                raise Unsupported("this may move arguments on the stack, as some conventions do", line.number)
            if top != Address(0):
                pointer = self._meanings.stack_pointer
                demand = Operand(4, None, pointer.part(0, 4), constant=str(Address(0)), address=True)
                form = structs.replace(form, uses=(*form.uses, demand))
        elif form.facts.has("call") and not top.is_stale:
            lost = [slot for slot in slots if slot.start < ENTRY + top.offset]
            form = _noting(
                form,
                (
                    f"{name} below the stack pointer,"
                    for name, at in locals_.items()
                    if at.start < ENTRY + top.offset
                ),
            )
        elif step.raised_to:
            end = ENTRY + step.raised_to.offset - self._rules.red_zone
            lost = [slot for slot in slots if ENTRY + top.offset <= slot.start < end]
        elif stored := step.stored:
            lost = [slot for slot in slots if slot.overlaps(stored)]
            form = _noting(
                form,
                (f"an argument that lies in {name}," for name, at in locals_.items() if at.overlaps(stored)),
            )
        return structs.replace(form, clobbers=(*form.clobbers, *lost)) if lost else form

    def _adjusts_stack(self, tail_call: Form) -> bool:
        """Its last word is the difference between its callee's arguments and the function's own."""
        return any(map(number, self._meanings.parsed(tail_call.key or tail_call.text).words[-1:]))

    def _preserved(self, models: _Steps, steps: _Steps) -> list[Location]:
        """No listing names the function's convention. It is C's, with whatever more it saves and restores."""
        returns = [step.form for _, step in models if step.form.facts.has("return")]
        if not returns:
            return []
        machine = self._meanings.machine
        spilled, restored = (
            {
                operand.location
                for line, step in steps
                if step.form.role is role and self._is_of_new_slot(line.form)
                for operand in (step.form.uses if role is Role.SPILL else step.form.defs)
                if operand.location
                and (
                    role is Role.SPILL
                    or "frame-destroy" in line.form.text
                    or operand.location in self._widest()
                )
            }
            for role in (Role.SPILL, Role.RELOAD)
        )
        passed = [use.location for form in returns for use in form.uses if use.location]
        wanted = [
            at for at in {*self._convention(), *(spilled & restored)} if not any(map(at.overlaps, passed))
        ]
        forms = [step.form for _, step in models if not step.form.facts.has("return")]
        written = {result.location for form in forms for result in form.defs if result.location}
        written.update(*{id(form.clobbers): form.clobbers for form in forms}.values())
        unsaved = [
            at
            for at in wanted
            if not any(own.contains(at) for own in spilled) and any(map(at.overlaps, written))
        ]
        saved = [at for at in spilled & restored if self._values.register(at) not in self._linkage()]
        for name in machine.mask_names if unsaved else ():
            kept = _registers_of(machine, name)
            if not any(own.contains(at) for at in unsaved for own in kept) and all(
                any(map(at.overlaps, kept)) for at in saved
            ):
                register = next(
                    f"${own}" for own in machine.register_names if machine.locate(own) == (min(unsaved),)
                )
                raise Unsupported(
                    f"{register} is not saved, which only another convention than C's allows",
                    self._after.first_line,
                )
        return sorted(at for at in wanted if not any(other != at and other.contains(at) for other in wanted))

    def _is_of_new_slot(self, form: Form) -> bool:
        return not any(name in self._objects for name in _NOTED.findall(form.text))

    def _linkage(self) -> set[int | None]:
        """Any function may save its frame pointer and its return address."""
        names = (*self._meanings.machine.frame_pointers, *self._rules.return_address)
        return {self._values.named(f"${name}") for name in names}

    def _widest(self) -> tuple[Location, ...]:
        return _registers_of(self._meanings.machine, self._rules.conventions[-1])

    def _convention(self) -> tuple[Location, ...]:
        """The one that its calls have, or else the one that asks least."""
        machine, rules = self._meanings.machine, self._rules
        if rules.narrow and any(
            re.search(rules.narrow[0], line.form.opcode + " " + line.form.text[:40])
            for b in self._blocks
            for line in b.lines
        ):
            return _registers_of(machine, rules.narrow[1])
        masks = Counter(
            line.form.clobbers for b in self._reference for line in b.lines if line.form.facts.has("call")
        )
        candidates = [_registers_of(machine, name) for name in rules.conventions[: rules.by_calls]]
        kept_by_calls = [
            own
            for own in candidates
            if masks and not any(at.overlaps(lost) for mask in masks for lost in mask for at in own)
        ]
        return kept_by_calls[-1] if kept_by_calls else candidates[0]

    def _on_entry(self, register: Location) -> Value:
        name = (
            next(
                own
                for own in self._meanings.machine.mask(self._rules.conventions[-1]) or ()
                if self._meanings.machine.locate(own) == (register,)
            )
            if register in self._widest()
            else f"{register.file}{register.start}"
        )
        return Value(f"entry.{name}", register.file, register.size, True)

    def _entry_copy(self, preserved: list[Location]) -> Form:
        defs = tuple(Operand(at.size, self._on_entry(at)) for at in preserved)
        uses = tuple(Operand(at.size, None, at) for at in preserved)
        return Form("; the caller's registers", Role.PARALLEL_COPY, "ENTRY", defs, uses, key="ENTRY")


def _returning(form: Form, preserved: list[Location], value_of: Callable[[Location], Value | None]) -> Form:
    if not form.facts.has("return"):
        return form
    values = [(at, value_of(at)) for at in preserved]
    uses = tuple(Operand(at.size, value, None if value else at, preserved=True) for at, value in values)
    return structs.replace(form, uses=form.uses + uses, operands=None)


def _noting(form: Form, faults: Iterable[str]) -> Form:
    fault = next(iter(faults), None)
    return structs.replace(form, signature=(*form.signature, fault)) if fault else form


def _objects(listing: Listing) -> dict[int, _Object]:
    objects = {}
    for at, line in enumerate(listing.lines, listing.first_line):
        if found := _OBJECT.match(line):
            if found[2]:
                raise Unsupported("the size of this object is known only when the program runs", at)
            offset = _UNPRINTED_OFFSET if found[6] is None else int(found[6] or 0)
            objects[int(found[1])] = _Object(offset, int(found[3] or 0), int(found[4]) or 1, bool(found[5]))
        elif "bb." in line and line.endswith(":"):
            break
    return objects


@lru_cache(maxsize=256)
def _registers_of(machine: Machine, mask: str) -> tuple[Location, ...]:
    """The whole registers of a mask."""
    sizes = {file.name: file.size for file in machine.files if file.limit}
    runs = (machine.locate(name) for name in (machine.mask(mask) or frozenset()) - machine.always_reserved)
    single = {at[0] for at in runs if len(at) == 1 and at[0].size <= sizes.get(at[0].file, 0)}
    return tuple(
        sorted(at for at in single if not any(other != at and other.contains(at) for other in single))
    )
