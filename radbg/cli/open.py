"""`radbg FILE`: open a run in the TUI, or print the answers to commands."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ra_engine.ir.errors import InputError
from radbg.cli import exits
from radbg.cli.debugging import has_terminal, open_debugger, print_answers, print_verdict, run_screen
from radbg.cli.options import add_file
from radbg.debugger.session.file import is_session


def add_arguments(parser: ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("-ex", metavar="COMMAND", action="append", default=[], help="run a command; try help")
    parser.add_argument("--batch", action="store_true", help="print the answers, and open no screen")
    parser.epilog = (
        "Without a terminal it is as with --batch. With no command, that explains the first failure."
    )


def run(arguments: Namespace) -> int:
    if arguments.file != "-" and is_session(Path(arguments.file)):
        raise InputError("it is a session: `radbg replay` opens it", file=arguments.file)
    with open_debugger(arguments.file, arguments.function) as debugger:
        if not arguments.batch and has_terminal(reads_stdin=arguments.file == "-"):
            return run_screen(debugger, arguments.ex)
        debugger.trace.verify()
        if arguments.ex:
            return print_answers(debugger, arguments.ex)
        print_verdict(debugger)
        return exits.OK
