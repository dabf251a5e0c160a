"""Opening a trace and pressing keys, on a 160x48 pseudo-terminal, as ratios to a bare Textual app.

    python -m tests.benchmarks.screen_speed [TRACE]...

With no TRACE, the engine allocates generated programs: one of 1,000 instructions, and one that gives a
million over all passes. Opening ends when the last line of the screen is drawn, and a key with the last
byte drawn for it. Each figure is a median. CPU time stands beside wall time, for a busy machine.
"""

import sys
import time
from itertools import chain
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from ra_engine.ir.run import Run
from ra_engine.sources import open_trace
from ra_engine.trace.writer import write_trace
from radbg.debugger.panes.registry import PANE_KEYS
from tests.benchmarks.measuring import RADBG, allocated
from tests.terminal import Terminal

BARE = (sys.executable, Path(__file__).with_name("bare_app.py"))
OPENINGS, STEPS = 5, 12
PLACES = ("10%", "50%", "90%")
HELD_KEYS, HELD_RATE = 200, 100  # a second; a keyboard repeats 30


def medians(samples):
    return tuple(map(median, zip(*samples, strict=True)))


def opening(command, folder):
    with Terminal(*command, XDG_STATE_HOME=folder) as terminal:
        terminal.expect("quit")
        return terminal.drawn_at - terminal.started_at, terminal.cpu_seconds(with_children=True)


def press(terminal, keys):
    terminal.output, start, cpu = b"", time.perf_counter(), terminal.cpu_seconds()
    terminal.type(keys)
    terminal.read(5)
    terminal.settle()
    return terminal.drawn_at - start, terminal.cpu_seconds() - cpu


def held(terminal):
    """How long the screen goes on changing once the key is let go."""
    for _ in range(HELD_KEYS):
        terminal.type("j")
        released = time.perf_counter()
        while (left := released + 1 / HELD_RATE - time.perf_counter()) > 0:
            terminal.read(left)
    cpu = terminal.cpu_seconds()
    terminal.settle(0.3)
    return max(0, terminal.drawn_at - released), terminal.cpu_seconds() - cpu


def actions(terminal):
    """Each action's name, and the key presses that measure it."""

    def at_places(keys):
        for place in PLACES:
            press(terminal, f":goto {place}\r")
            yield from (press(terminal, key) for key in keys)

    for pane, key in PANE_KEYS.items():
        press(terminal, key)
        yield f"step, {pane} open", list(at_places("j" * (STEPS // 2) + "k" * (STEPS // 2)))
    press(terminal, "1")
    yield "jump to the end or start", [press(terminal, key) for key in "GgG"]
    yield "jump to a new place", [press(terminal, f":goto {share}%\r") for share in (23, 67, 41)]
    yield "change pass", list(at_places("hhll"))
    yield "why", list(at_places("w"))
    press(terminal, "g")
    for place in ("30%", "60%", "80%"):
        press(terminal, f":break {place}\r")
    yield "continue", [press(terminal, "c") for _ in range(3)]
    yield "after a held key", [held(terminal)]


def failure_actions(terminal):
    """For a trace that fails. Each `why` follows a move, so that it has something to draw."""
    samples = []
    for _ in range(3):
        press(terminal, "c")
        samples.append(press(terminal, "w"))
    yield "why on a failure", samples


def show(name, own, bare):
    ratios = [mine / theirs for mine, theirs in zip(own, bare, strict=True)]
    wall, cpu = (f"{mine * 1000:7.1f} ms {ratio:5.2f}x" for mine, ratio in zip(own, ratios, strict=True))
    print(f"  {name:<26}{wall}   CPU {cpu}")


def measure(path, folder):
    with open_trace(path) as trace:
        fails = bool(trace.failing)
        total = sum(entry.instructions for entry in trace.function(0).passes)
    print(f"{Path(path).name}: {total:,} instructions over all passes")
    pairs = [(opening((*RADBG, path), folder), opening(BARE, folder)) for _ in range(OPENINGS)]
    show("open", *map(medians, zip(*pairs, strict=True)))
    with Terminal(*RADBG, path, XDG_STATE_HOME=folder) as terminal, Terminal(*BARE) as bare:
        for program in (terminal, bare):
            program.expect("quit")
            program.settle(0.3)
        opened = terminal.peak_megabytes()
        for name, samples in chain(failure_actions(terminal) if fails else (), actions(terminal)):
            show(name, medians(samples), medians(press(bare, "j") for _ in range(STEPS)))
        print(f"  memory: {opened:.0f} MB when open, {terminal.peak_megabytes():.0f} MB in the end")


def main(paths=()):
    with TemporaryDirectory() as folder:
        for path in paths:
            measure(path, folder)
        for instructions in () if paths else (1000, 80_000):
            path = Path(folder, f"generated-{instructions}.trace")
            write_trace(Run("engine", [allocated(instructions)]), path)
            measure(path, folder)


if __name__ == "__main__":
    main(sys.argv[1:])
