"""One function over many jobs, on several cores.

The standard pools share one pipe among their workers, so one that is killed, for memory or by Ctrl-C, can
hang or fail all the others. Here each has its own, and its death costs only the job that it had.
"""

import gc
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from enum import Enum
from multiprocessing import Pipe, Process, parent_process
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_WAIT_SECONDS = 0.1


class Lost(Enum):
    """The result of a job whose worker died."""

    JOB = 0


class _Worker(Generic[Job]):
    index: int
    job: Job

    def __init__(self, work: Callable[[Job], object]) -> None:
        self.pipe, other_end = Pipe()
        self._process = Process(target=_serve, args=(work, other_end, gc.get_threshold()), daemon=True)
        self._process.start()
        other_end.close()

    def give(self, index: int, job: Job) -> None:
        self.index, self.job = index, job
        with suppress(OSError):  # it is dead, which `result` finds
            self.pipe.send(job)

    def result(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return Lost.JOB

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def as_completed(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    count: int,
    on_wait: Callable[[], object] | None = None,
) -> Generator[tuple[int, Job, Result | Lost], None, None]:
    """Each job's index, the job and its result. `jobs` is read just one ahead. Close this when done."""
    waiting = enumerate(jobs)
    ahead = next(waiting, None)
    busy: list[_Worker[Job]] = []
    idle: list[_Worker[Job]] = []
    try:
        while ahead or busy:
            if ahead and len(busy) < count:
                busy.append(idle.pop() if idle else _Worker(work))
                busy[-1].give(*ahead)
                ahead = next(waiting, None)
                continue
            ready = wait([worker.pipe for worker in busy], _WAIT_SECONDS)
            for worker in [worker for worker in busy if worker.pipe in ready]:
                result = worker.result()
                busy.remove(worker)
                if result is Lost.JOB or not ahead:
                    worker.stop()
                else:
                    idle.append(worker)
                yield worker.index, worker.job, result
            if on_wait:
                on_wait()
    finally:
        for worker in (*busy, *idle):
            worker.stop()


def _serve(work: Callable[[Job], object], pipe: Any, gc_threshold: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    gc.freeze()  # a collection would copy every page that a fork shares with its parent
    gc.set_threshold(*gc_threshold)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):  # the parent is gone
        while True:
            pipe.send(work(pipe.recv()))


def _exit_with_parent() -> None:
    """A parent that is killed outright cannot end its workers."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
