"""What a trace costs: writing it, beside allocating and validating; and reading one screen of it, by size.

python -m tests.benchmarks.trace_speed [INSTRUCTIONS]...
"""

import gc
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from ra_engine.ir.run import Run
from ra_engine.sources import open_trace
from ra_engine.trace.writer import write_trace
from ra_engine.validate.validator import Validator
from tests.benchmarks.measuring import allocated

ROWS = 50


def timed(action, *arguments):
    start = time.process_time()
    return action(*arguments), time.process_time() - start


def write_and_time_validation(function, path):
    """Writing validates, so the two are told apart within one run."""
    analyze, seconds = Validator.analyze, []

    def timed_analyze(*arguments):
        validation, taken = timed(analyze, *arguments)
        seconds.append(taken)
        return validation

    with mock.patch.object(Validator, "analyze", timed_analyze):
        write_trace(Run("engine", [function]), path)
    return sum(seconds)


def read_a_screen(path):
    """In the middle of the last pass, with the state at every row. How many chunks that decodes."""
    with open_trace(path) as trace:
        snapshot = trace.function(-1).snapshot(-1)
        middle = len(snapshot.instructions) // 2
        for position in range(middle, min(middle + ROWS, len(snapshot.instructions))):
            snapshot.instructions[position], snapshot.block_at(position), snapshot.changes.get(position)
            state = snapshot.state_before(position)
            for register in snapshot.registers[:16]:
                state.read(register)
        return trace.chunks.decoded


def main():
    gc.set_threshold(200_000, 50, 1000)  # as the command sets it
    print("instructions  all passes  allocate  validate     write  share    size  one screen")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.trace")
        for size in [int(word) for word in sys.argv[1:]] or (100, 5_000, 50_000):
            function, allocating = timed(allocated, size)
            validating, both = timed(write_and_time_validation, function, path)
            total = sum(len(block.instructions) for each in function.snapshots for block in each.blocks)
            del function
            read_a_screen(path)  # so that imports do not count
            chunks, reading = timed(read_a_screen, path)
            writing = both - validating
            print(
                f"{size:12,}{total:12,}{allocating:9.2f}s{validating:9.2f}s{writing:9.2f}s"
                f"{writing / (allocating + both):7.0%}{path.stat().st_size / 1e6:6.1f}MB"
                f"{reading * 1000:5.0f} ms, {chunks} chunks",
                flush=True,
            )


if __name__ == "__main__":
    main()
