"""Compares `radbg spills` with LLVM's own count of each loop, and its time with that of `radbg check`.

A log must come from clang with -g, -Rpass-missed=regalloc and the flags of `radbg flags clang`. LLVM names a
loop only by a line, so within a function the loops pair by their counts; one that finds no partner disagrees.

LLVM's way of counting: a loop includes its inner loops; a cycle with two entries is no loop; an
instruction that changes a slot in place is only a spill.

    python -m tests.benchmarks.spills [--misses] [LOG or FOLDER]...
"""

import re
import sys
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ra_engine.checking import check_into
from ra_engine.explain.spills.loops import spills_of
from ra_engine.files import open_input
from ra_engine.ir.cfg import ControlFlow
from ra_engine.report import Report
from ra_engine.sources import open_run
from radbg.spills.survey import FileSpills, survey_into

FIXTURES = Path(__file__).parents[1] / "fixtures" / "spills"
FIGURE = re.compile(r"(\d+) (?:folded )?(spills|reloads) (\S+) total")
PLACE = re.compile(r"(?:.*?:(\d+):\d+: )?remark: ")


class Count(NamedTuple):
    spills: int
    reloads: int
    cost: float
    line: int | None


def remarks_in(log):
    """By function, the loops that spill or reload. They come after the listing before greedy."""
    loops, name = defaultdict(list), None
    with open_input(log) as file:
        for raw in file:
            if raw.startswith(b"# Machine code for function "):
                name = raw.decode().split()[5].removesuffix(":")
            elif b"generated in loop" in raw and (figures := FIGURE.findall(text := raw.decode())):
                spills, reloads = (
                    sum(int(count) for count, noun, _ in figures if noun == wanted)
                    for wanted in ("spills", "reloads")
                )
                line = PLACE.match(text)[1]
                cost = sum(float(cost) for *_, cost in figures)
                loops[name].append(Count(spills, reloads, cost, int(line) if line else None))
    return loops


def is_natural(flow, header):
    latches = (name for name in flow.predecessors[header] if flow.is_back_edge(name, header))
    return any(flow.dominates(header, latch) for latch in latches)


def in_llvms_way(function, found):
    """From the accesses that radbg reports, by loop header."""
    if not found.loops:
        return {}
    snapshot = next(each for each in function.snapshots if each.name == found.pass_name)
    flow, lines = (
        ControlFlow(snapshot.blocks),
        {loop.header: loop.source for loop in found.loops if loop.depth},
    )
    counts = {}
    for loop in (loop for loop in found.loops if loop.depth):
        for site in {site for value in loop.values for site in value.accesses}:
            code = next(each for each in flow.blocks[site.block].instructions if each.id == site.instruction)
            slots = (result.location for result in code.defs if result.location)
            is_reload = not any(function.target.files[slot.file].is_memory for slot in slots)
            header = loop.header
            while header:
                if not is_natural(flow, header):
                    header = flow.enclosing.get(header)
                    continue
                line = lines.get(header)
                spills, reloads, cost, _ = counts.get(header, (0, 0, 0.0, None))
                cost += function.source.frequencies.get(site.block, 0)
                counts[header] = Count(
                    spills + (not is_reload), reloads + is_reload, cost, line and line.line
                )
                header = flow.enclosing.get(header)
    return counts


@dataclass
class Tally:
    loops: int = 0  # that either counts a spill or a reload in
    agreeing: int = 0
    same_cost: int = 0  # of those that agree: within 2%
    lines: int = 0  # of those that agree, where both give a line
    same_line: int = 0
    near_line: int = 0  # at most three lines off, as the first statement is from its `do`
    causes: Counter = field(default_factory=Counter)
    known_shares: list = field(default_factory=list)  # of each function's cost
    misses: list = field(default_factory=list)

    def add_log(self, log):
        with open_run(log, recover_tables=False) as run:
            remarks = remarks_in(log)
            for function in run.functions:
                theirs, found = remarks[function.name], spills_of(function)
                self._add_causes(found)
                self._pair(f"{Path(log).name} {function.name}", theirs, in_llvms_way(function, found))

    def _add_causes(self, found):
        causes = Counter()
        for value in (value for loop in found.loops for value in loop.values):
            causes[value.reason.cause] += value.cost
        self.causes.update(causes)
        if found.cost:
            self.known_shares.append(1 - causes["unknown"] / found.cost)

    def _pair(self, name, theirs, ours):
        unpaired = []
        for wanted in theirs:
            alike = [header for header, count in ours.items() if count[:2] == wanted[:2]]
            if not alike:
                unpaired.append(wanted)
                continue
            count = ours.pop(
                min(alike, key=lambda at: (abs(ours[at].cost - wanted.cost), ours[at].line != wanted.line))
            )
            self.agreeing += 1
            self.same_cost += isclose(count.cost, wanted.cost, rel_tol=0.02, abs_tol=1e-6)
            self.lines += bool(count.line and wanted.line)
            self.same_line += bool(count.line and count.line == wanted.line)
            self.near_line += bool(count.line and wanted.line and abs(count.line - wanted.line) <= 3)
        self.loops += len(theirs) - len(unpaired) + max(len(unpaired), len(ours))
        if unpaired or ours:
            self.misses.append(f"{name}\n  LLVM:  {unpaired}\n  radbg: {ours}")


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main(argv=()):
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("logs", nargs="*", type=Path, default=[FIXTURES])
    parser.add_argument("--misses", action="store_true", help="show each loop that disagrees")
    parser.add_argument("--only", choices=("counts", "time"))
    arguments = parser.parse_args(argv)
    logs = [
        log for path in arguments.logs for log in (sorted(path.rglob("*.log*")) if path.is_dir() else [path])
    ]
    if arguments.only != "time":
        tally = Tally()
        for log in logs:
            tally.add_log(log)
        if arguments.misses:
            print("\n".join(tally.misses))
        print(f"{tally.loops:,} loops, {len(logs)} logs: counts agree in {tally.agreeing / tally.loops:.1%}")
        print(f"of those, the cost is within 2% in {tally.same_cost / tally.agreeing:.1%}", end=", ")
        print(f"the line is the same in {tally.same_line / max(1, tally.lines):.1%}", end=", ")
        print(f"or within three in {tally.near_line / max(1, tally.lines):.1%}")
        total = tally.causes.total()
        print("cost:", ", ".join(f"{cause} {cost / total:.1%}" for cause, cost in tally.causes.most_common()))
        shares = tally.known_shares
        print(
            f"with a reason, by function: median {median(shares):.1%}, mean {sum(shares) / len(shares):.1%}"
        )
    if arguments.only != "counts":
        times = [
            (cpu_seconds(survey_into, FileSpills(str(log))), cpu_seconds(check_into, Report(str(log))))
            for log in logs
        ]
        ratios = [spills / check for spills, check in times]
        total = sum(spills for spills, _ in times) / sum(check for _, check in times)
        print(
            f"CPU against check: total {total:.2f}×, median {median(ratios):.2f}×, worst {max(ratios):.2f}×"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
