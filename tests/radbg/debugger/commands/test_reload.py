import sys

import pytest

from ra_engine.ir.errors import InputError
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from tests.debugging import BROKEN, CLEAN, FIXTURES, ask, debugging, follow, written

FIXED = BROKEN.replace("%t@r1", "%t@r2")
# The input has gained an instruction, so that all ids and lines differ.
GROWN = """\
function two_legs
pass input
b0:
  %n = input
  %x = load %n
  branch %n -> b1, b2
b1:
  %t = add %n, 1
  store %n, %t
  jump -> b2
b2:
  store %n, %n
  store %n, %x
  ret %x

pass allocate
b0:
  %n@r0 = input
  %x@r1 = load %n@r0
  branch %n@r0 -> b1, b2
b1:
  %t@r2 = add %n@r0, 1
  store %n@r0, %t@r2
  jump -> b2
b2:
  store %n@r0, %n@r0
  store %n@r0, %x@r1
  ret %x@r1
"""


def test_it_says_which_failures_are_cured_remain_and_are_new(broken, tmp_path):
    written(
        tmp_path,
        BROKEN.replace("ret %x@r1", "ret %x@r0").replace("7: store %n@r0, %x@r1", "7: store %n@r3, %x@r1"),
    )
    assert "1 new, 2 remaining" in ask(broken, "reload")
    written(tmp_path, FIXED.replace("ret %x@r1", "ret %x@r0"))
    assert "1 remaining, 2 cured" in ask(broken, "reload")
    follow(broken, "reload", "remaining  ")
    assert broken.instruction.opcode == "ret"
    written(tmp_path, FIXED)
    assert ask(broken, "reload").startswith("✓ clean in run.ra: 1 cured.")
    assert "it has not changed" in ask(broken, "reload")


def test_a_failure_whose_function_is_gone_is_not_cured(tmp_path):
    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        ask(debugger, "bookmark here")
        written(tmp_path, CLEAN)
        answer = ask(debugger, "reload")
        assert debugger.function.name == "looping"
    assert "2 no longer checked" in answer
    assert "cured" not in answer
    assert "Bookmark here was in two_legs, which is gone." in answer


def test_the_users_places_stay_on_their_instructions(broken, tmp_path):
    ask(
        broken, "goto :4", "bookmark clobber", "break value %t", "continue", "continue", "break", "note wrong"
    )
    written(tmp_path, CLEAN, GROWN)
    assert "!" not in ask(broken, "reload")
    assert "store %n@r0, %x@r1" in ask(broken, "step 0")
    assert broken.notes[0].cursor == broken.cursor
    assert "%t@r2 = add" in ask(broken, "goto clobber")
    assert "Breakpoint 2" in ask(broken, "continue")
    assert "Breakpoint 3" in (answer := ask(broken, "continue"))
    assert "store %n@r0, %x@r1" in answer


def test_an_anchor_that_is_gone_is_reported(clean, tmp_path):
    ask(clean, "goto :21", "note reloaded late")
    unspilled = CLEAN.partition("  . ")[0].replace("  20: @slot0 = spill %x@r1\n", "")
    written(tmp_path, unspilled.replace("  21: %x.1@r2 = reload @slot0\n", "").replace("%x.1@r2", "%x@r1"))
    answer = ask(clean, "reload")
    assert "The note 'reloaded late' was on reload %x.1 in b2, which is gone" in answer
    assert clean.instruction.opcode == "ret"


def test_a_file_that_can_no_longer_be_read_leaves_the_debugger_as_it_was(broken, tmp_path):
    ask(broken, "continue")
    written(tmp_path, "function f\nb0:\n  %a = = 1\n")
    with pytest.raises(InputError, match=r"run\.ra"):
        ask(broken, "reload")
    assert "overwrites r1" in ask(broken, "why")


def test_a_real_log_is_followed_through_a_fix(tmp_path):
    log = tmp_path / "shader.log.xz"
    log.write_bytes((FIXTURES / "aco" / "def_on_live_subdword.half16.mesa25.vega10.w64.log.xz").read_bytes())
    with open_debugger(str(log)) as debugger:
        ask(debugger, "continue")
        log.write_bytes((FIXTURES / "aco" / "half16.mesa25.vega10.w64.log.xz").read_bytes())
        assert "cured" in ask(debugger, "reload")
        assert (debugger.instruction.line, debugger.trace.failing[:]) == (751, [])


def test_rerun_repeats_the_command_that_it_was_started_with(tmp_path, capsys):
    runs = [str(written(tmp_path, text, name=f"{index}.ra")) for index, text in enumerate((BROKEN, FIXED))]
    trace = tmp_path / "run.trace"
    writer = (
        "import os, sys; from radbg.cli.main import main; "
        "main(['import', sys.argv[2 + os.path.exists(sys.argv[1])], '-o', sys.argv[1]]); sys.exit(1)"
    )
    commands = "-ex", "continue", "-ex", "rerun"
    assert main([str(trace), *commands, "--", sys.executable, "-c", writer, str(trace), *runs]) == 0
    answer = capsys.readouterr().out
    assert "✗ overdefined" in answer
    assert "✓ clean in run.trace: 2 cured." in answer


def test_a_command_that_fails_does_not_pass_the_old_file_off_as_new(broken):
    broken.command = "sh", "-c", "echo 'alloc.c:3: error' >&2; exit 2"
    with pytest.raises(InputError, match=r"exited with 2, and did not write run.ra.*alloc.c:3: error"):
        ask(broken, "rerun")


def test_a_second_file_is_never_taken_for_a_command(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(written(tmp_path, BROKEN)), "touch", str(tmp_path / "ran")])
    assert main(["--batch", "--", str(tmp_path / "run.ra")]) == 0
    assert not (tmp_path / "ran").exists()
