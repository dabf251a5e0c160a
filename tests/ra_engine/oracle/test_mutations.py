from tests.benchmarks.mutations import MUTATIONS, measure


def test_the_validator_accepts_the_engines_output_and_rejects_every_mutant_that_runs_wrong():
    tally = measure(range(15))
    assert tally.problems == []
    for kind in MUTATIONS:
        assert tally.wrong[kind] >= tally.made[kind] / 2 > 0, kind
