"""What `radbg FILE`, `demo` and `replay` share: opening a file in the debugger, and printing its answers."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile

from ra_engine.ir.errors import InputError, error_text
from ra_engine.ir.run import Function, Snapshot
from ra_engine.sources import find_functions, open_trace
from radbg.cli import exits
from radbg.cli.output import Progress, say, say_all, warn
from radbg.debugger.answers import Answer, Job, Row
from radbg.debugger.commands.dispatch import begin, finished, perform
from radbg.debugger.reading import Event, Reading, read_text
from radbg.debugger.session.file import is_text_file, kept_path, read_session, source_of
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Debugger

PROMPT = "(radbg) "
_PATIENCE_SECONDS = 2.0  # a file that will be read within this opens whole, and so on its first failure
_POLL_SECONDS = 0.05


@contextmanager
def open_debugger(
    path: str, function: str | None = None, command: Sequence[str] = (), is_early: bool = False
) -> Iterator[Debugger]:
    """It shows its progress while it imports a log. `command` is what `rerun` repeats.

    With `is_early`, a long text file opens after its first function, and `debugger.reading` brings the rest.
    """
    with ExitStack() as stack:
        with Progress(f"reading {Path(path).name}") as progress:
            if is_text_file(path):
                debugger = _open_text(path, function, is_early, stack, progress)
            else:
                debugger = _open_whole(path, function, stack, progress)
        source = debugger.source
        debugger.command = command
        stack.callback(lambda: debugger.reloaded and debugger.reloaded.close())
        if source:
            # None may have been kept, or there is no home to keep it in.
            with suppress(InputError, OSError, RuntimeError):
                debugger.kept = read_session(kept_path(source))
        yield debugger


def _open_text(
    path: str, function: str | None, is_early: bool, stack: ExitStack, progress: Progress
) -> Debugger:
    spool = stack.enter_context(TemporaryFile())  # noqa: SIM115 (the stack closes it)
    reading, started = Reading(path, function, spool), time.monotonic()

    def show_progress() -> None:
        progress.label = reading.status.work
        progress(reading.status.share)

    def take(event: Event) -> None:
        reading.take(event)
        show_progress()

    if is_early:
        reading.fork()
        stack.callback(reading.close)
        import_module("radbg.tui.app")  # meanwhile
        while not reading.is_over:
            reading.receive(_POLL_SECONDS)
            show_progress()
            if reading.has_code and time.monotonic() - started > _PATIENCE_SECONDS * reading.status.share:
                break
    else:
        read_text(path, function, spool, take)
    debugger = Debugger(reading.trace, reading.source)
    debugger.reading = None if reading.is_over else reading
    return debugger


def _open_whole(path: str, function: str | None, stack: ExitStack, progress: Progress) -> Debugger:
    """A stored trace, or whatever comes from a pipe."""

    def on_pass(owner: Function, snapshot: Snapshot) -> None:
        progress.label = f"checking {owner.name}, {snapshot.name}"
        progress()

    trace = stack.enter_context(open_trace(path, function, progress, on_pass))
    source = source_of(path, function, trace)
    # Of text, only the wanted functions were recorded.
    is_picked = function is not None and (source is not None or len(trace.functions) > 1)
    return Debugger(trace, source, find_functions(trace, function) if function and is_picked else None)


def has_terminal(reads_stdin: bool = False) -> bool:
    """A screen and a keyboard. Where standard input held a file, the terminal takes its place."""
    if not (sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return False
    if reads_stdin:
        with suppress(OSError):
            os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
    return os.isatty(0)


def waited_for(outcome: Answer | Job) -> Answer:
    job = outcome.sequel if isinstance(outcome, Answer) else outcome
    if job is None:
        return finished(outcome)
    with Progress(job.label) as progress:
        return finished(outcome, lambda share, _: progress(share))


def print_answers(debugger: Debugger, commands: Iterable[str]) -> int:
    """A command that fails does not stop the others."""
    code = exits.OK
    for line in commands:
        say(PROMPT + line)
        try:
            answer = waited_for(begin(debugger, line))
        except (InputError, OSError) as error:
            warn(error_text(error))
            code = exits.BAD_INPUT
            continue
        if answer.view == "quit":
            break
        say_all(answer.lines())
    return code


def print_verdict(debugger: Debugger) -> None:
    """And `why` for the first failure."""
    say_all(perform(debugger, "info verdict").lines())
    if debugger.snapshot.failures:
        stop = perform(debugger, "continue")
        say("", *(row.text for row in stop.rows[:2]))
        say_all(perform(debugger, "why").lines())


def run_screen(
    debugger: Debugger,
    commands: Sequence[str] = (),
    replay: Replay | None = None,
    remarks: Sequence[Row] = (),
) -> int:
    from radbg.tui.app import RadbgApp  # Textual is slow to import

    return RadbgApp(debugger, commands, replay, remarks).run_to_exit()


def open_screen(path: str, command: Sequence[str] = ()) -> int:
    with open_debugger(path, command=command, is_early=True) as debugger:
        return run_screen(debugger)
