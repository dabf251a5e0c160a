"""Run the user's compiler at one setting of a numeric knob, and check the log that it hashes.

The command is split into words as a shell would, but no shell runs it.
"""

import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from ra_engine.checking import check_into
from ra_engine.explain.spills.wording import cost_text
from ra_engine.files import MAX_UNPACKED_BYTES
from ra_engine.ir.errors import InputError
from ra_engine.report import Report
from ra_engine.sources import UnknownFormat
from radbg.bisect.passes import OnStep
from radbg.spills.survey import FileSpills, exceeds, survey_into

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_SHELL_OPERATOR = re.compile(r"[|;&<]|\|\||&&|\d?>.*")
_POLL_SECONDS = 0.2


class _NoVerdict(Exception):
    """With the reason."""


@dataclass
class Knob:
    command: str  # with {n} for the setting
    seconds: float  # for each step
    folder: Path  # for the logs
    on_step: OnStep
    function: str | None = None
    max_cost: float | None = None  # a step fails if its spills cost more, whatever the validator would say
    last_skip: str = ""  # the reason for it
    logs: dict[bool, Path] = field(default_factory=dict)  # the latest, by whether it fails

    def __post_init__(self) -> None:
        try:
            self._words = shlex.split(self.command)
        except ValueError as error:
            raise InputError(f"--run: {str(error).lower()}") from None
        if "{n}" not in self.command:
            raise InputError("--run needs {n} in its command, where the number goes")
        if operator := next(filter(_SHELL_OPERATOR.fullmatch, self._words), None):
            raise InputError(
                f"--run uses no shell, and reads both outputs itself; for {operator}, use sh -c '...'"
            )
        if all(map(_ASSIGNMENT.fullmatch, self._words)):
            raise InputError("--run names no program")

    def fails(self, number: int) -> bool | None:
        fails: bool | None
        outputs = [self.folder / f"n={number}.{stream}.log" for stream in ("stderr", "stdout")]
        try:
            log, fails, verdict = self._judged(outputs, self._execute(number, *outputs))
        except _NoVerdict as reason:
            self.last_skip, fails, verdict = str(reason), None, f"? skipped: {reason}"
        else:
            self.logs[fails] = log
        for path in set(self.folder.iterdir()) - set(self.logs.values()):
            path.unlink()
        self.on_step(f"n = {number}  {verdict}")
        return fails

    def _execute(self, number: int, errors: Path, output: Path) -> int:
        words = [word.replace("{n}", str(number)) for word in self._words]
        variables = [word.split("=", 1) for word in takewhile(_ASSIGNMENT.fullmatch, words)]
        with errors.open("wb") as stderr, output.open("wb") as stdout:
            process = subprocess.Popen(
                words[len(variables) :],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=os.environ | dict(variables),
                start_new_session=True,  # so that its children can be ended with it
            )
        try:
            deadline = time.monotonic() + self.seconds
            while (left := deadline - time.monotonic()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(min(left, _POLL_SECONDS))
                if errors.stat().st_size + output.stat().st_size > MAX_UNPACKED_BYTES:
                    raise _NoVerdict(f"it printed over {MAX_UNPACKED_BYTES >> 30} GiB")
            raise _NoVerdict(f"it ran over the time limit of {self.seconds:g} s")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _judged(self, outputs: list[Path], status: int) -> tuple[Path, bool, str]:
        """A log that fails counts however the command ended. A clean one may have been cut short."""
        ending = (
            f"the command was killed by signal {-status}"
            if status < 0
            else f"the command exited with {status}"
        )
        for path in outputs:
            try:
                fails, verdict = (
                    self._checked(path) if self.max_cost is None else self._costed(path, self.max_cost)
                )
            except UnknownFormat:
                continue
            except InputError as error:
                raise _NoVerdict(error.message) from None
            if not fails and status:
                raise _NoVerdict(f"nothing fails so far, but {ending}")
            return path, fails, verdict
        raise _NoVerdict(f"{ending}, and printed no log" if status else "the command printed no log")

    def _checked(self, log: Path) -> tuple[bool, str]:
        report = Report(str(log))
        check_into(report, self.function)
        for first in report.findings[:1]:
            return True, f"✗ {first.failure.kind} in {first.function}, pass {first.first_pass}"
        if report.verdict == "unchecked":
            raise _NoVerdict("{} is unchecked: {}".format(*report.unchecked_functions[0]))
        return False, "✓ clean"

    def _costed(self, log: Path, most: float) -> tuple[bool, str]:
        found = FileSpills(str(log))
        survey_into(found, self.function, with_reasons=False)
        if exceeds(found.cost, most):
            return True, f"✗ cost {cost_text(found.cost)}"
        for function in found.skipped[:1]:
            raise _NoVerdict(f"{function.name} is not counted: {function.skipped}")
        return False, f"✓ cost {cost_text(found.cost)}"
