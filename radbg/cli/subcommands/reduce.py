"""`radbg reduce`: shrink a failing case to a small `.ra` file, or LLVM's input to a small `.ll` file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from ra_engine.files import require_other_file
from ra_engine.ir.errors import InputError
from radbg.cli import exits
from radbg.cli.options import FILE_HELP, add_function, add_json
from radbg.cli.output import Progress, say, say_all, say_json, warn
from radbg.reduce.compiler_input import InputReduction
from radbg.reduce.llvm_reduce import ReducerFailed
from radbg.reduce.reduction import Reduction


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s FILE -o SMALL.ra [OPTION]...\n       %(prog)s -o SMALL.ll [OPTION]... -- llc ARG... F.ll"
    )
    parser.add_argument("case", metavar="FILE", nargs="+", help=f"{FILE_HELP}; or, after --, LLVM's command")
    add_function(parser)
    parser.add_argument(
        "-o", "--output", metavar="SMALL", required=True, help="the .ra text, or LLVM's input, to write"
    )
    add_json(parser)
    parser.epilog = "Interrupted, it leaves the smallest failing program so far."


def run(arguments: Namespace) -> int:
    if len(arguments.case) > 1:
        if "--" not in arguments.words:
            raise InputError("reduce takes one file, or a compiler's command after --")
        with TemporaryDirectory(prefix="radbg-") as scratch:
            return _reduce_input(arguments, Path(scratch))
    [file] = arguments.case
    require_other_file(arguments.output, file)
    with Progress(f"reading {file}") as progress:
        reduction = Reduction.of_file(file, arguments.output, arguments.function, progress)
        code = _shrink(reduction.shrink, progress)
    if arguments.json:
        say_json({**asdict(reduction.status), "command": reduction.command})
    else:
        say_all(reduction.lines())
    return code


def _reduce_input(arguments: Namespace, scratch: Path) -> int:
    with Progress(f"running {arguments.case[0]}", is_logged=True) as progress:
        reduction = InputReduction(arguments.case, arguments.output, arguments.function, scratch)
        try:
            code = _shrink(reduction.shrink, progress)
        except ReducerFailed as error:
            warn(f"{error}; this is the best so far")
            code = exits.BAD_INPUT
        report = reduction.final_report()
    if arguments.json:
        facts = {"command": reduction.command, "version": reduction.version(), "pass": reduction.pass_name}
        say_json({**asdict(reduction.status), **facts, "failures": report.as_json()["failures"]})
    else:
        say(f"{reduction.status} of the compiler")
        say(f"{arguments.output} still gives {reduction.kind} in pass {reduction.pass_name}.", "")
        say(f"Command: {reduction.command}", f"Version: {reduction.version()}", "", *report.lines())
    return code


def _shrink(shrink: Callable[[Callable[[object], None]], None], progress: Progress) -> int:
    def show(status: object) -> None:
        progress.label = str(status)
        progress()

    try:
        shrink(show)
    except KeyboardInterrupt:
        warn("interrupted; this is the best so far")
        return exits.INTERRUPTED
    return exits.OK
