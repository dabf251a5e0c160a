import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ra_engine import InputError, Recorder, assert_clean, check
from ra_engine.sources import open_trace

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "traces/linear_scan.py"
PAGE = (ROOT / "docs/guide/own-allocator.md").read_text(encoding="utf-8")


def record_input(recorder, name="f"):
    recorder.begin_function(name)
    recorder.begin_pass("input")
    recorder.block("b0")
    recorder.instruction("input", ["%a", "%b"])
    recorder.instruction("ret", uses=["%a", 4])


def test_the_worked_example_fails_as_its_page_says(tmp_path):
    recorder = (example := runpy.run_path(EXAMPLE))["allocate"](example["PROGRAM"], tmp_path / "scan.trace")
    with pytest.raises(AssertionError, match="expects %step in r1"):
        assert_clean(recorder)
    assert check(tmp_path / "scan.trace").as_json() == recorder.report.as_json()
    assert recorder.report.as_json()["failures"][0]["message"] in PAGE
    with open_trace(tmp_path / "scan.trace") as trace:
        decisions = trace.function(0).snapshot(-1).decisions
        assert decisions[decisions.by_value.get("step")[0]].reason == "it is free from 1 to 4"


def record_program(recorder, places=("", "", "")):
    a, b, c = (name + place for name, place in zip(("%a", "%b", "%c"), places, strict=True))
    recorder.block("b0")
    recorder.instruction("input", [a])
    recorder.instruction("neg", [b], [a])
    recorder.instruction("not", [c], [b])
    recorder.instruction("ret", uses=[a, c])


def recorded(record, path=None):
    with Recorder("plain", path) as recorder:
        recorder.begin_function("f")
        recorder.begin_pass("input")
        record_program(recorder)
        recorder.begin_pass("plan")
        record_program(recorder)
        record(recorder)
        recorder.begin_pass("assign")
        record_program(recorder, ("@r0", "@r1", "@r1"))
    return [(failure["pass"], failure["kind"]) for failure in recorder.report.as_json()["failures"]]


def test_a_recorded_run_fills_every_table(tmp_path):
    def record(recorder):
        recorder.interval("%a", [(0, 3)])
        recorder.merge("%b", ["%c"])
        recorder.affinity({"%a": "slot0", "%b": None}, [("%a", "%b", "b0")])

    assert recorded(record, tmp_path / "t.trace") == []
    with open_trace(tmp_path / "t.trace") as trace:
        plan = trace.function(0).snapshot(1)
        assert plan.intervals[0].ranges == ((0, 3),)
        assert (plan.merged[0].own, plan.merged[0].members[0].definitions) == ((1,), (2,))
        assert plan.affinities[0].links[0].block == "b0"


@pytest.mark.parametrize(
    ("record", "kind"),
    [
        (lambda recorder: recorder.interval("%a", [(0, 1)]), "short-interval"),
        (lambda recorder: recorder.merge("%a", {"%b": 0}), "wrong-value"),
        (lambda recorder: recorder.affinity({"%a": "slot0", "%b": "slot1"}), "split-affinity"),
        (lambda recorder: recorder.out_of_registers("None is free.", instruction=2), "out-of-registers"),
    ],
)
def test_a_wrong_table_fails_in_the_pass_that_recorded_it(record, kind):
    assert recorded(record) == [("plan", kind)]


@pytest.mark.parametrize(
    "record",
    [
        lambda recorder: recorder.interval("%a", (0, 1)),
        lambda recorder: recorder.merge("%a", "%b"),
        lambda recorder: (recorder.merge("%a", ["%b"]), recorder.merge("%b", ["%c"])),
        lambda recorder: recorder.affinity(["%a", "%b"]),
        lambda recorder: recorder.affinity({"%a": "nowhere"}),
    ],
)
def test_a_table_that_is_not_well_formed_is_refused(record):
    with pytest.raises(InputError):
        recorded(record)


def test_the_pages_fix_cures_the_worked_example(tmp_path):
    old, new = re.search(r"```diff\n-(.*)\n\+(.*)\n", PAGE).groups()
    (tmp_path / "fixed.py").write_text(EXAMPLE.read_text().replace(old, new))
    example = runpy.run_path(tmp_path / "fixed.py")
    recorder = example["allocate"](example["PROGRAM"])
    assert_clean(recorder)
    assert recorder.report.as_json()["uses"] == {"checked": 11, "written_only": 0, "unchecked": 0}


def test_the_pages_first_samples_run_and_are_clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    Path("run.ra").write_text(re.search(r"```ra\n(.*?)```", PAGE, re.DOTALL)[1])
    assert (
        check("run.ra").as_json()["uses"]
        == check("run.trace").as_json()["uses"]
        == {"checked": 4, "written_only": 0, "unchecked": 0}
    )
    assert_clean("run.ra")


def test_an_allocator_that_raises_leaves_a_trace_that_ends_in_its_crash(tmp_path):
    with pytest.raises(KeyError), Recorder("plain", tmp_path / "t") as recorder:
        record_input(recorder)
        recorder.begin_pass("color")
        recorder.block("b0")
        raise KeyError("r9")
    [failure] = check(tmp_path / "t").as_json()["failures"]
    assert (failure["pass"], failure["kind"]) == ("color", "crash") and "KeyError: 'r9'" in failure["message"]
    assert "(test_recorder.py:" in failure["message"]


def test_an_allocator_that_is_killed_leaves_the_old_trace_and_its_whole_passes(tmp_path):
    (tmp_path / "t").write_text("old")
    script = """import os, ra_engine
with ra_engine.Recorder("plain", "t") as recorder:
    recorder.begin_function("f"); recorder.begin_pass("input"); recorder.block("b0")
    recorder.begin_pass("next")
    os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    assert (tmp_path / "t").read_text() == "old"
    with pytest.raises(AssertionError, match=r"(?s)1 pass.*cut short"):
        assert_clean(next(tmp_path.glob("t.*.partial")))


def test_a_pass_that_names_itself_may_rewrite_the_program():
    with Recorder("plain") as recorder:
        for name, reference in (("rewritten", "fold"), ("broken", None)):
            record_input(recorder, name)
            recorder.begin_pass("fold", reference=reference)
            recorder.block("b0")
            recorder.instruction("exit", text="exit [0]")
    assert {failure["function"] for failure in recorder.report.as_json()["failures"]} == {"broken"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda recorder: recorder.instruction("add", ["x"]),
            "pass input: expected an operand.*in `x = add`",
        ),
        (lambda recorder: recorder.instruction("add", "%x"), "lists of operands"),
        (lambda recorder: recorder.block("b1", ["nowhere"]), "there is no such block"),
        (lambda recorder: recorder.begin_pass("input"), "already has a pass"),
        (lambda recorder: recorder.begin_function("g"), "call begin_pass"),
        (assert_clean, "not finished"),
    ],
)
def test_a_mistake_in_the_calls_is_named_and_leaves_no_trace(mistake, message, tmp_path):
    with pytest.raises(InputError, match=message), Recorder("plain", tmp_path / "t") as recorder:
        record_input(recorder)
        mistake(recorder)
    assert not list(tmp_path.iterdir())


def test_a_clobber_that_only_the_input_states_is_checked():
    with Recorder("plain") as recorder:
        recorder.begin_function("f")
        for name, value, properties in ("input", "%a", "clobbers(r0)"), ("allocate", "%a@r0", ""):
            recorder.begin_pass(name)
            recorder.block("b0")
            recorder.instruction("input", [value])
            recorder.instruction("call", properties=properties)
            recorder.instruction("ret", uses=[value])
    assert recorder.report.verdict == "fails"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda recorder: recorder.block(1), "name is a string"),
        (lambda recorder: recorder.block("b1", "b0"), "list of blocks"),
        (lambda recorder: recorder.instruction("nop", None), "lists of operands"),
        (lambda recorder: recorder.instruction("nop", [None]), "expected an operand"),
        (lambda recorder: recorder.instruction("nop", id="a"), "an id is an integer"),
        (lambda recorder: recorder.instruction("nop", properties=["effect"]), "one string"),
        (lambda recorder: (recorder.begin_pass("p"), recorder.instruction("nop")), "call block first"),
        (lambda recorder: recorder.decision("a", "b", values="%ab"), "list of names"),
        (lambda recorder: recorder.decision("a", "b", alternatives=["r1"]), "are strings"),
        (lambda recorder: recorder.decision("a", "b", instructions=["1"]), "integer ids"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    def record():
        with Recorder("plain") as recorder:
            record_input(recorder)
            call(recorder)

    with pytest.raises(InputError, match=message):
        record()
