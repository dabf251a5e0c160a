"""Throw command lines at the debugger: python -m tests.benchmarks.fuzz_commands SECONDS [FILE]...

It stops at the first traceback, and reports the slowest command. Commands that write files are only parsed.
"""

import random
import sys
import time
from contextlib import suppress
from itertools import islice

from ra_engine.ir.errors import InputError
from radbg.cli.debugging import open_debugger
from radbg.debugger.commands.dispatch import parse, perform
from radbg.debugger.commands.registry import COMMANDS, complete
from tests.debugging import MISCOMPILE

_VOCABULARY = """
in of line block value opcode decision pressure failure undef all none next previous first last
failing start end registers slots merged affinities decisions code log pass input allocate
live dead bookmark unchecked #0 #9 looping#1 r0.x
0 1 2 -1 20 1167 99999999999999999999 50% 200% % : :7 b1 b2:8 BB1 %x %x.1 %304 > ² ٣ .. r0..r1
r0 r9999 r[0-3] r[3-0] r0[1:2] slot0 v0 v63.lane2 exec scratch2 ' " \\ [b] \x1b[2J \0
"""
WORDS = _VOCABULARY.split()


def attempt(debugger, line):
    complete(debugger, line)
    with suppress(InputError, OSError):
        command, _ = parse(line)
        if not command.is_outward and command.name not in ("bisect", "diff"):  # which open the file named
            answer = perform(debugger, line)
            return [*answer.rows[:50], *islice(answer.lines(), 50)]
    return []


def fuzz(path, seconds):
    chance, deadline, count, slowest = random.Random(1), time.process_time() + seconds, 0, (0.0, "")
    with open_debugger(str(path)) as debugger:
        links = []
        while time.process_time() < deadline:
            line = " ".join(
                [chance.choice(COMMANDS).name, *chance.choices(WORDS, k=chance.choice((0, 1, 1, 2, 4)))]
            )
            if links and chance.random() < 0.4:
                line = chance.choice(links)
            if choices := chance.random() < 0.3 and complete(
                debugger, line[: chance.randrange(len(line) + 1)]
            ):
                line = chance.choice(choices)
            if chance.random() < 0.1:
                at = chance.randrange(len(line))
                line = (
                    line[:at]
                    + chr(chance.choice((chance.randrange(128), chance.randrange(0x11000))))
                    + line[at + 1 :]
                )
            start = time.process_time()
            try:
                links = [row.link for row in attempt(debugger, line) if getattr(row, "link", None)] or links
            except Exception:
                print(f"{path}: {line!r} at {debugger.cursor}")
                raise
            count, slowest = count + 1, max(slowest, (time.process_time() - start, line))
            if not count % 300:
                debugger.restart()
    print(f"{path}: {count:,} commands, the slowest {slowest[1]!r} in {slowest[0]:.2f} s")


if __name__ == "__main__":
    paths = sys.argv[2:] or [MISCOMPILE]
    for path in paths:
        fuzz(path, float(sys.argv[1]) / len(paths))
