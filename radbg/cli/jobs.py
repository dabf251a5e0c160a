"""One piece of work for each of many files and folders, on all cores. A bad file does not stop the others."""

import os
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ra_engine.files import OnProgress
from ra_engine.ir.errors import InputError, error_text
from ra_engine.plurals import counted
from ra_engine.sources import UnknownFormat, content_suffix
from radbg.cli.output import Progress

_OUR_SUFFIXES = (".log", ".ra", ".trace")

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    argument: str  # the file, or the folder that it was found in
    file: str
    function: str | None
    may_be_other: bool = False  # it merely lies in a folder, and its name does not say that it is for us

    def is_for_others(self, error: Exception) -> bool:
        return self.may_be_other and isinstance(error, UnknownFormat)

    def error_text(self, error: Exception) -> str:
        if isinstance(error, InputError | OSError):
            return error_text(error)
        if isinstance(error, MemoryError):
            return f"{self.file}: out of memory"
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{self.file}: a bug in radbg: {error!r} at {Path(frame.filename).name}:{frame.lineno}"


def jobs_in(name: str, function: str | None) -> Iterator[Job]:
    if name == "-" or not os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises where this is False)
        yield Job(name, name, function)
        return
    unreadable: list[OSError] = []
    for folder, subfolders, files in os.walk(name, onerror=unreadable.append):
        subfolders[:] = sorted(subfolder for subfolder in subfolders if not subfolder.startswith("."))
        for path in sorted(Path(folder, file) for file in files if not file.startswith(".")):
            is_ours = content_suffix(path) in _OUR_SUFFIXES
            if path.is_file() or (is_ours and not path.exists()):
                yield Job(name, str(path), function, may_be_other=not is_ours)
    yield from (Job(name, error.filename, function) for error in unreadable)


def files_label(jobs: Sequence[Job]) -> str:
    return jobs[0].file if len(jobs) == 1 else counted(len(jobs), "file")


def results_of(
    jobs: Sequence[Job],
    work: Callable[[Job, OnProgress | None], Result],
    lost: Callable[[Job], Result],
    progress: Progress,
) -> Generator[Result, None, None]:
    """In the order of `jobs`. `lost` makes the result of one whose process was killed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores == 1 or len(jobs) <= 1:
        for done, job in enumerate(jobs):
            yield work(job, partial(_show_share, progress, done, len(jobs)))
        return
    from radbg.cli.workers import Workers  # slower to import than a small file is to check

    # The largest go first, or one of them would be left running alone at the end.
    files = sorted((job for job in dict.fromkeys(jobs) if job.file != "-"), key=_size, reverse=True)
    with closing(Workers(partial(_quietly, work), lost, files, min(cores, len(jobs)))) as workers:
        for job in jobs:
            while job.file != "-" and job not in workers.results:
                workers.advance(0.1)
                progress(len(workers.results) / len(files))
            yield work(job, None) if job.file == "-" else workers.results[job]


def _quietly(work: Callable[[Job, OnProgress | None], Result], job: Job) -> Result:
    return work(job, None)


def _show_share(progress: Progress, done: int, files: int, share: float) -> None:
    progress((done + share) / files)


def _size(job: Job) -> int:
    try:
        return Path(job.file).stat().st_size
    except OSError:
        return 0
