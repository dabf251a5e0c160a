"""What `radbg FILE`, `demo` and `replay` share: opening a file in the debugger, and printing its answers."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ra_engine.ir.errors import InputError, error_text
from ra_engine.ir.run import Function, Snapshot
from ra_engine.sources import find_functions, open_trace
from radbg.cli import exits
from radbg.cli.output import Progress, say, say_all, warn
from radbg.debugger.answers import Answer, Job, Row
from radbg.debugger.commands.dispatch import begin, finished, perform
from radbg.debugger.session.file import kept_path, read_session, source_of
from radbg.debugger.session.replay import Replay
from radbg.debugger.state import Debugger

PROMPT = "(radbg) "


@contextmanager
def open_debugger(path: str, function: str | None = None, command: Sequence[str] = ()) -> Iterator[Debugger]:
    """It shows its progress while it imports a log. `command` is what `rerun` repeats."""
    with ExitStack() as stack:
        with Progress(f"reading {Path(path).name}") as progress:
            read: float | None = None

            def on_progress(share: float) -> None:
                nonlocal read
                progress(read := share)

            def on_pass(owner: Function, snapshot: Snapshot) -> None:
                progress.label = f"checking {owner.name}, {snapshot.name}"
                progress(read)

            trace = stack.enter_context(open_trace(path, function, on_progress, on_pass))
            source = source_of(path, function, trace)
        # Of a text file, only the wanted functions were recorded.
        is_stored = source is not None and source.digest == trace.digest
        is_picked = function is not None and (is_stored or len(trace.functions) > 1)
        debugger = Debugger(
            trace, source, find_functions(trace, function) if function and is_picked else None
        )
        debugger.command = command
        stack.callback(lambda: debugger.reloaded and debugger.reloaded.close())
        if source:
            # None may have been kept, or there is no home to keep it in.
            with suppress(InputError, OSError, RuntimeError):
                debugger.kept = read_session(kept_path(source))
        yield debugger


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
    with open_debugger(path, command=command) as debugger:
        return run_screen(debugger)
