"""Run llvm-reduce with a Python function for its test.

It starts a program for each candidate. Loading radbg each time would take longer than compiling and checking,
so that program is a line of shell, which asks this process through two pipes.
"""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ra_engine.ir.errors import InputError

_TEST = 'printf "%s\\n" "$3" >"/dev/fd/$1" && read -r answer <"/dev/fd/$2" && exit "$answer"'
_LAST_WORDS = 3  # lines


def tool_beside(compiler: str, name: str) -> str:
    """Of the compiler's own release if that has one, for IR changes from one to the next."""
    program = Path(shutil.which(compiler) or compiler)
    version = re.search(r"-[\d.]+$|$", program.name)
    places = [str(program.resolve().with_name(name)), f"{name}{version[0] if version else ''}", name]
    if found := next(filter(None, map(shutil.which, places)), None):
        return found
    raise InputError(f"{name} is neither beside {compiler} nor on PATH; it comes with LLVM's tools")


def run_llvm_reduce(command: Sequence[str], scratch: Path, is_interesting: Callable[[Path], bool]) -> None:
    (questions, asking), (hearing, answers) = os.pipe(), os.pipe()
    test = ["--test=/bin/sh", *(f"--test-arg={word}" for word in ("-c", _TEST, "sh", asking, hearing))]
    with (
        (scratch / "llvm-reduce.txt").open("w+", encoding="utf-8", errors="replace") as printed,
        os.fdopen(questions, "rb") as candidates,
        os.fdopen(answers, "wb", buffering=0) as verdicts,
    ):
        try:
            process = subprocess.Popen(
                [*command, *test, "-o", scratch / "reduced"],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                env={**os.environ, "TMPDIR": str(scratch)},
                pass_fds=(asking, hearing),
                start_new_session=True,  # so that its test can be ended with it
            )
        finally:
            os.close(asking)
            os.close(hearing)
        try:
            for line in candidates:
                verdicts.write(b"0\n" if is_interesting(Path(os.fsdecode(line[:-1]))) else b"1\n")
            process.wait()
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode:
            printed.seek(0)
            raise ReducerFailed(f"{command[0]} failed: {_reason(printed.read())}")


class ReducerFailed(InputError):
    pass


def _reason(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if line.strip()]
    if "Stack dump:" in lines:
        return "it crashed"
    return " ".join([line for line in lines if "error" in line.lower()][:_LAST_WORDS] or lines[-_LAST_WORDS:])
