"""`radbg import`: store a log, or any other FILE, as a trace."""

from argparse import ArgumentParser, Namespace

from ra_engine.files import require_other_file
from ra_engine.report import Report
from ra_engine.sources import open_run
from ra_engine.trace.writer import write_trace
from radbg.cli import exits
from radbg.cli.options import add_file, add_json
from radbg.cli.output import Progress, say, say_report


def add_arguments(parser: ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("-o", "--output", metavar="TRACE", required=True, help="the trace to write")
    add_json(parser)


def run(arguments: Namespace) -> int:
    require_other_file(arguments.output, arguments.file)
    report = Report(arguments.file)
    with (
        Progress(f"importing {arguments.file}") as progress,
        open_run(arguments.file, arguments.function, progress) as opened,
    ):
        write_trace(opened, arguments.output, report)
    say_report(report, arguments.json)
    if not arguments.json:
        say(f"wrote {arguments.output}")
    return exits.OK
