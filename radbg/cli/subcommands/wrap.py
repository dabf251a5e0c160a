"""`radbg wrap`: a compiler launcher that leaves each compilation's log in a folder."""

from argparse import REMAINDER, ArgumentParser, Namespace

from ra_engine.ir.errors import InputError
from radbg.capture.launcher import launch

_EPILOG = """\
variables:
  RADBG_LOGS=FOLDER       where the logs go (default: radbg-logs, where the compiler runs)
  RADBG_ALLOCATOR_ONLY=1  log only the allocator's own passes, which is quicker
  RADBG_COMPILER=NAME     which compiler it is, if its name does not tell

examples:
  export RADBG_LOGS=$PWD/radbg-logs
  make -j8 CC="radbg wrap clang"
  cmake -B build -DCMAKE_C_COMPILER_LAUNCHER="radbg;wrap"
  RUSTC_WRAPPER=radbg cargo build --release
  radbg check radbg-logs"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [--allocator-only] COMPILER ARG..."
    parser.add_argument("--allocator-only", action="store_true", help="the same as RADBG_ALLOCATOR_ONLY=1")
    parser.add_argument("command", metavar="COMPILER ARG...", nargs=REMAINDER, help="run as it is given")
    parser.epilog = _EPILOG


def run(arguments: Namespace) -> int:
    """`main` goes straight to `launch` when there are no options."""
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise InputError("wrap needs a compiler's command; see `radbg wrap --help`")
    return launch(command, arguments.allocator_only)
