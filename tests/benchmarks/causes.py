"""Edits one place in the last listing of real logs, and counts how often radbg blames that place.

A mutant that stays clean is drawn again. The place of a deleted instruction is found if the cause is that
instruction in an earlier listing, or if the repair puts an instruction that writes the same location back
into its block. Every repair that is offered is also applied, and must hold up before the whole validator.

    python -m tests.benchmarks.causes [--mutants N] [--seed N] [LOG...]
"""

import re
import sys
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ra_engine.explain.identity import failure_key
from ra_engine.explain.passes import checked_passes
from ra_engine.explain.trials import edited
from ra_engine.explain.wording import describe
from ra_engine.ir.code import Role
from ra_engine.ir.errors import InputError
from ra_engine.sources import open_run
from ra_engine.validate.validator import Validator

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = ("use", "destination", "slot", "deleted")
LARGEST = 3000  # instructions
SLOT = re.compile(
    r"%stack\.\d+|offset[:=]\d+|imm\[[^\]]*\](?=, imm)|"
    r"(?<=v\[\d\], )\d+|(?<=v\[\d\d\], )\d+|(?<=v\[\d{3}\], )\d+"
)


@lru_cache(8)
def clean_functions(log):
    with open_run(log, recover_tables=False) as run:
        return [
            function
            for function in run.functions
            if function.excerpt
            and function.unchecked is None
            and len(list(function.snapshots[-1].instructions())) <= LARGEST
            and not checked_passes(function)[-1].verdict.failures
        ]


def spelling(location, target):
    """ACO writes one register as v[3]."""
    return re.sub(r"^([sv])(\d+)$", r"\1[\2]", target.describe(location))


def other_register(text, instruction, is_result, function, random):
    target = function.target
    operands = instruction.defs if is_result else instruction.uses
    operands = [o for o in operands if o.location and not target.files[o.location.file].is_memory]
    if not operands:
        return None
    old = random.choice(operands).location
    written = {d.location for i in function.snapshots[-1].instructions() for d in i.defs if d.location}
    others = sorted(new for new in written if (new.file, new.size) == (old.file, old.size) and new != old)
    found = list(re.finditer(rf"(?<![\w.]){re.escape(spelling(old, target))}(?!\w)", text))
    if " = " in text:
        found = [match for match in found if (match.start() < text.index(" = ")) == is_result]
    elif is_result or old in [result.location for result in instruction.defs]:
        found = found[:1] if is_result else found[1:]
    if not (found and others):
        return None
    match = random.choice(found)
    return text[: match.start()] + spelling(random.choice(others), target) + text[match.end() :]


def other_slot(text, instruction, function, random):
    def token(line):
        found = SLOT.search(line.partition("::")[0])
        return found and found[0]

    def file_of(move):
        places = [o.location for o in move.defs + move.uses if o.location]
        return next((p.file for p in places if function.target.files[p.file].is_memory), None)

    lines, first = function.excerpt.lines, function.excerpt.first_line
    if file_of(instruction) is None or not token(text):
        return None
    alike = [
        i
        for i in function.snapshots[-1].instructions()
        if i.line and (i.opcode, file_of(i)) == (instruction.opcode, file_of(instruction))
    ]
    others = sorted({token(lines[i.line - first]) for i in alike} - {token(text), None})
    if not others:
        return None
    new = random.choice(others)
    return (
        re.sub(re.escape(token(text)) + r"(?!\d)", new, text) if "%" in new else SLOT.sub(new, text, count=1)
    )


def mutated_line(kind, function, random):
    """An instruction and its new text, or None if this function has no such place."""
    code = [
        (b.name, i) for b in function.snapshots[-1].blocks for i in b.instructions if i.line and not i.branch
    ]
    if kind == "deleted" and random.random() < 0.75:  # mostly what an allocator itself inserts
        code = [(block, i) for block, i in code if i.role is not Role.OPERATION]
    for block, instruction in random.sample(code, len(code)):
        text = function.excerpt.lines[instruction.line - function.excerpt.first_line]
        if kind == "deleted":
            new = None if instruction.role is Role.PHI else ""
        elif kind == "slot":
            new = other_slot(text, instruction, function, random)
        else:
            new = other_register(text, instruction, kind == "destination", function, random)
        if new is not None:
            return block, instruction, new
    return None


def reimported(function, line, text):
    """With the lines of the log that it came from."""
    first, lines = function.excerpt.first_line, list(function.excerpt.lines)
    lines[line - first] = text
    with TemporaryDirectory() as folder:
        path = Path(folder, "mutant.log")
        path.write_text("\n" * (first - 1) + "\n".join(lines) + "\n", encoding="utf-8")
        with open_run(path, recover_tables=False) as run:
            return next(iter(run.functions))


def broken_repairs(checked):
    """Those that leave their failure, or bring a new one."""
    validator, verdicts = Validator(checked.target), {}
    before = set(map(failure_key, validator.check(edited(checked.snapshot, ()), checked.reference).failures))
    for failure in checked.failures:
        for repair in failure.repairs or ():
            if repair.edits not in verdicts:
                verdicts[repair.edits] = validator.check(
                    edited(checked.snapshot, repair.edits), checked.reference
                )
            after = set(map(failure_key, verdicts[repair.edits].failures))
            if failure_key(failure) in after or not after <= before:
                yield (
                    repair,
                    [f for f in verdicts[repair.edits].failures if failure_key(f) not in before]
                    or failure.failure,
                )


@dataclass
class Tally:
    made: Counter = field(default_factory=Counter)
    first: Counter = field(default_factory=Counter)
    among: Counter = field(default_factory=Counter)
    repairs: int = 0
    broken: list = field(default_factory=list)
    misses: list = field(default_factory=list)

    def try_mutant(self, kind, log, random):
        functions = clean_functions(log)
        function = random.choice(functions) if functions else None
        if not (function and (mutation := mutated_line(kind, function, random))):
            return
        block, instruction, text = mutation
        try:
            mutant = reimported(function, instruction.line, text)
        except InputError:
            return
        checked = checked_passes(mutant)[-1] if mutant.snapshots and mutant.unchecked is None else None
        if not (checked and checked.failures):
            return
        earlier = {i.line for s in function.snapshots for i in s.instructions() if i.id == instruction.id}
        written = {result.location for result in instruction.defs}

        def undoes(repair):
            if kind != "deleted":
                return repair.change.site.line == instruction.line
            new = [
                i
                for e in repair.edits
                if e.block == block
                for i in e.replacement
                if not checked.instruction(i.id)
            ]
            return any(i.opcode == instruction.opcode or written & {d.location for d in i.defs} for i in new)

        failure = checked.failures[0]
        repairs = failure.repairs or ()
        is_first = bool(failure.cause and failure.cause.line in earlier)
        is_first = is_first or (kind == "deleted" and any(map(undoes, repairs[:1])))
        is_among = any(map(undoes, repairs))
        self.made[kind] += 1
        self.first[kind] += is_first
        self.among[kind] += is_among
        self.repairs += len({repair.edits for found in checked.failures for repair in found.repairs or ()})
        where = f"{Path(log).name}:{instruction.line} {kind}"
        self.broken += [
            f"{where}: {repair.change.what} leaves {left}" for repair, left in broken_repairs(checked)
        ]
        if not (is_first and is_among):
            words = describe(failure, checked.target)
            offered = "".join(f"\n    {step.site}: {step.text}" for step in words.repairs)
            self.misses.append(
                f"{where}, {len(checked.failures)} failures\n  - {instruction.text}\n  + {text.strip()}\n"
                f"  {words.message}{offered}"
            )


def measure(logs, mutants, seed):
    """The compilers take turns, and the kinds come in equal parts."""
    random, tally = Random(seed), Tally()
    by_folder = {}
    for log in logs:
        by_folder.setdefault(Path(log).parent, []).append(log)
    for turn in range(100 * mutants):
        wanted = [kind for kind in KINDS if tally.made[kind] < mutants // len(KINDS)]
        if not wanted:
            break
        log = random.choice(list(by_folder.values())[turn % len(by_folder)])
        for kind in wanted:
            tally.try_mutant(kind, log, random)
    return tally


def main(argv=()):
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("logs", nargs="*", help="clean logs of ACO, LLVM or ir3; by default the fixtures")
    parser.add_argument("--mutants", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="show each mutant whose place is not first")
    arguments = parser.parse_args(argv)
    logs = arguments.logs or [
        log for name in ("aco", "llvm", "ir3") for log in sorted(FIXTURES.glob(f"{name}/*.log.xz"))
    ]
    tally = measure(logs, arguments.mutants, arguments.seed)
    if arguments.misses:
        print("\n".join(tally.misses))
    print(f"{'edit':<14}{'mutants':>8}{'first cause':>13}{'among repairs':>15}")
    for kind in (*KINDS, "all"):
        made, first, among = (
            counts[kind] if kind in KINDS else counts.total()
            for counts in (tally.made, tally.first, tally.among)
        )
        print(f"{kind:<14}{made:>8}{first / max(1, made):>13.1%}{among / max(1, made):>15.1%}")
    print("\n".join(tally.broken) or f"The whole validator confirms all {tally.repairs:,} repairs.")
    if tally.broken:
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:])
