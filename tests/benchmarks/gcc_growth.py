"""How `check` grows with the length of one function in a GCC log. It needs gcc.

    python -m tests.benchmarks.gcc_growth [STATEMENTS]

Twenty-four variables are live throughout. The log grows faster than the function, as IRA lists conflicts.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ra_engine.files import open_input
from tests.benchmarks.measuring import RADBG, cost_of

VARIABLES = [f"v{number}" for number in range(24)]
SHAPES = {
    "straight": "{0} = ({1} ^ p[{3}]) * {2};",
    "branches": "if ({1} < p[{3}]) {0} += ext({2});",
    "loops": "for (long i = 0; i < p[{3}]; i++) {0} += {1} ^ i * {2};",
}


def source(shape, statements):
    random = Random(1)
    body = (SHAPES[shape].format(*random.sample(VARIABLES, 3), number) for number in range(statements))
    declared = ", ".join(f"{name} = p[{-number}]" for number, name in enumerate(VARIABLES))
    head = f"long ext(long);\nlong f(volatile long *p) {{\nlong {declared};"
    return "\n".join((head, *body, f"return {' + '.join(VARIABLES)};\n}}\n"))


def measure(folder, text):
    (folder / "f.c").write_text(text)
    command = [*RADBG, "wrap", "gcc", "-O1", "-S", folder / "f.c", "-o", folder / "f.s"]
    subprocess.run(command, env={**os.environ, "RADBG_LOGS": str(folder / "logs")}, check=True)
    (log,) = (folder / "logs").iterdir()
    with open_input(log) as stream:
        megabytes = sum(map(len, stream)) / 1e6
    cost = cost_of(*RADBG, "check", log, cores=1)
    return megabytes, cost.cpu_seconds, cost.megabytes


def main():
    if not shutil.which("gcc"):
        print("gcc is not installed")
        return
    statements = int(sys.argv[1]) if sys.argv[1:] else 200
    print(f"{statements} and {10 * statements} statements: the log, then time and memory beyond start-up")
    with TemporaryDirectory() as name:
        least = measure(Path(name), "int f(int a) { return a; }\n")
        for shape in SHAPES:
            small, large = (
                measure(Path(name), source(shape, count)) for count in (statements, 10 * statements)
            )
            row = ""
            for base, few, many, unit in zip(least, small, large, ("MB", "s", "MB"), strict=True):
                row += (
                    f"{few - base:8.1f} ->{many - base:7.1f} {unit:<2} x{(many - base) / (few - base):<5.1f}"
                )
            print(f"{shape:<10}{row}", flush=True)


if __name__ == "__main__":
    main()
