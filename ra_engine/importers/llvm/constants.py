"""Instructions that make a constant. The allocator deletes, rematerializes, rewrites and folds them freely.

Integers go by value, since one may be spelled in several ways (a zeroing idiom, a move or a store of 0).
Other constants go by text: a load by its address, the rest by the whole instruction.
"""

import re
from collections.abc import Mapping

from ra_engine.importers.llvm.architecture import Architecture
from ra_engine.importers.llvm.operands import OperandParser, Operands, split_implicit_defs
from ra_engine.importers.llvm.syntax import Statement
from ra_engine.ir.code import Operand

_INTEGER = re.compile(r"-?\d{1,20}")
_UNCHANGING = re.compile(r"load .*from (?:constant-pool|got|%fixed-stack)|invariant load")
_ZERO = re.compile(r"(?:\w+ )?(?:zeroinitializer|0\.0+e\+00|0x[HKL]?0+)")
_ONES = re.compile(r"splat \(i\d+ -1\)|<i\d+ -1(?:, i\d+ -1)*>")


class Constants:
    def __init__(self, architecture: Architecture, pool: Mapping[str, str]) -> None:
        """`pool` holds the text of each %const.N."""
        self._architecture = architecture
        self._is_integer = re.compile(architecture.integers).fullmatch
        # Folding a register of zeros or ones makes a new entry of the pool.
        self._pooled_integers = {name: 0 for name, text in pool.items() if _ZERO.fullmatch(text)}
        self._pooled_integers |= {name: -1 for name, text in pool.items() if _ONES.fullmatch(text)}

    def made_by(
        self, statement: Statement, found: Operands, is_plain_load: bool, parser: OperandParser
    ) -> int | str | None:
        """The result of an instruction that has no inputs, if it is the same wherever that stands."""
        opcode = statement.opcode
        if opcode in self._architecture.fixed_integers:
            return self._architecture.fixed_integers[opcode]
        if found.clobbers or (found.implicit_defs and split_implicit_defs(found)[0]):
            return None
        if self._is_integer(opcode) and len(found.words) == 1:
            return self._immediate(opcode, found.words[0])
        spelled = parser.spelled(statement.operands)
        if statement.memory:
            if not is_unchanging(statement.memory):
                return None
            if self._architecture.folds_addresses:
                # Any other load may be an operation with a constant folded into it.
                is_broadcast = bool(re.fullmatch(self._architecture.broadcasts, opcode))
                return self.at(spelled, is_broadcast) if is_plain_load or is_broadcast else None
        return f"{opcode} {', '.join(spelled)}".rstrip()

    def at(self, address: list[str], broadcast: bool) -> int | str:
        """What a five-part address of unchanging memory holds."""
        base, _, _, displacement, *_ = *address, "", "", "", ""
        if displacement in self._pooled_integers:
            return self._pooled_integers[displacement]
        place = displacement if base in ("$rip", "$noreg") else f"{base} + {displacement}"
        return f"broadcast [{place}]" if broadcast else f"[{place}]"

    def stored_by(self, statement: Statement, found: Operands) -> Operand | None:
        """What a store of an immediate stores."""
        bits = re.fullmatch(self._architecture.integer_stores, statement.opcode)
        if bits is None:
            return None
        return Operand(int(bits[1]) // 8, constant=self._immediate(statement.opcode, found.words[-1]))

    def _immediate(self, opcode: str, word: str) -> int | str:
        if not _INTEGER.fullmatch(word):
            return word
        bits = self._architecture.unsigned_integers.get(opcode)
        return int(word) % (1 << bits) if bits else int(word)


def is_unchanging(memory: str) -> bool:
    return bool(_UNCHANGING.search(memory)) and "volatile" not in memory and "store" not in memory
