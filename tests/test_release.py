"""What radbg 0.1 stored still opens, and what was written against it still runs."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import ra_engine
from ra_engine.ir.text.parse import parse_function
from ra_engine.passes.context import Context
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from tests.debugging import ask

RELEASE = Path(__file__).parent / "fixtures" / "formats" / "release-0.1"
VERDICTS, ANSWERS = (
    [json.loads(line) for line in (RELEASE / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
    for name in ("verdicts", "answers")
)
FAILING = [verdict for verdict in VERDICTS if verdict["failures"]]


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def key_paths(answer, prefix=""):
    if isinstance(answer, list):
        return {path for item in answer for path in key_paths(item, prefix)}
    if isinstance(answer, dict):
        return {path for key, value in answer.items() for path in key_paths(value, f"{prefix}/{key}")} | {
            prefix
        }
    return {prefix}


def facts(failure):
    return [failure[key] for key in ("function", "pass", "kind", "id", "line", "location", "expected")]


def place(site):
    return f"line {site['line']}" if site["line"] else rf"(:|nstruction ){site['id']}\b"


@pytest.mark.parametrize("then", VERDICTS, ids=lambda verdict: verdict["file"])
def test_a_file_keeps_its_verdict(then):
    now = ra_engine.check(RELEASE / then["file"]).as_json()
    assert now["verdict"] == then["verdict"]
    assert list(map(facts, now["failures"])) == list(map(facts, then["failures"]))
    assert key_paths(then) <= key_paths(now)


@pytest.mark.parametrize("then", FAILING, ids=lambda verdict: verdict["file"])
def test_why_tells_the_stored_failure_with_its_cause_and_its_first_pass(then):
    failure = then["failures"][-1]
    with open_debugger(str(RELEASE / then["file"])) as debugger:
        answer = ask(debugger, f"goto :{failure['id']}", "why")
    assert answer.startswith("✗")
    assert failure["cause"] is None or re.search(place(failure["cause"]), answer)
    assert (failure["expected"] or "") in answer
    assert any(f"first fails in pass {other['pass']}" in answer for other in then["failures"])


@pytest.mark.parametrize("dump", sorted(RELEASE.glob("*.ra.xz")), ids=lambda path: path.name)
def test_a_trace_opens_whole(dump, capsys):
    main(["dump", str(dump)])
    from_text = capsys.readouterr().out
    main(["dump", str(RELEASE / dump.name.replace(".ra.xz", ".trace"))])
    assert capsys.readouterr().out == from_text
    assert from_text.count("\npass ") > 1


@pytest.mark.parametrize(
    ("session", "said"),
    [("bisect", "%t#1@slot0 = spill %t"), ("diff", "writes slot1 → slot0"), ("diff", "has two slots")],
)
def test_a_session_replays_and_loses_nothing(session, said, capsys):
    assert main(["replay", str(RELEASE / f"{session}.session"), "--batch"]) == 0
    transcript = capsys.readouterr().out
    assert said in transcript
    assert "of the session" not in transcript
    assert "has changed" not in transcript


@pytest.mark.parametrize("then", ANSWERS, ids=lambda answer: answer["command"].split()[0])
def test_a_command_keeps_its_exit_code_and_its_keys(then, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(RELEASE)
    words = [str(tmp_path / "small.ra") if word == "SMALL" else word for word in then["command"].split()]
    assert main([*words, "--json"]) == then["exit"]
    assert key_paths(then["answer"]) <= key_paths(json.loads(capsys.readouterr().out))


def test_the_public_names_stay():
    assert all(map(callable, (ra_engine.Recorder, ra_engine.assert_clean, ra_engine.check)))
    with pytest.raises(ra_engine.InputError):
        ra_engine.check(RELEASE / "README.md")


def test_the_recorder_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorder = runpy.run_path(str(RELEASE / "example-recorder.py.txt"))["recorder"]
    assert recorder.report.verdict == ra_engine.check("run.trace").verdict == "clean"


def test_the_linear_scan_example_still_finds_its_bug(tmp_path):
    command = [sys.executable, RELEASE / "linear_scan.py.txt", tmp_path / "scan.trace"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "mul at loop:4 expects %step in r1" in done.stdout, done.stderr


def test_the_example_pass_runs():
    function = parse_function(
        "target plain\nfunction f\nb0:\n %a@r0 = input\n %a@r0 = copy %a@r0\n ret %a@r0"
    )
    [before] = function.snapshots
    drop_idle_copies = runpy.run_path(str(RELEASE / "example-pass.py.txt"))["drop_idle_copies"]
    after = drop_idle_copies(before, Context(before, function.target))
    assert [instruction.opcode for instruction in after.instructions()] == ["input", "ret"]


def test_the_example_pane_runs():
    sizes_pane = runpy.run_path(str(RELEASE / "example-pane.py.txt"))["sizes_pane"]
    with open_debugger(str(RELEASE / "clean.trace")) as debugger:
        assert list(sizes_pane(debugger).lines()) == ["neighbour: 21"]
