"""rustc, alone or as Cargo runs it."""

import os
from collections.abc import Sequence
from pathlib import Path

from radbg.capture.compiler import Compilation, Invocation, Request, option_value, option_values, with_options
from radbg.capture.llvm import LlvmTool, flags_for, prints_listings

_CODE = {"link", "obj", "asm"}  # kinds of --emit


class Rustc(LlvmTool):
    name = "rustc"
    programs = "rustc"
    hint = "it compiles a library's small or generic functions only where they are used"

    def options(self, request: Request) -> list[str]:
        """One unit has one thread. A build that must keep its units goes through `wrap`."""
        return [*super().options(request), "-Ccodegen-units=1"]

    def spelled(self, flags: Sequence[str]) -> list[str]:
        return [f"-Cllvm-args={flag}" for flag in flags]

    def invocation(self, command: Sequence[str], request: Request) -> Invocation:
        words = _expanded(command)
        options = self.spelled(flags_for(request, words))
        if request.colors and not any(
            map(option_value, [words] * 3, ("--color", "--json", "--error-format"))
        ):
            options.append("--color=always")
        variables = {}
        if request.scratch:
            # Threads would mix their listings, and fewer units would be other code. So it gets a jobserver
            # that has no tokens, which leaves it the one thread that every process may run.
            os.mkfifo(request.scratch / "jobserver")
            variables["CARGO_MAKEFLAGS"] = f"-j --jobserver-auth=fifo:{request.scratch / 'jobserver'}"
        return Invocation(
            with_options(command, options), variables, trickles=True, changes_outputs=prints_listings(words)
        )

    def compilation(self, command: Sequence[str]) -> Compilation | None:
        words = _expanded(command)
        source = next((word for word in words[1:] if word.endswith(".rs")), None)
        emitted = [
            kind.partition("=")[0] for kind in ",".join(option_values(words, "--emit") or ["link"]).split(",")
        ]
        if source is None or _CODE.isdisjoint(emitted) or any(word.startswith("--print") for word in words):
            return None
        name = option_value(words, "--crate-name") or Path(source).stem
        output = option_value(words, "-o") or option_value(words, "--out-dir") or ""
        variant = [word for word in words if "extra-filename=" in word or word == "--test"]
        return Compilation(
            name, "\0".join([str(Path(source).absolute()), str(Path(output).absolute()), *variant])
        )


def _expanded(command: Sequence[str]) -> list[str]:
    """An @FILE has one word to a line."""
    words = []
    for word in command:
        is_file = word.startswith("@") and Path(word[1:]).is_file()
        words += os.fsdecode(Path(word[1:]).read_bytes()).splitlines() if is_file else [word]
    return words
