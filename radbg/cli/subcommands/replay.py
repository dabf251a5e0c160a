"""`radbg replay`: step through a saved session in the TUI, or print its transcript."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ra_engine.ir.errors import InputError
from ra_engine.plurals import counted
from ra_engine.sources import naming_errors
from radbg.cli import exits
from radbg.cli.debugging import PROMPT, has_terminal, open_debugger, run_screen, waited_for
from radbg.cli.output import say, say_all
from radbg.debugger.commands.dispatch import replay_of, require_commands
from radbg.debugger.session.file import read_session
from radbg.debugger.session.replay import CHANGED, Replay


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION", help="a file that the command `save` wrote")
    parser.add_argument(
        "--trace", metavar="FILE", help="replay on this file, and not on the one that it names"
    )
    parser.add_argument("--batch", action="store_true", help="print the transcript, and open no screen")
    parser.epilog = "A replay writes no file and starts no program."


def run(arguments: Namespace) -> int:
    return replay_file(Path(arguments.session), arguments.batch, arguments.trace)


def replay_file(path: Path, batch: bool, trace: str | None = None) -> int:
    session = read_session(path)
    with naming_errors(path):
        require_commands(session)
        if trace is None and not session.source.path.is_file():
            raise InputError(
                f"its trace is neither at {session.source.path} nor beside it; --trace FILE names it"
            )
    with open_debugger(trace or str(session.source.path), session.source.function) as debugger:
        replay = replay_of(debugger, session)
        if not batch and has_terminal(reads_stdin="-" in (str(path), trace)):
            return run_screen(debugger, replay=replay)
        debugger.trace.verify()
        _print_transcript(replay)
    return exits.OK


def _print_transcript(replay: Replay) -> None:
    if replay.is_changed:
        say(f"! {CHANGED}")
    while entry := replay.upcoming:
        try:
            answer = waited_for(replay.play())
        except (InputError, OSError) as error:
            answer = replay.failed(error)
        say("" if answer.kind == "note" else PROMPT + entry.command)
        say_all(answer.lines())
    if replay.losses:
        say("", f"! {counted(len(replay.losses), 'command')} did not go as recorded:")
        say_all(f"  {loss}" for loss in replay.losses)
