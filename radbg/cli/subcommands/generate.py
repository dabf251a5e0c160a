"""`radbg generate`: a seeded program that is valid by construction, as `.ra` text."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace

from ra_engine.files import atomic_output
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.ir.text.write import function_text
from ra_engine.oracle.generator import SHAPES, fewest_registers, generate
from radbg.cli import exits
from radbg.cli.output import Progress, say_all

MAX_INSTRUCTIONS = 2_000_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--instructions", type=_count, default=100, metavar="N", help="at least so many (default: 100)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="the same seed gives the same program"
    )
    parser.add_argument("--target", choices=shipped_targets(), default="plain", help="(default: plain)")
    parser.add_argument("--shape", choices=list(SHAPES), default="mixed", help="(default: mixed)")
    parser.add_argument("--ssa", action="store_true", help="no mutable values, variables, loads or stores")
    parser.add_argument("-o", "--output", metavar="P.ra", help="write it here, not to standard output")


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_INSTRUCTIONS):
        raise ArgumentTypeError(f"it takes a number from 1 to {MAX_INSTRUCTIONS}")
    return int(text)


def run(arguments: Namespace) -> int:
    shape = replace(SHAPES[arguments.shape], rewriting=not arguments.ssa)
    with Progress(f"generating {arguments.instructions} instructions"):
        function = generate(shipped_target(arguments.target), arguments.instructions, arguments.seed, shape)
        fewest = ",".join(f"{file}={count}" for file, count in sorted(fewest_registers(function).items()))
        text = f"# The fewest registers that can work: --regs {fewest}\n{function_text(function)}"
    if arguments.output is None:
        say_all(text.splitlines())
    else:
        with atomic_output(arguments.output) as file:
            file.write(text.encode())
    return exits.OK
