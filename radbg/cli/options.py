"""Arguments that several subcommands take, so that they read the same in all."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from math import inf

FILE_HELP = "a trace, .ra text or a compiler's log, plain or compressed; - is standard input"


def add_file(parser: ArgumentParser) -> None:
    """`file` and `function`, as `open_run` takes them."""
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_function(parser)


def add_function(parser: ArgumentParser) -> None:
    parser.add_argument("--function", metavar="NAME|INDEX", help="only this function; indexes count from 0")


def add_jobs(parser: ArgumentParser) -> None:
    parser.add_argument("-j", "--jobs", type=_above_zero, metavar="N", help="use N cores (default: all)")


def _above_zero(text: str) -> int:
    if re.fullmatch("[1-9][0-9]{0,3}", text):
        return int(text)
    raise ArgumentTypeError(f"takes a number from 1 to 9999, not {text!r}")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object for each file")


def add_check_reloads(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--check-reloads",
        action="store_true",
        help="ACO: turn its optimizer off, which changes the code but shows what each reload should read",
    )


def add_allocator_only(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allocator-only", action="store_true", help="log only the allocator's own passes, which is quicker"
    )


def at_least_zero(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < inf:
            return float(text)
    raise ArgumentTypeError(f"takes a number from 0 up, not {text!r}")
