"""`radbg check`: validate every pass afresh, on all cores."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

from msgspec import structs

from ra_engine.checking import check_into
from ra_engine.files import OnProgress
from ra_engine.plurals import counted
from ra_engine.report import Report
from ra_engine.sources import content_suffix
from radbg.cli import exits
from radbg.cli.jobs import Job, files_label, jobs_in, results_of
from radbg.cli.options import FILE_HELP, add_function, add_jobs, add_json
from radbg.cli.output import Progress, say_all, say_report, warn

_VERDICTS = {
    "fails": "failing",
    "error": "unreadable",
    "unchecked": "unchecked",
    "clean": "clean",
}  # in order
_FILES_SHOWN = 20  # of each other verdict; more would push the failures off the screen


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help=f"{FILE_HELP}; a folder of them; or BEFORE.mir AFTER.mir"
    )
    add_function(parser)
    add_jobs(parser)
    add_json(parser)
    parser.epilog = (
        "Exits with 0 if all is clean, 1 for a failure, else 125 if something could not be checked."
    )


def run(arguments: Namespace) -> int:
    jobs = _mir_pair(arguments) or [
        job for name in arguments.files for job in jobs_in(name, arguments.function)
    ]
    is_streamed = arguments.json or len(jobs) <= 1
    finished: list[Report | None] = []  # in the order in which they ended; None for a file of another kind
    reports = []
    try:
        for report in _reports(arguments, jobs, finished):
            reports.append(report)
            if is_streamed:
                say_report(report, arguments.json)
    except KeyboardInterrupt:
        if finished and not is_streamed:
            say_all(_summary(sorted(filter(None, finished), key=lambda report: report.file), 0, False))
            warn(f"interrupted, with {counted(len(jobs) - len(finished), 'file')} still to check")
        raise
    if not is_streamed:
        say_all(_summary(reports, finished.count(None)))
    verdicts = {report.verdict for report in reports}
    return exits.FAILS if "fails" in verdicts else exits.OK if verdicts == {"clean"} else exits.SKIP


def _mir_pair(arguments: Namespace) -> list[Job]:
    if [content_suffix(name) for name in arguments.files] != [".mir", ".mir"]:
        return []
    before, after = arguments.files
    arguments.files = [after]
    return [Job(after, after, arguments.function, before=before)]


def _reports(arguments: Namespace, jobs: list[Job], finished: list[Report | None]) -> Iterator[Report]:
    """With an error for each folder that gave none: a job that lost its logs must not pass."""
    unanswered, failing = dict.fromkeys(arguments.files), 0

    def count(report: Report | None) -> None:
        nonlocal failing
        finished.append(report)
        failing += bool(report and report.findings)
        progress.label = f"checked {len(finished):,} of {files_label(jobs)}"
        progress.label += f", {failing:,} failing" if failing else ""

    with (
        Progress(f"checking {files_label(jobs)}", is_logged=len(jobs) > 1) as progress,
        closing(results_of(jobs, _check, _lost, progress, arguments.jobs, count)) as reports,
    ):
        for job, report in zip(jobs, reports, strict=True):
            if report:
                unanswered.pop(job.argument, None)
                yield report
    yield from (Report(name, error=f"{name}: it holds no trace, .ra text or log") for name in unanswered)


def _summary(reports: Sequence[Report], skipped: int, is_whole: bool = True) -> Iterator[str]:
    verdicts: Counter[str] = Counter(report.verdict for report in reports)
    clean = Report("")
    for report in reports:
        if report.verdict == "clean":
            clean.merge(report)
    for verdict, word in _VERDICTS.items():
        alike = [report for report in reports if report.verdict == verdict]
        if verdict == "clean" and len(alike) > _FILES_SHOWN:
            yield f"✓ {counted(len(alike), 'file')}: clean ({clean.totals.sizes})"
            continue
        shown = alike if verdict == "fails" else alike[:_FILES_SHOWN]
        yield from (line for report in shown for line in report.lines(notes=False))
        if len(shown) < len(alike):
            yield f"  and {counted(len(alike) - len(shown), f'more {word} file')}; --json lists them all"
    yield ""
    if is_whole and verdicts.keys() == {"clean"}:
        # A line's number says nothing without its file.
        yield structs.replace(clean.totals, first_unchecked_lines=()).proof(bool(clean.notes))
    yield from clean.caveats()
    parts = [f"{verdicts[verdict]:,} {word}" for verdict, word in _VERDICTS.items() if verdicts[verdict]]
    parts += [f"{skipped:,} of other kinds skipped"] if skipped else []
    yield f"{counted(len(reports) + skipped, 'file')}: {', '.join(parts)}"


def _check(job: Job, on_progress: OnProgress | None = None) -> Report | None:
    report = Report(job.file)
    try:
        check_into(report, job.function, on_progress, job.cores, job.before)
    except Exception as error:  # it must neither stop the other files nor exit as if the allocation failed
        if job.is_for_others(error):
            return None
        report.error = job.error_text(error)
    return report


def _lost(job: Job) -> Report | None:
    return Report(job.file, error=f"{job.file}: the process that was checking it was killed")
