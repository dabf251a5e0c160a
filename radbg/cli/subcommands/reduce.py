"""`radbg reduce`: shrink a failing case to a small `.ra` file."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ra_engine.files import require_other_file
from radbg.cli import exits
from radbg.cli.options import add_file, add_json
from radbg.cli.output import Progress, say_all, say_json, warn
from radbg.reduce.reduction import Reduction, Status


def add_arguments(parser: ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("-o", "--output", metavar="SMALL.ra", required=True, help="the .ra text to write")
    add_json(parser)
    parser.epilog = "Interrupted, it leaves the smallest failing program so far."


def run(arguments: Namespace) -> int:
    require_other_file(arguments.output, arguments.file)
    code = exits.OK
    with Progress(f"reading {arguments.file}") as progress:

        def show(status: Status) -> None:
            progress.label = str(status)
            progress()

        reduction = Reduction.of_file(arguments.file, arguments.output, arguments.function, progress)
        try:
            reduction.shrink(show)
        except KeyboardInterrupt:
            warn("interrupted; this is the best so far")
            code = exits.INTERRUPTED
    if arguments.json:
        say_json({**asdict(reduction.status), "command": reduction.command})
    else:
        say_all(reduction.lines())
    return code
