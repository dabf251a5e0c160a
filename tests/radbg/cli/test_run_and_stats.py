import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ra_engine.faults.registry import FAULTS
from ra_engine.sources import open_run
from radbg.cli.main import main

ROOT = Path(__file__).parents[3]
SWAP = str(ROOT / "traces/faults/lost-swap.ra")
SHADER = str(ROOT / "tests/fixtures/aco/spill_sgpr_small.mesa25.vega10.w64.log.xz")


@pytest.fixture
def trace(tmp_path):
    return str(tmp_path / "run.trace")


def answer(capsys, *words):
    capsys.readouterr()
    code = main([*words, "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_a_run_with_a_fault_exits_with_1_and_its_trace_holds_the_options(capsys, trace):
    code, report = answer(
        capsys, "run", SWAP, "-o", trace, "--fault", "lost-swap", "--regs", "r=4", "--no-prespill"
    )
    assert (code, report["failures"][0]["pass"]) == (1, "lower-copies")
    with open_run(trace) as run:
        assert run.options == {"regs": "r=4", "fault": "lost-swap", "no-prespill": ""}


def test_a_trace_is_allocated_again_from_its_input(capsys, trace):
    main(["run", SWAP, "-o", trace, "--fault", "lost-swap"])
    code, report = answer(capsys, "run", trace, "-o", f"{trace}.again")
    assert (code, report["verdict"]) == (0, "clean")
    assert main(["run", trace, "-o", trace]) == 2


def test_too_few_registers_leave_a_trace_that_fails(capsys, trace):
    assert main(["run", SWAP, "-o", trace, "--regs", "r=1"]) == 1
    assert answer(capsys, "check", trace)[1]["failures"][0]["kind"] == "out-of-registers"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--regs", "r"], "as in r=8,s=4"),
        (["--regs", "q=3"], "no register file 'q'"),
        (["--fault", "typo"], "there are pairwise-affinities"),
        (["--max-decisions", "many"], "takes a number"),
    ],
)
def test_a_bad_option_is_explained_and_leaves_no_trace(capsys, trace, flags, message):
    assert main(["run", SWAP, "-o", trace, *flags]) == 2
    assert message in capsys.readouterr().err
    assert not Path(trace).exists()


def test_faults_are_listed_without_a_file(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["run", "--list-faults"])
    assert stop.value.code == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(FAULTS)


def test_stats_gives_the_same_figures_for_a_log_and_for_the_engine(capsys, trace):
    main(["run", SHADER, "-o", trace])
    (theirs,), (ours,) = (answer(capsys, "stats", file)[1]["functions"] for file in (SHADER, trace))
    assert {"name", "instructions", "registers", "copies", "spills", "reloads", "cost"} <= theirs.keys()
    assert ours.keys() == theirs.keys()
    assert min(ours["spills"], ours["reloads"], theirs["spills"], theirs["reloads"]) > 0
    assert ours["registers"]["s"] <= 106


def test_traces_are_the_same_bytes_under_any_hash_seed(tmp_path):
    program = tmp_path / "program.ra"
    main(["generate", "--instructions", "120", "--seed", "3", "--target", "amd", "-o", str(program)])
    traces = set()
    for seed in range(5):
        command = [sys.executable, "-m", "radbg", "run", program, "--regs", "v=8,s=8", "-o", tmp_path / "t"]
        subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": str(seed)}, check=True, capture_output=True
        )
        traces.add((tmp_path / "t").read_bytes())
    assert len(traces) == 1


@pytest.mark.parametrize(
    ("program", "flags", "remark"),
    [
        ("lost-swap", ["--fault", "shared-slot"], "changed nothing: this program does not provoke it"),
        ("eager-coalesce", ["--fault", "lost-swap", "--regs", "r=1"], "fails in the same way without it"),
        ("logical-liveness", ["--fault", "logical-liveness"], None),
    ],
)
def test_a_fault_that_changed_nothing_says_so(capsys, trace, program, flags, remark):
    words = ["run", str(ROOT / f"traces/faults/{program}.ra"), "-o", trace, *flags]
    main(words)
    remarks = [line for line in capsys.readouterr().out.splitlines() if line.startswith("--fault")]
    assert [remark in line for line in remarks] == ([True] if remark else [])
    assert (answer(capsys, *words)[1]["fault"]["first_changed_pass"] is None) == bool(remark)


def test_a_fault_that_changed_the_run_but_broke_nothing_says_so(capsys, trace, tmp_path):
    program = tmp_path / "unread.ra"  # %k seems dead in the first leg, but nothing takes its register
    program.write_text((ROOT / "traces/faults/logical-liveness.ra").read_text().replace("%t:s", "%t:r"))
    assert main(["run", str(program), "-o", trace, "--fault", "logical-liveness"]) == 0
    assert "changed pass intervals, but that breaks nothing" in capsys.readouterr().out
