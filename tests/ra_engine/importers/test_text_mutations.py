"""A quick, seeded part of tests/benchmarks/text_mutations.py."""

from random import Random

import pytest

from tests.benchmarks.text_mutations import (
    FIXTURES,
    NOTICED,
    PROBLEMS,
    logs_in,
    measure,
    mutate,
    why_harmless,
)

# For each compiler, the longest function to take, in lines.
QUICK = {"aco": 300, "ir3": 600, "nv50": 800, "llvm": 400, "gcc": 900, "go": 400}
MUTANTS = 40


@pytest.mark.parametrize("compiler", QUICK)
def test_an_edited_log_stays_clean_only_if_the_edit_is_harmless(compiler):
    tally = measure([FIXTURES], [compiler], MUTANTS, seed=1, max_lines=QUICK[compiler])
    assert [text for text, _ in tally.those(*PROBLEMS)] == []
    assert tally.count() == MUTANTS
    assert tally.count(outcomes=NOTICED) > MUTANTS // 2


@pytest.mark.parametrize("compiler", QUICK)
def test_running_a_mutant_does_not_call_everything_harmless(compiler):
    random, logs = (
        Random(1),
        [log for log in logs_in([FIXTURES], compiler, QUICK[compiler]) if log.instructions],
    )
    mutants = filter(None, (mutate(random.choice(logs), random) for _ in range(MUTANTS)))
    reasons = [why_harmless(mutant, random) for mutant in mutants if mutant.kind in ("opcode", "immediate")]
    assert reasons.count(None) > len(reasons) // 2
