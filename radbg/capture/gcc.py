"""GCC, which dumps RTL pass by pass.

Each pass opens its dump anew and empties it the first time, so one file cannot take them all. Standard error
can, but there the dumps would bury the warnings. So they go into a pipe.
"""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from radbg.capture import c_driver
from radbg.capture.compiler import PIPE, Compilation, Compiler, Invocation, Request, with_options

# IRA's input is the last of these that runs. Some are only in some versions and targets.
_BEFORE_IRA = ("asmcons", "sms", "lr_shrinkage", "sched1", "early_remat")
_OPTIONAL = ("early_ra", "avoid_store_forwarding", "ldp_fusion1")
_PROGRAMS = r"(?:.+-)?(?:gcc|g\+\+|gfortran)(?:-[\d.]+|-posix|-win32)?"
_OWN_DUMP = re.compile(rf"-da|-fdump-rtl-(?:all|ira|reload|final|{'|'.join(_BEFORE_IRA + _OPTIONAL)})\b.*")


class Gcc(Compiler):
    name = "gcc"
    programs = _PROGRAMS
    hint = "it must generate machine code, which -E does not; under -flto, capture the command that links"

    def options(self, request: Request) -> list[str]:
        return _dumps(request.program or self.name, "stderr")

    def invocation(self, command: Sequence[str], request: Request) -> Invocation:
        assert request.scratch
        words = c_driver.expanded(command)
        program = next(filter(_is_gcc, command), command[0])  # it may stand behind a launcher
        options = _dumps(program, str(request.scratch / PIPE))
        if c_driver.links(words) and c_driver.defers_code(words):
            options.append("-flto=1")  # partitions that are compiled side by side would mix their dumps
        has_dumps = any(map(_OWN_DUMP.fullmatch, words))  # which ours would replace
        return Invocation(with_options(command, options), log="pipe", changes_outputs=has_dumps)

    def compilation(self, command: Sequence[str]) -> Compilation | None:
        words = c_driver.expanded(command)
        if not c_driver.defers_code(words):
            return c_driver.compilation_of(words, c_driver.sources_of(words))
        linked = [c_driver.output_of(words) or "a.out"] if c_driver.links(words) else []
        return c_driver.compilation_of(words, linked)


def _is_gcc(word: str) -> bool:
    path = None if word.startswith("-") else shutil.which(word)
    return bool(
        path
        and any(re.fullmatch(_PROGRAMS, spelling.name) for spelling in (Path(path), Path(path).resolve()))
    )


def _dumps(program: str, destination: str) -> list[str]:
    passes = (*_BEFORE_IRA, *_optional_passes(program), "ira", "reload")
    with_blocks = [f"-fdump-rtl-{name}-blocks-details={destination}" for name in passes]
    return ["-fdump-noaddr", *with_blocks, f"-fdump-rtl-final={destination}"]


def _optional_passes(program: str) -> list[str]:
    """Those that it has. It refuses the option of any other, by name."""
    import subprocess  # a command that only passes through has no time to load it

    options = [f"-fdump-rtl-{name}=stderr" for name in _OPTIONAL]
    try:
        tried = subprocess.run(
            [program, *options, "-fsyntax-only", "-x", "c", "-"], input=b"", capture_output=True, check=False
        )
    except OSError:
        return []
    known = [name for name in _OPTIONAL if f"-fdump-rtl-{name}=".encode() not in tried.stderr]
    return [] if tried.returncode and len(known) == len(_OPTIONAL) else known
