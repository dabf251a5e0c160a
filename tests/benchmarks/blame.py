"""Whether `bisect` and `why` name the decision where a fault struck, on real shaders.

One log of each program in the folders is allocated with each fault, with all registers and with few. A run
counts where it fails and the same run without the fault is clean. tests/strikes.py judges the answers.

    python -m tests.benchmarks.blame [--fault NAME] [--largest INSTRUCTIONS] [--keep FOLDER] FOLDER...
"""

import re
import tempfile
from argparse import ArgumentParser
from collections import Counter, defaultdict
from dataclasses import replace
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
from tests.debugging import ask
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
    """By what was asked. The trigger is not searched for."""
    run = Run("engine", [function], None, options.to_strings())
    write_trace(run, trace)
    with open_debugger(str(trace)) as debugger:
        told = re.findall(r"^ *decision (\d+)", ask(debugger, "continue", "why"), re.MULTILINE)
    by_number = {made.number: made for snapshot in function.snapshots for made in snapshot.decisions or ()}
    return {
        "bisect": bisect_run(run).decision,
        "--good": bisect_run(run, Run("engine", [good])).decision,
        "why": by_number[int(told[0])] if len(told) == 1 else None,
    }


def score(name, program, faults, folder, tally):
    for setting, sound in settings(program).items():
        try:
            good = allocate(program, sound)
        except InputError:
            return
        if good.snapshots[-1].errors:
            continue
        for fault in faults:
            options = replace(sound, fault=fault)
            function = allocate(program, options)
            if _code(function) == _code(good) or not any(failure_counts(function)):
                continue
            trace = folder / f"{fault}.{name}.{setting}.trace"
            named = named_decisions(function, good, options, trace)
            guilty = {
                decision
                for decision in set(named.values())
                if decision and is_guilty(decision, function, options)
            }
            tally[fault].update(["runs", *(asked for asked in _ASKED if named[asked] in guilty)])
            if wrong := {asked: made and made.number for asked, made in named.items() if made not in guilty}:
                print(f"{trace.name}: {wrong}", flush=True)
            else:
                trace.unlink()


def _code(function):
    return [(snapshot.blocks, snapshot.tables.merged) for snapshot in function.snapshots]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--fault", action="append", choices=FAULTS)
    parser.add_argument("--largest", type=int, default=1500)
    parser.add_argument("--keep", type=Path, help="a folder for the traces that get a wrong answer")
    arguments = parser.parse_args()
    faults = arguments.fault or [name for name, fault in FAULTS.items() if fault.first_fails_in]
    tally = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for name, program in programs(arguments.folders, arguments.largest):
            score(name, program, faults, arguments.keep or Path(scratch), tally)
    print(f"{'fault':<21}{'runs':>8}", *(f"{asked:>8}" for asked in _ASKED))
    for fault in faults:
        print(f"{fault:<21}{tally[fault]['runs']:>8}", *(f"{tally[fault][asked]:>8}" for asked in _ASKED))


if __name__ == "__main__":
    main()
