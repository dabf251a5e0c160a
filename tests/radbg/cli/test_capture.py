import json
import lzma
import shutil
import sys
from pathlib import Path

import pytest

from radbg.cli.main import main

FIXTURES = Path(__file__).parents[2] / "fixtures"
MISCOMPILE = FIXTURES / "llvm" / "real_reload_before_spill.asmgoto.llvm19.x86_64.log.xz"

PROGRAM = """
declare i64 @g(i64)
define i64 @f(i64 %a, i64 %b) {
  %r = call i64 @g(i64 %a)
  %s = mul i64 %r, %b
  ret i64 %s
}
"""


def printing(tmp_path, text, then=""):
    """A command that prints a log."""
    (tmp_path / "canned").write_text(text)
    script = f"import os, sys; sys.stderr.write(open(sys.argv[1]).read()); sys.stderr.flush(); {then}"
    return [sys.executable, "-c", script, str(tmp_path / "canned")]


@pytest.mark.skipif(shutil.which("llc") is None, reason="llc is not installed")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_llc_is_run_checked_and_still_does_its_job(tmp_path, capfd, level):
    (tmp_path / "f.ll").write_text(PROGRAM)
    trace, assembly = tmp_path / "f.trace", tmp_path / "f.s"
    command = ["llc", level, "-mtriple=x86_64", str(tmp_path / "f.ll"), "-o", str(assembly)]
    assert main(["capture", "--json", "-o", str(trace), "--", *command]) == 0
    report = json.loads(capfd.readouterr().out)
    assert report["verdict"] == "clean"
    assert report["uses"]["checked"] >= 4
    assert "imulq" in assembly.read_text()
    assert main(["check", str(trace), f"{trace}.log"]) == 0


def test_a_failure_gives_1_and_the_log_is_kept(tmp_path, capfd):
    text = lzma.decompress(MISCOMPILE.read_bytes()).decode()
    command = printing(tmp_path, text, "print('its own output')")
    assert main(["capture", "--json", "-o", str(tmp_path / "t"), "--", *command]) == 1
    printed = capfd.readouterr()
    assert json.loads(printed.out)["failures"][0]["line"] == 87
    assert "its own output" in printed.err
    assert (tmp_path / "t.log").read_text() == text


def test_the_log_of_a_compiler_that_crashes_is_imported_as_far_as_it_goes(tmp_path, capfd):
    text = lzma.decompress(MISCOMPILE.read_bytes()).decode()
    command = printing(tmp_path, text[:-500], "os.kill(os.getpid(), 9)")
    main(["capture", "--json", "-o", str(tmp_path / "t"), "--", *command])
    printed = capfd.readouterr()
    assert json.loads(printed.out)["verdict"] == "unchecked"
    assert "ended by a signal" in printed.err
    assert (tmp_path / "t").exists()


def test_a_command_that_fails_has_its_message_shown(tmp_path, capfd):
    command = printing(tmp_path, "a.c:1: error: expected ';'\n", "sys.exit(3)")
    assert main(["capture", "-o", str(tmp_path / "t"), "--", *command]) == 2
    errors = capfd.readouterr().err
    assert "exited with 3" in errors
    assert "expected ';'" in errors
    assert not (tmp_path / "t").exists()


def test_a_missing_program_leaves_the_earlier_log_alone(tmp_path, capfd):
    (tmp_path / "t.log").write_text("earlier")
    assert main(["capture", "-o", str(tmp_path / "t"), "--", str(tmp_path / "absent")]) == 2
    assert "absent: No such file" in capfd.readouterr().err
    assert (tmp_path / "t.log").read_text() == "earlier"


def test_an_application_gets_the_variables_and_its_words_as_they_are(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("RADV_DEBUG", "nongg")
    script = "import os, sys; print(os.environ['RADV_DEBUG'], sys.argv[1])"
    assert main(["capture", "-o", str(tmp_path / "t"), "--", sys.executable, "-c", script, "$HOME; *"]) == 2
    printed = capfd.readouterr()
    assert printed.out == "nongg,shaders,preoptir,nocache,shaderstats $HOME; *\n"
    assert "printed no register allocator's log" in printed.err


@pytest.mark.parametrize(("options", "added"), [([], ""), (["--check-reloads"], ",novn,noopt")])
def test_acos_optimizer_is_turned_off_only_on_request(options, added, tmp_path, monkeypatch, capfd):
    monkeypatch.delenv("ACO_DEBUG", raising=False)
    script = "import os; print(os.environ['ACO_DEBUG'], 'initaco' in os.environ['AMD_DEBUG'])"
    main(["capture", "-o", str(tmp_path / "t"), *options, "--", sys.executable, "-c", script])
    assert capfd.readouterr().out == f"liveinfo{added} True\n"


def test_the_trace_does_not_replace_a_file_of_the_command(tmp_path, capfd):
    command = printing(tmp_path, "source")
    assert main(["capture", "-o", command[-1], "--", *command]) == 2
    assert "would replace" in capfd.readouterr().err
    assert Path(command[-1]).read_text() == "source"
