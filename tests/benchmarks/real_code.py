"""Check folders of logs that `radbg wrap` left, of code that is taken to be compiled rightly.

    python -m tests.benchmarks.real_code [--passes] [--cores N] FOLDER...

It prints each alarm, and the share of uses that were checked. With --passes, it adds for each pass the share
of the functions that it changed in which it was checked, and the commonest reasons for the rest.
"""

import gc
import re
import sys
from argparse import ArgumentParser, RawTextHelpFormatter
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ra_engine.explain.passes import checked_passes
from ra_engine.ir.errors import InputError
from ra_engine.report import Report
from ra_engine.sources import open_run

_REASONS_SHOWN = 3


class Result(NamedTuple):
    counts: Counter
    judged: Counter  # functions, by pass
    skipped: dict  # reasons, by pass
    alarms: list


def result_of(log):
    report, instructions, judged = Report(str(log)), 0, Counter()
    try:
        with open_run(str(log), recover_tables=False) as run:
            for function in run.functions:
                report.add(function, checked_passes(function))
                instructions += sum(len(block.instructions) for block in function.snapshots[-1].blocks)
                names = {own.name.partition("#")[0] for own in function.snapshots if own.reference}
                judged.update(names - function.passes_not_checked.keys())
    except InputError as error:
        report.error = str(error)
    counts = Counter(report.as_json()["uses"])
    counts.update(instructions=instructions, functions=report.totals.functions)
    counts.update(failures=len(report.findings), unproven=len(report.unchecked_functions))
    alarms = [] if report.verdict == "clean" else report.lines()
    return Result(counts, judged, report.passes_not_checked, alarms)


def summary(name, results):
    total = sum((result.counts for result in results), Counter())
    shares = [
        counts["checked"] / (counts["checked"] + counts["written_only"] + counts["unchecked"])
        for counts in (total, *(result.counts for result in results))
        if counts["checked"]
    ] or [0]
    return (
        f"{name}: {len(results):,} logs, {total['functions']:,} functions, {total['instructions']:,} "
        f"instructions; {total['failures']:,} failures, {total['unproven']:,} functions unchecked; "
        f"{shares[0]:.3%} of uses checked, and {median(shares[1:] or shares):.3%} in the median log"
    )


def pass_lines(results):
    judged, skipped = sum((result.judged for result in results), Counter()), defaultdict(list)
    for result in results:
        for name, reasons in result.skipped.items():
            skipped[name] += [re.sub(r"^line \d+: ", "", reason) for reason in reasons]
    for name in sorted(judged.keys() | skipped.keys()):
        changed = judged[name] + len(skipped[name])
        yield f"  {name:32} {judged[name]:6,} of {changed:6,} {judged[name] / changed:6.1%}"
        reasons = Counter(skipped[name]).most_common(_REASONS_SHOWN if judged[name] else 0)
        yield from (f"      {count:,}: {reason}" for reason, count in reasons)


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", nargs="*", type=Path)
    parser.add_argument("--passes", action="store_true")
    parser.add_argument("--cores", type=int)
    arguments = parser.parse_args()
    gc.set_threshold(200_000, 50, 1000)  # as the command line has it
    failures = 0
    for folder in arguments.folders or [Path(__file__).parents[1] / "fixtures/llvm"]:
        logs = sorted(folder.glob("*.log*"))
        results = []
        with ProcessPoolExecutor(arguments.cores) as pool:
            for result in pool.map(result_of, logs):
                results.append(result)
                sys.stdout.writelines(f"{line}\n" for line in result.alarms if arguments.folders)
        print(summary(folder.name, results), flush=True)
        sys.stdout.writelines(f"{line}\n" for line in pass_lines(results) if arguments.passes)
        failures += sum(result.counts["failures"] for result in results if arguments.folders)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
