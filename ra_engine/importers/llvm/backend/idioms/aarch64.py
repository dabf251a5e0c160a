"""AArch64."""

import re

from ra_engine.importers.llvm.backend.idioms.rules import (
    Access,
    Frame,
    Idioms,
    Known,
    KnownOf,
    Spelling,
    Words,
    added,
    aligned,
    flipped,
    number,
    opposites,
    signed,
)
from ra_engine.targets.llvm.records import Opcode

_ZEROS = ("$xzr", "$wzr")
_OPPOSITES = opposites("CBZW CBNZW", "CBZX CBNZX", "TBZW TBNZW", "TBZX TBNZX")
_CROSS_FILE = {"FMOVWSr": 4, "FMOVSWr": 4, "FMOVXDr": 8, "FMOVDXr": 8}
_UNSHIFTED = re.compile(r"(?:(?:ADD|SUB|AND|BIC)S?|EON|EOR|ORN|ORR)[WX]rr")
_SELECT = re.compile(r"(BSP|BSL|BIT|BIF)(v\d+i8)")
_SIZES = {"B": 1, "BB": 1, "SBW": 1, "SBX": 1, "H": 2, "HH": 2, "SHW": 2, "SHX": 2}
_SIZES |= {"W": 4, "S": 4, "SW": 4, "X": 8, "D": 8, "Q": 16}
_MEMORY = re.compile(rf"(LD|ST)(R|UR|P)({'|'.join(_SIZES)})(ui|i|pre|post)")


def _inverse(opcode: str, words: Words) -> Spelling | None:
    return flipped(opcode, words, 0, 1) if opcode == "Bcc" else _OPPOSITES(opcode, words)


def _copy(opcode: str, words: Words) -> tuple[int, int, int] | None:
    if opcode in _CROSS_FILE:
        return 1, _CROSS_FILE[opcode], 0
    if opcode in ("ORRXrs", "ORRWrs") and words[1] == f"${opcode[3].lower()}zr" and words[3] == "0":
        return 2, 8 if opcode == "ORRXrs" else 4, 0
    is_of_stack = (
        opcode == "ADDXri" and "$sp" in words[:2] and words[1][0] == "$" and list(words[2:]) == ["0", "0"]
    )
    return (1, 8, 0) if is_of_stack else None


def _bit_mask(encoded: int, bits: int) -> int | None:
    """A logical immediate: a run of ones, rotated within an element that fills the register."""
    length, rotation = encoded & 63, encoded >> 6 & 63
    size = 1 << max(0, ((encoded >> 6 & 64) | ~length & 63).bit_length() - 1)
    if not 2 <= size <= bits:
        return None
    ones, rotation = (2 << length % size) - 1, rotation % size
    element = (ones >> rotation | ones << size - rotation) % (1 << size)
    return sum(element << start for start in range(0, bits, size))


def _symbol(word: str) -> str:
    return word.rpartition(") ")[2] if "aarch64-got" in word else word


def _compute(opcode: str, words: Words, known: KnownOf) -> Known | None:
    if opcode == "ADRP":
        return f"the page of the GOT entry of {_symbol(words[1])}" if "aarch64-got" in words[1] else words[1]
    if opcode == "LOADgot":
        return f"the GOT entry of {_symbol(words[1])}"
    if opcode.startswith("MOVaddr"):
        return f"{words[1]} + {words[2]}"
    first = known(words[1])
    if opcode == "LDRXui":
        entry = f"the GOT entry of {_symbol(words[2])}"
        return entry if first == f"the page of {entry}" and "pageoff" in words[2] else None
    if isinstance(first, str):
        return (
            f"{first} + {words[2]}"
            if opcode == "ADDXri" and "pageoff" in words[2] and words[3] == "0"
            else None
        )
    bits = 64 if "X" in opcode else 32
    result = _arithmetic(opcode[: opcode.index("X" if bits == 64 else "W")], opcode, words, known, bits)
    return result % (1 << bits) if isinstance(result, int) else result


def _arithmetic(operation: str, opcode: str, words: Words, known: KnownOf, bits: int) -> Known | None:
    first, last = known(words[1]), number(words[-1])
    if opcode.endswith(("rr", "rs")):  # only a shift to the left is below 64
        second, shift = known(words[2]), last if opcode.endswith("rs") else 0
        if not isinstance(first, int) or not isinstance(second, int) or shift is None or not 0 <= shift < 64:
            return None
        return first | second << shift if operation == "ORR" else first ^ second << shift
    if last is None or last < 0:
        return None
    if operation in ("ORR", "AND", "EOR"):
        mask = _bit_mask(last, bits)
        if mask is None or operation == "AND":
            return mask and aligned(first, signed(mask, 64))
        return (first | mask if operation == "ORR" else first ^ mask) if isinstance(first, int) else None
    immediate = number(words[-2])
    if immediate is None or last >= bits:
        return None
    immediate <<= last
    if operation == "MOVK":
        return first & ~(0xFFFF << last) | immediate if isinstance(first, int) else None
    if operation in ("MOVZ", "MOVN"):
        return immediate if operation == "MOVZ" else ~immediate
    return added(first, immediate if operation == "ADD" else -immediate)


def _expansion(opcode: str, words: Words) -> Spelling | None:
    if _UNSHIFTED.fullmatch(opcode):
        return f"{opcode[:-1]}s", *words, "0"
    if found := _SELECT.fullmatch(opcode):  # by the mask, the first input or the second
        order = {"BIT": (0, 3, 2, 1), "BIF": (0, 3, 1, 2)}.get(found[1], (0, 1, 2, 3))
        return f"BSP{found[2]}", *(words[position] for position in order)
    return "RET" if opcode == "RET_ReallyLR" else opcode, *words


def _access(opcode: str, words: Words, record: Opcode) -> Access | None:
    found = _MEMORY.fullmatch(opcode)
    offset = number(words[-1]) if found else None
    if found is None or offset is None:
        return None
    direction, form, kind, mode = found.groups()
    size, count, base = _SIZES[kind], 2 if form == "P" else 1, len(words) - 2
    offset *= size if form == "P" or mode == "ui" else 1
    moved = tuple(range(base - count, base)) if len(kind) == 1 else ()
    name = f"{direction}{'P' if form == 'P' else 'R'}{kind}"
    if mode in ("pre", "post"):
        return Access(
            name, words[base], offset * (mode == "pre"), (0, base, base + 1), size * count, moved, offset
        )
    return Access(name, words[base], offset, (base, base + 1), size * count, moved)


AARCH64 = Idioms(
    inverse=_inverse,
    copy=_copy,
    computed=r"ADRP|LOADgot|MOVaddr(?:JT|CP|BA|EXT|TLS)?|LDRXui|MOV[ZNK][WX]i|(?:ADD|SUB)Xri|(?:ORR|AND|EOR)[WX]ri"
    r"|(?:ORR|EOR)Xr[rs]",
    compute=_compute,
    expansion=_expansion,
    inert=r"SEH_\w+|PAUTH_(?:PRO|EPI)LOGUE|EMITBKEY",
    frame=Frame(_access, ("csr_aarch64_aapcs",), return_address=("lr",)),
)
