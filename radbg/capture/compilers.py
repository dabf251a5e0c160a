"""Run a command so that its compiler prints its register allocator's log."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import IO, NamedTuple

from radbg.capture import aco, ir3, llvm, nv50

_DRIVERS = {"aco": aco, "ir3": ir3, "nv50": nv50}  # of their VARIABLES, a list is added to the user's own
COMPILERS = (*llvm.TOOLS, *_DRIVERS)
_HINT = (
    "an application must compile a shader on RADV, freedreno, turnip or a debug build of nouveau; "
    "for LLVM under another name, give --compiler llc or --compiler clang"
)


class Invocation(NamedTuple):
    command: list[str]
    variables: dict[str, str]  # to set, beside those that it inherits
    hint: str  # for when it prints no log

    def run(self, log: IO[bytes], keep_stdout_clean: bool, warn: Callable[[str], None]) -> int:
        """Ctrl-C is how many applications are ended, so the first one is left to the command."""
        environment, stdout = os.environ | self.variables, sys.__stderr__ if keep_stdout_clean else None
        with subprocess.Popen(self.command, env=environment, stdout=stdout, stderr=log) as process:
            try:
                return process.wait()
            except KeyboardInterrupt:
                warn("waiting for the command to end; Ctrl-C again cancels")
                return process.wait()
            finally:
                process.kill()


def invocation(command: Sequence[str], compiler: str | None, environment: Mapping[str, str]) -> Invocation:
    """A command that is neither llc nor clang is an application, for whichever Mesa driver it loads."""
    compiler = compiler or llvm.tool_of(command)
    if compiler in llvm.TOOLS:
        return Invocation(llvm.with_flags(command, compiler), {}, llvm.HINT)
    variables = {"MESA_SHADER_CACHE_DISABLE": "true"}  # a cached shader is not compiled, and prints nothing
    for driver in [compiler] if compiler else _DRIVERS:
        for name, setting in _DRIVERS[driver].VARIABLES.items():
            words = [environment.get(name), *setting] if isinstance(setting, list) else [setting]
            variables[name] = ",".join(filter(None, words))
    return Invocation(list(command), variables, _HINT)
