"""Merge what each version and subtarget says of the opcodes."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import structs

from ra_engine.targets.llvm.records import (
    SLOT,
    ImmediateMap,
    MachineClass,
    Opcode,
    OperandRule,
    Rewrite,
    SlotAccess,
    Template,
)
from tools.llvm_tables.asking import Answer, Description, Move, Outcome

_POINTED = {
    "byte": 1,
    "word": 2,
    "dword": 4,
    "qword": 8,
    "tbyte": 10,
    "xmmword": 16,
    "ymmword": 32,
    "zmmword": 64,
}
# AMDGPU's encodings for each generation, which only its assembler sees. They are most of its opcodes.
# Pseudos and image instructions with such a suffix do occur in listings.
_ENCODING = re.compile(r"(?!IMAGE_).*_(?:gfx\d+\w*|vi|si|ci)")
# What an opcode may do, it may if any version says so. So it is with the other flags, but for these,
# which later versions only drop to correct a default.
_NEWEST_ONLY = {"side-effects", "pseudo"}


@dataclass
class _Form:
    """An opcode with a certain number of operands."""

    newest: Description
    flags: set[str]
    classes: list[set[str]]
    ties: list[set[tuple[int, bool]]]
    accesses: dict[tuple[str, Template, int, int], set[str]] = field(default_factory=dict)
    copies: set[Template] = field(default_factory=set)
    rewrites: dict[tuple[bool, Rewrite], ImmediateMap | None] = field(default_factory=dict)  # folds are True


class Opcodes:
    def __init__(self, classes: Mapping[str, MachineClass]) -> None:
        self._classes = classes
        self._forms: dict[str, dict[int, _Form]] = defaultdict(dict)
        self._sources: dict[str, set[str]] = defaultdict(set)

    def add_version(self, answers: list[Answer]) -> None:
        """Versions are added from the newest to the oldest."""
        forms: dict[str, _Form] = {}
        for answer in answers:
            for name, description in answer.opcodes.items():
                if "pseudo" in description.flags or not _ENCODING.fullmatch(name):
                    forms[name] = self._describe(name, description)
        for answer in answers:
            for move in answer.moves:
                if move.opcode in forms and self._is_sound(move, forms[move.opcode]):
                    self._add_move(move, forms[move.opcode])
            for name, outcomes in answer.rewrites.items():
                for outcome in outcomes if name in forms else ():
                    if outcome.becomes[0] in forms and all(outcome.becomes):
                        self._add_rewrite(name, outcome, forms[name])

    def merged(self) -> dict[str, list[Opcode]]:
        return {
            name: [self._opcode(name, form) for form in forms.values()] for name, forms in self._forms.items()
        }

    def _describe(self, name: str, description: Description) -> _Form:
        operands = description.operands
        if len(operands) not in self._forms[name]:
            self._forms[name][len(operands)] = _Form(
                description, set(description.flags), [set() for _ in operands], [set() for _ in operands]
            )
        form = self._forms[name][len(operands)]
        form.flags |= set(description.flags) - _NEWEST_ONLY
        for position, (_, cls, tied, early) in enumerate(operands):
            form.classes[position].add(cls)
            form.ties[position].add((tied, early))
        return form

    def _is_sound(self, move: Move, form: _Form) -> bool:
        """Asked about a class that it cannot spill, a release build of LLVM answers with any opcode."""
        if move.cls not in self._classes or not all(move.operands):
            return False
        if move.kind != "copy" and (SLOT not in move.operands or not {"load", "store"} & form.flags):
            return False
        members = self._classes[move.cls].members
        for operand, classes in zip(move.operands, form.classes, strict=False):
            known = [self._classes[name].members for name in classes if name in self._classes]
            if operand in ("%0", "%1") and known and all(map(members.isdisjoint, known)):
                return False
        return any(operand.startswith("%0") for operand in move.operands)

    def _add_move(self, move: Move, form: _Form) -> None:
        cls = self._classes[move.cls]
        if move.kind != "copy":
            size = min(cls.size, _memory_size(form.newest) or cls.size)
            form.accesses.setdefault((move.kind, move.operands, size, cls.slot_size), set()).add(cls.name)
        elif "%0" in move.operands and "%1" in move.operands:
            form.copies.add(move.operands)

    def _add_rewrite(self, name: str, outcome: Outcome, form: _Form) -> None:
        opcode, *operands = outcome.becomes
        positions = outcome.commute or outcome.fold + (() if outcome.tied is None else (outcome.tied,))
        rewrite = Rewrite(
            positions,
            opcode,
            tuple(operands),
            size=self._classes[outcome.cls].size if outcome.fold else 0,
            load=outcome.load,
            zero=outcome.zero,
            swaps_comparison=outcome.fold == (0,) and operands[0] == "%1" and "compare" in form.flags,
        )
        key = bool(outcome.fold), rewrite
        known = form.rewrites.get(key, ImmediateMap())
        if outcome.immediates is None or known is None:
            form.rewrites[key] = None
        else:
            form.rewrites[key] = ImmediateMap(dict(outcome.immediates) | known)
        if outcome.fold:
            self._sources[opcode].add(name)

    def _opcode(self, name: str, form: _Form) -> Opcode:
        newest = form.newest
        operands = []
        for (kind, *_), classes, ties in zip(newest.operands, form.classes, form.ties, strict=True):
            # A constraint stands only where all versions have it.
            tied = min(tie for tie, _ in ties) if len({tie for tie, _ in ties}) == 1 else -1
            names = () if "" in classes else tuple(sorted(classes))
            operands.append(
                OperandRule(kind, names, None if tied < 0 else tied, all(early for _, early in ties))
            )
        accesses = defaultdict(list)
        for (kind, *access), classes in sorted(form.accesses.items()):
            accesses[kind].append(SlotAccess(*access, tuple(sorted(classes))))
        rewrites = defaultdict(list)
        for (is_fold, rewrite), immediates in form.rewrites.items():
            rewrites[is_fold].append(structs.replace(rewrite, immediates=immediates))
        return Opcode(
            results=newest.results,
            operands=tuple(operands),
            flags=frozenset(form.flags),
            implicit_defs=tuple(newest.implicit_defs),
            implicit_uses=tuple(newest.implicit_uses),
            memory_size=_memory_size(newest),
            spills=tuple(accesses["spill"]),
            reloads=tuple(accesses["reload"]),
            copies=tuple(sorted(form.copies)),
            commutes=tuple(rewrites[False]),
            folds=tuple(rewrites[True]),
            folded_from=tuple(sorted(self._sources.get(name, ()))),
        )


def _memory_size(description: Description) -> int:
    found = re.search(r"(\w+) ptr", description.intel_syntax)
    return _POINTED.get(found[1], 0) if found else 0
