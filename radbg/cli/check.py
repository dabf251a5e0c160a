"""`radbg check`: validate every pass afresh, one file on each core."""

import os
import traceback
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ra_engine.checking import check_into
from ra_engine.files import OnProgress
from ra_engine.ir.errors import InputError, error_text
from ra_engine.plurals import counted
from ra_engine.report import Report
from ra_engine.sources import UnknownFormat, content_suffix
from radbg.cli import exits
from radbg.cli.options import FILE_HELP, add_function, add_json
from radbg.cli.output import Progress, say, say_all, say_report

_OUR_SUFFIXES = (".log", ".ra", ".trace")


@dataclass(frozen=True)
class _Job:
    argument: str  # the file, or the folder that it was found in
    file: str
    function: str | None
    may_be_other: bool = False  # it merely lies in a folder, and its name does not say that it is for us


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help=f"{FILE_HELP}; or a folder of them")
    add_function(parser)
    add_json(parser)
    parser.epilog = (
        "Exits with 0 if all is clean, 1 for a failure, else 125 if something could not be checked."
    )


def run(arguments: Namespace) -> int:
    jobs = [job for name in arguments.files for job in _jobs(name, arguments.function)]
    verdicts: Counter[str] = Counter()
    clean = Report("")  # all such files together
    is_alone = len(jobs) <= 1
    label = f"checking {jobs[0].file if len(jobs) == 1 else counted(len(jobs), 'file')}"
    skipped: list[_Job] = []
    with Progress(label) as progress, closing(_reports(jobs, progress)) as reports:
        for report in _answers(arguments.files, zip(jobs, reports, strict=True), skipped):
            verdicts[report.verdict] += 1
            if arguments.json or is_alone:
                say_report(report, arguments.json)
            else:
                say_all(report.lines(notes=False))
                if report.verdict == "clean":
                    clean.notes |= report.notes
                    clean.totals += report.totals
    if not arguments.json and not is_alone:
        proof = [clean.totals.proof(bool(clean.notes))] if verdicts.keys() == {"clean"} else []
        say("", *proof, *(f"note: {note}" for note in clean.notes), _totals(verdicts, len(skipped)))
    if verdicts["fails"]:
        return exits.FAILS
    return exits.SKIP if verdicts["unchecked"] or verdicts["error"] else exits.OK


def _answers(
    names: list[str], done: Iterable[tuple[_Job, Report | None]], skipped: list[_Job]
) -> Iterator[Report]:
    """The reports, and an error for each folder that gave none: a job that lost its logs must not pass."""
    unanswered = dict.fromkeys(names)
    for job, report in done:
        if report is None:
            skipped.append(job)
        else:
            unanswered.pop(job.argument, None)
            yield report
    yield from (Report(name, error=f"{name}: it holds no trace, .ra text or log") for name in unanswered)


def _totals(verdicts: Counter[str], skipped: int) -> str:
    words = {"clean": "clean", "fails": "failing", "unchecked": "unchecked", "error": "unreadable"}
    parts = [f"{verdicts[verdict]:,} {word}" for verdict, word in words.items() if verdicts[verdict]]
    if skipped:
        parts.append(f"{skipped:,} of other kinds skipped")
    return f"{counted(verdicts.total() + skipped, 'file')}: {', '.join(parts)}"


def _jobs(name: str, function: str | None) -> Iterator[_Job]:
    if name == "-" or not os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises where this is False)
        yield _Job(name, name, function)
        return
    unreadable: list[OSError] = []
    for folder, subfolders, files in os.walk(name, onerror=unreadable.append):
        subfolders[:] = sorted(subfolder for subfolder in subfolders if not subfolder.startswith("."))
        for path in sorted(Path(folder, file) for file in files if not file.startswith(".")):
            is_ours = content_suffix(path) in _OUR_SUFFIXES
            if path.is_file() or (is_ours and not path.exists()):
                yield _Job(name, str(path), function, may_be_other=not is_ours)
    yield from (_Job(name, error.filename, function) for error in unreadable)


def _check(job: _Job, on_progress: OnProgress | None = None) -> Report | None:
    report = Report(job.file)
    try:
        check_into(report, job.function, on_progress)
    except (InputError, OSError) as error:
        if job.may_be_other and isinstance(error, UnknownFormat):
            return None
        report.error = error_text(error)
    except MemoryError:
        report.error = f"{job.file}: out of memory"
    except Exception as error:  # it must neither stop the other files nor exit as if the allocation failed
        frame = traceback.extract_tb(error.__traceback__)[-1]
        report.error = f"{job.file}: a bug in radbg: {error!r} at {Path(frame.filename).name}:{frame.lineno}"
    return report


def _reports(jobs: list[_Job], progress: Progress) -> Generator[Report | None, None, None]:
    """In the order of `jobs`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores > 1 and len(jobs) > 1:
        yield from _parallel_reports(jobs, min(cores, len(jobs)), progress)
        return
    for done, job in enumerate(jobs):
        yield _check(job, partial(_show_share, progress, done, len(jobs)))


def _show_share(progress: Progress, done: int, files: int, share: float) -> None:
    progress((done + share) / files)


def _parallel_reports(jobs: list[_Job], cores: int, progress: Progress) -> Iterator[Report | None]:
    from radbg.cli.workers import Workers  # slower to import than a small file is to check

    # The largest go first, or one of them would be left running alone at the end.
    files = sorted((job for job in dict.fromkeys(jobs) if job.file != "-"), key=_size, reverse=True)
    with closing(Workers(_check, _lost, files, cores)) as workers:
        for job in jobs:
            while job.file != "-" and job not in workers.results:
                workers.advance(0.1)
                progress(len(workers.results) / len(files))
            yield _check(job) if job.file == "-" else workers.results[job]


def _lost(job: _Job) -> Report | None:
    return Report(job.file, error=f"{job.file}: the process that was checking it was killed")


def _size(job: _Job) -> int:
    try:
        return Path(job.file).stat().st_size
    except OSError:
        return 0
