"""`radbg diff`: compare two runs, or two passes of one."""

from argparse import ArgumentParser, Namespace

from ra_engine.ir.errors import InputError
from radbg.cli import exits
from radbg.cli.options import FILE_HELP, add_function, add_json
from radbg.cli.output import Progress, say_all, say_json
from radbg.diff.files import compare_files
from radbg.diff.report import comparison_json, comparison_lines


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("left", metavar="A", help=FILE_HELP)
    parser.add_argument("right", metavar="B", nargs="?", help="the run to compare it with")
    parser.add_argument(
        "--passes",
        nargs=2,
        metavar=("P", "Q"),
        help="pass P of A against pass Q of B, or of A; names or indexes",
    )
    add_function(parser)
    add_json(parser)
    parser.epilog = "Exits with 0 if the two are the same allocation, and 1 if they differ."


def run(arguments: Namespace) -> int:
    left, right, passes = arguments.left, arguments.right, arguments.passes and tuple(arguments.passes)
    if right is None and passes is None:
        raise InputError("diff takes two files, or one file and --passes P Q")
    with Progress("comparing") as progress:
        comparison = compare_files(left, right, arguments.function, passes, progress)
    if arguments.json:
        say_json(comparison_json(comparison))
    else:
        ours, theirs = (f", pass {name}" for name in passes) if passes else ("", "")
        say_all(comparison_lines(comparison, left + ours, (right or left) + theirs))
    return exits.FAILS if comparison.differences else exits.OK
