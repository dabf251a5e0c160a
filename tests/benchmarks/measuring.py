"""What benchmarks share: running a command for its time and memory, and programs of a given size."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from typing import NamedTuple

from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import SHAPES, generate
from ra_engine.pipeline import Options, allocate

RADBG = (sys.executable, "-m", "radbg")

# A process inherits its parent's peak memory, so a small one in between starts the command.
_LAUNCHER = """
import os, sys
silence = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[silence])
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(*command, cores=None, exits=(0,)):
    """`cores` is how many it may use."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    answer = subprocess.check_output(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    code, cpu_seconds, kilobytes = answer.split()
    if int(code) not in exits:
        raise RuntimeError(f"{' '.join(map(str, command))} exited with {int(code)}")
    return Cost(time.perf_counter() - start, float(cpu_seconds), int(kilobytes) / 1024)


def allocated(instructions, shape="mixed"):
    """The engine's run on a generated program, with every pass."""
    program = generate(shipped_target("amd"), instructions, 1, replace(SHAPES[shape], rewriting=False))
    return allocate(program, Options())
