"""`radbg spills`, and `bisect --max-cost`. The guide's examples show their text."""

import json
import lzma
import shutil
from pathlib import Path

import pytest

from radbg.cli.main import main

VERSIONS = Path(__file__).parents[3] / "traces" / "spills"
FIXTURES = Path(__file__).parents[2] / "fixtures"
CALM, CALLING = VERSIONS / "2", VERSIONS / "3"


def radbg(capsys, *words):
    code = main(list(map(str, words)))
    printed = capsys.readouterr()
    return code, printed.out + printed.err


def test_json_gives_each_loop_its_line_and_each_value_its_reason(capsys):
    code, text = radbg(capsys, "spills", CALLING, "--json")
    found = json.loads(text)
    [function] = found["functions"]
    [loop] = function["loops"]
    assert (code, found["cost"], function["spills"], function["reloads"]) == (0, 31.875, 3, 3)
    assert (loop["source"], loop["depth"], loop["cost"]) == ({"file": "meter.c", "line": 5}, 1, 30)
    assert {(value["variable"], value["reason"]) for value in loop["values"]} == {
        (name, "call") for name in ("in", "out", "n")
    }


def test_a_trace_gives_what_its_log_gives(capsys, tmp_path):
    radbg(capsys, "import", CALLING / "meter.log.xz", "-o", tmp_path / "m.trace")
    assert radbg(capsys, "spills", tmp_path / "m.trace") == radbg(capsys, "spills", CALLING)


def test_a_shader_is_ranked_without_source_terms(capsys):
    code, text = radbg(capsys, "spills", FIXTURES / "aco" / "spill_sgpr_small.mesa25.vega10.w64.log.xz")
    assert code == 0
    assert "loop BB1: cost 130 (13 reloads" in text and "would fill 118 registers" in text


@pytest.mark.parametrize(
    ("new", "old", "options", "code"),
    [
        (CALLING, CALM, [], 1),
        (CALM, CALLING, [], 0),
        (CALLING, CALLING, [], 0),
        (VERSIONS, CALLING, ["--tolerance", "1"], 0),
    ],
)
def test_only_a_cost_that_grew_fails(capsys, new, old, options, code):
    assert radbg(capsys, "spills", new, "--baseline", old, *options)[0] == code


def test_the_tolerance_is_a_percentage(capsys):
    twice = ["spills", CALLING, CALLING / "meter.log.xz", "--baseline", CALLING, "--tolerance"]
    assert [radbg(capsys, *twice, percent)[0] for percent in (99, 100)] == [1, 0]


def test_a_loop_whose_line_has_moved_is_the_same_loop(capsys, tmp_path):
    text = lzma.decompress((CALLING / "meter.log.xz").read_bytes()).decode()
    (tmp_path / "moved.log").write_text(text.replace("meter.c:", "meter.c:10"), encoding="utf-8")
    code, text = radbg(capsys, "spills", tmp_path / "moved.log", "--baseline", CALLING, "--json")
    assert (code, json.loads(text)["changes"]) == (0, [])


def test_a_baseline_that_lacks_a_file_gives_no_verdict(capsys, tmp_path):
    shutil.copytree(CALM, tmp_path / "old")
    (tmp_path / "old" / "lost.log").write_text("", encoding="utf-8")
    code, text = radbg(capsys, "spills", CALLING, "--baseline", tmp_path / "old")
    assert code == 125 and "lost.log" in text


def test_bisect_finds_the_step_whose_cost_is_over(capsys):
    knob = ["--run", f"cat {VERSIONS}/{{n}}/meter.log.xz", "--range", "1", "3", "--json"]
    found = json.loads(radbg(capsys, "bisect", *knob, "--max-cost", "10")[1])
    assert found["boundary"] == {"clean": 2, "fails": 3, "skipped": []}
    assert found["comparison"]["changes"][0]["source"]["line"] == 5
    found = json.loads(radbg(capsys, "bisect", *knob, "--max-cost", "31.875")[1])
    assert (found["boundary"]["fails"], found["comparison"]) == (None, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["spills", CALM, "--tolerance", "5"], "goes with --baseline"),
        (["spills", CALM / "meter.c"], "meter.c"),
        (["spills", CALM, "--baseline", "missing"], "No such file"),
        (["bisect", CALM, "--max-cost", "5"], "goes with --run"),
    ],
)
def test_bad_usage_is_named(capsys, words, message):
    code, text = radbg(capsys, *words)
    assert code == 2 and message in text
