"""What the tables and a machine's conventions together say of an opcode."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct, structs

from ra_engine.importers.llvm.machines import conventions_of
from ra_engine.ir.target import Location
from ra_engine.targets.llvm.machine import Machine
from ra_engine.targets.llvm.records import SLOT, Opcode, Rewrite, SlotAccess, Template

ANY_REGISTER = "unreserved"  # the class of an operand for which the tables name none
CLASS_UNION = "_or_"

_NUMBER = re.compile(r"-?\d{1,20}")
_UNKNOWN = Opcode(0, (), frozenset())
_EFFECTS = frozenset({"store", "call", "terminator"})
_TAKES_SLOTS = ("STACKMAP", "PATCHPOINT", "STATEPOINT")


class Copy(Struct, frozen=True, gc=False):
    """A form in which a real instruction is `%0 = COPY %1`."""

    operands: Template
    size: int | None = None  # if it moves less than a register


class Facts(Struct, frozen=True, gc=False):
    record: Opcode
    is_known: bool = False
    classes: tuple[str, ...] = ()  # that each explicit operand demands, as far as the tables tell
    copies: tuple[Copy, ...] = ()
    spills: tuple[SlotAccess, ...] = ()  # with what copies become when they are folded, the widest first
    reloads: tuple[SlotAccess, ...] = ()
    integer_stores: tuple[Rewrite, ...] = ()  # what instructions that make an integer become
    folded_from: frozenset[str] = frozenset()
    folded_size: int = 0  # the bytes of a slot that it reads, if that is all it does with it
    clobbers: tuple[Location, ...] = ()  # of an idiom for an integer, whether the listing says so or not
    has_effect: bool = False
    is_integer: bool = False
    is_plain_load: bool = False
    takes_slots: bool = False  # it records where values are, so any operand may become a slot

    def has(self, flag: str) -> bool:
        return flag in self.record.flags


NO_FACTS = Facts(_UNKNOWN)


@lru_cache(maxsize=1 << 14)
def facts_of(machine: Machine, opcode: str, operand_count: int) -> Facts:
    record = machine.opcode(opcode, operand_count)
    if record is None:
        return NO_FACTS
    conventions, flags = conventions_of(machine), record.flags
    record = _completed(machine, opcode, record)
    spills, reloads, integer_stores = list(record.spills), list(record.reloads), []
    sizes = []
    for name in record.folded_from:
        for source in machine.forms(name):
            sizes += [fold.size for fold in source.folds if fold.opcode == opcode]
            folds = [fold for fold in source.folds if fold.opcode == opcode and fold.immediates is None]
            if re.fullmatch(conventions.integers, name):
                integer_stores += folds
            for copy in _copies(machine, name, source)[:1]:
                for fold in folds:
                    size, operands = copy.size or fold.size, tuple(_as_access(fold.operands))
                    (spills if fold.positions == (0,) else reloads).append(
                        SlotAccess(operands, size, size, ())
                    )
    fits = len(record.operands) == operand_count or "variadic" in flags
    takes_slots = opcode in _TAKES_SLOTS  # and its results come and go, so positions say nothing
    return Facts(
        record,
        is_known=True,
        classes=tuple(CLASS_UNION.join(rule.classes) or ANY_REGISTER for rule in record.operands)
        if fits and not takes_slots
        else (),
        copies=_copies(machine, opcode, record),
        spills=_widest_first(spills),
        reloads=_widest_first(reloads),
        integer_stores=tuple(integer_stores),
        folded_from=frozenset((opcode,) if takes_slots else record.folded_from),
        folded_size=0 if "store" in flags else record.memory_size or min(sizes, default=0),
        clobbers=tuple(at for name in record.implicit_defs for at in machine.locate(name))
        if opcode in conventions.fixed_integers
        else (),
        has_effect=bool(flags & _EFFECTS) or ("side-effects" in flags and "rematerializable" not in flags),
        is_integer=bool(re.fullmatch(conventions.integers, opcode)),
        is_plain_load="foldable-load" in flags and bool(re.fullmatch(conventions.plain_loads, opcode)),
        takes_slots=takes_slots,
    )


def immediates_among(words: Sequence[str], record: Opcode) -> tuple[int, ...]:
    """The key of a rewrite's immediates. Where a number stands for a register, it is none of them."""
    return tuple(
        int(word)
        for word, rule in zip(words, record.operands, strict=False)
        if rule.kind not in ("address", "register") and _NUMBER.fullmatch(word)
    )


def _completed(machine: Machine, opcode: str, record: Opcode) -> Opcode:
    """With what the conventions add to the tables."""
    conventions = conventions_of(machine)
    if model := machine.opcode(conventions.spills_like.get(opcode, ""), len(record.operands)):
        record = structs.replace(record, spills=model.spills, reloads=model.reloads)
    if opcode in conventions.folds:
        record = structs.replace(record, folds=(*record.folds, conventions.folds[opcode]))
    if opcode in conventions.commutes:
        record = structs.replace(record, commutes=(*record.commutes, conventions.commutes[opcode]))
    sources = [name for name, fold in conventions.folds.items() if fold.opcode == opcode]
    return structs.replace(record, folded_from=(*record.folded_from, *sources)) if sources else record


def _copies(machine: Machine, opcode: str, record: Opcode) -> tuple[Copy, ...]:
    """Those that LLVM calls copies, and any other whose operand folds into a plain spill or reload."""
    if "terminator" in record.flags or record.results != 1:
        return ()
    if re.fullmatch(conventions_of(machine).false_copies, opcode):
        return ()
    copies = [Copy(template) for template in record.copies if template.count("%0") == 1]
    for fold in record.folds:
        folded = machine.opcode(fold.opcode, len(fold.operands))
        if folded is None or fold.load or len(fold.positions) != 1:
            continue
        accesses = folded.spills if fold.positions == (0,) else folded.reloads
        if size := max(
            (a.size for a in accesses if list(a.operands) == _as_access(fold.operands)), default=0
        ):
            tails = [tuple(map(str, key)) for key in fold.immediates or [()]]
            copies += [
                Copy(("%0", "%1", *tail), size) for tail in tails if len(tail) + 2 == len(record.operands)
            ]
    return tuple(sorted(copies, key=lambda copy: copy.size is None))


def _as_access(template: Template) -> list[str]:
    return ["%0" if word[0] == "%" and word != SLOT else word for word in template]


def _widest_first(accesses: list[SlotAccess]) -> tuple[SlotAccess, ...]:
    return tuple(sorted(accesses, key=lambda access: (not access.classes, -access.size)))
