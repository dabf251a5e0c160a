"""clang, and lld, which generates the code under -flto."""

import re
from collections.abc import Sequence

from radbg.capture import c_driver
from radbg.capture.compiler import Compilation, Invocation, Request, option_value, with_options
from radbg.capture.llvm import LlvmTool, flags_for, prints_listings

_RECORDS_COMMAND = re.compile(
    r"-[fg]record-(?:command-line|gcc-switches)|-fembed-bitcode.*|-gcodeview|-MJ.*|-v|--verbose"
)


class Lld(LlvmTool):
    name = "lld"
    programs = r"(?:ld|ld64)\.lld(?:-[\d.]+)?"
    hint = "its inputs must be compiled with -flto"

    def spelled(self, flags: Sequence[str]) -> list[str]:
        # Threads would mix their listings. Their number has no bearing on the output.
        return [*(word for flag in flags for word in ("-mllvm", flag)), "--thinlto-jobs=1"]


class Clang(LlvmTool):
    name = "clang"
    programs = r"(?:.+-)?clang(?:\+\+)?(?:-[\d.]+)?"
    hint = (
        "it must generate machine code, which -E and -emit-llvm do not; "
        "under -flto, capture the command that links"
    )

    def spelled(self, flags: Sequence[str]) -> list[str]:
        return [word for flag in flags for word in ("-mllvm", flag)]

    def invocation(self, command: Sequence[str], request: Request) -> Invocation:
        words = c_driver.expanded(command)
        flags = flags_for(request, words)
        if _links_with_lld(words) and (c_driver.defers_code(words) or not c_driver.sources_of(words)):
            options = [word for option in Lld().spelled(flags) for word in ("-Xlinker", option)]
        elif c_driver.links(words) and c_driver.defers_code(words):  # through LLVM's plugin
            options = [word for flag in (*flags, "jobs=1") for word in ("-Xlinker", f"-plugin-opt={flag}")]
        else:
            options = self.spelled(flags)
        if request.colors and not any(
            re.match("-f.*(?:color-diagnostics|diagnostics-color)", w) for w in words
        ):
            options.append("-fcolor-diagnostics")
        is_recorded = any(map(_RECORDS_COMMAND.fullmatch, words))
        return Invocation(
            with_options(command, options),
            trickles=True,
            changes_outputs=is_recorded or prints_listings(words),
        )

    def compilation(self, command: Sequence[str]) -> Compilation | None:
        words = c_driver.expanded(command)
        if not c_driver.defers_code(words):
            return c_driver.compilation_of(words, c_driver.sources_of(words))
        linked = [c_driver.output_of(words) or "a.out"] if c_driver.links(words) else []
        return c_driver.compilation_of(words, linked)


def _links_with_lld(words: Sequence[str]) -> bool:
    linker = option_value(words, "--ld-path") or option_value(words, "-fuse-ld") or ""
    return c_driver.links(words) and "lld" in linker.rpartition("/")[2]
