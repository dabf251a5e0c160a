"""`radbg check` on Go's traces against the floor, and how it grows with a function ten times as long and with
ten times as many functions. Times are CPU seconds on one core, less start-up. It needs `go` on the PATH.

    python -m tests.benchmarks.go_speed [--statements N]
"""

import lzma
import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser, RawTextHelpFormatter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.check_speed import FLOOR
from tests.benchmarks.measuring import RADBG, cost_of

VARIABLES = 20  # more than there are registers
SHORT = 20  # statements in each of many functions


def function(name, statements):
    """Branches, loops and calls, across which all variables live."""
    names = [f"v{number}" for number in range(VARIABLES)]
    lines = [f"func {name}(p *[64]int, f func(int) int) {{"]
    lines += [f"{variable} := p[{number}]" for number, variable in enumerate(names)]
    for number in range(statements):
        a, b, c = (names[(number * step + step) % VARIABLES] for step in (1, 3, 7))
        forms = (
            f"if {a} < {b} {{ {c} += f({a}) }}",
            f"for {a} > {number} {{ {a} -= {b} }}",
            f"{a} ^= {b} * {c}",
        )
        lines.append(forms[number % len(forms)])
    return "\n".join([*lines, *(f"p[{number}] = {variable}" for number, variable in enumerate(names)), "}"])


def trace(folder, functions, statements):
    source, log = folder / "p.go", folder / f"{functions}x{statements}.log.xz"
    source.write_text("\n".join(["package p", *(function(f"F{at}", statements) for at in range(functions))]))
    command = ["go", "tool", "compile", "-p=p", "-d=ssa/regalloc/debug=3", "-o", folder / "p.a", source]
    log.write_bytes(
        lzma.compress(subprocess.check_output(command, env=os.environ | {"GOARCH": "amd64"}), preset=0)
    )
    return log


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("--statements", type=int, default=200, help="of the smaller logs")
    statements = parser.parse_args().statements
    if not shutil.which("go"):
        print("Skipped: there is no `go` on the PATH.")
        return
    with TemporaryDirectory() as name:
        folder = Path(name)
        start = cost_of(*RADBG, "check", trace(folder, 1, 1), cores=1).cpu_seconds
        for label, sizes in (
            ("one function", [(1, statements), (1, 10 * statements)]),
            ("many functions", [(statements // SHORT, SHORT), (10 * statements // SHORT, SHORT)]),
        ):
            logs = [trace(folder, *size) for size in sizes]
            small, large = (cost_of(*RADBG, "check", log, cores=1) for log in logs)
            floor = cost_of(sys.executable, "-c", FLOOR, logs[1], cores=1).cpu_seconds
            times = small.cpu_seconds - start, large.cpu_seconds - start
            print(
                f"{label:<16}{times[0]:5.2f} ->{times[1]:6.2f} s  x{times[1] / times[0]:<6.1f}"
                f"{small.megabytes:4.0f} ->{large.megabytes:4.0f} MB   "
                f"with start-up {large.cpu_seconds / floor:.1f} times the floor"
            )


if __name__ == "__main__":
    main()
