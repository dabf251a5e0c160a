"""`radbg capture`: run a compiler so that it prints its log, keep that, and import it."""

import io
import os
import re
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ra_engine.files import atomic_output, require_other_file
from ra_engine.ir.errors import InputError, error_text
from ra_engine.lines import clean_lines
from ra_engine.report import Report, printable
from ra_engine.sources import UnknownFormat, open_run
from ra_engine.trace.writer import write_trace
from radbg.capture.compiler import Compiler, Request
from radbg.capture.compilers import COMPILERS, compiler_in
from radbg.capture.mesa import ANY_DRIVER
from radbg.capture.running import mapped, run_logged
from radbg.cli import exits
from radbg.cli.debugging import open_screen
from radbg.cli.options import add_allocator_only, add_check_reloads, add_function, add_json
from radbg.cli.output import Progress, say, say_all, say_json, warn

_LAST_WORDS = 10  # lines of a failed application's output


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s -o TRACE [OPTION]... -- COMMAND..."
    parser.add_argument("command", metavar="COMMAND", nargs="+", help="a compiler, or an application")
    parser.add_argument(
        "-o", "--output", metavar="TRACE", required=True, help="the trace to write; the log goes to TRACE.log"
    )
    parser.add_argument("--compiler", choices=COMPILERS, help="which it is, if its name does not tell")
    parser.add_argument(
        "--batch", action="store_true", help="print the verdict, and do not open the debugger"
    )
    add_allocator_only(parser)
    add_check_reloads(parser)
    add_function(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    log = Path(f"{arguments.output}.log")
    for word in arguments.command:
        require_other_file(arguments.output, word)
    compiler = COMPILERS.get(arguments.compiler) or compiler_in(arguments.command) or ANY_DRIVER
    status = _run_command(compiler, arguments, log)
    command_exit = status if status >= 0 else 128 - status
    report = Report(str(log))
    try:
        _import(compiler, arguments, status, report)
    except InputError as error:
        if arguments.json:
            say_json({**Report(str(log), error=error_text(error)).as_json(), "command_exit": command_exit})
        raise
    if arguments.json:
        say_json({**report.as_json(), "command_exit": command_exit})
    else:
        say_all(report.lines())
        if status:
            say(f"  note: {arguments.command[0]} {_ending(status)}, so the log may lack functions")
        say(f"wrote {arguments.output}")
        if not arguments.batch and sys.stdin.isatty() and sys.stdout.isatty():
            open_screen(
                arguments.output, [sys.executable, "-m", "radbg", "capture", "--batch", *arguments.words]
            )
    return exits.FAILS if report.verdict == "fails" else exits.OK


def _run_command(compiler: Compiler, arguments: Namespace, log: Path) -> int:
    """Its messages go into the log, where nobody would look for them, so they are shown afterwards."""
    with TemporaryDirectory(prefix="radbg-") as scratch, atomic_output(log) as file:
        request = Request(os.environ, arguments.allocator_only, _function_name(arguments), Path(scratch))
        called = compiler.invocation(
            arguments.command, request._replace(check_reloads=arguments.check_reloads)
        )
        # Ctrl-C is how many applications are ended.
        on_interrupt = partial(warn, "waiting for the command to end; Ctrl-C again cancels")
        stdout = sys.__stderr__ if arguments.json else None
        status = run_logged(called, os.environ, Path(scratch), file, stdout, on_interrupt)
    with log.open("rb") as file:
        with mapped(file) as printed:
            own = () if called.logs_apart else compiler.own_output(printed)
            for line in clean_lines(io.BytesIO(b"".join(own or ()))):
                print(printable(line), file=sys.stderr)
        if status:
            warn(f"{called.command[0]} {_ending(status)}; its output is in {log}")
        if own is None and status not in (0, -signal.SIGINT):
            for line in deque(filter(None, clean_lines(file)), _LAST_WORDS):
                warn(f"  {line}")
    return status


def _import(compiler: Compiler, arguments: Namespace, status: int, report: Report) -> None:
    try:
        with (
            Progress(f"importing {report.file}") as progress,
            open_run(report.file, arguments.function, progress) as opened,
        ):
            write_trace(opened, arguments.output, report)
    except UnknownFormat:
        name = _function_name(arguments) if compiler.programs else None
        advice = f"it must compile a function whose symbol is {name}" if name else compiler.hint
        message = f"{arguments.command[0]} printed no register allocator's log"
        raise InputError(message if status else f"{message}: {advice}") from None


def _function_name(arguments: Namespace) -> str | None:
    """A compiler cannot be asked for a function by its index."""
    return None if re.fullmatch(r"#?\d*", arguments.function or "") else str(arguments.function)


def _ending(status: int) -> str:
    return f"was ended by a signal ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
