"""How the generator, the rewriting passes and the interpreter grow from N instructions to ten times that.

python -m tests.benchmarks.rewriting [--instructions N]
"""

import gc
import sys
import time
from argparse import ArgumentParser

from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import SHAPES, generate
from ra_engine.oracle.interpreter import disagreement
from ra_engine.passes.context import Context
from ra_engine.pipeline import REWRITING_PASSES


def timed(work, *arguments):
    gc.collect()
    gc.disable()
    start = time.process_time()
    result = work(*arguments)
    seconds = time.process_time() - start
    gc.enable()
    return result, seconds


def seconds_by_stage(shape, instructions):
    target, seconds = shipped_target("loadstore"), {}
    function, seconds["generate"] = timed(generate, target, instructions, 0, shape)
    snapshot = program = function.snapshots[0]
    context = Context(program, target)
    for name, rewrite in REWRITING_PASSES:
        snapshot, seconds[name] = timed(rewrite, snapshot, context)
    difference, seconds["interpret"] = timed(disagreement, target, program, snapshot)
    assert difference is None, difference
    return seconds


def main(argv=()):
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--instructions", type=int, default=5000)
    small = parser.parse_args(argv).instructions
    print(f"CPU seconds at {10 * small} instructions, and the growth from {small}")
    for name, shape in SHAPES.items():
        before, after = seconds_by_stage(shape, small), seconds_by_stage(shape, 10 * small)
        print(
            f"{name:<12}",
            *(f"{stage} {after[stage]:.2f} ({after[stage] / before[stage]:.0f}x) " for stage in after),
        )


if __name__ == "__main__":
    main(sys.argv[1:])
