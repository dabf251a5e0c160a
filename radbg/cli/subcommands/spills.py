"""`radbg spills`: rank the loops that pay for spills, or what changed since a baseline."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing

from ra_engine.files import OnProgress
from ra_engine.ir.errors import InputError
from radbg.cli import exits
from radbg.cli.jobs import Job, files_label, jobs_in, results_of
from radbg.cli.options import FILE_HELP, add_function, add_jobs, add_json, at_least_zero
from radbg.cli.output import Progress, say_all, say_json
from radbg.spills.baseline import Comparison, comparison_json, comparison_lines
from radbg.spills.report import TOP, file_json, ranking_lines
from radbg.spills.survey import FileSpills, survey_into


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help=f"{FILE_HELP}; or a folder of them")
    add_function(parser)
    parser.add_argument("--top", type=int, default=TOP, metavar="N", help=f"list so many (default {TOP})")
    parser.add_argument("--baseline", metavar="OLD", help="rank what changed since this file or folder")
    parser.add_argument(
        "--tolerance", type=at_least_zero, metavar="PERCENT", help="by how much the cost may grow (default 0)"
    )
    add_jobs(parser)
    add_json(parser)
    parser.epilog = (
        "A cost is how many spills and reloads run in one call of a function.\n"
        "Exits with 1 if it grew since the baseline, else with 125 if something could not be counted."
    )


def run(arguments: Namespace) -> int:
    if arguments.tolerance is not None and arguments.baseline is None:
        raise InputError("--tolerance goes with --baseline")
    if arguments.top < 1:
        raise InputError("--top takes a number above 0")
    files = []
    for found in _surveyed(arguments.files, arguments):
        files.append(found)
        if arguments.json and arguments.baseline is None:
            say_json(file_json(found))
    if arguments.baseline is None:
        if not arguments.json:
            say_all(ranking_lines(_readable(files), arguments.top))
        return _exit_code(files)
    old = _readable(list(_surveyed([arguments.baseline], arguments)))
    comparison = Comparison(old, _readable(files), arguments.tolerance or 0)
    if arguments.json:
        say_json(comparison_json(comparison, " ".join(arguments.files), arguments.baseline))
    else:
        say_all(comparison_lines(comparison, arguments.top))
    # A baseline that lacks a part makes any cost seem to grow.
    return exits.FAILS if comparison.has_grown and not _exit_code(old) else _exit_code([*files, *old])


def _readable(files: list[FileSpills]) -> list[FileSpills]:
    if not any(found.functions for found in files):
        raise InputError(next(found.error for found in files) or f"{files[0].file}: it holds no function")
    return files


def _exit_code(files: list[FileSpills]) -> int:
    return exits.SKIP if any(found.error is not None or found.skipped for found in files) else exits.OK


def _surveyed(names: list[str], arguments: Namespace) -> Iterator[FileSpills]:
    jobs = [job for name in names for job in jobs_in(name, arguments.function)]
    unanswered = dict.fromkeys(names)
    with (
        Progress(f"reading {files_label(jobs)}") as progress,
        closing(results_of(jobs, _survey, _lost, progress, arguments.jobs)) as results,
    ):
        for job, found in zip(jobs, results, strict=True):
            if found is not None:
                unanswered.pop(job.argument, None)
                yield found
    yield from (FileSpills(name, error=f"{name}: it holds no trace, .ra text or log") for name in unanswered)


def _survey(job: Job, on_progress: OnProgress | None) -> FileSpills | None:
    found = FileSpills(job.file)
    try:
        survey_into(found, job.function, on_progress, job.cores)
    except Exception as error:  # it must not stop the other files
        if job.is_for_others(error):
            return None
        found.error = job.error_text(error)
    return found


def _lost(job: Job) -> FileSpills | None:
    return FileSpills(job.file, error=f"{job.file}: the process that was reading it was killed")
