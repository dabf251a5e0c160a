import json
import re
import time

import pytest
from textual import events

from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.debugger.answers import Job, said
from radbg.debugger.commands import registry
from radbg.debugger.panes.registry import PANES
from radbg.tui.app import RadbgApp
from radbg.tui.keys import BY_NAME
from tests.debugging import (
    BROKEN,
    CLEAN,
    MISCOMPILE,
    ask,
    debugging,
    drive,
    job_ends,
    sequel_ends,
    shown,
    spot,
    type_command,
    written,
)


@pytest.fixture(scope="module")
def opened_miscompile():
    with open_debugger(str(MISCOMPILE)) as debugger:
        yield debugger


@pytest.fixture
def miscompile(opened_miscompile):
    opened_miscompile.restart()
    return opened_miscompile


def typed(debugger):
    return [entry.command for entry in debugger.history]


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
def test_c_stops_on_the_real_miscompile_and_w_explains_it(miscompile, size):
    async def user(pilot):
        assert re.search(r"✓ After Instruction Selection +✗ After Spilling +✗ After RA", shown(app))
        await pilot.press("c")
        assert re.search(r"✗▸1167 .*scratch_load_dword.*← scratch2", shown(app, "code"))
        assert "actual undef" in shown(app, "answer")
        await pilot.press("w")
        assert "five lines too late" in re.sub(r"[\s│]+", " ", shown(app, "answer"))
        await pilot.press("h")
        assert re.search(r"✗▸ ?\d+ .*scratch_load_dword", shown(app, "code"))
        assert miscompile.snapshot.name == "After Spilling"

    drive(app := RadbgApp(miscompile), user, size)


def test_every_key_that_stands_for_a_command_issues_it(tmp_path):
    # These need more, and have tests of their own.
    skipped = "resume", "reload", "rerun", "path next", "path previous", "goto decision previous"
    keys = [name for name, key in BY_NAME.items() if isinstance(key.does, str) and key.does not in skipped]

    async def user(pilot):
        for name in keys:
            does = BY_NAME[name].does
            app.main.console.run_all(["goto :21 in allocate of 1", "goto :6 in allocate of 1"])
            await pilot.press(name)
            await job_ends(pilot)
            if does.endswith(" "):
                assert shown(app, "footer").startswith(f" : {does}")
                await pilot.press("escape")
            else:
                assert typed(debugger)[-1] == does, name
            if app.screen is not app.main:
                await app.pop_screen()

    failing = CLEAN.replace("looping", "middle").replace("ret %x.1@r2", "ret %x.1@r0")
    with debugging(tmp_path, BROKEN, failing, CLEAN) as debugger:
        drive(app := RadbgApp(debugger), user)


def test_each_pane_follows_the_cursor_and_its_rows_are_links(tmp_path):
    expected = {  # a row, and the id of the instruction that it leads to
        "registers": ("r2        %x", 2),
        "slots": ("store  line", 20),
        "merged": ("merged %j", 6),
        "affinities": ("meet in b2", 21),
        "decisions": ("r0 for %j", 6),
        "breakpoints": ("block b1", 5),
        "functions": ("two_legs", 1),
    }

    async def user(pilot):
        for pane, (text, id) in expected.items():
            app.main.console.run("goto :8 in allocate of looping")
            await pilot.press(str(list(PANES).index(pane) + 1))
            await pilot.click(offset=spot(app, text, "side"))
            assert debugger.instruction.id == id, pane
        await pilot.press("6", "tab", "tab", "j", "j", "enter")
        assert (debugger.function.name, debugger.instruction.id) == ("two_legs", 7)
        await pilot.press("backspace")
        assert debugger.instruction.id == 1

    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        drive(app := RadbgApp(debugger, ["function looping", "break b1"]), user)


def test_the_answer_stays_while_its_links_are_followed(broken):
    async def user(pilot):
        await pilot.press("c", "w", "tab", "j", "enter")
        assert broken.instruction.opcode == "add"
        assert "cause" in shown(app, "answer")
        await pilot.press("escape", "j")
        assert broken.instruction.opcode == "store"
        assert "cause" not in shown(app, "answer")

    drive(app := RadbgApp(broken), user)


def test_keys_that_act_on_the_instruction_or_the_selection(clean):
    async def user(pilot):
        await pilot.press("j", "j", "b")
        assert "●▸20" in shown(app, "code")
        assert "●" in shown(app, "scrubber")
        await pilot.press("b", "W", ".", "enter", "escape")
        assert typed(clean)[2:] == [
            "break",
            "delete 2",
            "watch slot0",
            "select next",
            "goto %x",
            "select none",
        ]

    drive(app := RadbgApp(clean), user)


def test_keys_that_change_only_the_view(miscompile):
    async def user(pilot):
        await pilot.press("c")
        first = shown(app)
        for keys, sign in [("rr", "raw log"), ("><", "✗▸1167 ~ scratch_load"), ("??", "Step back")]:
            await pilot.press(keys[0])
            assert sign in shown(app)
            await pilot.press(keys[1])
            assert shown(app) == first
        await pilot.press("o")
        assert "┬" not in shown(app, "code")
        await pilot.press("z")
        assert "registers" not in shown(app)
        await pilot.press("shift+tab")
        assert "file v" in shown(app)
        assert "1167" not in shown(app).partition("file v")[0]
        assert typed(miscompile) == ["continue"]
        await pilot.press("q")
        assert app.return_code == 0

    drive(app := RadbgApp(miscompile), user)


def test_the_command_line_completes_edits_and_recalls(clean):
    async def user(pilot):
        await pilot.press(":", "g", "o", "tab", "b")
        assert shown(app, "footer").split() == [":", "goto", "b", "b0", "b1", "b2"]
        await pilot.press("tab", "tab", "enter", "g", ":", "up", "left", "delete", "2", "enter")
        assert typed(clean) == ["goto b1", "goto start", "goto b2"]
        await type_command(pilot, "oops")
        assert "there is no command 'oops'" in shown(app, "answer")

    drive(app := RadbgApp(clean), user)


def test_the_palette_finds_and_runs_a_command(broken):
    async def user(pilot):
        await pilot.press("ctrl+p", *"cont")
        while "Run to the next failure" not in shown(app) or "Go to the next instruction" in shown(app):
            await pilot.pause(0.05)
        await pilot.press("enter")
        await pilot.pause()
        assert typed(broken) == ["continue"]

    drive(app := RadbgApp(broken), user)


def test_the_mouse_picks_passes_tabs_rows_and_values(clean):
    async def user(pilot):
        await pilot.click(offset=spot(app, "%j@r0 = sub", "code"))
        await pilot.click(offset=spot(app, "slots", "side"))
        await pilot.click(offset=spot(app, "input", "header"))
        assert typed(clean) == ["goto :6 in allocate", "select %j", "info slots", "pass 0"]

    drive(app := RadbgApp(clean), user)


def test_dragging_the_scrubber_moves_the_cursor_and_is_one_jump(miscompile):
    async def user(pilot):
        x, y = spot(app, "✗", "scrubber")
        await pilot.mouse_down(offset=(100, y))
        assert miscompile.position > 150
        await pilot.hover(offset=(x, y))
        await pilot.mouse_up(offset=(x, y))
        assert miscompile.snapshot.failures_at(miscompile.position)
        assert len(miscompile.history) == len(miscompile.trail) == 1

    drive(app := RadbgApp(miscompile), user)


def test_the_wheel_scrolls_the_code_and_leaves_the_cursor(miscompile):
    async def user(pilot):
        app.main.code.post_message(events.MouseScrollDown(app.main.code, 5, 5, 0, 0, 0, False, False, False))
        await pilot.pause()
        assert "1124" not in shown(app, "code")
        assert miscompile.position == 0

    drive(app := RadbgApp(miscompile), user)


def test_the_cursor_stays_in_view_at_any_size(miscompile):
    async def user(pilot):
        await pilot.press("c", "w")
        for size in [(80, 24), (3, 2), (31, 6), (40, 14), (109, 30), (200, 60)]:
            await pilot.resize_terminal(*size)
            await pilot.pause()
            assert size[1] < 14 or "▸1167" in shown(app, "code"), size
        await pilot.resize_terminal(80, 24)
        await pilot.press("2")
        assert "scratch2  now  undef" in shown(app)

    drive(app := RadbgApp(miscompile), user)


def test_the_selected_value_is_lit_up_also_without_colour(clean, monkeypatch):
    async def user(pilot):
        await pilot.press("j", "j", ".")
        segments = [
            segment for strip in app.main.code.render_lines(app.main.code.size.region) for segment in strip
        ]
        assert [segment.text for segment in segments if segment.style.underline] == ["%x", "%x"]
        assert not any(segment.style.color or segment.style.bgcolor for segment in segments)

    monkeypatch.setenv("NO_COLOR", "1")
    drive(app := RadbgApp(clean), user)


def test_a_light_terminal_gets_a_light_screen_and_t_switches(clean, monkeypatch):
    async def user(pilot):
        assert app.screen.get_style_at(5, 5).bgcolor.triplet.red > 200
        await pilot.press("t")
        assert app.screen.get_style_at(5, 5).bgcolor.triplet.red < 50

    monkeypatch.setenv("COLORFGBG", "0;15")
    drive(app := RadbgApp(clean), user)


def test_a_finding_is_copied_as_text(broken):
    async def user(pilot):
        await pilot.press("c", "y")
        assert "function two_legs, pass allocate" in app.clipboard
        assert "add at line 22 overwrites r1" in app.clipboard
        assert "✗▸26 ~ store %n@r0, %x@r1" in app.clipboard

    drive(app := RadbgApp(broken), user)


def test_markup_and_escapes_in_names_show_as_text(tmp_path):
    async def user(pilot):
        await pilot.press("c", "8")
        assert "\x1b" not in shown(app)
        assert shown(app).count("[bold]\\x1b[2J[/]") >= 2
        assert "store [rbp-8] \\x07" in shown(app, "code")

    program = BROKEN.replace("two_legs", '"[bold]\\u001b[2J[/]"')
    with debugging(
        tmp_path, program.replace("%x@r1\n", '%x@r1 ; text("store [rbp-8] \\u0007")\n', 1)
    ) as debugger:
        drive(app := RadbgApp(debugger), user)


def test_long_work_shows_progress_leaves_the_keys_alive_and_can_be_cancelled(clean, tmp_path, monkeypatch):
    def work(progress):
        try:
            progress(0.5, "half way")
            time.sleep(60)
        finally:
            (tmp_path / "best so far").touch()

    async def user(pilot):
        await type_command(pilot, "slow")
        while "half way" not in shown(app, "footer"):
            await pilot.pause(0.02)
        assert "50%" in shown(app, "footer")
        await pilot.press("j", "escape")
        assert "Cancelled slow" in shown(app, "answer")
        assert typed(clean) == ["step"]
        while not (tmp_path / "best so far").exists():
            await pilot.pause(0.02)

    monkeypatch.setitem(
        registry._BY_NAME, "slow", registry.Command("slow", "", lambda *_: Job("slow", work, said))
    )
    drive(app := RadbgApp(clean), user)


def test_a_damaged_chunk_is_reported_on_the_screen(tmp_path):
    trace = tmp_path / "run.trace"
    main(["import", str(MISCOMPILE), "-o", str(trace)])

    async def user(pilot):
        with trace.open("r+b") as file:
            file.write(bytes(trace.stat().st_size))
        await pilot.press("3", "h", "w", "j", "r", "enter")
        assert "damaged" in shown(app)

    with open_debugger(str(trace)) as debugger:
        drive(app := RadbgApp(debugger), user)


def test_at_80x24_the_failure_its_instruction_and_why_are_read_at_once(miscompile):
    async def user(pilot):
        await pilot.press("c", "w")
        await sequel_ends(pilot)
        words = re.sub(r"[\s│:`]+", " ", shown(app, "answer"))
        for row in app.main.answer.answer.rows:
            assert re.sub(r"[\s:`]+", " ", row.text).strip() in words
        assert re.search(r"✗▸1167 .*scratch_load_dword.*← scratch2", shown(app, "code"), re.DOTALL)

    drive(app := RadbgApp(miscompile), user, (80, 24))


def test_braces_walk_the_failing_path(broken):
    async def user(pilot):
        await pilot.press("c", "{")
        assert "path, step 2 of 3" in shown(app, "answer")
        assert broken.instruction.opcode == "add"
        await pilot.press("}")
        assert broken.instruction.id == 7

    drive(app := RadbgApp(broken), user)


def test_f_filters_the_pane_in_front_until_its_number_is_pressed(broken):
    async def user(pilot):
        await pilot.press("G", "f", *"dead", "enter")
        assert "1 of 2 fit dead" in shown(app, "side")
        await pilot.press("k")
        assert "0 of 2 fit dead" in shown(app, "side")
        await pilot.press("1")
        assert "fit" not in shown(app, "side")

    drive(app := RadbgApp(broken), user)


def test_a_pane_with_room_cuts_no_row(tmp_path):
    owners = [f"value{number}" for number in range(30)]

    async def user(pilot):
        await pilot.press("2")
        assert re.findall(r"%(value\d+)", shown(app, "side")) == owners
        assert "1 store" in shown(app, "side")

    with debugging(tmp_path, CLEAN.replace('"owners":["x"]', f'"owners":{json.dumps(owners)}')) as debugger:
        drive(app := RadbgApp(debugger), user)


def test_the_rest_of_an_answer_arrives_later_and_blocks_no_key(clean, tmp_path, monkeypatch):
    def work(_):
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return "the whole answer"

    async def user(pilot):
        await type_command(pilot, "slow")
        await pilot.press("j")
        (tmp_path / "go").touch()
        await sequel_ends(pilot)
        assert clean.position == 1
        assert "whole" not in shown(app, "answer")
        (tmp_path / "go").unlink()
        await type_command(pilot, "slow")
        assert "the quick part" in shown(app, "answer")
        (tmp_path / "go").touch()
        await sequel_ends(pilot)
        assert "the whole answer" in shown(app, "answer")

    quick = said("the quick part")._replace(sequel=Job("slow", work, said))
    monkeypatch.setitem(registry._BY_NAME, "slow", registry.Command("slow", "", lambda *_: quick))
    drive(app := RadbgApp(clean), user)
    assert ask(clean, "slow") == "the whole answer"


def test_ctrl_r_reruns_and_the_screen_shows_the_new_run(broken, tmp_path):
    async def user(pilot):
        await pilot.press("c", "ctrl+r")
        await job_ends(pilot)
        assert "✓ clean" in shown(app, "header")
        assert "2 cured" in shown(app, "answer")
        assert "%t@r2 = add" in shown(app, "code")
        assert re.search(r"▸\d+ ~ store %n@r0, %x@r1", shown(app, "code"))

    fixed = written(tmp_path, BROKEN.replace("%t@r1", "%t@r2"), name="fixed.ra")
    broken.command = "cp", str(fixed), str(broken.source.path)
    drive(app := RadbgApp(broken), user)
