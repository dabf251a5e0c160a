"""Source lines, variables and spills in the debugger."""

import lzma
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from ra_engine.checking import check
from ra_engine.ir.errors import InputError
from radbg.cli.debugging import open_debugger
from radbg.debugger.commands.dispatch import begin
from radbg.tui.app import RadbgApp
from tests.debugging import CLEAN, FIXTURES, ask, debugging, drive, follow, shown

METER = Path(__file__).parents[3] / "traces" / "spills" / "3" / "meter.log.xz"
INLINED = FIXTURES / "llvm" / "debug_info.inl.llvm22.x86_64.log.xz"


def text_of(log):
    return lzma.decompress(log.read_bytes()).decode()


@contextmanager
def opened(folder, text):
    (folder / "edited.log").write_text(text, encoding="utf-8")
    with open_debugger(str(folder / "edited.log")) as debugger:
        yield debugger


@pytest.fixture
def meter():
    with open_debugger(str(METER)) as debugger:
        yield debugger


def source_line(debugger):
    return debugger.function.source.lines[debugger.instruction.id].line


def test_goto_and_break_take_a_source_line(meter):
    ask(meter, "goto meter.c:6")
    assert source_line(meter) == 6
    assert "Breakpoint 2, meter.c:9" in ask(meter, "break meter.c:9", "continue")
    assert source_line(meter) == 9


@pytest.mark.parametrize("command", ["goto", "break"])
def test_a_line_without_code_names_the_nearest_with_some(meter, command):
    with pytest.raises(InputError, match="the nearest line with some in meter is 15"):
        ask(meter, f"{command} meter.c:40")


def test_a_source_line_is_not_taken_for_an_instructions_id(tmp_path):
    with debugging(tmp_path, CLEAN) as debugger, pytest.raises(InputError, match="compile with -g"):
        ask(debugger, "goto f.c:8")


def test_goto_finds_a_line_in_another_function(tmp_path):
    with opened(tmp_path, text_of(INLINED) + text_of(METER)) as debugger:
        ask(debugger, "goto meter.c:9")
        assert (debugger.function.name, source_line(debugger)) == ("meter", 9)


def test_a_line_includes_what_is_inlined_into_it():
    with open_debugger(str(INLINED)) as debugger:
        file = next(iter(debugger.function.source.lines.values())).file
        assert "inlined at line 4" in ask(debugger, f"goto {file}:3", "why")


def test_print_takes_a_variable_and_the_code_shows_it(meter):
    assert "The variable sum is %8, live here in $rbp." in ask(meter, "goto meter.c:6", "print sum")
    assert "$r13‹%13 gain›" in ask(meter, "info code")


def test_a_failure_is_told_in_source_terms(tmp_path):
    text = text_of(METER)
    start = text.rindex("IMUL64rr")
    with opened(tmp_path, text[:start] + text[start:].replace("$r13", "$r14", 1)) as debugger:
        sentence = "In the source, it fails at meter.c:6; %13 is the variable gain."
        assert sentence in ask(debugger, "continue") and sentence in ask(debugger, "why")
        assert "gain at meter.c:6" in ask(debugger, "info failures")
    report = check(tmp_path / "edited.log")
    [failure] = report.as_json()["failures"]
    assert (failure["source"], failure["variable"]) == ({"file": "meter.c", "line": 6}, "gain")
    assert sentence in str(report)


def test_the_source_pane_follows_the_cursor_and_its_lines_are_links(meter):
    assert "▸ 6     long v = in[i] * gain + bias;" in ask(meter, "goto meter.c:6", "info source")
    follow(meter, "info source", "sum += v")
    assert source_line(meter) == 12


def test_a_source_that_is_no_plain_file_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "meter.c")
    with opened(tmp_path, text_of(METER)) as debugger:
        assert "meter.c is neither here nor near the log" in ask(debugger, "info source")


def test_a_source_that_is_newer_than_its_log_is_marked(tmp_path):
    with opened(tmp_path, text_of(METER)) as debugger:
        os.utime(tmp_path / "edited.log", (0, 0))
        (tmp_path / "meter.c").write_bytes(b"[bold]\xff\r\n" * 20)
        answer = ask(debugger, "goto meter.c:6", "info source")
        assert "newer than the log" in answer and "▸ 6 [bold]" in answer


def test_why_on_a_reload_answers_at_once_and_then_gives_the_reason(meter):
    follow(meter, "info spills", "loop at meter.c:5")
    meter.spills.clear()
    assert begin(meter, "why").sequel
    answer = ask(meter, "why")
    assert "It lives across the call to clipped on line 9" in answer
    assert "up to 3 too many" in answer and "limit 15, in places 6" in answer and "◆" in answer


def test_info_s_is_still_the_slots(meter):
    assert ask(meter, "info s") == ask(meter, "info slots")


def test_the_spills_pane_fills_in_the_background_and_enter_goes_there(tmp_path):
    with opened(tmp_path, text_of(INLINED) + text_of(METER)) as debugger:
        app = RadbgApp(debugger)

        async def user(pilot):
            await pilot.press("0")
            while "Counting" in shown(app, "side") or "meter" not in shown(app, "side"):
                await pilot.pause(0.02)
            rows = [row.text for row in app.main.side.view.rows]
            await pilot.press("shift+tab")
            app.main.side.view.pick(rows.index("     call: n, out and in"))
            await pilot.press("enter")
            assert (debugger.function.name, debugger.instruction.role) == ("meter", "reload")

        drive(app, user)


@contextmanager
def at_the_call_in_hot(folder):
    with open_debugger(str(FIXTURES / folder / "debug_info.hot.llvm22.x86_64.log.xz")) as debugger:
        ask(debugger, "goto hot.c:8")
        yield debugger


@pytest.mark.parametrize("folder", ["llvm", "llvm-passes"])
def test_an_argument_that_is_only_ever_in_its_slot_is_found_there(folder):
    with at_the_call_in_hot(folder) as debugger:
        before = debugger.cursor
        assert "live here in %stack.1" in ask(debugger, "print gain")
        assert "made again or folded" in ask(debugger, "why mask")
        assert debugger.cursor == before


def test_a_slot_that_holds_an_argument_names_its_store():
    with at_the_call_in_hot("llvm") as debugger:
        answer = ask(debugger, "why %stack.2")
        assert "holds what $rsi did" in answer and "is stored from $rsi" in answer


@pytest.mark.parametrize("folder", ["llvm", "llvm-passes"])
def test_the_registers_pane_has_each_register_that_the_code_names_and_no_other(folder):
    with at_the_call_in_hot(folder) as debugger:
        rows = ask(debugger, "info registers").splitlines()
        assert "of 16 in use" in rows[0] and len(rows) < 24
        assert all(row.startswith("file") or (row[2] == "$" and ".." not in row) for row in rows)
