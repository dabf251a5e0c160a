"""How the time and memory of `check`, `import` and opening grow: with a function ten times as long, in each
shape, and with ten times as many functions. A function is a generated program and its final allocation.

    python -m tests.benchmarks.growth [--instructions N] [--shapes NAME...] [--cache FOLDER]
"""

import argparse
import lzma
import tempfile
from dataclasses import replace
from pathlib import Path

from ra_engine.ir.text.write import function_text
from ra_engine.oracle.generator import SHAPES
from tests.benchmarks.measuring import RADBG, allocated, cost_of

LOG = Path(__file__).parents[1] / "fixtures/aco/spill_sgpr_small.mesa25.vega10.w64.log.xz"


def program_file(folder, shape, instructions):
    path = folder / f"{shape}-{instructions}.ra"
    if not path.exists():
        function = allocated(instructions, shape)
        last = replace(function.snapshots[-1], decisions=None)
        path.write_text(function_text(replace(function, snapshots=(function.reference_of(last), last))))
    return path


def log_file(folder, functions):
    path = folder / f"{functions}.log"
    path.write_bytes(lzma.decompress(LOG.read_bytes()) * functions)
    return path


def compare(label, files, output):
    opening = ["--batch", "-ex", "info registers"]
    for name, command in (("check", ["check"]), ("import", ["import", "-o", output]), ("open", opening)):
        small, large = (cost_of(*RADBG, *command, file) for file in files)
        time = growth(small.cpu_seconds, large.cpu_seconds, "s")
        print(f"{label:<16}{name:<8}{time}{growth(small.megabytes, large.megabytes, 'MB')}", flush=True)


def growth(small, large, unit):
    return f"{small:6.1f} ->{large:6.1f} {unit}  x{large / small:<6.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--instructions", type=int, default=10_000, help="of the shorter function")
    parser.add_argument("--shapes", nargs="*", choices=list(SHAPES), default=list(SHAPES))
    parser.add_argument("--cache", type=Path, help="keeps the programs, which take longest to make")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for shape in arguments.shapes:
            sizes = (arguments.instructions, 10 * arguments.instructions)
            files = [program_file(arguments.cache or folder, shape, size) for size in sizes]
            compare(shape, files, folder / "out.trace")
        compare("many functions", [log_file(folder, count) for count in (30, 300)], folder / "out.trace")


if __name__ == "__main__":
    main()
