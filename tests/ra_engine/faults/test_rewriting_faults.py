import os
import subprocess
import sys
from pathlib import Path

from ra_engine.ir.text.parse import parse_function
from ra_engine.oracle.interpreter import disagreement
from ra_engine.pipeline import Options, allocate
from tests.validating import explained_verdicts

PROGRAMS = Path(__file__).parents[3] / "traces" / "faults"


def run(name, **options):
    return allocate(parse_function((PROGRAMS / f"{name}.ra").read_text()), Options(**options))


def first_failure(function):
    verdicts = zip(function.snapshots, explained_verdicts(function), strict=True)
    return next(((snapshot.name, v.failures[0].kind) for snapshot, v in verdicts if v.failures), None)


def test_chasing_a_mutable_index_runs_out_of_registers_in_color():
    assert first_failure(run("chase-non-ssa")) is None
    assert first_failure(run("chase-non-ssa", fault="chase-non-ssa")) == ("color", "out-of-registers")


def test_the_trigger_of_chasing_is_the_fold():
    decisions = run("chase-non-ssa", fault="chase-non-ssa").snapshots[1].decisions
    (fold,) = [decision for decision in decisions if "%i << 2" in decision.text]
    assert fold.kind == "fold"
    at, before = (run("chase-non-ssa", fault="chase-non-ssa", max_decisions=fold.number - n) for n in (0, 1))
    assert first_failure(at) == ("color", "out-of-registers")
    assert first_failure(before) is None


FRAMES = """
import sys
from ra_engine.ir.text.parse import parse_function
from ra_engine.pipeline import Options, allocate
for fault in (None, "unordered-variables"):
    function = allocate(parse_function(open(sys.argv[1]).read()), Options(fault=fault))
    print(*(variable.name for variable in function.snapshots[2].tables.frame))
"""


def frames(hash_seed):
    command = [sys.executable, "-c", FRAMES, PROGRAMS / "unordered-variables.ra"]
    environment = {**os.environ, "PYTHONHASHSEED": str(hash_seed)}
    return subprocess.check_output(command, env=environment, text=True).splitlines()


def test_only_with_the_fault_does_the_frame_depend_on_the_hash_seed():
    ordered, unordered = zip(*map(frames, (1, 2, 3)), strict=True)
    assert set(ordered) == {"red green blue alpha depth stencil"}
    assert len(set(unordered)) > 1
    assert first_failure(run("unordered-variables", fault="unordered-variables")) is None


def test_the_interpreter_sees_a_fold_past_a_change_of_the_index():
    program = parse_function("""
        target loadstore
        function f
        b0:
          mutable %i:r*2 = input
          %p:r*2 = shl %i, 2
          %i = add %i, 1
          store %p, 0
    """)
    right, wrong = (allocate(program, Options(fault=fault)).snapshots for fault in (None, "chase-non-ssa"))
    assert disagreement(program.target, right[0], right[1]) is None
    assert disagreement(program.target, wrong[0], wrong[1]) is not None
