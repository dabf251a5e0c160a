"""What makes each compiler print its register allocator's log: flags for LLVM, variables for Mesa."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ra_engine.importers.llvm import CAPTURE_FLAGS

_LLVM_TOOLS = {"llc": r"llc(?:-[\d.]+)?", "clang": r"(?:.+-)?clang(?:\+\+)?(?:-[\d.]+)?"}

# Lists that the user's own settings are added to. The compilers' own validators stay off: they abort.
_MESA_LISTS = {
    "aco": {"RADV_DEBUG": "shaders,preoptir,nocache,shaderstats", "ACO_DEBUG": "liveinfo"},
    "ir3": {"IR3_SHADER_DEBUG": "optmsgs,ramsgs,disasm", "FD_MESA_DEBUG": "serialc"},
    "nv50": {},
}
_MESA_SETTINGS = {"nv50": {"NV50_PROG_DEBUG": "7"}}
_NO_CACHE = {"MESA_SHADER_CACHE_DISABLE": "true"}  # a cached shader is not compiled, and prints nothing

COMPILERS = (*_LLVM_TOOLS, *_MESA_LISTS)


class Invocation(NamedTuple):
    command: list[str]
    variables: dict[str, str]  # to set, beside those that it inherits
    hint: str  # for when it prints no log


def invocation(command: Sequence[str], compiler: str | None, environment: Mapping[str, str]) -> Invocation:
    """A command that is neither llc nor clang is an application, for whichever Mesa driver it loads."""
    compiler = compiler or _llvm_tool(command)
    if compiler in _LLVM_TOOLS:
        hint = "it must generate machine code, which -E, -emit-llvm and -flto put off"
        return Invocation(_with_flags(command, compiler), {}, hint)
    variables = dict(_NO_CACHE)
    for driver in [compiler] if compiler else _MESA_LISTS:
        variables |= _MESA_SETTINGS.get(driver, {})
        for name, words in _MESA_LISTS[driver].items():
            variables[name] = f"{environment[name]},{words}" if environment.get(name) else words
    hint = (
        "an application must compile a shader on RADV, freedreno, turnip or a debug build of nouveau; "
        "for LLVM under another name, give --compiler llc or --compiler clang"
    )
    return Invocation(list(command), variables, hint)


def _llvm_tool(command: Sequence[str]) -> str | None:
    """It may stand behind a launcher such as ccache, or be what `cc` links to."""
    programs = [found for word in command if not word.startswith("-") and (found := shutil.which(word))]
    names = [name for program in programs for name in (Path(program).name, Path(program).resolve().name)]
    return next(
        (tool for name in names for tool, pattern in _LLVM_TOOLS.items() if re.fullmatch(pattern, name)), None
    )


def _with_flags(command: Sequence[str], tool: str) -> list[str]:
    # Only the lists of passes may be given twice.
    own = {word.lstrip("-").partition("=")[0] for word in command} - {"print-before", "print-after"}
    flags = [flag for flag in CAPTURE_FLAGS if flag[1:].partition("=")[0] not in own]
    if tool == "clang":
        flags = [word for flag in flags for word in ("-mllvm", flag)]
    end = command.index("--") if "--" in command else len(command)
    return [*command[:end], *flags, *command[end:]]
