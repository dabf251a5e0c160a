"""Ids pair the values before and after allocation. What they do not tell is worked out here.

- The allocator drops a constant and clones it before its uses, so constants go by opcode, aux and operands.
- `flagalloc` recomputes flags but leaves their readers naming the original, so flags go by the same.
- The dump of one pass leaves out the values that nothing names, recomputed flags among them.
"""

from msgspec import structs

from ra_engine.importers.go.syntax import Listing, Row
from ra_engine.importers.go.types import TUPLE, parse_type
from ra_engine.ir.errors import InputError
from ra_engine.targets.go.machine import FLAGS, Machine

SELECTS = ("Select0", "Select1", "SelectN")
MOVES = ("Copy", "LoadReg", "StoreReg")


class Side:
    """One listing, with its values by name."""

    def __init__(self, listing: Listing, machine: Machine) -> None:
        self.listing = listing
        listed = listing.rows()
        self.rows = {row.name: row for row in listed}
        if len(self.rows) < len(listed):
            twice = next(row for row in listed if self.rows[row.name] is not row)
            raise InputError(f"there are two values named {twice.name}", twice.line)
        opcodes = {name: machine.opcode(name) for name in {row.opcode for row in listed}}
        self.opcodes = {name: opcode for name, opcode in opcodes.items() if opcode}
        fixed = {
            name: opcode.fixed_register for name, opcode in self.opcodes.items() if opcode.fixed_register
        }
        self.fixed = {row.name: fixed[row.opcode] for row in listed if row.opcode in fixed}
        repeatable = {name for name, opcode in self.opcodes.items() if "rematerializeable" in opcode.traits}
        self.constants = {
            row.name: " ".join([row.opcode + row.aux, *map(self.fixed.__getitem__, row.operands)])
            for row in listed
            if row.opcode in repeatable and all(map(self.fixed.__contains__, row.operands))
        }


class Pairing:
    def __init__(self, before: Listing, after: Listing, machine: Machine, omits_unused: bool) -> None:
        self.before, self.after = Side(before, machine), Side(after, machine)
        self.omits_unused = omits_unused
        self._originals: dict[str, str] = {}
        self._computations: dict[tuple[str, ...], Row] = {}
        self.same_flags: dict[
            str, str
        ] = {}  # for each value with flags in it, the first that is computed alike
        self._identify_flags()
        if omits_unused:
            self._restore_recomputed_flags()

    def is_move(self, row: Row) -> bool:
        return row.opcode in MOVES and row.name not in self.before.rows and len(row.operands) == 1

    def original(self, name: str) -> str:
        """The value or constant that the allocator means this one to be a copy of, which may be untrue."""
        passed = []
        while name not in self._originals and (row := self.after.rows.get(name)) and self.is_move(row):
            self._originals[name] = name  # which ends a cycle
            passed.append(name)
            name = row.operands[0]
        found = self._originals.get(name) or self.after.constants.get(name, name)
        self._originals.update(dict.fromkeys(passed, found))
        return found

    def is_swapped(self, row: Row, partner: Row) -> bool:
        """Whether the first two operands have changed places."""
        wanted = [self.before.constants.get(name, name) for name in partner.operands[:2]]
        found = list(map(self.original, row.operands[:2]))
        return (
            found != wanted
            and len(found) == len(wanted) == 2
            and (found[0] == wanted[1] or found[1] == wanted[0])
        )

    def _key(self, row: Row, operands: list[str]) -> tuple[str, ...]:
        names = (self.same_flags.get(name) or self.before.constants.get(name, name) for name in operands)
        return row.opcode, row.aux, *names

    def _identify_flags(self) -> None:
        makers = [row for row in self.before.rows.values() if FLAGS in row.type and _has_flags(row)]
        for _ in range(2):  # a block may be listed before the one that dominates it
            self._computations = {}
            for row in makers:
                first = self._computations.setdefault(self._key(row, row.operands), row)
                self.same_flags[row.name] = first.name

    def _restore_recomputed_flags(self) -> None:
        """Each goes into the earlier listing, as a repeat of the value that is computed alike."""
        blocks = {block.name: block for block in self.before.listing.blocks}
        for block in self.after.listing.blocks:
            restored: dict[str | None, list[Row]] = {}  # by the value that they precede
            waiting: list[Row] = []
            for row in block.rows:
                if row.name in self.before.rows:
                    restored[row.name], waiting = waiting, []
                elif FLAGS in row.type and block.name in blocks and (repeat := self._as_repeat(row)):
                    waiting.append(repeat)
            if waiting or any(restored.values()):
                earlier = blocks[block.name]
                earlier.rows = [new for row in earlier.rows for new in (*restored.get(row.name, ()), row)]
                earlier.rows += waiting

    def _as_repeat(self, row: Row) -> Row | None:
        operands, opcode = list(map(self.original, row.operands)), self.after.opcodes.get(row.opcode)
        model = self._computations.get(self._key(row, operands))
        if model is None and opcode and "commutative" in opcode.traits:
            operands[:2] = operands[1::-1]
            model = self._computations.get(self._key(row, operands))
        if model is None:
            return None
        self.same_flags[row.name] = model.name
        named = [
            ours if ours in self.same_flags else theirs
            for ours, theirs in zip(operands, model.operands, strict=True)
        ]
        text = " ".join([f"{row.name} = {model.opcode} <{model.type}>{model.aux}", *named])
        repeat = self.before.rows[row.name] = structs.replace(
            model, name=row.name, operands=named, text=text, line=row.line
        )
        return repeat


def _has_flags(row: Row) -> bool:
    type = parse_type(row.type)
    return type.kind == FLAGS or (type.kind == TUPLE and FLAGS in type.parts)
