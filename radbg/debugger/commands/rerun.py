"""`rerun`: repeat the command that the debugger was started with, and reload what it wrote."""

import os
import shlex
import signal
import subprocess
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from ra_engine.ir.errors import InputError
from ra_engine.lines import clean_lines
from radbg.debugger import words
from radbg.debugger.answers import Job, Progress
from radbg.debugger.commands.reload import reload
from radbg.debugger.state import Debugger

_LAST_LINES = 6


class NothingWritten(InputError):
    """The command failed. Its message has all in one line, and the screen shows the lines apart."""

    headline: str
    output: Sequence[str]  # its last lines


def rerun(debugger: Debugger, text: str) -> Job:
    words.no_arguments(text)
    command, source = debugger.command, debugger.source
    if not command or source is None:
        raise InputError(
            "this debugger was started with no command to repeat, as `radbg FILE -- COMMAND` "
            "and `radbg capture` give; run yours, and then `reload`"
        )
    reloading = reload(debugger, "")

    def work(progress: Progress) -> object:
        progress(None, shlex.join(command))
        run_writer(command, source.path)
        return reloading.work(progress)

    return Job("rerunning", work, reloading.finish)


def run_writer(command: Sequence[str], path: Path) -> None:
    """Its exit status does not count, for an allocator that checks itself fails and still leaves its run."""
    before = _stamp(path)
    with TemporaryFile() as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            status = process.wait()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with its children, as of make
            process.wait()
            raise
        # What is there from before may pass for the result only if the command holds it to be up to date.
        if _stamp(path) is None or (status and _stamp(path) == before):
            output.seek(0)
            last = deque(filter(None, map(str.rstrip, clean_lines(output))), _LAST_LINES)
            ending = f"exited with {status}" if status >= 0 else f"was ended by signal {-status}"
            headline = f"`{shlex.join(command)}` {ending}, and did not write {path.name}{':' * bool(last)}"
            error = NothingWritten(f"{headline} {' | '.join(map(str.strip, last))}".rstrip())
            error.headline, error.output = headline, list(last)
            raise error


def _stamp(path: Path) -> tuple[int, int] | None:
    """It changes when the file is written or replaced."""
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None
