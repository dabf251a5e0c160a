"""How far `reduce` gets and in how many runs, and how many runs `bisect` takes.

For each fault that fails, a generated program that provokes it is bisected and reduced. The baseline of
time is one run of the engine on that program. With a folder, every log in it that fails is reduced too.

    python -m tests.benchmarks.reduction [--instructions N] [--seed S] [--fault NAME] [FOLDER]
"""

import math
import tempfile
import time
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

from ra_engine.checking import check
from ra_engine.faults.registry import FAULTS
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import fewest_registers, generate
from ra_engine.pipeline import VERSION, Options, allocate
from radbg.bisect.bisection import bisect_run
from radbg.bisect.passes import first_failing_pass
from radbg.reduce.reduction import Reduction

_TARGETS = {"logical-liveness": "merged", "half-overlap": "merged", "chase-non-ssa": "loadstore"}
_SEEDS_TRIED = 12


def provoked(fault, instructions, first_seed):
    """A run that fails with the fault only, and the time that the engine took."""
    for seed in range(first_seed, first_seed + _SEEDS_TRIED):
        program = generate(shipped_target(_TARGETS.get(fault, "plain")), instructions, seed)
        spare = 30 if fault == "half-overlap" else seed % 4  # it shows where coloring has a free hand
        registers = {file: count + spare for file, count in fewest_registers(program).items()}
        options = Options(registers, fault, prespill=fault != "stale-merged-defs")
        start = time.process_time()
        function = allocate(program, options)
        seconds = time.process_time() - start
        if first_failing_pass(function) and not first_failing_pass(
            allocate(program, replace(options, fault=None))
        ):
            return Run("engine", [function], None, options.to_strings(), VERSION), seconds
    return None, 0


def measure_fault(fault, arguments, output):
    run, baseline = provoked(fault, arguments.instructions, arguments.seed)
    if run is None:
        print(f"{fault:<21}none of {_SEEDS_TRIED} programs provokes it")
        return
    found = bisect_run(run)
    decisions = sum(len(snapshot.decisions or ()) for snapshot in found.failing.function.snapshots)
    reduction = Reduction(run, found.failing, str(output))
    start = time.process_time()
    reduction.shrink()
    ratio, status = (time.process_time() - start) / baseline, reduction.status
    sound = replace(Options.from_strings(run.options), fault=None)
    is_clean = not first_failing_pass(allocate(parse_function(output.read_text()), sound))
    print(
        f"{fault:<21}{found.failing.snapshot.name:<14}{decisions:>9,}{found.search.runs:>6}"
        f"{math.log2(decisions) + 3:>7.1f}  {'yes' if found.decision else 'no':<9}"
        f"{'yes' if found.search.trigger else 'no':<8}"
        f"{status.before:>6,}{status.after:>7}{status.runs:>7,}{ratio:>7.0f}x"
        f"  {'yes' if is_clean else 'NO'}",
        flush=True,
    )


def measure_logs(folder, output):
    print(f"\n{'log':<70}{'before':>7}{'after':>7}{'runs':>6}")
    for path in sorted(path for path in folder.rglob("*") if ".log" in path.suffixes):
        if check(path).findings:
            reduction = Reduction.of_file(str(path), str(output))
            reduction.shrink()
            status = reduction.status
            print(f"{path.name:<70}{status.before:>7,}{status.after:>7}{status.runs:>6}", flush=True)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--instructions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fault", action="append", choices=FAULTS)
    arguments = parser.parse_args()
    print(f"{'':<35}{'bisect':-^40}{'reduce':-^48}")
    print(
        f"{'fault':<21}{'pass':<14}decisions  runs  limit  decision trigger before  after   runs    time"
        "  clean without it"
    )
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "small.ra")
        for fault in arguments.fault or [
            registered.name for registered in FAULTS.values() if registered.first_fails_in
        ]:
            measure_fault(fault, arguments, output)
        if arguments.folder:
            measure_logs(arguments.folder, output)


if __name__ == "__main__":
    main()
