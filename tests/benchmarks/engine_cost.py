"""The engine's cost against a compiler's, on that compiler's programs and within its register counts.

python -m tests.benchmarks.engine_cost [FOLDER]... [--verify]

Logs whose own allocation fails validation are left out. With --verify, every pass of the engine is
validated too, and the interpreter compares its output with its input.
"""

import argparse
import gc
import sys
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple

from ra_engine.analysis.cost import Figures, figures
from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import content_suffix, open_run
from ra_engine.validate.validator import validate_function
from tests.engine_checks import problem_of

FIXTURES = Path(__file__).parents[1] / "fixtures" / "aco"
WORST_SHOWN = 6


class Comparison(NamedTuple):
    name: str
    compiler: Figures
    engine: Figures
    problem: str | None


def comparisons(path, verify):
    with open_run(path, recover_tables=False) as run:
        functions = list(run.functions)
    if any(verdict.failures for function in functions for verdict in validate_function(function)):
        return
    for index, function in enumerate(functions):
        result = allocate(allocator_input(function), Options())
        last = result.snapshots[-1]
        problem = problem_of(result) if verify or last.errors else None
        compiler = figures(function.snapshots[-1], function.target)
        yield Comparison(f"{path.name} #{index}", compiler, figures(last, result.target), problem)


def ratio(rows):
    return sum(row.engine.cost for row in rows) / sum(row.compiler.cost for row in rows)


def report(label, rows):
    if not any(row.compiler.cost for row in rows):
        return
    engine, compiler = (sum(getattr(row, side).cost for row in rows) for side in ("engine", "compiler"))
    print(
        f"{len(rows)} programs that {label}: {engine:,.0f} against {compiler:,.0f}, ratio {ratio(rows):.3f}"
    )
    ratios = [row.engine.cost / row.compiler.cost for row in rows if row.compiler.cost]
    if len(ratios) > 1:
        low, median, high = quantiles(ratios, method="inclusive")
        print(
            f"  per program, of the {len(ratios)} that cost the compiler anything: median {median:.3f}, "
            f"quartiles {low:.3f} and {high:.3f}, from {min(ratios):.3f} to {max(ratios):.3f}"
        )
    free = [row for row in rows if not row.compiler.cost]
    print(
        f"  of {len(free)} that cost it nothing, {sum(bool(row.engine.cost) for row in free)} cost the engine"
    )
    rest = sorted(rows, key=lambda row: row.compiler.cost)[:-2]
    if any(row.compiler.cost for row in rest):
        print(f"  without the compiler's two costliest: {ratio(rest):.3f}; the worst:")
    for row in sorted(rows, key=lambda row: row.compiler.cost - row.engine.cost)[:WORST_SHOWN]:
        parts = ", ".join(
            f"{kind} {cost - row.compiler.costs[kind]:+.1f}" for kind, cost in row.engine.costs.items()
        )
        print(f"  {row.engine.cost:9,.1f} against {row.compiler.cost:9,.1f}  {row.name} ({parts})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[FIXTURES])
    parser.add_argument("--verify", action="store_true")
    arguments = parser.parse_args()
    gc.set_threshold(200_000, 50, 1000)
    logs = sorted(
        path for folder in arguments.folders for path in folder.rglob("*") if content_suffix(path) == ".log"
    )
    rows = [row for path in logs for row in comparisons(path, arguments.verify)]
    report("the compiler spills", [row for row in rows if row.compiler.counts["spill"]])
    report("it does not spill", [row for row in rows if not row.compiler.counts["spill"]])
    report("it compiles", rows)
    problems = [f"{row.name}: {row.problem}" for row in rows if row.problem]
    print(f"{len(rows) - len(problems)} of {len(rows)} allocated" + " and verified" * arguments.verify)
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main())
