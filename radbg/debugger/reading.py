"""Read a text file into a trace that grows, here or in a forked process while the screen is already open."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from ra_engine.ir.errors import InputError, error_text
from ra_engine.ir.run import Function, Run, Snapshot
from ra_engine.sources import open_run
from ra_engine.trace.on_demand import OnDemandTrace, Spooled, spool_function
from radbg.debugger.session.file import text_source
from radbg.debugger.state import Source

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


class Status(NamedTuple):
    share: float  # of the file
    work: str


# In this order, with statuses between them. The run comes without its functions, and the source ends it.
Event = Run | Spooled | Source | Status


def read_text(path: str, function: str | None, spool: IO[bytes], tell: Callable[[Event], object]) -> None:
    status = Status(0.0, f"reading {Path(path).name}")

    def on_progress(share: float) -> None:
        nonlocal status
        tell(status := status._replace(share=share))

    def on_pass(owner: Function, snapshot: Snapshot) -> None:
        tell(status._replace(work=f"checking {owner.name}, {snapshot.name}"))

    with open_run(path, function, on_progress, recover_tables=False) as run:
        tell(replace(run, functions=()))
        for found in run.functions:
            tell(spool_function(found, spool, on_pass))
    tell(text_source(path, function))


class Reading:
    """Builds the trace from the events of `read_text`."""

    trace: OnDemandTrace

    def __init__(self, path: str, function: str | None, spool: IO[bytes]) -> None:
        self.source = Source(Path(path).absolute(), "", function)  # its digest comes last
        self.status = Status(0.0, f"reading {Path(path).name}")
        self.has_code = self.is_over = False
        self._path, self._spool = path, spool
        self._receiver: Connection | None = None
        self._child = 0

    def take(self, event: Event) -> None:
        match event:
            case Status():
                self.status = event
            case Run():
                self.trace = OnDemandTrace(self._spool, self._path, event)
            case Spooled():
                self.trace.add(event)
                self.trace.unread = 1 - self.status.share
                self.has_code |= bool(event.entry.instructions)
            case Source():
                self.source, self.trace.unread, self.is_over = event, None, True

    def fork(self) -> None:
        """Before any thread starts. `receive` then takes in what the child finds."""
        from multiprocessing.connection import Pipe

        self._receiver, sender = Pipe(duplex=False)
        self._child = os.fork()
        if not self._child:
            try:
                self._receiver.close()
                self._read_in_child(sender)
            finally:
                os._exit(0)
        sender.close()

    def _read_in_child(self, sender: "Connection") -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.nice(2)
        try:
            read_text(self._path, self.source.function, self._spool, sender.send)
        except (InputError, OSError, MemoryError) as error:
            sender.send(InputError(error_text(error)))
        except Exception as error:  # a traceback here would be written over the screen
            sender.send(InputError(f"reading {self._path} broke down: {error!r}"))

    def receive(self, seconds: float = 0.0) -> None:
        """All that has come, after waiting so long for the first. Raises InputError if the reading fails."""
        for event in self._events(seconds):
            if isinstance(event, InputError):
                self.is_over = True
                raise event
            self.take(event)

    def _events(self, seconds: float) -> Iterator[Event | InputError]:
        while self._receiver and not self.is_over and self._receiver.poll(seconds):
            seconds = 0.0
            try:
                yield self._receiver.recv()
            except (EOFError, OSError):
                yield InputError(f"the reader of {self._path} was killed before the file's end")

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()
            self._receiver = None
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(self._child, signal.SIGTERM)
                os.waitpid(self._child, 0)
