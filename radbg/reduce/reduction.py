"""Reduce a file's first failure, and keep the best program so far in the output file."""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ra_engine.files import OnProgress, atomic_output
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Run
from ra_engine.ir.text.write import write_ra
from ra_engine.plurals import counted
from ra_engine.report import printable
from ra_engine.sources import open_run
from radbg.bisect.passes import Failing, NothingFails, first_failing
from radbg.bisect.reruns import can_rerun
from radbg.reduce.delta_debugging import Program, Shrinker, instruction_count
from radbg.reduce.input_case import InputCase
from radbg.reduce.listing_case import ListingCase
from radbg.reduce.small_target import small_target

NOTHING_TO_REDUCE = "no pass fails, so there is nothing to reduce"
_SAVE_SECONDS = 1.0


@dataclass(frozen=True)
class Status:
    """How far a reduction has come. The counts are of instructions."""

    before: int
    after: int
    runs: int

    def __str__(self) -> str:
        return f"{self.before:,} → {counted(self.after, 'instruction')} in {counted(self.runs, 'run')}"


class Reduction:
    def __init__(self, run: Run, failing: Failing, output: str) -> None:
        self._run, self._failing, self._output = run, failing, output
        repeatable = InputCase(failing, run.options) if can_rerun(run, failing) else None
        self.is_of_input = repeatable is not None and repeatable.is_reproduced
        self._is_not_reproduced = repeatable is not None and not repeatable.is_reproduced
        self._case = repeatable if repeatable and self.is_of_input else ListingCase(failing)
        self._best = self._case.program
        self._saved: tuple[Program, float] | None = None

    @classmethod
    def of_file(
        cls, path: str, output: str, function: str | None = None, on_progress: OnProgress | None = None
    ) -> "Reduction":
        with open_run(path, function, on_progress, recover_tables=False) as run:
            failing = first_failing(run.functions, lambda _: None)
            if isinstance(failing, NothingFails):
                why = "".join(f"; {reason}" for reason in failing.unchecked[:1])
                raise InputError(NOTHING_TO_REDUCE + why)
            source = run.source or (None if path == "-" else Path(path).name)
            return cls(replace(run, source=source), failing, output)

    @property
    def status(self) -> Status:
        return Status(instruction_count(self._case.program), instruction_count(self._best), self._case.runs)

    @property
    def command(self) -> str:
        """That shows the failure of the output."""
        name = f"./{self._output}" if self._output.startswith("-") else self._output
        if not self.is_of_input:
            return shlex.join(["radbg", "check", name])
        return shlex.join(
            ["radbg", "run", name, "-o", f"{name.removesuffix('.ra')}.trace", *_flags(self._run.options)]
        )

    def shrink(self, on_attempt: Callable[[Status], None] = lambda _: None) -> None:
        """However this ends, the output holds a program that fails in the same way."""

        def attempted(best: Program) -> None:
            self._best = best
            if self._saved and time.monotonic() > self._saved[1] + _SAVE_SECONDS:
                self._save()
            on_attempt(self.status)

        self._save()
        try:
            Shrinker(self._case, attempted).run()
        finally:
            self._save()

    def lines(self) -> Iterator[str]:
        failing = self._failing
        if self._is_not_reproduced:
            yield "This engine does not repeat the failure, so the recorded code was cut down, not the input."
        judge = "engine" if self.is_of_input else "validator"
        yield f"{failing.function.name}: {self.status} of the {judge}"
        name, kind = self._case.first
        later = f", and later {self._case.kind}" if self._case.kind != kind else ""
        yield f"{self._output} still gives {kind} in pass {name}{later}:"
        yield f"  {self.command}"

    def _save(self) -> None:
        if self._saved and self._saved[0] is self._best:
            return
        original = self._failing.function
        target = small_target(original.target, self._best, self._run.options if self.is_of_input else None)
        function = Function(original.name, target, self._best)
        # A listing keeps the line numbers of its log. An input is a program of its own.
        run = (
            Run("ra", [function]) if self.is_of_input else Run(self._producer(), [function], self._run.source)
        )
        with atomic_output(self._output) as file:
            file.writelines(f"{line}\n".encode() for line in [f"# {printable(self.command)}", *write_ra(run)])
        self._saved = self._best, time.monotonic()

    def _producer(self) -> str:
        """What is cut out of an engine's run cannot be run again."""
        return "ra" if self._run.engine_version is not None else self._run.producer


def _flags(options: Mapping[str, str]) -> Iterator[str]:
    for flag, text in options.items():
        yield from [f"--{flag}", text] if text else [f"--{flag}"]
