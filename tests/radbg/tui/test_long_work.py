import asyncio
import re
import time
from pathlib import Path

import pytest

from ra_engine.ir.text.parse import parse_function
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.debugger.commands.dispatch import perform
from radbg.reduce import input_case
from radbg.tui.app import RadbgApp
from radbg.tui.diff_screen import DiffScreen
from tests.debugging import drive, job_ends, shown

ROOT = Path(__file__).parents[3]
ACO = ROOT / "tests" / "fixtures" / "aco"
GOOD = ACO / "half16.mesa25.vega10.w64.log.xz"
BAD = ACO / "def_on_live_subdword.half16.mesa25.vega10.w64.log.xz"


@pytest.fixture
def shared_slot(tmp_path):
    program = ROOT / "traces" / "faults" / "shared-slot.ra"
    main(["run", str(program), "--fault", "shared-slot", "-o", str(tmp_path / "t.trace")])
    with open_debugger(str(tmp_path / "t.trace")) as debugger:
        yield debugger


def test_bisect_runs_in_the_background_and_lands_on_the_cause(shared_slot):
    async def user(pilot):
        await pilot.press("B")
        await job_ends(pilot)
        assert (shared_slot.snapshot.name, shared_slot.instruction.opcode) == ("assign-slots", "spill")
        assert "assign-slots is the first that fails" in shown(app, "answer")

    drive(app := RadbgApp(shared_slot), user)


def test_every_link_of_the_answer_leads_somewhere(shared_slot):
    links = [row.link for row in perform(shared_slot, "bisect").rows if row.link]
    places = {perform(shared_slot, link) and shared_slot.cursor for link in links}
    assert len(links) == 5
    assert len(places) >= 3


def test_a_cancelled_reduction_leaves_a_program(shared_slot, tmp_path, monkeypatch):
    monkeypatch.setattr(input_case.InputCase, "accepted", lambda *_: time.sleep(60))
    output = tmp_path / "small.ra"

    async def user(pilot):
        app.main.console.run(f"reduce {output}")
        async with asyncio.timeout(30):
            while not output.exists():
                await pilot.pause(0.05)
        assert "reducing" in shown(app, "footer")
        await pilot.press("j", "escape")
        assert "Cancelled reducing" in shown(app, "answer")

    drive(app := RadbgApp(shared_slot), user)
    assert parse_function(output.read_text()).name == shared_slot.function.name


def test_reduce_shows_the_small_program_and_lands_on_the_failing_read(tmp_path):
    with open_debugger(str(BAD)) as debugger:
        text = "\n".join(perform(debugger, f"reduce {tmp_path / 'small.ra'}").lines())
        assert "line(737)" in text
        assert debugger.instruction.line == 751


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
def test_diff_keeps_both_sides_under_one_cursor_and_goes_to_its_row(size):
    async def user(pilot):
        await job_ends(pilot)
        assert isinstance(app.screen, DiffScreen)
        assert debugger.instruction.line == 737
        assert re.search(r"~ 737 .*v\[13\].*~ 737 .*v\[4\]", shown(app))
        await pilot.press("n")
        assert "difference 2 / 2" in shown(app)
        await pilot.press("j", "enter")
        assert app.screen is app.main
        assert debugger.instruction.line == 740

    with open_debugger(str(BAD)) as debugger:
        drive(app := RadbgApp(debugger, [f"diff {GOOD}"]), user, size)


def test_diff_without_a_file_compares_with_the_pass_before(shared_slot):
    perform(shared_slot, "pass assign-slots")
    answer = perform(shared_slot, "diff")
    assert answer.payload.titles == ("spill", "assign-slots")
    assert "1 failure introduced:" in answer.lines()
    assert perform(shared_slot, "diff pass assign-slots").view is None
