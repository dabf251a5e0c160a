import pytest

from tests.benchmarks import fuzz

CASES = {"trace": 60, "ra": 100}


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_mutated_input_is_read_or_refused_but_never_crashes(target, tmp_path):
    read = [fuzz.exercise(fuzz.write_case(target, seed, tmp_path)) for seed in range(CASES.get(target, 10))]
    assert any(read)
