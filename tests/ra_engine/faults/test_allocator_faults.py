from pathlib import Path

import pytest

from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.ir.text.parse import parse_function
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import open_run
from tests.engine_checks import decisions, first_failure, problem_of

ROOT = Path(__file__).parents[3]
FIRST_FAILS_IN = {
    "pairwise-affinities": "assign-slots",
    "shared-slot": "assign-slots",
    "dropped-store": "assign-slots",
    "missing-coupling": "spill",
    "stale-merged-defs": "spill-code",
    "eager-coalesce": "coalesce",
    "logical-liveness": "color",
    "half-overlap": "color",
    "lost-swap": "lower-copies",
}
TRIGGERS = {
    "pairwise-affinities": "affinity",
    "shared-slot": "affinity",
    "dropped-store": "affinity",
    "eager-coalesce": "coalesce",
}


def program_of(fault):
    return parse_function((ROOT / "traces" / "faults" / f"{fault}.ra").read_text())


@pytest.mark.parametrize(("fault", "where"), FIRST_FAILS_IN.items())
def test_a_faults_program_is_clean_without_it_and_fails_with_it_in_its_pass(fault, where):
    assert problem_of(allocate(program_of(fault), Options())) is None
    name, failure = first_failure(allocate(program_of(fault), Options(fault=fault)))
    assert name == where
    assert failure.kind != "crash"


@pytest.mark.parametrize(("fault", "kind"), TRIGGERS.items())
def test_one_optimizing_decision_triggers_the_fault(fault, kind):
    program = program_of(fault)
    made = decisions(allocate(program, Options(fault=fault)))
    limits = range(len(made) + 1)
    trigger = next(n for n in limits if first_failure(allocate(program, Options({}, fault, n))))
    assert trigger > 0
    assert made[trigger - 1].kind == kind


@pytest.mark.parametrize("fault", ["pairwise-affinities", "shared-slot", "dropped-store", "missing-coupling"])
def test_the_spill_faults_show_on_a_real_shader_with_few_registers(fault):
    with open_run(ROOT / "tests/fixtures/aco/discard.mesa25.navi21.w32.log.xz", recover_tables=False) as run:
        program = allocator_input(next(iter(run.functions)))
    registers = {"v": 7, "s": 14}
    assert problem_of(allocate(program, Options(registers))) is None
    assert first_failure(allocate(program, Options(registers, fault)))[0] == FIRST_FAILS_IN[fault]
