"""Whether `bisect` and `why` name the decision where a fault struck, on real shaders.

One log of each program in the folders is allocated with each fault, with all registers and with few. A run
counts where it fails and the same run without the fault is clean. tests/strikes.py judges the answers.

    python -m tests.benchmarks.blame [--fault NAME] [--largest INSTRUCTIONS] [--keep FOLDER] [FOLDER]...
"""

import re
import tempfile
from argparse import ArgumentParser
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ra_engine import InputError
from ra_engine.faults.registry import FAULTS
from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.ir.run import Run
from ra_engine.oracle.generator import fewest_registers
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import open_run
from ra_engine.trace.writer import write_trace
from radbg.bisect.bisection import bisect_run
from radbg.cli.debugging import open_debugger
from tests.debugging import FIXTURES, ask
from tests.strikes import failure_counts, is_guilty

_ASKED = ("bisect", "--good", "why")


def programs(folders, largest):
    for folder in folders:
        logs = {path.name.partition(".")[0]: path for path in sorted(folder.glob("*.log*"), reverse=True)}
        for name, path in sorted(logs.items()):
            if path.stat().st_size > 100 * largest:
                continue
            with open_run(path, recover_tables=False) as run:
                function = next(iter(run.functions))
            if function.snapshots and sum(1 for _ in function.snapshots[0].instructions()) <= largest:
                yield f"{run.producer}.{name}", allocator_input(function)


def settings(program):
    """Ample registers show the faults of coloring, and few those of spilling."""
    files = program.target.files
    few = {file: min(count + 2, files[file].limit) for file, count in fewest_registers(program).items()}
    return {"ample": Options(), "few": Options(few), "late": Options(few, prespill=False)}


def named_decisions(function, good, options, trace):
    """By what was asked: `why` where `continue` first stops, and then on every failure of every pass."""
    run = Run("engine", [function], None, options.to_strings())  # with no version, no trigger is looked for
    write_trace(run, trace)
    with open_debugger(str(trace)) as debugger:
        told = re.findall(r"^ *decision (\d+)", ask(debugger, "continue", "why"), re.MULTILINE)
    by_number = {made.number: made for snapshot in function.snapshots for made in snapshot.decisions or ()}
    found = bisect_run(run)
    return {
        "bisect": [found.decision],
        "--good": [bisect_run(run, Run("engine", [good])).decision],
        "why": [by_number[int(number)] for number in told] or [None],
        "failures": [
            failure.blame.decision for checked in found.failing.passes for failure in checked.failures
        ],
    }


def score(name, program, faults, folder, tally):
    for setting, sound in settings(program).items():
        try:
            good = allocate(program, sound)
        except InputError:
            return
        if good.snapshots[-1].errors:
            continue
        if any(failure_counts(good)):
            print(f"{name} fails with {setting} registers and no fault", flush=True)
            continue
        for fault in faults:
            options = replace(sound, fault=fault)
            function = allocate(program, options)
            if _code(function) == _code(good) or not any(failure_counts(function)):
                continue
            trace = folder / f"{fault}.{name}.{setting}.trace"
            named = named_decisions(function, good, options, trace)
            asked_about = set(filter(None, chain(*named.values())))
            guilty = {decision for decision in asked_about if is_guilty(decision, function, options)}
            tally[fault].update(["runs", *(asked for asked in _ASKED if guilty.issuperset(named[asked]))])
            tally[fault].update(
                failures=len(named["failures"]), right=sum(map(guilty.__contains__, named["failures"]))
            )
            wrong = {
                asked: [made and made.number for made in found if made not in guilty]
                for asked, found in named.items()
            }
            if any(wrong.values()):
                print(
                    trace.name,
                    {asked: Counter(numbers).most_common(3) for asked, numbers in wrong.items() if numbers},
                    flush=True,
                )
            else:
                trace.unlink()


def _code(function):
    return [(snapshot.blocks, snapshot.tables.merged) for snapshot in function.snapshots]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[FIXTURES / "aco", FIXTURES / "ir3"])
    parser.add_argument("--fault", action="append", choices=FAULTS)
    parser.add_argument("--largest", type=int, default=1500)
    parser.add_argument("--keep", type=Path, help="a folder for the traces that get a wrong answer")
    arguments = parser.parse_args()
    faults = arguments.fault or [name for name, fault in FAULTS.items() if fault.first_fails_in]
    tally = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for name, program in programs(arguments.folders, arguments.largest):
            score(name, program, faults, arguments.keep or Path(scratch), tally)
    columns = "runs", *_ASKED, "failures", "right"
    print(f"{'fault':<21}", *(f"{column:>8}" for column in columns))
    for fault in faults:
        print(f"{fault:<21}", *(f"{tally[fault][column]:>8}" for column in columns))


if __name__ == "__main__":
    main()
