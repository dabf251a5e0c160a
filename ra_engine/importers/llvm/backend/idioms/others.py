"""The machines of which only the branches are described. Their frames and expansions are not checked."""

from ra_engine.importers.llvm.backend.idioms.rules import Idioms, Spelling, Words, flipped, number, opposites

_POWERPC = opposites("BC BCn", "BDNZ BDZ", "BDNZ8 BDZ8")
_MIPS = ("BEQ BNE", "BGTZ BLEZ", "BGEZ BLTZ")
_LOONGARCH = Idioms(inverse=opposites("BEQ BNE", "BLT BGE", "BLTU BGEU", "BEQZ BNEZ", "BCEQZ BCNEZ"))


def _arm(opcode: str, words: Words) -> Spelling | None:
    return flipped(opcode, words, 1, 1) if opcode in ("Bcc", "tBcc", "t2Bcc") else None


def _powerpc(opcode: str, words: Words) -> Spelling | None:
    """A hint that a branch is likely turns round with its condition."""
    if opcode != "BCC":
        return _POWERPC(opcode, words)
    has_hint = (number(words[0]) or 0) & 2
    return flipped(opcode, words, 0, 9 if has_hint else 8)


def _systemz(opcode: str, words: Words) -> Spelling | None:
    """The first word holds the conditions that can occur."""
    return flipped(opcode, words, 1, number(words[0]) or 0) if opcode == "BRC" else None


def _msp430(opcode: str, words: Words) -> Spelling | None:
    return flipped(opcode, words, 1, 1) if opcode == "JCC" and words[1] != "6" else None


OTHERS = {
    "arm": Idioms(inverse=_arm),
    "powerpc": Idioms(inverse=_powerpc),
    "systemz": Idioms(inverse=_systemz),
    "msp430": Idioms(inverse=_msp430),
    "loongarch64": _LOONGARCH,
    "loongarch32": _LOONGARCH,
    "mips": Idioms(
        inverse=opposites(*_MIPS, *(pair.replace(" ", "64 ") + "64" for pair in _MIPS), "BC1T BC1F")
    ),
    "avr": Idioms(inverse=opposites("BREQk BRNEk", "BRSHk BRLOk", "BRGEk BRLTk", "BRMIk BRPLk")),
    "amdgpu": Idioms(
        inverse=opposites(
            "S_CBRANCH_SCC0 S_CBRANCH_SCC1",
            "S_CBRANCH_VCCZ S_CBRANCH_VCCNZ",
            "S_CBRANCH_EXECZ S_CBRANCH_EXECNZ",
        )
    ),
}
