"""The `radbg` command. Only the subcommand that runs is imported, so that each starts quickly."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from radbg.cli import exits

# Each is a module of `subcommands`, with `add_arguments(parser)` and `run(arguments) -> int`.
# `arguments.words` are its arguments as they were typed.
SUBCOMMANDS = {
    "demo": "open a shipped example",
    "check": "validate every pass of files and folders",
    "run": "allocate a program with radbg's engine, and record the run",
    "import": "store a compiler's log as a trace",
    "capture": "run a compiler so that it prints its log, and import that",
    "wrap": "launch a build's compiler, and leave its logs in a folder",
    "flags": "print what makes a compiler print its log",
    "bisect": "name the pass, decision and instruction behind a failure",
    "reduce": "shrink a failing case",
    "diff": "compare two runs: the first divergence, what moved and what it cost",
    "replay": "replay a saved session",
    "stats": "give the final allocation's figures",
    "spills": "rank the loops that pay for spills, and say why",
    "dump": "print a run as .ra text",
    "generate": "make a random valid program",
}
_MODULES = {"import": "import_"}
_CARGO_COMPILERS = ("rustc", "clippy-driver")  # RUSTC_WRAPPER is one word, so it has no room for `wrap`

_LISTING = "\n".join(f"  {name:<10}{summary}" for name, summary in SUBCOMMANDS.items())
_OVERVIEW = f"""\
usage: radbg FILE [-ex COMMAND]... [--batch] [--function NAME|INDEX] [-- COMMAND...]
       radbg SUBCOMMAND ...

A time-travel debugger for register allocation. It opens FILE: a trace, .ra text,
or a log of LLVM, GCC, Go, ACO, ir3 or nv50. Try `radbg demo`.

subcommands:
{_LISTING}

`radbg SUBCOMMAND --help` and `radbg FILE --help` give the options; `radbg --version` the version."""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv is None:
        # The model is millions of small objects with no cycles, which the collector would scan over and over.
        gc.set_threshold(200_000, 50, 1000)
        # Unwind, so that partial and temporary files are removed.
        signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        code = _dispatch(words)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        import_module("radbg.cli.output").Progress.erase()
        return exits.INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return exits.CLOSED_PIPE
    except Exception as error:
        return _report(error)


def _dispatch(words: list[str]) -> int:
    if not words:
        print(_OVERVIEW, file=sys.stderr)
        return exits.BAD_INPUT
    if words[0] in ("-h", "--help"):
        print(_OVERVIEW)
        return exits.OK
    if words[0] == "--version":
        print("radbg", import_module("importlib.metadata").version("radbg"))
        return exits.OK
    if os.path.basename(words[0]) in _CARGO_COMPILERS and words[1:]:  # noqa: PTH119 (pathlib is slow to load)
        words.insert(0, "wrap")
    if words[0] == "wrap" and words[1:] and not words[1].startswith("-"):
        return int(import_module("radbg.capture.launcher").launch(words[1:]))
    return _run_subcommand(words)


def _run_subcommand(words: list[str]) -> int:
    from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter  # `wrap` starts without it

    if words[0] in SUBCOMMANDS:
        name = words.pop(0)
        module, program, summary = _MODULES.get(name, name), f"radbg {name}", SUBCOMMANDS[name]
    else:
        module, program, summary = "open", "radbg", "open a run in the debugger"
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = ArgumentParser(program, description=description, formatter_class=RawDescriptionHelpFormatter)
    subcommand = import_module(f"radbg.cli.subcommands.{module}")
    subcommand.add_arguments(parser)
    if module == "open":
        return int(subcommand.run(subcommand.parse(parser, words)))
    return int(subcommand.run(parser.parse_args(words, Namespace(words=words))))


def _report(error: Exception) -> int:
    from ra_engine.ir.errors import InputError, error_text
    from radbg.cli.output import warn

    if not isinstance(error, InputError | OSError | MemoryError):
        raise error
    warn(error_text(error))
    try:
        sys.stdout.flush()
    except OSError:
        _abandon_output()
    return exits.BAD_INPUT


def _abandon_output() -> None:
    """Python flushes standard output once more as it exits, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
