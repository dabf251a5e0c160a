"""Edit one token of one instruction in a real log, from the allocator on, and see whether radbg notices.

A mutant that stays clean must be shown harmless without radbg's help: its token is a note that is not
encoded, or the listing and the mutant read the same values when they are run (logs/execution.py).

    python -m tests.benchmarks.text_mutations [--mutants N] [--seed N] [--only COMPILER] [FOLDER]...

A log's compiler is the name of a folder above it. The default is the tests' own fixtures.

To add a compiler, write a module in logs/ and list it in COMPILERS. It shares no code with the importer:

    programs(lines)                    the lines of each function, as a log that radbg can check alone
    listings(lines)                    the ranges of one function's lines that may be edited
    instruction(line)                  where its text starts and what tells it in later listings, or None
    TOKENS                             a pattern with a named group for each kind of token
    BRANCH                             a pattern: on such a line, an opcode or immediate counts as a branch
    NOTES                              the kinds that are not encoded, each with the reason
    family(kind, text, lines)          equal for tokens that can stand for each other
    program(original, lines, listing)  one listing of `lines` as an execution.Program
"""

import lzma
import re
import sys
import traceback
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ra_engine.checking import check
from ra_engine.ir.errors import InputError
from tests.benchmarks.logs import aco, gcc, go, ir3, llvm, nv50
from tests.benchmarks.logs.execution import behaves_alike

COMPILERS = {"llvm": llvm, "aco": aco, "ir3": ir3, "nv50": nv50, "gcc": gcc, "go": go}
FIXTURES = Path(__file__).parents[1] / "fixtures"
WANTED_SHARE = 0.97  # of changed immediates, offsets and branches
NOTICED = ("fails", "unchecked", "error", "listed")  # listed: clean, but for a use or pass that it now names
PROBLEMS = ("unexplained", "crash")
OUTCOMES = (*NOTICED, "harmless", *PROBLEMS)

_DRESSING = re.compile(r"\x1b\[[0-9;]*m|MESA: info: ")
_NUMBER = re.compile(r"-?(?:0x[0-9a-f]+|\d+)")
_REMOVABLE = ("flag", "liveness_flag", "assumption", "modifier")
_SAME_CODE = "it is the same operation on the same registers, spelled otherwise"
_SAME_VALUES = "every operation reads the same values as before, on random paths through it"


@dataclass(eq=False)
class Log:
    """One function or shader."""

    path: Path
    compiler: object
    lines: tuple

    @cached_property
    def listings(self):
        return self.compiler.listings(self.lines)

    @cached_property
    def instructions(self):
        """Each with the index of its listing."""
        places = ((index, number) for index, listing in enumerate(self.listings) for number in listing)
        return [(index, number) for index, number in places if self.compiler.instruction(self.lines[number])]

    @cached_property
    def vocabulary(self):
        tokens = (token for _, number in self.instructions for token in self.tokens(number))
        return sorted({(token.lastgroup, token[0]) for token in tokens})

    def excuse_for(self, edits):
        """Why these are harmless, if that takes no run."""
        return

    def tokens(self, number):
        line = self.lines[number]
        found = self.compiler.TOKENS.finditer(line, self.compiler.instruction(line)[0])
        return [token for token in found if token.lastgroup]


@dataclass
class Mutant:
    log: Log
    kind: str
    edits: dict  # new lines by their index

    @property
    def lines(self):
        return tuple(self.edits.get(number, line) for number, line in enumerate(self.log.lines))

    def __str__(self):
        number, line = next(iter(self.edits.items()))
        place = f"{self.log.path.name}: {self.kind}, line {number + 1} and {len(self.edits) - 1} later"
        return f"{place}\n  - {self.log.lines[number].strip()[:240]}\n  + {line.strip()[:240]}"


def logs_in(folders, name, max_lines):
    compiler = COMPILERS[name]
    for path in sorted(path for folder in folders for path in folder.rglob("*.log.xz") if name in path.parts):
        lines = _DRESSING.sub("", lzma.decompress(path.read_bytes()).decode(errors="replace")).splitlines()
        programs = (program for program in compiler.programs(lines) if len(program) <= max_lines)
        yield from (Log(path, compiler, tuple(program)) for program in programs)


def other_number(text, random):
    if text.count(",") == 2:  # ir3 spells an immediate in three ways
        number = max(int(other_number(text.split(",")[2], random), 16), 0) % 2**32
        return f"{text.split(',')[0]},{number},{number:#x}"
    if "." in text:
        return text.replace(text.partition(".")[0], str(int(float(text)) + 1), 1)
    number = int(text, 16 if "x" in text else 10)
    step = random.choice([1, 1, 2, 4, 8, 16, abs(number) or 3])
    number += -step if number >= step and random.random() < 0.5 else step
    return f"{number:0{len(text) - 2}x}".join(["0x", ""]) if text.startswith("0x") else str(number)


def replacement(log, token, random):
    """Mostly a token of the same family from the same log, so that the mutant looks like real output."""
    kind, text = token.lastgroup, token[0]
    if kind == "immediate" or _NUMBER.fullmatch(text):
        return other_number(text, random)
    if kind in _REMOVABLE and random.random() < 0.5:
        return ""
    others = [other for other_kind, other in log.vocabulary if other_kind == kind and other != text]
    family = log.compiler.family(kind, text, log.lines)
    alike = [other for other in others if log.compiler.family(kind, other, log.lines) == family]
    return random.choice(alike if alike and random.random() < 0.9 else others or [text])


def mutate(log, random, among=()):
    """The edit is repeated in each later listing in which the instruction has that token."""
    first, number = random.choice(among or log.instructions)
    if not (tokens := log.tokens(number)):
        return None
    token = random.choice(tokens)
    kind, new = token.lastgroup, replacement(log, token, random)
    rank = [other for other in tokens if other.lastgroup == kind].index(token)
    key = log.compiler.instruction(log.lines[number])[1]
    later = [
        other
        for index, other in log.instructions
        if key and index > first and log.compiler.instruction(log.lines[other])[1] == key
    ]
    edits = {}
    for place in (number, *later):
        same = [other for other in log.tokens(place) if other.lastgroup == kind][rank : rank + 1]
        if same and same[0][0] == token[0] != new:
            edits[place] = log.lines[place][: same[0].start()] + new + log.lines[place][same[0].end() :]
    is_branch = kind in ("opcode", "immediate") and log.compiler.BRANCH.search(log.lines[number])
    return Mutant(log, "branch" if is_branch else kind, edits) if edits else None


def why_harmless(mutant, random):
    log, lines = mutant.log, mutant.lines
    if mutant.kind in log.compiler.NOTES:
        return log.compiler.NOTES[mutant.kind]
    if excuse := log.excuse_for(mutant.edits):
        return excuse
    reason = _SAME_CODE
    for listing in (listing for listing in log.listings if any(number in listing for number in mutant.edits)):
        original, changed = (log.compiler.program(log.lines, text, listing) for text in (log.lines, lines))
        if not behaves_alike(original, changed, random):
            return None
        reason = reason if original.blocks == changed.blocks else _SAME_VALUES
    return reason


class Answer(NamedTuple):
    verdict: str
    left_open: int = 0  # uses and passes that a clean verdict lists as not checked
    passes_not_checked: tuple = ()


def answer_for(lines, path):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    try:
        report = check(path)
    except InputError:
        return Answer("error")
    left_open = report.totals.unchecked + sum(map(len, report.passes_not_checked.values()))
    return Answer(report.verdict, left_open, tuple(report.passes_not_checked))


@dataclass
class Tally:
    outcomes: Counter = field(default_factory=Counter)  # by compiler, kind and outcome
    reasons: Counter = field(default_factory=Counter)
    mutants: list = field(default_factory=list)  # each with its outcome and description

    def count(self, compilers=COMPILERS, kinds=None, outcomes=None):
        return sum(
            count
            for (compiler, kind, outcome), count in self.outcomes.items()
            if compiler in compilers and kind in (kinds or [kind]) and outcome in (outcomes or [outcome])
        )

    def add(self, name, mutant, original, scratch):
        detail = ""
        try:
            outcome, left_open, _ = answer_for(mutant.lines, scratch)
        except Exception:
            outcome, detail = "crash", f"\n{traceback.format_exc(-2)}"
        if outcome == "clean":
            reason = why_harmless(mutant, Random(0))
            outcome = "harmless" if reason else "listed" if left_open > original.left_open else "unexplained"
            self.reasons.update([reason] if reason else [])
        self.outcomes[name, mutant.kind, outcome] += 1
        self.mutants.append((outcome, f"{outcome}, {name}: {mutant}{detail}", mutant))

    def those(self, *outcomes):
        return [(text, mutant) for outcome, text, mutant in self.mutants if outcome in outcomes]

    def print_mutants(self, outcomes, folder):
        for number, (text, mutant) in enumerate(self.those(*outcomes)):
            print(f"{number}. {text}")
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{number}.log").write_text("\n".join(mutant.lines) + "\n", encoding="utf-8")


def measure(folders, names, mutants, seed, max_lines):
    """Each compiler gets as many mutants, spread evenly over those of its functions that are clean."""
    tally = Tally()
    with TemporaryDirectory() as folder:
        scratch = Path(folder) / "mutant.log"
        for name in names:
            random, originals = Random(seed), {}
            logs = list(logs_in(folders, name, max_lines))
            while logs and tally.count([name]) < mutants // len(names):
                log = random.choice(logs)
                if log not in originals:
                    originals[log] = answer_for(log.lines, scratch) if log.instructions else Answer("empty")
                if originals[log].verdict != "clean":
                    logs.remove(log)
                elif mutant := mutate(log, random):
                    tally.add(name, mutant, originals[log], scratch)
    return tally


def print_table(tally, names):
    rows = [(name, [name], None) for name in names]
    rows += [(kind, names, [kind]) for kind in sorted({kind for _, kind, _ in tally.outcomes})]
    print(f"{'':<28}{'mutants':>8}" + "".join(f"{outcome:>12}" for outcome in OUTCOMES))
    for label, compilers, kinds in rows:
        counts = "".join(f"{tally.count(compilers, kinds, [outcome]):>12}" for outcome in OUTCOMES)
        print(f"{label:<28}{tally.count(compilers, kinds):>8}{counts}")
    for reason, count in tally.reasons.most_common():
        print(f"{count:>6} harmless: {reason}")


def main(argv=()):
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", metavar="FOLDER", nargs="*", type=Path, default=[FIXTURES])
    parser.add_argument("--mutants", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=COMPILERS, action="append")
    parser.add_argument("--max-lines", type=int, default=30_000, help="leave out longer functions")
    parser.add_argument("--show", choices=OUTCOMES, action="append", help="print these mutants as well")
    parser.add_argument("--keep", type=Path, help="write the printed mutants into this folder")
    arguments = parser.parse_args(argv)
    names = arguments.only or list(COMPILERS)
    tally = measure(arguments.folders, names, arguments.mutants, arguments.seed, arguments.max_lines)
    tally.print_mutants([*PROBLEMS, *(arguments.show or ())], arguments.keep)
    print_table(tally, names)
    kinds = ("immediate", "branch")
    made, noticed, failed = (tally.count(kinds=kinds, outcomes=those) for those in (None, NOTICED, ["fails"]))
    print(f"Of {made} changed immediates, offsets and branches, {noticed} were noticed and {failed} fail.")
    if tally.those(*PROBLEMS) or noticed < WANTED_SHARE * made:
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:])
