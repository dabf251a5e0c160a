"""Long work in a forked process, for a thread that computes would starve the screen."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from ra_engine.trace.reader import Trace
from radbg.debugger.answers import Job

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_REPORT_SECONDS = 0.05
_GRACE_SECONDS = 3.0  # for cancelled work to leave what it has


class RunningJob:
    """`on_end` gets the result, or else the error. It is not called once the job is cancelled."""

    def __init__(
        self, job: Job, on_progress: Callable[[], None], on_end: Callable[[Any, Exception | None], None]
    ) -> None:
        from multiprocessing import get_context  # slow to import, and most sessions run no job

        self.label, self.text = job.label, ""
        self.share: float | None = None
        self._on_progress, self._on_end = on_progress, on_end
        context = get_context("fork")
        self._receiver, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(job, self._receiver, sender), daemon=True)
        # Until the child has handlers of its own, a signal to it would run the screen's.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        sender.close()
        asyncio.get_running_loop().add_reader(self._receiver.fileno(), self._receive)

    def _receive(self) -> None:
        try:
            kind, content = self._receiver.recv()
        except (EOFError, OSError):
            kind, content = "error", InputError(f"{self.label} was killed before it had an answer")
        if kind == "progress":
            self.share, self.text = content
            self._on_progress()
            return
        self._close()
        if kind == "result":
            self._on_end(content, None)
        else:
            self._on_end(None, content)

    def cancel(self) -> None:
        self._process.terminate()
        self._close()

    def _close(self) -> None:
        loop = asyncio.get_running_loop()
        loop.remove_reader(self._receiver.fileno())
        self._receiver.close()
        loop.call_later(_GRACE_SECONDS, self._process.kill)


class WaitForFile:
    """In a job's place: a command whose answer may lie in what is not read yet."""

    label = "waiting for the file"

    def __init__(self, trace: Trace, retry: Callable[[], None]) -> None:
        self.retry, self.share = retry, 1 - (trace.unread or 0)
        self.text = counted(len(trace.functions), "function")

    def cancel(self) -> None:
        """The reading goes on."""


def _work(job: Job, receiver: "Connection", sender: "Connection") -> None:
    receiver.close()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.nice(5)
    reported_at = 0.0

    def progress(share: float | None, text: str) -> None:
        nonlocal reported_at
        if time.monotonic() > reported_at + _REPORT_SECONDS:
            reported_at = time.monotonic()
            try:
                sender.send(("progress", (share, text)))
            except BrokenPipeError:  # the screen is gone
                raise KeyboardInterrupt from None

    with suppress(KeyboardInterrupt, BrokenPipeError):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        try:
            sender.send(("result", job.work(progress)))
        except (InputError, OSError) as error:
            sender.send(("error", error))
        except Exception as error:  # a traceback here would be written over the screen
            sender.send(("error", InputError(f"{job.label} broke down: {error!r}")))
