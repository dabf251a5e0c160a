from dataclasses import replace
from pathlib import Path

import pytest

from ra_engine.checking import check
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import fewest_registers, generate
from ra_engine.pipeline import VERSION, Options, allocate
from radbg.bisect.passes import first_failing_pass
from radbg.reduce.reduction import Reduction

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests" / "fixtures"


def reduction_of(program, options, output, recorded=None):
    function = allocate(program, options)
    run = Run("engine", [function], None, options.to_strings() if recorded is None else recorded, VERSION)
    return Reduction(run, first_failing_pass(function), str(output))


def program_of(fault):
    return parse_function((ROOT / "traces" / "faults" / f"{fault}.ra").read_text())


def symptom(program, options):
    failing = first_failing_pass(allocate(program, options))
    return failing and (failing.snapshot.name, failing.checked.failures[0].kind)


def test_a_generated_program_shrinks_to_a_few_lines_that_fail_alike(tmp_path):
    program = generate(shipped_target("plain"), 60, seed=1)
    options = Options(fewest_registers(program), "missing-coupling")
    reduction = reduction_of(program, options, tmp_path / "small.ra")
    reduction.shrink()
    small = parse_function((tmp_path / "small.ra").read_text())
    assert len(list(small.snapshots[0].instructions())) == reduction.status.after <= 10
    assert symptom(small, options) == symptom(program, options)
    assert symptom(small, replace(options, fault=None)) is None


@pytest.mark.parametrize("fault", ["chase-non-ssa", "logical-liveness", "pairwise-affinities"])
def test_the_reduced_program_still_needs_the_bug(tmp_path, fault):
    reduction = reduction_of(program_of(fault), Options(fault=fault), tmp_path / "small.ra")
    reduction.shrink()
    small = parse_function((tmp_path / "small.ra").read_text())
    assert reduction.status.after < reduction.status.before
    assert symptom(small, Options(fault=fault)) == symptom(program_of(fault), Options(fault=fault))
    assert symptom(small, Options()) is None


def test_an_interrupt_leaves_the_best_so_far(tmp_path):
    options = Options(fault="shared-slot")
    reduction = reduction_of(program_of("shared-slot"), options, tmp_path / "small.ra")

    def interrupt(status):
        if status.after < status.before:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reduction.shrink(interrupt)
    small = parse_function((tmp_path / "small.ra").read_text())
    assert len(list(small.snapshots[0].instructions())) == reduction.status.after < reduction.status.before
    assert symptom(small, options)[0] == "assign-slots"


@pytest.mark.parametrize("fault", ["shared-slot", "stale-merged-defs"])
def test_a_run_that_cannot_be_repeated_has_its_recorded_code_cut_down(tmp_path, fault):
    reduction = reduction_of(program_of(fault), Options(fault=fault), tmp_path / "small.ra", recorded={})
    reduction.shrink()
    assert "does not repeat the failure" in next(reduction.lines())
    assert reduction.status.after < reduction.status.before
    assert (
        check(tmp_path / "small.ra").findings[0].first_pass
        == symptom(program_of(fault), Options(fault=fault))[0]
    )


@pytest.mark.parametrize(
    "log",
    [
        "aco/linear_clobber_sgpr.leg_scalars.mesa22.polaris10.w64",
        "aco/phi_def_on_live.two_legs.mesa25.vega10.w64",
        "aco/real_reload_before_spill.reduce_loop.mesa25.vega10.w64",
        "aco/slot_shared.spill_sgpr_small.mesa25.gfx1100.w64",
        "aco/tied_operand.saxpy.mesa25.gfx1100.w64",
        "ir3/slot-shared.tiny_spill.a630.spillall",
        "llvm/reload_wrong_slot.tinyspill.llvm22.x86_64",
        "nv50/bad-join.tiny_swap.nvc0",
    ],
)
def test_a_log_keeps_its_failing_read_its_cause_and_the_right_definition(tmp_path, log):
    def facts(finding):
        failure = finding.failure
        lines = failure.site.line, failure.cause.line
        return finding.first_pass, failure.kind, lines, *finding.description[2:4], failure.involved[:1]

    path = FIXTURES / f"{log}.log.xz"
    reduction = Reduction.of_file(str(path), str(tmp_path / "small.ra"))
    reduction.shrink()
    kept, all_found = (
        [facts(finding) for finding in check(file).findings] for file in (tmp_path / "small.ra", path)
    )
    assert reduction.status.after <= 12
    assert all_found[0] in kept
    assert {fact[2][0] for fact in kept} <= {fact[2][0] for fact in all_found}


def test_a_late_store_keeps_the_definition_of_what_it_stores(tmp_path):
    log = FIXTURES / "aco" / "real_reload_before_spill.reduce_loop.mesa25.vega10.w64.log.xz"
    Reduction.of_file(str(log), str(tmp_path / "small.ra")).shrink()
    code = parse_function((tmp_path / "small.ra").read_text()).snapshots[-1].instructions()
    assert {"306", "60"} <= {
        result.value.name for instruction in code for result in instruction.defs if result.value
    }
