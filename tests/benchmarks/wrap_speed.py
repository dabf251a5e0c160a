"""A compiler's CPU time under `radbg wrap` against its time alone, and whether the objects are the same.

    python -m tests.benchmarks.wrap_speed [--cc PROGRAM] [--flags 'FLAG...'] [FILE.c]...

With no files it compiles generated ones, of 10, 30 and 100 functions.
"""

import argparse
import os
import shlex
import shutil
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import RADBG, cost_of

FUNCTION = """
long step{n}(struct row *rows, long count, long seed) {{
    long low = seed, high = {n}, sum = 0;
    for (long at = 0; at < count; at++) {{
        long key = rows[at].key ^ seed;
        if (key < low) low = visit(&rows[at], high, sum);
        else if (key % {n} == 1) high += rows[at].weight * low;
        sum += visit(rows, key, low) >> {n} % 7;
    }}
    return sum + low * high;
}}
"""
HEAD = "struct row { long key, weight; };\nlong visit(struct row *, long, long);\n"
MODES = {"--allocator-only": [*RADBG, "wrap", "--allocator-only"], "all passes": [*RADBG, "wrap"]}


def generated(folder):
    for count in (10, 30, 100):
        path = folder / f"steps{count}.c"
        path.write_text(HEAD + "".join(FUNCTION.format(n=n + 2) for n in range(count)))
        yield path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--cc", default="clang")
    parser.add_argument("--flags", default="-O2")
    arguments = parser.parse_args()
    if not (compiler := shutil.which(arguments.cc)):
        print(f"{arguments.cc} is not installed")
        return 0
    with tempfile.TemporaryDirectory() as name:
        output, os.environ["RADBG_LOGS"] = Path(name, "out.o"), name
        files = arguments.files or list(generated(Path(name)))

        def compiled(launcher, flags):
            for file in files:
                cost = cost_of(*launcher, compiler, *flags, "-w", "-c", file, "-o", output)
                yield cost.cpu_seconds, output.read_bytes()

        print(f"{len(files)} files{'alone':>31}{'total':>8}{'median':>8}{'worst':>8}")
        for debug in ("-g0", "-g"):
            flags = [*shlex.split(arguments.flags), debug]
            alone, objects = zip(*compiled([], flags), strict=True)
            for mode, launcher in MODES.items():
                wrapped, others = zip(*compiled(launcher, flags), strict=True)
                if others != objects:
                    return "an object differs"
                ratios = [ours / theirs for ours, theirs in zip(wrapped, alone, strict=True)]
                figures = "".join(
                    f"{ratio:7.1f}×" for ratio in (sum(wrapped) / sum(alone), median(ratios), max(ratios))
                )
                print(f"{debug:<5}{mode:<26}{sum(alone):6.1f}s{figures}", flush=True)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
