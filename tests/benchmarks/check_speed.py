"""`radbg check` on one core against the floor, which only unpacks each log and splits its lines into words;
then on two cores against one.

    python -m tests.benchmarks.check_speed [FOLDER | LOG.xz]...
"""

import os
import sys
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import RADBG, cost_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
FLOOR = """
import lzma, sys
for name in sys.argv[1:]:
    for line in lzma.open(name, "rt", errors="replace"):
        line.split()
"""


def main():
    places = [Path(name) for name in sys.argv[1:]] or sorted(
        {log.parent for log in FIXTURES.glob("*/*.log.xz")}
    )
    print(f"{'logs':<44}{'floor':>8}{'1 core':>9}{'ratio':>7}{'2 cores':>9}{'ratio':>7}")
    for place in places:
        logs = sorted(place.rglob("*.log.xz")) if place.is_dir() else [place]
        # The floor is short, and so varies most.
        floor = median(cost_of(sys.executable, "-c", FLOOR, *logs, cores=1).cpu_seconds for _ in range(5))
        one = cost_of(*RADBG, "check", *logs, cores=1, exits=(0, 1, 125))
        row = f"{str(place)[-43:]:<44}{floor:7.2f}s{one.cpu_seconds:8.2f}s"
        row += f"{one.cpu_seconds / floor:7.1f}"
        if len(logs) > 1 and len(os.sched_getaffinity(0)) > 1:
            two = cost_of(*RADBG, "check", *logs, cores=2, exits=(0, 1, 125))
            row += f"{two.seconds:8.2f}s{two.seconds / one.seconds:7.2f}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
