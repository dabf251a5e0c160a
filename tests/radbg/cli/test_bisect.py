import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from radbg.cli.main import main

FAULTS = Path(__file__).parents[3] / "traces" / "faults"
ALLOCATION = """target plain
function f
pass input
b0:
  0: %x = load ; effect
  1: %y = load ; effect
  2: store %x, %y
pass allocate reference input
b0:
  0: %x@r0 = load ; effect
  1: %y@{register} = load ; effect
  2: store %x@r0, %y@{register}
"""
# It miscompiles from 6 on, hangs at 5, crashes at 7, and chatters on its other output.
COMPILER = """
echo compiling
case $LIMIT in 5) sleep 60 ;; 7) exit 3 ;; esac
if [ "$LIMIT" -ge 6 ]; then cat bad.ra; else cat good.ra; fi >&2
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.ra").write_text(ALLOCATION.format(register="r1"))
    Path("bad.ra").write_text(ALLOCATION.format(register="r0"))
    Path("compiler.sh").write_text(COMPILER)


def radbg(capsys, *words):
    code = main(list(words))
    captured = capsys.readouterr()
    return code, captured.out + captured.err


def test_it_shows_its_steps_and_saves_a_session_that_opens_on_the_culprit(capsys):
    radbg(capsys, "run", str(FAULTS / "shared-slot.ra"), "--fault", "shared-slot", "-o", "t.trace")
    code, text = radbg(capsys, "bisect", "t.trace", "--save", "t.session")
    assert code == 0
    assert "run 2: --max-decisions 0  ✓" in text
    answer = json.loads(radbg(capsys, "bisect", "t.trace", "--json")[1])
    assert {"number", "kind", "text"} <= answer["decision"].keys() & answer["trigger"].keys()
    opening = radbg(capsys, "replay", "t.session", "--batch")[1].partition("¶")[0]
    assert answer["cause"]["instruction"] in opening


def test_a_session_opens_in_the_function_that_was_bisected(capsys):
    Path("two.ra").write_text(Path("bad.ra").read_text() * 2)
    radbg(capsys, "import", "two.ra", "-o", "two.trace")
    for file in ("two.ra", "two.trace"):
        radbg(capsys, "bisect", file, "--function", "1", "--save", "s")
        assert "line 23  %y@r0 = load" in radbg(capsys, "replay", "s", "--batch")[1]


def test_a_clean_run_has_nothing_to_bisect(capsys):
    assert radbg(capsys, "bisect", "good.ra") == (
        0,
        "Every pass of 1 function is clean: there is nothing to bisect.\n",
    )
    assert json.loads(radbg(capsys, "bisect", "good.ra", "--json")[1])["pass"] is None


def test_a_knob_is_bisected_past_steps_that_hang_or_crash(capsys):
    knob = ["--run", "LIMIT={n} sh compiler.sh", "--range", "0", "14", "--timeout", "1"]
    code, text = radbg(capsys, "bisect", *knob, "--save", "s")
    assert code == 0
    assert "n = 5  ? skipped: it ran over the time limit of 1 s" in text
    assert "n = 7  ? skipped: the command exited with 3" in text
    assert "n = 6 fails, and n = 4 is clean." in text
    assert "writes r1 → r0" in text
    assert "%y@r0 = load" in radbg(capsys, "replay", "s", "--batch")[1]


def test_a_knob_is_given_to_no_shell(capsys):
    for number, source in enumerate(["bad.ra", "good.ra"]):
        shutil.copy(source, f"$HOME;{number}")
    answer = json.loads(radbg(capsys, "bisect", "--run", "cat $HOME;{n}", "--range", "0", "1", "--json")[1])
    assert answer["boundary"] == {"clean": 1, "fails": 0, "skipped": []}
    assert (answer["pass"], answer["cause"]["line"]) == ("allocate", 11)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "either a FILE"),
        ("bad.ra --range 0 1", "go with --run"),
        ("--run 'cat {n}' --range 3 3", "LOW below HIGH"),
        ("--run 'cat bad.ra' --range 0 1", "needs {n}"),
        ("--run 'cat {n} 2>&1' --range 0 1", "uses no shell"),
        ("--run 'echo {n}' --range 0 3", "no step gave a verdict"),
        ("--run './missing {n}' --range 0 3", "./missing: No such file"),
        ("bad.ra --good compiler.sh", "compiler.sh: it is not a trace"),
        ("bad.ra --save good.ra", "is not a session"),
        ("- --save s", "comes from a pipe"),
    ],
)
def test_bad_usage_is_named(capsys, words, message):
    code, text = radbg(capsys, "bisect", *shlex.split(words))
    assert code == 2
    assert message in text


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_bisect_finds_the_commit_and_skips_one_that_prints_no_log():
    def git(*words):
        identity = ["-c", "user.name=radbg", "-c", "user.email=radbg@example.invalid"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd())}
        done = subprocess.run(
            ["git", *identity, *words], capture_output=True, text=True, env=environment, check=True
        )
        return done.stdout

    git("init")
    for number, body in enumerate(
        ["cat good.ra", "exit 1", "exit 1", "cat good.ra", "cat bad.ra", "cat bad.ra"]
    ):
        Path("compile").write_text(f"# version {number}\n{body}\n")
        git("add", "compile")
        git("commit", "-m", f"Version {number}")
    git("bisect", "start", "HEAD", "HEAD~5")
    git("bisect", "run", "sh", "-c", f"sh compile 2>&1 | {shlex.quote(sys.executable)} -m radbg check -")
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "Version 4\n"
    assert "# skip:" in git("bisect", "log")
