"""The text mutations, for each of LLVM's passes around the allocator, on logs that `radbg wrap` left.

    python -m tests.benchmarks.pass_mutations [--mutants N] [--seed N] [--only PASS] [FOLDER]...

A function's log is cut after one pass, and an instruction of that last listing is edited or deleted. Half of
the edits go to lines that the pass itself wrote. Each pass gets N mutants. Unwind information is left alone,
since radbg says that it does not check it.
"""

import re
import sys
from argparse import ArgumentParser, RawTextHelpFormatter
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from xopen import xopen

from ra_engine.llvm_passes import CHECKED_PASSES
from tests.benchmarks.logs import llvm
from tests.benchmarks.text_mutations import (
    FIXTURES,
    OUTCOMES,
    PROBLEMS,
    Log,
    Mutant,
    Tally,
    answer_for,
    mutate,
    print_table,
)

_BANNER = re.compile(r"# \*\*\* IR Dump (Before|After) .*\((.*)\)")
_PIPELINE = "Pass Arguments:  -machinemoduleinfo"  # so that a log which ends before allocation is whole
_IMPLICIT = re.compile(r",? implicit.*?(?= :: |$)")
_DELETED = 0.15


@dataclass(eq=False)
class CutLog(Log):
    start: int  # of its last listing
    written: list  # the lines of that which the one before lacks

    @cached_property
    def listings(self):
        return [range(self.start, len(self.lines))]

    def excuse_for(self, edits):
        if all(_IMPLICIT.sub("", line) == _IMPLICIT.sub("", self.lines[at]) for at, line in edits.items()):
            return "an implicit physical register, which is not encoded, and no later pass is in the log"
        return None


def cut_logs(path, max_lines):
    """For each pass that changed a function, its name and the log up to its listing."""
    with xopen(path, errors="replace", threads=0) as file:
        whole = file.read().splitlines()
    for function in llvm.programs(whole):
        lines = (_PIPELINE, *function)
        starts = [at for at, line in enumerate(lines) if _BANNER.match(line)]
        before = []
        for start, end in pairwise([*starts, len(lines)]):
            code = {at: _essence(lines[at]) for at in range(start, end) if llvm.instruction(lines[at])}
            when, name = _BANNER.match(lines[start]).groups()
            after = list(code.values())
            if when == "After" and name in CHECKED_PASSES and after != before and code and end <= max_lines:
                steps = set(pairwise(["", *before]))  # so that a line which has only moved counts too
                written = [
                    (0, at)
                    for at, step in zip(code, pairwise(["", *after]), strict=True)
                    if step not in steps
                ]
                yield name, CutLog(path, llvm, lines[:end], start, written)
            before = after


def _essence(line):
    text = line[llvm.instruction(line)[0] :]
    return llvm.TOKENS.sub(lambda token: "" if token.lastgroup in llvm.NOTES else token[0], text)


def mutant_of(log, random):
    among = log.written if random.random() < 0.5 else ()
    if random.random() < _DELETED:
        return Mutant(log, "deleted", {random.choice(among or log.instructions)[1]: ""})
    return mutate(log, random, among)


def measure(folders, mutants, seed, max_lines, only=None):
    by_pass, tally = defaultdict(list), Tally()
    for path in (log for at in folders for log in (sorted(at.glob("*.log.*")) if at.is_dir() else [at])):
        for name, log in cut_logs(path, max_lines):
            by_pass[name] += [log] if name in (only or [name]) else []
    with TemporaryDirectory() as folder:
        scratch = Path(folder) / "mutant.log"
        for name, logs in by_pass.items():
            random, originals = Random(seed), {}
            while logs and tally.count([name]) < mutants:
                log = random.choice(logs)
                if log not in originals:
                    originals[log] = answer_for(log.lines, scratch)
                if originals[log].verdict != "clean" or name in originals[log].passes_not_checked:
                    logs.remove(log)
                elif mutant := mutant_of(log, random):
                    tally.add(name, mutant, originals[log], scratch)
    return tally, [name for name in CHECKED_PASSES if tally.count([name])]


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("folders", metavar="FOLDER", nargs="*", type=Path, default=[FIXTURES / "llvm-passes"])
    parser.add_argument("--mutants", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=CHECKED_PASSES, metavar="PASS", action="append")
    parser.add_argument("--max-lines", type=int, default=6000, help="leave out longer logs of a function")
    parser.add_argument("--show", choices=OUTCOMES, action="append", help="print these mutants as well")
    parser.add_argument("--keep", type=Path, help="write the printed mutants into this folder")
    given = parser.parse_args()
    tally, names = measure(given.folders, given.mutants, given.seed, given.max_lines, given.only)
    tally.print_mutants([*PROBLEMS, *(given.show or ())], given.keep)
    print_table(tally, names)
    return int(any(outcome == "crash" for outcome, _, _ in tally.mutants))


if __name__ == "__main__":
    sys.exit(main())
