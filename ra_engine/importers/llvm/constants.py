"""Instructions that make a constant. The allocator deletes, rematerializes, rewrites and folds them freely.

Integers go by value, since one may be spelled in several ways (a zeroing idiom, a move or a store of 0).
Other constants go by text: a plain load by its size and address, the rest by the whole instruction.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from ra_engine.importers.llvm.conventions import Conventions
from ra_engine.importers.llvm.operands import Operands, Token, split_implicit_defs
from ra_engine.importers.llvm.syntax import Statement
from ra_engine.ir.code import Operand, Value
from ra_engine.targets.llvm.records import Rewrite

_INTEGER = re.compile(r"-?\d{1,20}")
_UNCHANGING = re.compile(r"load .*from (?:constant-pool|got|jump-table|(%fixed-stack\.\d+))|invariant load")
_STORED_ARGUMENT = re.compile(r"store [^,]*?into (%fixed-stack\.\d+)")
_ZERO = re.compile(r"(?:\w+ )?(?:zeroinitializer|0\.0+e\+00|0x[HKL]?0+)")
_ONES = re.compile(r"splat \(i\d+ -1\)|<i\d+ -1(?:, i\d+ -1)*>")


class _Load(Struct, frozen=True, gc=False):
    """A load of unchanging memory, which may be folded into its readers."""

    opcode: str
    plain_size: int  # 0 unless its result starts with the bytes of memory
    result: Value | None
    content: Operand


class Constants:
    def __init__(self, conventions: Conventions, pool: Mapping[str, str], code: Iterable[str]) -> None:
        """`pool` holds the text of each %const.N, and `code` the lines from before allocation."""
        self._conventions = conventions
        self._pool = pool
        self._stored_arguments = {
            name for line in code if "into %f" in line for name in _STORED_ARGUMENT.findall(line)
        }
        self._loads: dict[tuple[str, ...], list[_Load]] = defaultdict(list)  # by address

    def is_unchanging(self, memory: str) -> bool:
        found = _UNCHANGING.search(memory)
        is_plain = "volatile" not in memory and "store" not in memory
        return found is not None and is_plain and found[1] not in self._stored_arguments

    def made_by(self, statement: Statement, found: Operands) -> Operand | None:
        """The result of a pure instruction with one result and no inputs, if it may stand anywhere."""
        opcode, facts, size = statement.opcode, found.facts, sum(piece.size for piece in found.defs)
        if opcode in self._conventions.fixed_integers:
            return Operand(size, constant=self._conventions.fixed_integers[opcode])
        if not (facts.is_integer or facts.has("rematerializable")) or self._writes_more(found):
            return None
        words = [token for token in found.explicit if isinstance(token, str)]
        if facts.is_integer and len(words) == 1 and (len(found.explicit) == 2 or found.uses[0].constant == 0):
            return Operand(size, constant=self.integer(opcode, words[0]))
        operands = spelled(found.explicit[1:])
        if facts.is_plain_load and facts.record.memory_size:
            loaded = facts.record.memory_size
            return Operand(min(size, loaded), constant=f"{loaded} bytes at [{_place(operands)}]")
        if self._conventions.constant_operands:
            operands = self._conventions.constant_operands(opcode, operands, self._pool)
        return Operand(size, constant=f"{opcode} {', '.join(operands)}".rstrip())

    def _writes_more(self, found: Operands) -> bool:
        written = {register.name[1:] for register in found.implicit if register.is_def}
        return not written <= self._conventions.status and bool(split_implicit_defs(found)[0])

    def integer(self, opcode: str, word: str) -> int | str:
        """A symbol stays a text."""
        if not _INTEGER.fullmatch(word):
            return word
        bits = self._conventions.unsigned_integers.get(opcode)
        return int(word) % (1 << bits) if bits else int(word)

    def add_load(self, opcode: str, found: Operands, content: Operand | None) -> None:
        """Without content, its address depends on registers, so that its readers cannot be checked."""
        size = found.facts.record.memory_size if found.facts.is_plain_load else 0
        load = _Load(opcode, size, found.defs[0].value, content or Operand(1, unchecked=True))
        self._loads[_address_key(found.explicit[1:])].append(load)

    def folded_load(
        self, address: Sequence[Token], fold: Rewrite, size: int, wanted: Operand
    ) -> Operand | None:
        """What an instruction that reads `size` bytes of an address finds there, if a known load does."""
        loads = [
            load
            for load in self._loads.get(_address_key(address), ())
            if (load.opcode == fold.load if fold.load else load.plain_size >= max(size, 1))
        ]
        if loads:
            content = next((load for load in loads if load.result == wanted.value), loads[0]).content
            return Operand(wanted.size, constant=content.constant, unchecked=content.unchecked)
        # Folding a register of zeros or ones makes a new entry of the pool.
        text = self._pool.get(_place(spelled(address)), "")
        if _ZERO.fullmatch(text) or _ONES.fullmatch(text):
            return Operand(wanted.size, constant=0 if _ZERO.fullmatch(text) else -1)
        return None


def spelled(tokens: Iterable[Token]) -> list[str]:
    """Operands without their flags. It does not matter which register an undefined one is."""
    return [
        token if isinstance(token, str) else "undef" if token.pieces[0].undefined else token.name
        for token in tokens
    ]


def _address_key(address: Iterable[Token]) -> tuple[str, ...]:
    return tuple(
        token if isinstance(token, str) else "" if token.is_input else token.name for token in address
    )


def _place(address: list[str]) -> str:
    """Base, scale, index, displacement and segment, without those that add nothing."""
    base, scale, index, displacement, segment, *_ = *address, "", "", "", "", ""
    if (scale, index, segment) != ("1", "$noreg", "$noreg"):
        return ", ".join(address)
    return displacement if base in ("$rip", "$noreg") else f"{base} + {displacement}"
