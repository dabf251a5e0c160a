"""The compilers that can be made to log. To add one, subclass `Compiler` in a file of its own and list it."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from radbg.capture.clang import Clang, Lld
from radbg.capture.compiler import Compiler
from radbg.capture.gcc import Gcc
from radbg.capture.go import Go
from radbg.capture.llvm import Llc
from radbg.capture.mesa import DRIVERS
from radbg.capture.rustc import Rustc

_ALL: list[Compiler] = [
    Llc(),
    Clang(),
    Lld(),
    Rustc(),
    Gcc(),
    Go(),
    *DRIVERS,
]
COMPILERS = {compiler.name: compiler for compiler in _ALL}


def compiler_named(name: str) -> Compiler | None:
    """By its own name, or that of an executable, such as clang++-19."""
    return COMPILERS.get("llc" if name == "llvm" else name) or _by_program(Path(name).name)


def compiler_in(command: Sequence[str]) -> Compiler | None:
    """It may stand behind a launcher such as ccache, or be what `cc` links to."""
    for previous, word in zip(["", *command], command, strict=False):
        program = None if word.startswith("-") or previous == "-o" else shutil.which(word)
        if program and (
            found := _by_program(Path(program).name) or _by_program(Path(program).resolve().name)
        ):
            return found
    return None


def _by_program(name: str) -> Compiler | None:
    return next((found for found in _ALL if found.programs and re.fullmatch(found.programs, name)), None)
