import json
import os
import subprocess
import sys
from pathlib import Path

from ra_engine.sources import open_run
from radbg.cli.main import main

ROOT = Path(__file__).parents[3]
ACO = ROOT / "tests" / "fixtures" / "aco"
GOOD = str(ACO / "half16.mesa25.vega10.w64.log.xz")
BAD = str(ACO / "def_on_live_subdword.half16.mesa25.vega10.w64.log.xz")
MISCOMPILE = str(ACO / "real_reload_before_spill.reduce_loop.mesa25.vega10.w64.log.xz")


def diff(capsys, *words):
    capsys.readouterr()
    code = main(["diff", *words, "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_a_run_is_the_same_as_itself(capsys):
    code, answer = diff(capsys, BAD, BAD)
    assert (code, answer["same"], answer["first"], answer["fixed"], answer["introduced"]) == (
        0,
        True,
        None,
        [],
        [],
    )


def test_a_fix_is_a_difference_with_the_failures_that_went(capsys):
    code, answer = diff(capsys, BAD, GOOD)
    assert (code, answer["same"], answer["introduced"]) == (1, False, [])
    assert (answer["first"]["pass"], answer["first"]["now"]["line"]) == ("After RA", 737)
    assert [failure["line"] for failure in answer["fixed"]] == [751]


def test_two_passes_of_one_run_show_which_brought_the_failure(capsys):
    assert diff(capsys, MISCOMPILE, "--passes", "0", "after spilling")[1]["introduced"]
    answer = diff(capsys, MISCOMPILE, "--passes", "After Spilling", "After RA")[1]
    assert (answer["same"], answer["fixed"], answer["introduced"]) == (False, [], [])


def test_a_compilers_run_and_the_engines_are_compared_by_their_last_passes(tmp_path, capsys):
    main(["run", MISCOMPILE, "-o", str(tmp_path / "t")])
    answer = diff(capsys, MISCOMPILE, str(tmp_path / "t"))[1]
    assert answer["first"]["pass"] == "lower-copies"
    assert {failure["kind"] for failure in answer["fixed"]} == {"unwritten-slot"}
    assert all(answer["functions"][0]["figures"]["cost"])


def test_variables_in_hash_order_show_as_the_first_whose_slot_moved(tmp_path, capsys):
    frames = []
    for seed in "12":
        program = ROOT / "traces" / "faults" / "unordered-variables.ra"
        words = ["-m", "radbg", "run", program, "--fault", "unordered-variables", "-o", tmp_path / seed]
        subprocess.run([sys.executable, *words], env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        with open_run(tmp_path / seed) as run:
            frames.append(
                sorted(
                    next(iter(run.functions)).snapshots[-1].tables.frame, key=lambda variable: variable.offset
                )
            )
    moved = next(variable.name for variable in frames[0] if variable not in frames[1])
    assert main(["diff", str(tmp_path / "1"), str(tmp_path / "2")]) == 1
    text = capsys.readouterr().out
    assert "first diverges in pass materialize-variables" in text
    assert f"variable %{moved} is the first whose slot moved" in text


def test_bad_usage_is_named(tmp_path, capsys):
    (tmp_path / "torn.ra").write_text("target plain\nfunction f\nb0:\n  %x@nowhere = load\n")
    for words, message in [
        ([GOOD], "two files"),
        ([GOOD, "--passes", "0", "color"], "has no pass 'color'; it has 0 After"),
        ([str(tmp_path / "torn.ra"), GOOD], "torn.ra:4"),
        ([GOOD, str(tmp_path / "torn.ra")], "torn.ra:4"),
    ]:
        assert main(["diff", *words]) == 2
        assert message in capsys.readouterr().err


def test_one_pass_is_compared_although_its_failure_is_blamed_on_an_earlier_one(capsys):
    traces = ROOT / "tests/fixtures/formats/release-0.1"
    commands = ["-ex", f"diff {traces / 'clean.trace'}", "-ex", "diff pass spill"]
    assert main([str(traces / "shared-slot.trace"), "--batch", *commands]) == 0
    assert "spill" in capsys.readouterr().out.rpartition("diff pass spill")[2]
