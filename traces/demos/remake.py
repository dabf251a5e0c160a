"""Remake the traces that the sessions here name, then each session's digest and stops.

The traces are stored, so that tuning the engine does not change the lessons. After running this,
read `radbg demo NAME --batch` for each, to see that the notes are still true.
"""

from pathlib import Path

from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.debugger.commands.dispatch import perform
from radbg.debugger.session.file import read_session, session_of, write_session

FOLDER = Path(__file__).parent
RUNS = {
    "affinities.trace": ("faults/pairwise-affinities.ra", "--fault", "pairwise-affinities"),
    "failed-round.trace": ("demos/failed-round.ra", "--no-prespill"),
}

for trace, (program, *flags) in RUNS.items():
    main(["run", str(FOLDER.parent / program), "-o", str(FOLDER / trace), *flags])
for path in FOLDER.glob("*.session"):
    session = read_session(path)
    with open_debugger(str(session.source.path)) as debugger:
        for entry in session.entries:
            perform(debugger, entry.command)
        write_session(session_of(debugger), path)
