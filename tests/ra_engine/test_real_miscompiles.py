"""The logs in traces/real/."""

from pathlib import Path

from ra_engine.sources import open_run
from tests.validating import explained_verdicts

REAL = Path(__file__).parents[2] / "traces" / "real"


def test_mesa_22_breaks_the_tie_of_an_atomic():
    with open_run(REAL / "atomic_tie.mesa22.gfx1100.w32.log.xz", recover_tables=False) as run:
        (function,) = run.functions
    failures = explained_verdicts(function)[-1].failures
    assert [(failure.kind, failure.site.line) for failure in failures] == [("tied", 7172)]
