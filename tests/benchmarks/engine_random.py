"""Allocate generated programs, validate every pass, and let the interpreter compare input and output.

python -m tests.benchmarks.engine_random [COUNT [FIRST_SEED]]
"""

import sys
from collections import Counter

from ra_engine.pipeline import allocate
from tests.engine_checks import problem_of, random_case


def main(count=1000, first_seed=0):
    rounds, targets, failed = Counter(), Counter(), 0
    for seed in range(first_seed, first_seed + count):
        program, options = random_case(seed)
        result = allocate(program, options)
        targets[program.target.name] += 1
        rounds[options.prespill, sum(snapshot.name.startswith("color") for snapshot in result.snapshots)] += 1
        if problem := problem_of(result):
            failed += 1
            print(f"seed {seed}, {program.target.name}, {options.to_strings()}: {problem}", flush=True)
    print(f"{count - failed} of {count} programs are clean; by target: {dict(sorted(targets.items()))}")
    for prespill, label in ((True, "with the spill pass"), (False, "without it")):
        counts = {number: programs for (kind, number), programs in sorted(rounds.items()) if kind == prespill}
        print(f"programs by their count of rounds, {label}: {counts}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
