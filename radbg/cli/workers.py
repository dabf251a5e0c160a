"""One function over many jobs, on all cores.

The standard pools share one pipe among their workers, so one that is killed, for memory or by Ctrl-C, can
hang or fail all the others. Here each has its own, and its death costs only the job that it had.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing import Pipe, Process, parent_process
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class _Worker(Generic[Job]):
    job: Job

    def __init__(self, work: Callable[[Job], object]) -> None:
        self.pipe, other_end = Pipe()
        self._process = Process(target=_serve, args=(work, other_end), daemon=True)
        self._process.start()
        other_end.close()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


class Workers(Generic[Job, Result]):
    """Jobs start in the order given. `lost` makes the result of one whose worker died. Close it when done."""

    def __init__(
        self, work: Callable[[Job], Result], lost: Callable[[Job], Result], jobs: Iterable[Job], count: int
    ) -> None:
        self._work, self._lost, self._waiting, self._count = work, lost, deque(jobs), count
        self._busy: list[_Worker[Job]] = []
        self.results: dict[Job, Result] = {}

    def advance(self, seconds: float) -> None:
        """Keep all workers busy, and wait so long for a result."""
        while self._waiting and len(self._busy) < self._count:
            self._busy.append(_Worker(self._work))
            self._give_job(self._busy[-1])
        ready = wait([worker.pipe for worker in self._busy], seconds)
        for worker in [worker for worker in self._busy if worker.pipe in ready]:
            try:
                self.results[worker.job] = worker.pipe.recv()
                if self._waiting:
                    self._give_job(worker)
                    continue
            except (EOFError, OSError):
                self.results[worker.job] = self._lost(worker.job)
            self._busy.remove(worker)
            worker.stop()

    def _give_job(self, worker: _Worker[Job]) -> None:
        worker.job = self._waiting.popleft()
        worker.pipe.send(worker.job)

    def close(self) -> None:
        while self._busy:
            self._busy.pop().stop()


def _serve(work: Callable[[Job], object], pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):  # the parent is gone
        while True:
            pipe.send(work(pipe.recv()))


def _exit_with_parent() -> None:
    """A parent that is killed outright cannot end its workers."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
