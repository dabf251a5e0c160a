import lzma
import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

from ra_engine import pipeline
from ra_engine.faults.registry import FAULTS
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_function, parse_ra
from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import fewest_registers, generate
from ra_engine.passes.joins import Joins
from ra_engine.pipeline import VERSION, Options, allocate
from radbg.bisect import trigger
from radbg.bisect.bisection import bisect_file, bisect_run
from radbg.bisect.passes import first_failing_pass
from radbg.bisect.report import bisection_json, bisection_lines
from tests.debugging import ask, debugging

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests" / "fixtures"
TRIGGERS = {
    "pairwise-affinities": "affinity",
    "shared-slot": "affinity",
    "dropped-store": "affinity",
    "eager-coalesce": "coalesce",
    "chase-non-ssa": "fold",
}
DAMAGE = {
    "assign-slots": "slot",
    "spill": "spill",
    "spill-code": "spill",
    "coalesce": "coalesce",
    "color": "color",
    "lower-copies": "lower",
}


def program_of(fault):
    return parse_function((ROOT / "traces" / "faults" / f"{fault}.ra").read_text())


def engine_run(program, **options):
    return Run(
        "engine", [allocate(program, Options(**options))], None, Options(**options).to_strings(), VERSION
    )


def text_of(result):
    return "\n".join(bisection_lines(result))


@pytest.mark.parametrize("fault", [name for name, fault in FAULTS.items() if fault.first_fails_in])
def test_each_fault_gets_its_pass_its_cause_and_its_decision(fault):
    answer = bisection_json(bisect_run(engine_run(program_of(fault), fault=fault)))
    assert answer["pass"] == FAULTS[fault].first_fails_in
    assert answer["cause"]["instruction"]
    if fault != "chase-non-ssa":
        assert answer["decision"]["kind"] == DAMAGE[answer["pass"]]


@pytest.mark.parametrize(("fault", "kind"), TRIGGERS.items())
def test_the_run_with_the_trigger_fails_and_the_one_before_is_clean(fault, kind):
    program = program_of(fault)
    result = bisect_run(engine_run(program, fault=fault))
    decision = result.search.trigger
    assert decision.kind == kind
    assert first_failing_pass(allocate(program, Options(fault=fault, max_decisions=decision.number)))
    assert not first_failing_pass(allocate(program, Options(fault=fault, max_decisions=decision.number - 1)))
    assert f"reason: {decision.reason}" in text_of(result)
    assert "introduced:" in text_of(result)


def test_a_failure_without_any_decision_blames_the_pass():
    result = bisect_run(engine_run(program_of("lost-swap"), fault="lost-swap"))
    assert result.search.trigger is None
    assert "pass lower-copies itself is at fault" in text_of(result)


def test_a_bug_that_is_no_known_fault_is_traced_to_its_decision(monkeypatch):
    program = parse_function("""
        target plain
        function pairs
        b0:
          %a, %x, %y, %z = input ; effect
          %harmless:r*2 = collect %a, 0
          emit %harmless
          %xy:r*2 = collect %x, %y
          %xz:r*2 = collect %x, %z
          emit %xy, %xz
    """)
    assert not first_failing_pass(allocate(program, Options()))
    monkeypatch.setattr(Joins, "interference", lambda *_, **__: None)
    result = bisect_run(engine_run(program))
    assert result.failing.snapshot.name == "coalesce"
    assert "xz" in result.search.trigger.values
    assert "xz" in result.decision.values


def patch_pass_to_fail_at(monkeypatch, limits):
    """Twenty optimizing decisions come first, and the pass breaks if it may take one of so many."""
    real = pipeline.constraints

    def constraints(snapshot, context):
        taken = 0
        for _ in range(20):
            taken += context.may_optimize()
            context.decide("gamble", "take a chance")
        if taken in limits:
            raise ValueError("unlucky")
        return real(snapshot, context)

    monkeypatch.setattr(pipeline, "constraints", constraints)


@pytest.mark.parametrize("limits", [{3, 4, 11, 20}, {1, 20}, {20}, {10, 12, 14, 16, 18, 20}])
def test_the_search_ends_on_a_true_boundary_where_there_are_several(monkeypatch, limits):
    patch_pass_to_fail_at(monkeypatch, limits)
    number = bisect_run(engine_run(program_of("lost-swap"))).search.trigger.number
    assert number in limits
    assert number - 1 not in limits


def test_a_recorded_limit_is_not_exceeded(monkeypatch):
    patch_pass_to_fail_at(monkeypatch, {5, 6})
    assert bisect_run(engine_run(program_of("lost-swap"), max_decisions=6)).search.trigger.number == 5


def test_the_engine_runs_at_most_three_times_more_than_the_logarithm(monkeypatch):
    program = generate(shipped_target("plain"), 100, seed=1)
    run = engine_run(program, fault="dropped-store", registers=fewest_registers(program))
    calls, real = [], trigger.rerun
    monkeypatch.setattr(trigger, "rerun", lambda *arguments: calls.append(1) or real(*arguments))
    search = bisect_run(run).search
    decisions = sum(len(snapshot.decisions or ()) for snapshot in run.functions[0].snapshots)
    assert search.trigger
    assert search.runs == len(calls) <= math.log2(decisions) + 3


def test_a_failure_that_the_engine_no_longer_has_is_said_not_to_repeat():
    run = replace(engine_run(program_of("shared-slot"), fault="shared-slot"), options={})
    result = bisect_run(run)
    assert result.decision.kind == "slot"
    assert "does not repeat the failure" in text_of(result)


@pytest.mark.parametrize(
    ("result", "first", "second", "blamed"),
    [
        ("%y@r2 = call ; effect", "y", "x", 2),
        ("%y@r2 = call ; effect", "x", "y", 2),
        ("%y@r3 = call ; effect clobbers(r2)", "x", "y", 1),
    ],
)
def test_bisect_and_why_blame_the_later_of_two_colliding_values_or_a_clobbers_victim(
    tmp_path, result, first, second, blamed
):
    text = f"""
        function f
        pass input
        b0:
          0: %x = load ; effect
          1: %y = call ; effect
          2: store %x
        pass color reference input decisions
        b0:
          0: %x@r2 = load ; effect
          3: %x@r3 = copy %x@r2
          1: {result}
          2: store %x@r2
          . decision {{"number":1,"kind":"color","text":"place %{first}","values":["{first}"]}}
          . decision {{"number":2,"kind":"color","text":"place %{second}","values":["{second}"]}}
    """
    with debugging(tmp_path, text) as debugger:
        assert re.findall(r"decision +(\d)", ask(debugger, "continue", "why")) == [str(blamed)]
        assert re.findall(r"decision +(\d)", ask(debugger, "bisect")) == [str(blamed)]


def test_the_real_miscompile_is_there_after_spilling():
    log = FIXTURES / "aco" / "real_reload_before_spill.reduce_loop.mesa25.vega10.w64.log.xz"
    answer = bisection_json(bisect_file(str(log)))
    assert (answer["pass"], answer["cause"]["line"], answer["trigger"]) == ("After Spilling", 1172, None)


@pytest.mark.parametrize(
    ("log", "line"), [("nv50/bad-join.tiny_swap.nvc0", 502), ("nv50/missed-interference.tiny_if.nva3", 492)]
)
def test_a_decision_that_the_log_prints_is_named_with_its_line(log, line):
    assert bisect_file(str(FIXTURES / f"{log}.log.xz")).decision.line == line


@pytest.mark.parametrize(
    ("broken", "twin", "line"),
    [
        ("def_on_live_subdword", "half16.mesa25.vega10.w64", 737),
        ("phi_operands_swapped", "two_legs.mesa22.gfx1100.w64", 339),
        ("reload_wrong_slot", "spill_sgpr_small.mesa25.vega10.w64", 929),
    ],
)
def test_a_renumbered_and_shifted_twin_leads_to_the_edited_line(tmp_path, broken, twin, line):
    text = lzma.decompress((FIXTURES / "aco" / f"{twin}.log.xz").read_bytes()).decode()
    renumbered = re.sub(r"%([1-9]\d*)", lambda found: f"%{5000 - int(found[1])}", text)
    (tmp_path / "good.log").write_text("other output\n" * 9 + renumbered)
    answer = bisection_json(
        bisect_file(str(FIXTURES / "aco" / f"{broken}.{twin}.log.xz"), str(tmp_path / "good.log"))
    )
    assert answer["cause"]["line"] == line
    assert answer["difference"]["was"]["line"] == line + 9


def test_a_good_run_shows_the_copy_that_is_gone_and_not_what_else_differs():
    text = """
        target plain
        function f
        pass input
        b0:
          0: %other = load ; effect
          1: %x = load ; effect
          2: store %other
          3: store %x
        pass allocate reference input
        b0:
          0: %other@{other} = load ; effect
          1: %x@r0 = load ; effect
          {copy}
          2: store %other@{other}
          3: store %x@r1
    """
    good = parse_ra(text.format(other="r5", copy="4: %x@r1 = copy %x@r0"))
    result = bisect_run(parse_ra(text.format(other="r6", copy="")), good)
    difference = result.good.difference
    assert "It belongs before line 15." in text_of(result)
    assert bisection_json(result)["cause"]["line"] == 15
    assert (difference.left.text, difference.right) == ("%x@r1 = copy %x@r0", None)
