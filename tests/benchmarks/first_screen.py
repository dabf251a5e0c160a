"""How long a large log takes to show its first screen, as a ratio to the start of a bare Textual app.

    python -m tests.benchmarks.first_screen [LOG]...

With no LOG, an ACO and an LLVM fixture are each repeated to 500 MB. The screen is 160x48, and counts as shown
when its last line is drawn. CPU time includes the process that reads the log. Each figure is a median.
"""

import lzma
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measuring import RADBG
from tests.benchmarks.screen_speed import BARE, OPENINGS, medians, opening, show

FIXTURES = Path(__file__).parents[1] / "fixtures"
REPEATED = ("aco/spill_sgpr_small.mesa25.vega10.w64.log.xz", "llvm/calls.llvm14.x86_64.log.xz")
MEGABYTES = 500


def repeated(fixture, folder):
    text, path = lzma.decompress(fixture.read_bytes()), Path(folder, f"{fixture.parent.name}.log")
    with path.open("wb") as file:
        while file.tell() < MEGABYTES * 1e6:
            file.write(text)
    return path


def main(paths=()):
    with TemporaryDirectory() as folder:
        for path in map(Path, paths or (repeated(FIXTURES / name, folder) for name in REPEATED)):
            pairs = [(opening((*RADBG, path), folder), opening(BARE, folder)) for _ in range(OPENINGS)]
            print(f"{path.name}: {path.stat().st_size / 1e6:,.0f} MB")
            show("first screen", *map(medians, zip(*pairs, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1:])
