import signal
import subprocess
import sys
import termios

import pytest

from radbg.cli.main import main
from radbg.debugger.session.file import read_session
from tests.debugging import BROKEN, CLEAN, MISCOMPILE, written
from tests.terminal import Terminal

RADBG = (sys.executable, "-m", "radbg")
LEAVE_SCREEN, SHOW_CURSOR = b"\x1b[?1049l", b"\x1b[?25h"


def test_with_no_command_it_gives_the_verdict_and_why(capsys):
    assert main([str(MISCOMPILE)]) == 0
    answer = capsys.readouterr().out
    assert answer.startswith("✗ 2 failures")
    assert "five lines too late" in answer


def test_a_clean_run_says_so(tmp_path, capsys):
    assert main([str(written(tmp_path, CLEAN)), "--batch"]) == 0
    assert capsys.readouterr().out.startswith("✓ clean in run.ra")


def test_a_bad_command_gives_2_and_the_others_still_run(tmp_path, capsys):
    assert (
        main([str(written(tmp_path, BROKEN)), "-ex", "goto b9", "-ex", "c", "-ex", "quit", "-ex", "why"]) == 2
    )
    answer, complaint = capsys.readouterr()
    assert "no block or bookmark 'b9'" in complaint
    assert "✗ overdefined" in answer
    assert "(radbg) why" not in answer


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("function", ["looping", "1"])
def test_function_picks_where_it_opens(tmp_path, capsys, is_stored, function):
    path = str(written(tmp_path, BROKEN, CLEAN))
    if is_stored:
        main(["import", path, "-o", path := str(tmp_path / "run.trace")])
    assert main([path, "--function", function, "-ex", "goto :21"]) == 0
    assert "reload" in capsys.readouterr().out


def test_a_damaged_trace_is_never_called_clean(tmp_path, capsys):
    trace = tmp_path / "run.trace"
    main(["import", str(written(tmp_path, CLEAN)), "-o", str(trace)])
    data = bytearray(trace.read_bytes())
    data[len(data) // 3] ^= 1
    trace.write_bytes(data)
    capsys.readouterr()
    assert main([str(trace)]) == 2
    assert "clean" not in capsys.readouterr().out


def test_names_with_escapes_are_printed_as_text(tmp_path, capsys):
    program = written(tmp_path, BROKEN.replace("two_legs", '"\\u001b[2J[bold]x"'))
    assert main([str(program), "-ex", "info functions"]) == 0
    assert "\\x1b[2J[bold]x" in capsys.readouterr().out


def test_batch_mode_does_not_import_textual(tmp_path):
    code = (
        "import sys; from radbg.cli.main import main; main(sys.argv[1:]); sys.exit('textual' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, written(tmp_path, BROKEN)], check=True, capture_output=True)


@pytest.mark.parametrize(("ending", "code"), [("q", 0), (signal.SIGTERM, 143)])
def test_the_terminal_is_restored_and_the_session_kept(tmp_path, state_folder, ending, code):
    with Terminal(*RADBG, written(tmp_path, BROKEN)) as terminal:
        terminal.expect("quit")
        terminal.type("c:goto :4\rw")  # in one burst
        terminal.expect("already in the first pass")
        terminal.type(ending) if isinstance(ending, str) else terminal.process.send_signal(ending)
        assert terminal.exit_code() == code
        assert termios.tcgetattr(terminal.far_end)[3] & termios.ECHO
    assert LEAVE_SCREEN in terminal.output
    assert terminal.output.rindex(SHOW_CURSOR) > terminal.output.rindex(b"\x1b[?25l")
    [kept] = state_folder.rglob("*.session")
    assert [entry.command for entry in read_session(kept).entries] == ["continue", "goto :4", "why"]


def test_a_slow_log_shows_progress_and_can_be_cancelled():
    with Terminal(*RADBG, "-", stdin=subprocess.PIPE) as terminal:
        terminal.expect("Ctrl-C cancels")
        terminal.type("\x03")
        assert terminal.exit_code() == 130
        terminal.process.stdin.close()
    assert b"Traceback" not in terminal.output


def test_a_run_from_a_pipe_takes_its_keys_from_the_terminal(tmp_path):
    with written(tmp_path, BROKEN).open() as program, Terminal(*RADBG, "-", stdin=program) as terminal:
        terminal.expect("quit")
        terminal.type("c")
        terminal.expect("Breakpoint 1")
