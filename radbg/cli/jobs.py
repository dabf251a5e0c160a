"""One piece of work for each of many files and folders, on all cores. A bad file does not stop the others."""

import os
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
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
    cores: int = 1  # over which its functions may be spread
    before: str | None = None  # the .mir file that a pass made this one of

    def is_for_others(self, error: Exception) -> bool:
        return self.may_be_other and (isinstance(error, UnknownFormat) or content_suffix(self.file) == ".mir")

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


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def results_of(
    jobs: Sequence[Job],
    work: Callable[[Job, OnProgress | None], Result],
    lost: Callable[[Job], Result],
    progress: Progress,
    cores: int | None = None,
    on_result: Callable[[Result], object] | None = None,
) -> Generator[Result, None, None]:
    """In the order of `jobs`; `on_result` has each as soon as it is known. `lost` is for a killed process."""
    results: dict[Job, Result] = {}
    with closing(_completed(list(dict.fromkeys(jobs)), work, lost, progress, cores)) as completed:
        for job in jobs:
            while job not in results:
                done, result = next(completed)
                results[done] = result
                if on_result:
                    on_result(result)
            yield results[job]


def _completed(
    jobs: list[Job],
    work: Callable[[Job, OnProgress | None], Result],
    lost: Callable[[Job], Result],
    progress: Progress,
    cores: int | None,
) -> Generator[tuple[Job, Result], None, None]:
    cores = cores or available_cores()
    sizes = {job: _size(job) for job in jobs}
    total, done = sum(sizes.values()), 0

    def show(size: int = 0, share: float = 0.0) -> None:
        progress((done + size * share) / total)

    # A file that is more than a core's share gets all cores in its turn. Standard input stays with us.
    own = dict.fromkeys(job for job in jobs if cores == 1 or job.file == "-" or sizes[job] * cores > total)
    # The largest go first, or one of them would be left running alone at the end.
    others = sorted((job for job in jobs if job not in own), key=sizes.__getitem__, reverse=True)
    if others:
        from ra_engine.workers import Lost, as_completed  # slower to import than a small file is to check

        with closing(as_completed(partial(_quietly, work), others, cores, show)) as completed:
            for _, job, result in completed:
                done += sizes[job]
                yield job, lost(job) if isinstance(result, Lost) else result
    for job in own:
        yield job, work(replace(job, cores=cores), partial(show, sizes[job]))
        done += sizes[job]


def _quietly(work: Callable[[Job, OnProgress | None], Result], job: Job) -> Result:
    return work(job, None)


def _size(job: Job) -> int:
    try:
        return Path(job.file).stat().st_size or 1
    except OSError:
        return 1
