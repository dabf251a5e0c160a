"""How the time and memory of an engine run grow from 5,000 to 50,000 instructions, and where the time goes.

python -m tests.benchmarks.engine_growth [--instructions N] [SHAPE]...

Each size runs in a process of its own. Times are CPU seconds; memory is the peak, less what the
process held before it made the program. Writing is the trace writer's time less that of validating.
"""

import gc
import resource
import tempfile
import time
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from ra_engine.ir.run import Run
from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import SHAPES, fewest_registers, generate
from ra_engine.pipeline import Options, allocate
from ra_engine.trace.writer import write_trace
from ra_engine.validate.validator import validate_function

SPARE_REGISTERS = 2  # so few that every size spills


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def measure(shape, size):
    gc.set_threshold(200_000, 50, 1000)  # as the command has it
    idle = peak_megabytes()
    program = generate(shipped_target("amd"), size, 1, SHAPES[shape])
    registers = {file: count + SPARE_REGISTERS for file, count in fewest_registers(program).items()}
    result, allocating = timed(allocate, program, Options(registers))
    with tempfile.TemporaryDirectory() as folder:
        run, path = Run("engine", [result]), Path(folder, "run.trace")
        _, recording = timed(write_trace, run, path)
    peak = peak_megabytes()
    verdicts, validating = timed(validate_function, result)
    assert not any(verdict.failures for verdict in verdicts)
    total = allocating + recording
    print(
        f"{shape}, {size:,} instructions, {len(result.snapshots)} passes: {total:.1f} s, {peak:.0f} MB; "
        f"allocating {allocating / total:.0%}, validating {validating / total:.0%}, "
        f"writing {(recording - validating) / total:.0%}",
        flush=True,
    )
    return total, peak - idle


def main():
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("shapes", metavar="SHAPE", nargs="*", default=["mixed", "one-block", "many-blocks"])
    parser.add_argument("--instructions", type=int, default=5000, help="of the smaller program")
    arguments = parser.parse_args()
    sizes = arguments.instructions, 10 * arguments.instructions
    for shape in arguments.shapes:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            small, large = (pool.submit(measure, shape, size).result() for size in sizes)
        print(f"{shape}: time grows {large[0] / small[0]:.1f}-fold, memory {large[1] / small[1]:.1f}-fold")


if __name__ == "__main__":
    main()
