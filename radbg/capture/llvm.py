"""llc and clang, which take flags."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ra_engine.importers.llvm import CAPTURE_FLAGS

TOOLS = {"llc": r"llc(?:-[\d.]+)?", "clang": r"(?:.+-)?clang(?:\+\+)?(?:-[\d.]+)?"}
HINT = "it must generate machine code, which -E, -emit-llvm and -flto put off"


def tool_of(command: Sequence[str]) -> str | None:
    """It may stand behind a launcher such as ccache, or be what `cc` links to."""
    programs = [found for word in command if not word.startswith("-") and (found := shutil.which(word))]
    names = [name for program in programs for name in (Path(program).name, Path(program).resolve().name)]
    return next((tool for name in names for tool in TOOLS if re.fullmatch(TOOLS[tool], name)), None)


def with_flags(command: Sequence[str], tool: str) -> list[str]:
    # Only the lists of passes may be given twice.
    own = {word.lstrip("-").partition("=")[0] for word in command} - {"print-before", "print-after"}
    flags = [flag for flag in CAPTURE_FLAGS if flag[1:].partition("=")[0] not in own]
    if tool == "clang":
        flags = [word for flag in flags for word in ("-mllvm", flag)]
    end = command.index("--") if "--" in command else len(command)
    return [*command[:end], *flags, *command[end:]]
