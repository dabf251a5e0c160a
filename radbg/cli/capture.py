"""`radbg capture`: run a compiler so that it prints its log, keep that, and import it."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path

from ra_engine.files import atomic_output, require_other_file
from ra_engine.ir.errors import InputError
from ra_engine.lines import clean_lines
from ra_engine.report import Report
from ra_engine.sources import UnknownFormat, open_run
from ra_engine.trace.writer import write_trace
from radbg.capture.compilers import COMPILERS, invocation
from radbg.cli import exits
from radbg.cli.debugging import open_screen
from radbg.cli.options import add_function, add_json
from radbg.cli.output import Progress, say, say_report, warn

_LAST_WORDS = 10  # lines of a failed command's output


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s -o TRACE [OPTION]... -- COMMAND..."
    parser.add_argument("command", metavar="COMMAND", nargs="+", help="llc, clang, or an application")
    parser.add_argument(
        "-o", "--output", metavar="TRACE", required=True, help="the trace to write; the log goes to TRACE.log"
    )
    parser.add_argument("--compiler", choices=COMPILERS, help="which it is, if its name does not tell")
    parser.add_argument(
        "--batch", action="store_true", help="print the verdict, and do not open the debugger"
    )
    add_function(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    log = Path(f"{arguments.output}.log")
    for word in arguments.command:
        require_other_file(arguments.output, word)
    called = invocation(arguments.command, arguments.compiler, os.environ)
    with atomic_output(log) as file:
        status = called.run(file, arguments.json, warn)
    if status:
        _report_status(called.command[0], status, log)
    report = Report(str(log))
    try:
        with Progress(f"importing {log}") as progress, open_run(log, arguments.function, progress) as opened:
            write_trace(opened, arguments.output, report)
    except UnknownFormat:
        advice = "" if status else f": {called.hint}"
        raise InputError(f"{called.command[0]} printed no register allocator's log{advice}") from None
    say_report(report, arguments.json)
    if not arguments.json:
        say(f"wrote {arguments.output}")
        if not arguments.batch and sys.stdin.isatty() and sys.stdout.isatty():
            open_screen(arguments.output)
    return exits.FAILS if report.verdict == "fails" else exits.OK


def _report_status(program: str, status: int, log: Path) -> None:
    """Its error messages went into the log, where nobody would look for them."""
    ending = f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
    warn(f"{program} {ending}; its output is in {log}")
    if status != -signal.SIGINT:
        with log.open("rb") as file:
            for line in deque(filter(None, clean_lines(file)), _LAST_WORDS):
                warn(f"  {line}")
