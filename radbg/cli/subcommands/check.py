"""`radbg check`: validate every pass afresh, one file on each core."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing

from ra_engine.checking import check_into
from ra_engine.files import OnProgress
from ra_engine.plurals import counted
from ra_engine.report import Report
from radbg.cli import exits
from radbg.cli.jobs import Job, files_label, jobs_in, results_of
from radbg.cli.options import FILE_HELP, add_function, add_json
from radbg.cli.output import Progress, say, say_all, say_report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help=f"{FILE_HELP}; or a folder of them")
    add_function(parser)
    add_json(parser)
    parser.epilog = (
        "Exits with 0 if all is clean, 1 for a failure, else 125 if something could not be checked."
    )


def run(arguments: Namespace) -> int:
    jobs = [job for name in arguments.files for job in jobs_in(name, arguments.function)]
    verdicts: Counter[str] = Counter()
    clean = Report("")  # all such files together
    is_alone = len(jobs) <= 1
    label = f"checking {files_label(jobs)}"
    skipped: list[Job] = []
    with Progress(label) as progress, closing(results_of(jobs, _check, _lost, progress)) as reports:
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
    names: list[str], done: Iterable[tuple[Job, Report | None]], skipped: list[Job]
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


def _check(job: Job, on_progress: OnProgress | None = None) -> Report | None:
    report = Report(job.file)
    try:
        check_into(report, job.function, on_progress)
    except Exception as error:  # it must neither stop the other files nor exit as if the allocation failed
        if job.is_for_others(error):
            return None
        report.error = job.error_text(error)
    return report


def _lost(job: Job) -> Report | None:
    return Report(job.file, error=f"{job.file}: the process that was checking it was killed")
