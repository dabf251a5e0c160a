"""A long text file opens on its first function, and the rest arrives while the user looks around."""

from contextlib import contextmanager
from tempfile import TemporaryFile

import pytest

from ra_engine.ir.errors import InputError
from ra_engine.sources import open_trace
from ra_engine.trace import writer
from radbg.cli import debugging as opening
from radbg.debugger.reading import Reading, read_text
from radbg.debugger.state import Debugger
from radbg.tui.app import RadbgApp
from tests.debugging import BROKEN, CLEAN, FIXTURES, ask, debugging, drive, job_ends, shown, written

LOGS = [
    min((FIXTURES / compiler).glob("*.log*"), key=lambda path: (path.stat().st_size, path))
    for compiler in ("aco", "ir3", "llvm", "nv50")
]


class Trickle(Reading):
    """Its events come when the test lets them."""

    def __init__(self, path, spool):
        super().__init__(str(path), None, spool)
        self.held, self.is_open = [], False
        try:
            read_text(str(path), None, spool, self.held.append)
        except InputError as error:
            self.held.append(error)
        while not self.has_code:
            self.take(self.held.pop(0))

    def _events(self, seconds):
        while self.is_open and self.held:
            yield self.held.pop(0)


@contextmanager
def half_read(folder, *functions):
    with TemporaryFile() as spool:
        reading = Trickle(written(folder, *functions), spool)
        debugger = Debugger(reading.trace, reading.source)
        debugger.reading = reading
        yield RadbgApp(debugger), reading


async def rest_arrives(pilot, reading):
    reading.is_open = True
    while pilot.app.main.debugger.reading:
        await pilot.pause(0.05)
    await job_ends(pilot)


def test_it_is_not_called_clean_until_all_is_read_and_then_opens_on_the_failure(tmp_path):
    with half_read(tmp_path, CLEAN, BROKEN) as (app, reading):

        async def user(pilot):
            assert "read so far" in shown(app, "header")
            assert "clean" not in shown(app)
            assert "Proven" not in shown(app)
            await rest_arrives(pilot, reading)
            assert "two_legs 2/2" in shown(app, "header")
            assert "2 failures" in shown(app, "answer")

        drive(app, user)


def test_continue_waits_for_the_failure_and_why_waits_behind_it(tmp_path):
    with half_read(tmp_path, CLEAN, BROKEN) as (app, reading):

        async def user(pilot):
            await pilot.press("c", "w")
            assert "waiting for the file" in shown(app, "footer")
            await rest_arrives(pilot, reading)
            assert "expects %x in r1" in shown(app, "answer")
            assert [entry.command for entry in app.main.debugger.history] == ["continue", "why"]

        drive(app, user)


def test_a_user_who_has_moved_stays_and_hears_of_the_failure(tmp_path):
    with half_read(tmp_path, CLEAN, BROKEN) as (app, reading):

        async def user(pilot):
            await pilot.press("]", "escape", "j")
            await rest_arrives(pilot, reading)
            assert app.main.debugger.cursor == (0, 1, 1)
            assert "two_legs fails" in shown(app, "footer")

        drive(app, user)


def test_an_error_further_on_leaves_the_run_unproven(tmp_path):
    with half_read(tmp_path, CLEAN, CLEAN, "function f\nb0:\n  %x = = \n") as (app, reading):

        async def user(pilot):
            await pilot.press("c")
            await rest_arrives(pilot, reading)
            assert "? no failure in the" in shown(app, "header")
            assert "the rest of the file could not be read" in shown(app, "answer")

        drive(app, user)


def test_a_forked_reader_brings_the_same_run(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_PATIENCE_SECONDS", 0)
    path = str(written(tmp_path, *[CLEAN] * 20, BROKEN))
    with opening.open_debugger(path, is_early=True) as early, opening.open_debugger(path) as whole:
        while early.reading and not early.reading.is_over:
            early.reading.receive(1)
        assert early.trace.functions == whole.trace.functions
        assert (early.reading or early).source == whole.source
        assert ask(early, "function two_legs", "continue", "why") == ask(whole, "continue", "why")


def test_only_the_first_function_and_those_looked_at_are_written(tmp_path, monkeypatch):
    names, begin = [], writer.TraceWriter.function
    monkeypatch.setattr(
        writer.TraceWriter, "function", lambda self, f: names.append(f.name) or begin(self, f)
    )
    with debugging(tmp_path, *(CLEAN.replace("looping", name) for name in "abcd")) as debugger:
        ask(debugger, "info functions", "function c", "step")
        assert names == ["a", "c"]
        assert "Breakpoint 2" in ask(debugger, "goto end", "break opcode sub", "continue")
        assert debugger.function.name == "d"


@pytest.mark.parametrize("log", LOGS, ids=lambda path: path.parent.name)
def test_a_function_that_is_written_later_is_the_same(log):
    with TemporaryFile() as spool, open_trace(log) as expected:
        spool.write(b"so that not even the first is written at once")
        read_text(str(log), None, spool, (reading := Reading(str(log), None, spool)).take)
        assert (reading.trace.totals, reading.trace.failing) == (expected.totals, list(expected.failing))
        for index, entry in enumerate(expected.functions):
            ours, theirs = reading.trace.function(index), expected.function(index)
            for field in ("name", "instructions", "first_failing_pass", "unchecked"):
                assert getattr(reading.trace.functions[index], field) == getattr(entry, field)
            assert [(s.blocks, s.tables) for s in ours.load().snapshots] == [
                (s.blocks, s.tables) for s in theirs.load().snapshots
            ]
