"""Shrink LLVM's own input while the same failure shows in the same pass."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ra_engine.checking import check
from ra_engine.explain.identity import symptom
from ra_engine.explain.passes import checked_passes
from ra_engine.files import atomic_output, require_other_file
from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from ra_engine.report import Report
from ra_engine.sources import open_run
from radbg.bisect.passes import Failing, NothingFails, first_failing
from radbg.capture.c_driver import expanded
from radbg.capture.compiler import Request, option_value
from radbg.capture.compilers import COMPILERS, compiler_in
from radbg.capture.llvm import LlvmTool
from radbg.reduce.llvm_reduce import run_llvm_reduce, tool_beside
from radbg.reduce.reduction import NOTHING_TO_REDUCE

_INPUT = re.compile(r"[^-].*\.(?:ll|bc|mir)")
_SYMBOL = re.compile(r"[\w.$]+")
_NOISE = re.compile(rb"(?m)^(?:\n?; (?:ModuleID|uselistorder)| *uselistorder).*\n")  # that llvm-reduce adds
_LEAST_PATIENCE = 20  # seconds; a candidate may send the compiler into a loop
_NEEDS_IR = (
    "the command must be llc or clang with one .ll, .bc or .mir file; "
    "`clang -S -emit-llvm` and `rustc --emit=llvm-ir` write one"
)


@dataclass(frozen=True)
class Status:
    """How far a reduction has come. The counts are of lines."""

    before: int
    after: int
    runs: int

    def __str__(self) -> str:
        return f"{self.before:,} → {counted(self.after, 'line')} in {counted(self.runs, 'run')}"


class LlvmCommand:
    """A user's command, to be run on other inputs and with no output of its own."""

    def __init__(self, command: Sequence[str]) -> None:
        self._words = _without_output(expanded(command))
        inputs = [at for at, word in enumerate(self._words) if at and _INPUT.fullmatch(word)]
        if not shutil.which(command[0]):
            raise InputError(f"{command[0]}: no such program")
        compiler = compiler_in(self._words) or COMPILERS["llc"]
        if len(inputs) != 1 or not isinstance(compiler, LlvmTool):
            raise InputError(_NEEDS_IR)
        self.compiler, self._at = compiler, inputs[0]
        self.input = Path(self._words[self._at])
        self.program = next((word for word in self._words if compiler_in([word])), command[0])

    def on(self, file: str) -> list[str]:
        return [*self._words[: self._at], file, *self._words[self._at + 1 :]]

    def compile(
        self, file: Path, log: Path, function: str | None = None, seconds: float | None = None
    ) -> int:
        output = ["-o", str(log.with_name("output"))]
        called = self.compiler.invocation(
            [*self.on(str(file)), *output], Request(os.environ, False, function)
        )
        with log.open("wb") as printed:
            return subprocess.call(
                called.command, stdin=subprocess.DEVNULL, stdout=printed, stderr=printed, timeout=seconds
            )

    def reader_flags(self) -> list[str]:
        """What llvm-reduce needs to read the input as the compiler does."""
        flags = [word for word in self._words if re.fullmatch("--?opaque-pointers(=.*)?", word)]
        if self.input.suffix != ".mir":
            return flags
        triple = option_value(self._words, "-mtriple") or option_value(self._words, "--mtriple")
        return [*flags, "-x=mir", *([f"-mtriple={triple}"] if triple else [])]

    def version(self) -> str:
        printed = subprocess.run([self.program, "--version"], capture_output=True, check=False).stdout
        found = re.search(r".*version.*", printed.decode(errors="replace"))
        return found[0].strip() if found else "unknown"


class InputReduction:
    def __init__(self, command: Sequence[str], output: str, function: str | None, scratch: Path) -> None:
        self._command, self._output, self._scratch = LlvmCommand(command), output, scratch
        require_other_file(output, str(self._command.input))
        suffix = ".mir" if self._command.input.suffix == ".mir" else ".ll"
        if Path(output).suffix != suffix:
            raise InputError(f"the compiler goes by a file's name, so it must end in {suffix}", file=output)
        self._reducer = tool_beside(self._command.program, "llvm-reduce")
        self._start, self._log = scratch / f"input{suffix}", scratch / "log"
        self._start.write_bytes(text := self._input_text())
        began = time.monotonic()
        self._exit = self._command.compile(self._command.input, self._log)
        self._patience = max(_LEAST_PATIENCE, 10 * (time.monotonic() - began))
        failing = self._first_failing(function)
        self.pass_name, self.kind = failing.snapshot.name, failing.failure.kind
        self._symptom = symptom(failing.failure)
        self._function = failing.function.name if _SYMBOL.fullmatch(failing.function.name) else None
        self._answers: dict[bytes, bool] = {}
        self._best = _size(text)
        self.status = Status(self._best[0], self._best[0], 1)
        self._save(text)

    def _input_text(self) -> bytes:
        source = self._command.input
        if source.suffix != ".bc" or not source.is_file():
            return source.read_bytes()
        disassembler = tool_beside(self._command.program, "llvm-dis")
        done = subprocess.run([disassembler, source, "-o", "-"], capture_output=True, check=False)
        if done.returncode:
            raise InputError(done.stderr.decode(errors="replace").strip(), file=str(source))
        return done.stdout

    def _first_failing(self, function: str | None) -> Failing:
        try:
            with open_run(self._log, function, recover_tables=False) as run:
                failing = first_failing(run.functions, lambda _: None)
        except InputError as error:
            raise InputError(self._complaint() or f"{self._command.program}'s log: {error.message}") from None
        if isinstance(failing, NothingFails):
            reasons = filter(None, [self._complaint(), *failing.unchecked[:1]])
            raise InputError("; ".join([NOTHING_TO_REDUCE, *reasons]))
        return failing

    def _complaint(self) -> str | None:
        if not self._exit:
            return None
        own = b"".join(self._command.compiler.own_output(self._log.read_bytes())).decode(errors="replace")
        return (
            f"{self._command.program} failed: {next(filter(str.strip, own.splitlines()), 'it said nothing')}"
        )

    def shrink(self, on_attempt: Callable[[Status], None] = lambda _: None) -> None:
        """However this ends, the output holds an input that fails in the same way."""
        latest = b""

        def is_interesting(candidate: Path) -> bool:
            nonlocal latest
            text = candidate.read_bytes()
            key = hashlib.sha256(text).digest()
            if key not in self._answers:
                self._answers[key] = self._fails_alike(candidate)
                if self._answers[key] and _size(text) < self._best:
                    self._save(text)
                    self._best = _size(text)
                self.status = replace(self.status, after=self._best[0], runs=self.status.runs + 1)
                on_attempt(self.status)
            latest = text if self._answers[key] else latest
            return self._answers[key]

        # A small function may need the others to tell which machine it is for.
        if self._function and not self._fails_alike(self._start):
            self._function = None
        command = [self._reducer, *self._command.reader_flags(), str(self._start)]
        run_llvm_reduce(command, self._scratch, is_interesting)
        self._start.write_bytes(_NOISE.sub(b"", latest).lstrip(b"\n"))
        is_interesting(self._start)

    def _fails_alike(self, candidate: Path) -> bool:
        with suppress(InputError, subprocess.TimeoutExpired):
            status = self._command.compile(candidate, self._log, self._function, self._patience)
            return status == self._exit and (self.pass_name, self._symptom) in _first_failures(self._log)
        return False

    def _save(self, text: bytes) -> None:
        with atomic_output(self._output) as file:
            file.write(text)

    @property
    def command(self) -> str:
        """That miscompiles the output."""
        return shlex.join(self._command.on(_as_operand(self._output)))

    def version(self) -> str:
        return self._command.version()

    def final_report(self) -> Report:
        """Its lines are those of the output's log, which is kept beside it."""
        self._command.compile(Path(self._output).absolute(), self._log)
        with atomic_output(log := f"{self._output}.log") as file:
            file.write(self._log.read_bytes())
        return check(log)


def _first_failures(log: Path) -> Iterator[tuple[str, Hashable]]:
    """The symptoms of each function's first failing pass."""
    with open_run(log, recover_tables=False) as run:
        for function in run.functions:
            if first := next(
                (checked for checked in checked_passes(function) if checked.verdict.failures), None
            ):
                yield from ((first.name, symptom(failure)) for failure in first.verdict.failures)


def _size(text: bytes) -> tuple[int, int]:
    return len(text.splitlines()), len(text)


def _without_output(words: Sequence[str]) -> list[str]:
    kept, rest = [], iter(words)
    for word in rest:
        if word in ("-o", "--o", "--output"):
            next(rest, None)
        elif not re.match("--?o=|--output=", word):
            kept.append(word)
    return kept


def _as_operand(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
