"""`radbg FILE`: open a run in the TUI, or print the answers to commands."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ra_engine.ir.errors import InputError
from radbg.cli import exits
from radbg.cli.debugging import has_terminal, open_debugger, print_answers, print_verdict, run_screen
from radbg.cli.options import FILE_HELP, add_function
from radbg.cli.output import Progress, warn
from radbg.debugger.session.file import is_session


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [OPTION]... [-- COMMAND...]"
    parser.add_argument("file", metavar="FILE", nargs="?", help=FILE_HELP)
    add_function(parser)
    parser.add_argument("-ex", metavar="COMMAND", action="append", default=[], help="run a command; try help")
    parser.add_argument("--batch", action="store_true", help="print the answers, and open no screen")
    parser.epilog = (
        "A COMMAND after -- writes FILE. It runs first, and again on `rerun`; no shell runs it.\n"
        "Without a terminal it is as with --batch. With no -ex, that explains the first failure."
    )


def parse(parser: ArgumentParser, words: list[str]) -> Namespace:
    """Only what follows `--` is a command: a second file, as from a wildcard, must never be run."""
    at = words.index("--") if "--" in words else len(words)
    arguments = parser.parse_args(words[:at], Namespace(writer=words[at + 1 :]))
    if arguments.file is None:  # as in `radbg -- -odd.log`
        if len(arguments.writer) != 1:
            parser.error("the following arguments are required: FILE")
        arguments.file = arguments.writer.pop()
    if arguments.file == "-" and arguments.writer:
        parser.error("a COMMAND writes a FILE, not standard input")
    return arguments


def run(arguments: Namespace) -> int:
    if arguments.file != "-" and is_session(Path(arguments.file)):
        raise InputError("it is a session: `radbg replay` opens it", file=arguments.file)
    if arguments.writer:
        from radbg.debugger.commands.rerun import NothingWritten, run_writer

        try:
            with Progress(f"running {arguments.writer[0]}"):
                run_writer(arguments.writer, Path(arguments.file))
        except NothingWritten as error:
            warn(error.headline, *error.output)
            return exits.BAD_INPUT
    # Commands that are given in advance start where the whole file opens.
    is_early = not arguments.batch and not arguments.ex and arguments.file != "-" and has_terminal()
    with open_debugger(arguments.file, arguments.function, arguments.writer, is_early) as debugger:
        if not arguments.batch and has_terminal(reads_stdin=arguments.file == "-"):
            return run_screen(debugger, arguments.ex)
        debugger.trace.verify()
        if arguments.ex:
            return print_answers(debugger, arguments.ex)
        print_verdict(debugger)
        return exits.OK
