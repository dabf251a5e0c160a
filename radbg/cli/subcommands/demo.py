"""`radbg demo`: allocate a real shader and open its trace, or replay one of the shipped sessions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import radbg
from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.pipeline import Options, allocate, engine_run
from ra_engine.sources import open_run
from ra_engine.trace.writer import write_trace
from radbg.cli import exits
from radbg.cli.debugging import has_terminal, open_debugger, run_screen
from radbg.cli.output import say, say_all
from radbg.cli.subcommands.replay import replay_file
from radbg.debugger.answers import sentence
from radbg.debugger.panes.overview import passes_answer
from radbg.debugger.session.file import state_folder

SESSIONS = {
    "llvm": "twelve lines that LLVM 22 miscompiles at -O0",
    "miscompile": "a real bug in Mesa's ACO, from its log to the cause",
    "affinities": "a chain of spills that should share one slot, and does not",
    "failed-round": "a coloring round that fails, and its merged definitions",
}
_SHADER, _REGISTERS = "vectors.log.xz", "v=12"
_DONE = f"The engine has just allocated a real compute shader, with {_REGISTERS}."


def demo_folder() -> Path:
    """In a wheel the traces lie in the package, and in a checkout beside it."""
    package = Path(radbg.__file__).parent
    return (package if (package / "traces").is_dir() else package.parent) / "traces" / "demos"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", choices=SESSIONS, help="a session to replay")
    parser.add_argument("--batch", action="store_true", help="print the result, and open no screen")
    summary = "With no NAME, the engine allocates a real shader. These sessions teach the tool:"
    parser.epilog = "\n".join([summary, *_lessons()])


def run(arguments: Namespace) -> int:
    if arguments.name:
        return replay_file(demo_folder() / f"{arguments.name}.session", arguments.batch)
    if not arguments.batch and has_terminal():
        state_folder().mkdir(parents=True, exist_ok=True)  # it stays, so that a session can name it
        with open_debugger(_allocate(state_folder())) as debugger:
            lesson = f"For a lesson, run `radbg demo` with {' or '.join(SESSIONS)}."
            code = run_screen(debugger, remarks=[sentence(_DONE), sentence(lesson)])
    else:
        with TemporaryDirectory() as folder, open_debugger(_allocate(Path(folder))) as debugger:
            say(_DONE)
            say_all(passes_answer(debugger).lines())
            code = exits.FAILS if debugger.trace.failing else exits.OK
    say("", "These sessions teach the tool:", *_lessons())
    return code


def _allocate(folder: Path) -> str:
    trace = str(folder / "demo.trace")
    options = Options.from_strings({"regs": _REGISTERS})
    with open_run(demo_folder() / _SHADER, recover_tables=False) as log:
        functions = (allocate(allocator_input(function), options) for function in log.functions)
        write_trace(engine_run(functions, log.source, options), trace)
    return trace


def _lessons() -> list[str]:
    return [f"  radbg demo {name:<14}{about}" for name, about in SESSIONS.items()]
