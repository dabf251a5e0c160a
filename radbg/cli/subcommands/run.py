"""`radbg run`: allocate a program with the engine, and record every pass."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ra_engine.analysis.cost import figures
from ra_engine.faults.effect import first_changed_pass
from ra_engine.faults.registry import FAULTS
from ra_engine.files import require_other_file
from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.ir.run import Function, Run
from ra_engine.pipeline import Options, allocate, engine_run
from ra_engine.plurals import counted
from ra_engine.report import Report
from ra_engine.sources import open_run
from ra_engine.trace.writer import write_trace
from radbg.cli import exits
from radbg.cli.options import add_file, add_json
from radbg.cli.output import Progress, say, say_json
from radbg.cli.subcommands.stats import summary

_FUNCTIONS_SHOWN = 10


class _ListFaults(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        width = max(map(len, FAULTS))
        for fault in FAULTS.values():
            shows = f"first fails in {fault.first_fails_in}" if fault.first_fails_in else "two runs differ"
            say(f"{fault.name:{width}}  {fault.bug} ({shows})")
        parser.exit(exits.OK)


def add_arguments(parser: ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("-o", "--output", metavar="TRACE", required=True, help="the trace to write")
    parser.add_argument("--regs", metavar="r=8,s=4", help="how many registers of each file may be allocated")
    parser.add_argument("--fault", metavar="NAME", help="switch on a known allocator bug")
    parser.add_argument("--list-faults", action=_ListFaults, nargs=0, help="describe the faults, and exit")
    parser.add_argument(
        "--max-decisions", metavar="N", help="take the safe alternative of every decision after the Nth"
    )
    parser.add_argument(
        "--no-prespill", action="store_const", const="", help="leave all spilling to the coloring rounds"
    )
    add_json(parser)
    parser.epilog = "Exits with 0 if every pass is clean, and with 1 for a failure; both leave a trace."


def run(arguments: Namespace) -> int:
    flags = {name.replace("_", "-"): text for name, text in vars(arguments).items() if isinstance(text, str)}
    options = Options.from_strings(flags)
    require_other_file(arguments.output, arguments.file)
    report, allocation = Report(arguments.file), _Allocation(options)
    with (
        Progress(f"allocating {arguments.file}") as progress,
        open_run(arguments.file, arguments.function, progress, recover_tables=False) as opened,
    ):
        source = opened.source or (None if arguments.file == "-" else Path(arguments.file).name)
        recorded = engine_run(allocation.functions(opened, progress), source, options)
        write_trace(
            recorded,
            arguments.output,
            report,
            lambda function, snapshot: _before_pass(progress, f"checking {function.name}", snapshot.name),
        )
    if arguments.json:
        fault = {"name": options.fault, "first_changed_pass": allocation.first_changed_pass}
        say_json({**report.as_json(), **({"fault": fault} if options.fault else {})})
    else:
        remarks = allocation.fault_remarks(fails=bool(report.findings))
        say(*report.lines(), *allocation.summaries[:_FUNCTIONS_SHOWN], *remarks, f"wrote {arguments.output}")
    return exits.FAILS if report.findings else exits.OK


def _before_pass(progress: Progress, work: str, pass_name: str) -> None:
    progress.label = f"{work}: {pass_name}"
    progress()


class _Allocation:
    def __init__(self, options: Options) -> None:
        self.summaries: list[str] = []
        self.first_changed_pass: str | None = None  # by the fault, in the first function that it changes
        self._options = options

    def functions(self, opened: Run, progress: Progress) -> Iterator[Function]:
        for function in opened.functions:
            is_input = opened.engine_version is not None or not _has_registers(function)
            program = function if is_input else allocator_input(function)
            on_pass = partial(_before_pass, progress, f"allocating {function.name}")
            result = allocate(program, self._options, on_pass)
            if self._options.fault and self.first_changed_pass is None:
                sound = allocate(program, replace(self._options, fault=None), on_pass)
                self.first_changed_pass = first_changed_pass(result, sound)
            if not result.snapshots[-1].errors:
                rounds = sum(snapshot.name.startswith("color") for snapshot in result.snapshots)
                text = summary(figures(result.snapshots[-1], result.target))
                self.summaries.append(f"  {result.name}: {counted(rounds, 'round')}; {text}")
            yield result

    def fault_remarks(self, fails: bool) -> list[str]:
        fault, changed = self._options.fault, self.first_changed_pass
        if fault is None or (changed and fails):
            return []
        if changed:
            return [f"--fault {fault} changed pass {changed}, but that breaks nothing in this program."]
        same = "the run fails in the same way without it" if fails else "this program does not provoke it"
        return [f"--fault {fault} changed nothing: {same}."]


def _has_registers(function: Function) -> bool:
    """Whether an allocator has been at it."""
    code = (instruction for last in function.snapshots[-1:] for instruction in last.instructions())
    return len(function.snapshots) > 1 or any(
        result.value and result.location and not result.fixed
        for instruction in code
        for result in instruction.defs
    )
