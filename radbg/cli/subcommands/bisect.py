"""`radbg bisect`: name the pass, decision and instruction behind a failure."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from ra_engine.files import atomic_output
from ra_engine.ir.errors import InputError
from radbg.bisect.bisection import Bisection, bisect_file
from radbg.bisect.boundary import Boundary, find_boundary
from radbg.bisect.knob import Knob
from radbg.bisect.passes import NothingFails, OnStep
from radbg.bisect.report import bisection_json, bisection_lines, boundary_lines, cost_boundary_lines
from radbg.cli import exits
from radbg.cli.options import FILE_HELP, add_function, add_json, at_least_zero
from radbg.cli.output import Progress, say, say_all, say_json
from radbg.debugger.session.file import require_replaceable
from radbg.spills.baseline import Comparison, comparison_json, comparison_lines
from radbg.spills.report import TOP
from radbg.spills.survey import FileSpills, survey_into

_STEP_SECONDS = 60.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help=FILE_HELP)
    add_function(parser)
    parser.add_argument("--good", metavar="FILE", help="a run of the same program that does not fail")
    parser.add_argument("--save", metavar="SESSION", help="write a session that opens on the culprit")
    add_json(parser)
    knob = parser.add_argument_group("in place of FILE, a compiler with a numeric knob")
    knob.add_argument(
        "--run", metavar="'COMMAND {n}'", help="prints a log for the setting {n}; no shell runs it"
    )
    knob.add_argument(
        "--range", nargs=2, type=int, metavar=("LOW", "HIGH"), help="one end fails, the other not"
    )
    knob.add_argument(
        "--timeout", type=_seconds, metavar="SECONDS", help=f"for each step (default {_STEP_SECONDS:g})"
    )
    knob.add_argument(
        "--max-cost",
        type=at_least_zero,
        metavar="N",
        help="take spills that cost more than N for the failure",
    )


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise ArgumentTypeError(f"takes a number of seconds above 0, not {text!r}")


def run(arguments: Namespace) -> int:
    _require_one_way(arguments)
    if arguments.save:
        _require_savable(arguments.file, Path(arguments.save))
    with Progress("bisecting") as progress:

        def on_step(text: str) -> None:
            if not arguments.json:
                say(text)
            progress()

        if arguments.run is not None:
            _bisect_knob(arguments, on_step)
        else:
            result = bisect_file(arguments.file, arguments.good, arguments.function, on_step, progress)
            _conclude(result, arguments.file, arguments, {})
    return exits.OK


def _require_one_way(arguments: Namespace) -> None:
    if (arguments.file is None) == (arguments.run is None):
        raise InputError("bisect takes either a FILE, or --run 'COMMAND {n}' with --range LOW HIGH")
    if arguments.run is None and (arguments.range or arguments.timeout):
        raise InputError("--range and --timeout go with --run")
    if arguments.max_cost is not None and (arguments.run is None or arguments.good or arguments.save):
        raise InputError("--max-cost goes with --run, and with neither --good nor --save")
    if arguments.run is not None and not (arguments.range and arguments.range[0] < arguments.range[1]):
        raise InputError("--run needs --range LOW HIGH, with LOW below HIGH")


def _require_savable(file: str | None, session: Path) -> None:
    """Before the long work, not after it."""
    if file is not None and (file == "-" or (Path(file).exists() and not Path(file).is_file())):
        raise InputError(
            "a session must name a file, and this run comes from a pipe: `radbg import` stores it"
        )
    if not session.parent.is_dir():
        raise InputError(f"there is no folder {session.parent} for the session")
    require_replaceable(session, str(session))


def _bisect_knob(arguments: Namespace, on_step: OnStep) -> None:
    with TemporaryDirectory(prefix="radbg-") as folder:
        knob = Knob(
            arguments.run,
            arguments.timeout or _STEP_SECONDS,
            Path(folder),
            on_step,
            arguments.function,
            arguments.max_cost,
        )
        boundary = find_boundary(arguments.range[0], arguments.range[1], knob.fails)
        if boundary.clean is None and boundary.fails is None:
            raise InputError(f"no step gave a verdict; at the last, {knob.last_skip}")
        if arguments.max_cost is not None:
            _conclude_on_cost(boundary, knob, arguments)
            return
        for line in boundary_lines(boundary):
            on_step(line)
        extra: dict[str, object] = {"boundary": asdict(boundary)}
        if boundary.fails is None:
            if arguments.json:
                say_json(bisection_json(NothingFails(0, [])) | extra)
            return
        good = arguments.good or (None if boundary.clean is None else str(knob.logs[False]))
        log = str(knob.logs[True])
        if arguments.save:  # a session needs its log
            with atomic_output(f"{arguments.save}.log") as copy, Path(log).open("rb") as original:
                copyfileobj(original, copy)
            log = f"{arguments.save}.log"
        _conclude(bisect_file(log, good, arguments.function, on_step), log, arguments, extra)


def _conclude_on_cost(boundary: Boundary, knob: Knob, arguments: Namespace) -> None:
    """With what changed between the steps on either side."""
    comparison = None
    if boundary.clean is not None and boundary.fails is not None:
        old, new = (FileSpills(str(knob.logs[fails])) for fails in (False, True))
        for found in (old, new):
            survey_into(found, arguments.function)
        comparison = Comparison([old], [new], 0)
    if arguments.json:
        names = f"n={boundary.fails}", f"n={boundary.clean}"
        changes = comparison and comparison_json(comparison, *names)
        say_json({"boundary": asdict(boundary), "max_cost": arguments.max_cost, "comparison": changes})
        return
    say_all(cost_boundary_lines(boundary, arguments.max_cost))
    if comparison:
        say_all(["", *comparison_lines(comparison, TOP)])


def _conclude(
    result: Bisection | NothingFails, file: str, arguments: Namespace, extra: dict[str, object]
) -> None:
    if arguments.json:
        say_json(bisection_json(result) | extra)
    else:
        if isinstance(result, Bisection):
            say("")
        say_all(bisection_lines(result))
    if arguments.save and isinstance(result, Bisection):
        from radbg.cli.subcommands.bisect_session import save_session  # the whole debugger comes with it

        save_session(result, file, arguments.function, Path(arguments.save))
        if not arguments.json:
            command = shlex.join(["radbg", "replay", arguments.save])
            say("", f"wrote {arguments.save}: `{command}` opens on the culprit")
