"""`radbg check` on one large log of many functions: two cores against one, and memory. Linux only.

    python -m tests.benchmarks.large_log [--megabytes N] [--cores N]... [FOLDER | LOG]...

The log is those of one compiler, end to end, and over again until it has the size. "Serial" is the CPU time
of the process that cuts the log, start-up included. Memory is the peak of all its processes together (PSS).
"""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from shutil import copyfileobj

from ra_engine.files import open_input
from tests.benchmarks.measuring import RADBG

FIXTURES = Path(__file__).parents[1] / "fixtures"


def write_log(places, megabytes, file):
    logs = [log for place in places for log in (sorted(place.rglob("*.log*")) if place.is_dir() else [place])]
    for count, log in enumerate(cycle(logs)):
        if file.tell() >= megabytes * 1e6:
            file.flush()
            return count / len(logs)
        with open_input(log) as stream:
            copyfileobj(stream, file)
    raise SystemExit("there are no logs")


def kilobytes_of(pid):
    with suppress(OSError, IndexError):  # it has just ended
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        return int(own) + sum(map(kilobytes_of, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return 0


def measure(log, cores):
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as printed:
        process = subprocess.Popen([*RADBG, "check", f"-j{cores}", log], stdout=printed)
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, kilobytes_of(process.pid))
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        process.wait()
        printed.seek(0)
        own, total = (sum(map(int, part)) / os.sysconf("SC_CLK_TCK") for part in (ticks[:2], ticks))
        return seconds, total, own, peak / 1000, printed.read()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("places", nargs="*", type=Path, default=[FIXTURES / "aco"])
    parser.add_argument("--megabytes", type=float, default=30)
    parser.add_argument("--cores", type=int, action="append")
    arguments = parser.parse_args()
    with tempfile.NamedTemporaryFile(suffix=".log") as file:
        times = write_log(arguments.places, arguments.megabytes, file)
        print(f"{file.tell() / 1e6:,.0f} MB: the logs {times:.2f} times over")
        print(f"{'cores':>5}{'time':>9}{'ratio':>7}{'CPU':>9}{'serial':>8}{'memory':>10}")
        first, reports = None, set()
        for cores in arguments.cores or (1, 2):
            seconds, total, own, megabytes, report = measure(file.name, cores)
            first = first or seconds
            reports.add(report)
            row = f"{cores:5}{seconds:8.1f}s{seconds / first:7.2f}"
            print(f"{row}{total:8.1f}s{own / total:8.0%}{megabytes:7.0f} MB", flush=True)
    print(report.partition("\n")[0])
    return "the reports differ" if len(reports) > 1 else 0


if __name__ == "__main__":
    raise SystemExit(main())
