from dataclasses import replace
from pathlib import Path

import pytest

from ra_engine.analysis.cost import figures
from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.ir.errors import InputError
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.write import function_text
from ra_engine.passes.color import color
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import open_run
from tests.engine_checks import decisions, first_failure, problem_of, random_case

ROOT = Path(__file__).parents[2]
TWO_LEGS = parse_function((ROOT / "traces/faults/pairwise-affinities.ra").read_text())


def shader(name):
    with open_run(next((ROOT / "tests/fixtures/aco").glob(f"{name}.*")), recover_tables=False) as run:
        return next(iter(run.functions))


@pytest.mark.parametrize("first_seed", range(0, 60, 20))
def test_generated_programs_are_clean_at_every_pass_down_to_the_fewest_registers(first_seed):
    for seed in range(first_seed, first_seed + 20):
        assert problem_of(allocate(*random_case(seed))) is None, f"seed {seed}"


@pytest.mark.parametrize(
    "name", ["saxpy", "collatz", "swap_loop", "two_legs", "vectors", "half16", "images", "spill_sgpr_small"]
)
def test_a_real_shader_fits_its_compilers_registers_at_a_like_cost(name):
    log = shader(name)
    result = allocate(allocator_input(log), Options())
    ours, theirs = figures(result.snapshots[-1], result.target), figures(log.snapshots[-1], log.target)
    assert problem_of(result) is None
    assert ours.cost <= 1.25 * theirs.cost


@pytest.mark.parametrize("prespill", [True, False])
def test_a_write_of_the_lane_mask_keeps_its_form_when_its_source_is_spilled(prespill):
    result = allocate(allocator_input(shader("collatz")), Options({"s": 6, "v": 5}, prespill=prespill))
    assert problem_of(result) is None


def test_with_few_registers_a_real_shader_fails_a_round_spills_and_retries():
    result = allocate(allocator_input(shader("collatz")), Options({"v": 3}, prespill=False))
    names = [snapshot.name for snapshot in result.snapshots]
    assert names[names.index("color") :][:5] == [
        "color",
        "spill-code",
        "intervals#2",
        "coalesce#2",
        "color#2",
    ]
    assert problem_of(result) is None


def test_the_decisions_up_to_a_limit_are_those_of_the_unlimited_run():
    program, options = random_case(7)
    for function, chosen in ((TWO_LEGS, Options()), (program, replace(options, max_decisions=None))):
        unlimited = decisions(allocate(function, chosen))
        assert [decision.number for decision in unlimited] == list(range(1, len(unlimited) + 1))
        for limit in range(0, len(unlimited), 1 + len(unlimited) // 15):
            assert (
                decisions(allocate(function, replace(chosen, max_decisions=limit)))[:limit]
                == unlimited[:limit]
            )


def test_every_instruction_that_the_engine_adds_is_named_by_a_decision():
    result = allocate(TWO_LEGS, Options(max_decisions=0))
    original = {code.id for code in TWO_LEGS.snapshots[0].instructions()}
    added = {code.id for code in result.snapshots[-1].instructions()} - original
    assert added
    assert added <= {number for decision in decisions(result) for number in decision.instructions}


def test_a_run_survives_being_written_as_text():
    text = function_text(allocate(TWO_LEGS, Options(prespill=False)))
    assert function_text(parse_function(text)) == text


def test_a_pass_that_raises_is_the_last_and_fails(monkeypatch):
    monkeypatch.setattr(color, "overlap_space", lambda cls: 1 / 0)
    result = allocate(TWO_LEGS, Options())
    name, failure = first_failure(result)
    assert (name, result.snapshots[-1].name, failure.kind) == ("color", "color", "crash")
    assert "ZeroDivisionError" in failure.message


def test_running_out_of_rounds_is_a_failure(monkeypatch):
    monkeypatch.setattr("ra_engine.pipeline.MAX_ROUNDS", 1)
    name, failure = first_failure(allocate(TWO_LEGS, Options(prespill=False)))
    assert (name, failure.kind) == ("color", "out-of-registers")


def test_an_edge_that_leaves_in_the_middle_of_a_block_is_refused():
    program = parse_function("""
        target plain
        function f
        b0:
          0: call
          1: jump -> b1, pad after(0)
        b1:
          return
        pad:
          return
    """)
    with pytest.raises(InputError, match="leaves b0 in the middle"):
        allocate(program, Options())


def test_options_survive_being_strings():
    for options in (Options(), Options({"v": 8, "s": 4}, "lost-swap", 0, prespill=False)):
        assert Options.from_strings(options.to_strings()) == options
