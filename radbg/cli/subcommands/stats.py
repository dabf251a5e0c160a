"""`radbg stats`: the figures of each function's final allocation."""

from argparse import ArgumentParser, Namespace

from ra_engine.analysis.cost import Figures, figures
from ra_engine.plurals import counted
from ra_engine.sources import open_run
from radbg.cli import exits
from radbg.cli.options import add_file, add_json
from radbg.cli.output import Progress, say, say_json

_COUNTED = {"copy": "copies", "spill": "spills", "reload": "reloads", "remat": "remats"}


def add_arguments(parser: ArgumentParser) -> None:
    add_file(parser)
    add_json(parser)
    parser.epilog = (
        "The cost sums, for each 32 bits moved: reload 4, spill 1, rematerialization 1, copy 0.2; "
        "times 10 for each enclosing loop."
    )


def run(arguments: Namespace) -> int:
    rows, lines = [], []
    with (
        Progress(f"reading {arguments.file}") as progress,
        open_run(arguments.file, arguments.function, progress, recover_tables=False) as opened,
    ):
        for function in opened.functions:
            if not function.snapshots:
                lines.append(f"{function.name}: no code: {function.unchecked}")
                continue
            last = function.allocation[-1]
            found = figures(last, function.target)
            counts = {plural: found.counts[kind] for kind, plural in _COUNTED.items()}
            row = {"name": function.name, "pass": last.name, "instructions": found.instructions}
            rows.append({**row, "registers": found.registers, **counts, "cost": round(found.cost, 2)})
            stopped = f" (unfinished: it stopped in {last.name})" if last.errors else ""
            lines.append(f"{function.name}: {summary(found)}{stopped}")
    if arguments.json:
        say_json({"file": arguments.file, "functions": rows})
    else:
        say(*lines)
    return exits.OK


def summary(found: Figures) -> str:
    registers = ",".join(f"{file}={count}" for file, count in found.registers.items() if count) or "none"
    work = ", ".join(
        f"{found.counts[kind]:,} {kind if found.counts[kind] == 1 else plural}"
        for kind, plural in _COUNTED.items()
    )
    return (
        f"{counted(found.instructions, 'instruction')}; registers {registers}; {work}; cost {found.cost:,.1f}"
    )
