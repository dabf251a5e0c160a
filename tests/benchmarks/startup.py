"""How soon the command answers, beside a Python that does nothing: its help, a small check, and the first
progress on a terminal for a large log, which Ctrl-C then cancels.

    python -m tests.benchmarks.startup
"""

import lzma
import os
import pty
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.measuring import RADBG, cost_of

LOG = Path(__file__).parents[1] / "fixtures/aco/saxpy.mesa25.navi21.w32.log.xz"


def progress_and_cancel(*arguments):
    """Seconds until something shows, and from Ctrl-C until the command has ended."""
    terminal, other_end = pty.openpty()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would hand on "ignored"
    start = time.perf_counter()
    with subprocess.Popen([*RADBG, *map(str, arguments)], stdout=other_end, stderr=other_end) as process:
        os.read(terminal, 1)
        shown = time.perf_counter() - start
        time.sleep(0.5)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    os.close(other_end)
    return shown, time.perf_counter() - start


def main():
    def best(*command):
        return min(cost_of(*command).cpu_seconds for _ in range(5))

    bare = best(sys.executable, "-c", "")
    print(f"{'bare Python':<24}{bare * 1000:5.0f} ms")
    for label, arguments in (("radbg --help", ["--help"]), ("check of a small log", ["check", LOG])):
        seconds = best(*RADBG, *arguments)
        print(f"{label:<24}{seconds * 1000:5.0f} ms  x{seconds / bare:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.log")
        large.write_bytes(lzma.decompress(LOG.read_bytes()) * 5000)
        for arguments in (["check", large], ["import", large, "-o", Path(folder, "large.trace")]):
            shown, cancelled = progress_and_cancel(*arguments)
            print(
                f"{arguments[0]:<7}shows progress   {shown * 1000:5.0f} ms, ends in {cancelled * 1000:.0f} ms"
            )


if __name__ == "__main__":
    main()
