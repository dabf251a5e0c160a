"""x86. An address is five words: base, scale, index, displacement and segment."""

import re

from ra_engine.importers.llvm.backend.idioms.rules import (
    Access,
    Address,
    Frame,
    Idioms,
    Known,
    KnownOf,
    Spelling,
    Sum,
    Words,
    added,
    aligned,
    flipped,
    number,
    signed,
)
from ra_engine.targets.llvm.records import Opcode

_NONE = "$noreg"
_CROSS_FILE = re.compile(
    r"V?MOV(?:(DI2PDI)|(64toPQI)|(PDI2DI)|(PQIto64))Z?rr|KMOV(?:(D)|(Q))(?:kr|rk)(?:_EVEX)?|MMX_MOV(Q)64rr"
)
_CROSS_FILE_BYTES = ((4, 12), (8, 8), (4, 0), (8, 0), (4, 0), (8, 0), (8, 0))  # moved and zeroed, by group
_ZEROING = re.compile(r"XOR32rr|V?XORP[SD](?:Y|Z\d*)?rr|(?:V|MMX_)?PXOR[DQ]?(?:Y|Z\d*)?i?rr")
_ALL_ONES = re.compile(r"V?PCMPEQDY?rr")
_ARITHMETIC = re.compile(r"(ADD|SUB|INC|DEC|SHL)(8|16|32|64)(rr|ri|ri8|ri32|r)(?:_DB)?")
_LEA = {"LEA64r": 8, "LEA32r": 4, "LEA64_32r": 4}
_STACK_OPERATION = re.compile(r"(PUSH|POP)(?:F|P)?(16|32|64)(r|i|i8|i32|rmm)?|(PUSH)i(32)")
_TAIL_CALL = re.compile(r"TCRETURN(?:_WIN|_HIPE32|_WINm)?(?:([drm])i)?(?:64)?|TAILJMP([drm])(?:64)?(?:_REX)?")
_CONDITIONAL_TAIL_CALL = re.compile(r"TCRETURNdi(?:64)?cc|TAILJMPd(?:64)?_CC")
_RENAMED = {
    "TEST8ri_NOREX": "TEST8ri",
    "RET64": "RET",
    "RET32": "RET",
    "RETI64": "RET",
    "RETI32": "RET",
    "SETB_C32r": "SBB32rr",
    "SETB_C64r": "SBB64rr",
}


def _inverse(opcode: str, words: Words) -> Spelling | None:
    return flipped(opcode, words, 1, 1) if opcode == "JCC_1" else None


def _copy(opcode: str, words: Words) -> tuple[int, int, int] | None:
    found = _CROSS_FILE.fullmatch(opcode)
    return (1, *_CROSS_FILE_BYTES[found.lastindex - 1]) if found and found.lastindex else None


def _idiom(opcode: str) -> int | None:
    return 0 if _ZEROING.fullmatch(opcode) else -1 if _ALL_ONES.fullmatch(opcode) else None


def _compute(opcode: str, words: Words, known: KnownOf) -> Known | None:
    """Only addresses: all of this arithmetic but LEA writes the flags too."""
    base = known(words[1])
    if not isinstance(base, Address):
        return None
    if opcode in _LEA:
        return added(base, number(words[4])) if words[3] == words[5] == _NONE else None
    immediate = number(words[2])
    if immediate is None:
        return None
    if opcode.startswith("AND"):
        return aligned(base, signed(immediate, 32))
    return base.plus(immediate if opcode.startswith("ADD") else -immediate)


def _expansion(opcode: str, words: Words) -> Spelling | None:
    if _TAIL_CALL.fullmatch(opcode):
        is_pseudo = opcode.startswith("TCRETURN")
        if is_pseudo and words[-1] != "0":  # it moves the stack pointer too
            return None
        return "tail call", *(words[:-1] if is_pseudo else words)
    if _CONDITIONAL_TAIL_CALL.fullmatch(opcode):
        is_pseudo = opcode.startswith("TCRETURN")
        return None if is_pseudo and words[1] != "0" else ("conditional tail call", words[0], words[-1])
    if opcode.endswith("_DB"):  # an OR of disjoint bits, which may be written as a sum
        return f"OR{opcode[3:-3]}", *words
    if opcode in ("RET64", "RET32"):
        return "RET", "0", *words
    return _RENAMED.get(opcode, opcode), *words


def _sum(opcode: str, words: Words) -> Sum | None:
    if opcode in _LEA and words[5] == _NONE:
        factors = ((1, 1), (3, number(words[2]) or 0))
        return Sum(_LEA[opcode], tuple(term for term in factors if words[term[0]] != _NONE), words[4])
    found = _ARITHMETIC.fullmatch(opcode)
    if found is None:
        return None
    operation, width, immediate = found[1], int(found[2]) // 8, number(words[-1])
    match operation, found[3]:
        case "ADD", "rr":
            return Sum(width, ((1, 1), (2, 1)), "0")
        case "ADD", _:
            return Sum(width, ((1, 1),), words[2])
        case "INC" | "DEC", _:
            return Sum(width, ((1, 1),), "1" if operation == "INC" else "-1")
        case "SUB", _ if immediate is not None:
            return Sum(width, ((1, 1),), str(-immediate))
        case "SHL", _ if immediate in (1, 2, 3):
            return Sum(width, ((1, 1 << immediate),), "0")
    return None


def _pushed(opcode: str) -> int:
    found = _STACK_OPERATION.fullmatch(opcode)
    return int(found[2] or found[5]) // 8 * (1 if found[1] == "POP" else -1) if found else 0


def _access(opcode: str, words: Words, record: Opcode) -> Access | None:
    if (step := _pushed(opcode)) and opcode.endswith("r"):
        return Access(opcode, "$rsp" if abs(step) == 8 else "$esp", min(step, 0), (), abs(step), (0,))
    at = (
        1
        if opcode in _LEA
        else next((at for at, rule in enumerate(record.operands) if rule.kind == "address"), -1)
    )
    offset = number(words[at + 3]) if 0 <= at <= len(words) - 5 else None
    if offset is None or words[at + 4] != _NONE:
        return None
    is_plain = words[at + 2] == _NONE and len(words) == 6 and (record.spills or record.reloads)
    moved = ((0,) if at else (5,)) if is_plain else ()
    return Access(opcode, words[at], offset, (at, at + 3), record.memory_size, moved)


X86 = Idioms(
    inverse=_inverse,
    copy=_copy,
    idiom=_idiom,
    computed=r"LEA(?:64|32|64_32)r|(?:ADD|SUB|AND)(?:64ri(?:8|32)|32ri8?)",
    compute=_compute,
    expansion=_expansion,
    sum=_sum,
    spared={"VZEROUPPER": 16},
    inert=r"SEH_\w+",
    frame=Frame(
        _access,
        ("csr_64", "csr_win64"),
        narrow=(r"\b(?:PUSH32r|CALLpcrel32|CALL32[rm]|ADJCALLSTACKDOWN32)\b|= SUB32ri8? \$esp", "csr_32"),
        pushed=_pushed,
        red_zone=128,
        marks_frame="SEH_SetFrame",
        return_address_bytes=lambda code: 4 if "$esp" in code and "$rsp" not in code else 8,
    ),
)
