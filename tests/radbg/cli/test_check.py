import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ra_engine.checking import check_into
from radbg.cli.main import SUBCOMMANDS, main

MISCOMPILE = (
    Path(__file__).parents[2] / "fixtures/aco/real_reload_before_spill.reduce_loop.mesa25.vega10.w64.log.xz"
)
RADBG = [sys.executable, "-m", "radbg"]

CLEAN = """target plain
function f
  note "Flags are not checked."
pass input
b0:
  %a = input
  %b = work
  ret %a, %a
pass allocate
b0:
  %a@r0 = input
  %b@r1 = work
  ret %a@r0, %a@r0
"""
FAILING = (
    CLEAN.replace("%b@r1", "%b@r0") + "pass later\nb0:\n  %a@r0 = input\n  %b@r0 = work\n  ret %a@r0, %a@r0\n"
)
UNCHECKED = 'target plain\nfunction g\n  unchecked "line 3: unknown construct"\n'


@pytest.fixture
def radbg(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "clean.ra": CLEAN,
        "failing.ra": FAILING,
        "unchecked.ra": UNCHECKED,
        "bad.log": "?",
    }.items():
        Path(name).write_text(text)

    def run(*words):
        code = main([str(word) for word in words])
        return code, "".join(capsys.readouterr())

    return run


def test_a_clean_verdict_says_what_it_cannot_vouch_for(radbg):
    assert radbg("check", "clean.ra") == (
        0,
        "✓ clean.ra: clean (1 function, 2 passes, 2 uses checked)\n"
        "  Proven: 2 uses read the right value on every path. Not proven: what the notes name.\n"
        "  note: Flags are not checked.\n",
    )


def test_a_lasting_failure_is_listed_once_with_its_first_pass_and_its_last_lines(radbg):
    code, output = radbg("check", "--json", "failing.ra")
    report = json.loads(output)
    assert (code, report["file"], report["verdict"], len(report["failures"])) == (1, "failing.ra", "fails", 2)
    expected = {"function": "f", "pass": "allocate", "kind": "wrong-value", "line": 18, "location": "r0"}
    expected |= {"instruction": "ret %a@r0, %a@r0", "expected": "%a", "actual": "%b"}
    assert report["failures"][0].items() >= expected.items()
    assert report["failures"][0]["cause"].items() >= {"line": 17, "instruction": "%b@r0 = work"}.items()


def test_failures_with_one_cause_are_explained_once(radbg):
    output = radbg("check", "failing.ra")[1]
    assert output.count("wrong-value") == 1 and "The same cause gives 1 more failure" in output


@pytest.mark.parametrize(
    ("files", "code"),
    [(["unchecked.ra"], 125), (["missing"], 125), (["bad.log"], 125), (["bad.log", "failing.ra"], 1)],
)
def test_git_bisect_skips_what_cannot_be_checked_unless_something_fails(files, code, radbg):
    assert radbg("check", *files)[0] == code


def test_a_folder_is_checked_in_order_past_bad_files_and_files_of_other_kinds(radbg):
    Path("README.md").write_text("notes")
    Path("deeper").mkdir()
    Path("deeper/no-suffix").write_text(CLEAN)
    reports = [json.loads(line) for line in radbg("check", "--json", ".")[1].splitlines()]
    assert [(report["file"], report["verdict"]) for report in reports] == [
        ("bad.log", "error"),
        ("clean.ra", "clean"),
        ("failing.ra", "fails"),
        ("unchecked.ra", "unchecked"),
        ("deeper/no-suffix", "clean"),
    ]
    assert (
        "6 files: 1 failing, 1 unreadable, 1 unchecked, 2 clean, 1 of other kinds" in radbg("check", ".")[1]
    )


def test_a_summary_has_the_failures_first_and_many_clean_files_in_one_line(radbg):
    for number in range(25):
        Path(f"a{number}.ra").write_text(CLEAN)
    lines = radbg("check", "-j1", ".")[1].splitlines()
    assert [line.partition(":")[0] for line in lines if line[:1] in set("✗!?✓")] == [
        "✗ failing.ra",
        "! bad.log",
        "? unchecked.ra",
        "✓ 26 files",
    ]


def test_many_unchecked_files_do_not_bury_the_failures(radbg):
    for number in range(25):
        Path(f"a{number}.ra").write_text(UNCHECKED)
    output = radbg("check", "-j1", ".")[1]
    assert output.count("\n? ") == 20 and "and 6 more unchecked files" in output


def test_an_interrupted_check_shows_the_failures_so_far(radbg, monkeypatch):
    def check_until_clean(report, *arguments):
        if report.file == "clean.ra":
            raise KeyboardInterrupt
        check_into(report, *arguments)

    monkeypatch.setattr("radbg.cli.subcommands.check.check_into", check_until_clean)
    code, output = radbg("check", "-j1", "failing.ra", "clean.ra")
    assert code == 130 and "✗ failing.ra" in output and "1 file still to check" in output


def test_an_empty_folder_is_not_clean_even_beside_a_clean_file(radbg):
    Path("empty").mkdir()
    code, output = radbg("check", "clean.ra", "empty")
    assert code == 125 and "empty: it holds no trace" in output


def test_a_failure_before_an_error_in_the_same_file_still_counts(radbg):
    Path("both.ra").write_text(FAILING + "function g\nb0:\n  = =\n")
    code, output = radbg("check", "both.ra")
    assert code == 1 and "both.ra:21: " in output


def test_a_bug_in_radbg_is_an_error_and_not_a_failure_of_the_allocation(radbg, monkeypatch):
    monkeypatch.setattr("ra_engine.checking.checked_passes", lambda function: {}[0])
    code, output = radbg("check", "clean.ra")
    assert code == 125 and "clean.ra: a bug in radbg: KeyError(0)" in output


def test_standard_input_is_read_beside_files(radbg, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FAILING.encode())))
    assert "✗ -: 2 failures" in radbg("check", "clean.ra", "-")[1]


def test_names_with_escape_codes_show_as_text(radbg):
    Path("\x1b[2J.ra").write_text(FAILING.replace("function f", r'function "[red]\u001b]0;x\u0007\n"'))
    output = radbg("check", "\x1b[2J.ra")[1]
    assert r"\x1b[2J.ra" in output and r"[red]\x1b]0;x\x07\n" in output and "\x1b" not in output


def test_import_and_dump_round_trip_and_keep_the_verdict(radbg):
    assert radbg("import", MISCOMPILE, "-o", "a.trace")[0] == 0
    Path("a.ra").write_text(radbg("dump", "a.trace")[1], encoding="utf-8")
    assert radbg("import", "a.ra", "-o", "b.trace")[0] == 0
    assert Path("a.trace").read_bytes() == Path("b.trace").read_bytes()
    failures = [json.loads(radbg("check", "--json", file)[1])["failures"] for file in (MISCOMPILE, "b.trace")]
    assert failures[0] == failures[1] and failures[0][0]["line"] == 1167


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["dump", "missing"], "radbg: missing: No such file or directory\n"),
        (["dump", "."], "radbg: .: Is a directory\n"),
        (["import", "clean.ra", "-o", "no/t"], "radbg: no/t: No such file or directory\n"),
        (
            ["import", "clean.ra", "-o", "clean.ra"],
            "radbg: clean.ra: the output would replace its own input\n",
        ),
    ],
)
def test_unusable_input_or_output_is_one_line_and_exit_code_2(words, message, radbg):
    assert radbg(*words) == (2, message)


def test_a_disk_that_fills_up_leaves_the_existing_trace(radbg):
    Path("t").write_text("old")
    done = subprocess.run(
        [*RADBG, "import", MISCOMPILE, "-o", "t"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (2, "radbg: t: File too large\n")
    assert Path("t").read_text() == "old" and not list(Path().glob("*.partial"))


def test_a_closed_pipe_is_quiet():
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([*RADBG, "dump", MISCOMPILE], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (141, b"")


def test_on_a_terminal_progress_shows_before_any_input_and_ctrl_c_ends_it_quietly(tmp_path):
    terminal, other_end = pty.openpty()
    with subprocess.Popen(
        [*RADBG, "import", "-", "-o", tmp_path / "t"],
        stdin=subprocess.PIPE,
        stderr=other_end,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(other_end)
        shown = os.read(terminal, 999)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    with suppress(OSError):  # nothing more to read
        shown += os.read(terminal, 999)
    os.close(terminal)
    assert shown == b"\r\x1b[Kimporting - (Ctrl-C cancels)\r\x1b[K" and not list(tmp_path.iterdir())


def test_help_and_check_load_neither_textual_nor_rich():
    script = f"""import sys
from radbg.cli.main import main
main(["--help"]), main(["check", {str(MISCOMPILE)!r}])
sys.exit("textual" in sys.modules or "rich" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and all(f"  {name} " in done.stdout for name in SUBCOMMANDS)


def test_a_forgotten_edge_is_pointed_out(tmp_path, capsys):
    (tmp_path / "f.ra").write_text(
        "target plain\nfunction f\nb0:\n %x = input\nb1:\n use %x\n", encoding="utf-8"
    )
    assert main(["check", str(tmp_path / "f.ra")]) == 125
    printed = capsys.readouterr().out
    assert "0 uses checked, 1 unchecked" in printed
    assert "no edge leads to b1, so use at line 6 is not checked; write the edge" in printed
