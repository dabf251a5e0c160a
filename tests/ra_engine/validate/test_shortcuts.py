"""A verdict is the same whether or not obligations skip the blocks that cannot touch them."""

from random import Random

import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.validate import shortcuts, validator
from ra_engine.validate.validator import Validator


def program(random):
    """Values wait in registers and slots across a random graph, in which one of them may be overwritten."""
    count = 9
    edges = {at: {at + 1, random.randrange(1, count)} for at in range(count - 1)}
    edges[0] = {1}
    stray, victim = random.randrange(count + 4), random.choice(["r0", "slot0", "r1"])
    spill_in = random.choice([0, 0, 1, 2])

    def listing(is_allocated):
        a, b = ("%a@r0", "%b@r1") if is_allocated else ("%a", "%b")
        for at in range(count):
            yield f"b{at}:"
            yield from [f"{a} = one", f"{b} = two"] * (at == 0)
            if is_allocated:
                yield from ["@slot0 = spill @r1"] * (at == spill_in)
                yield from [f"@{victim} = {'spill' if victim == 'slot0' else 'copy'} @r2"] * (at == stray)
                yield from ["@r3 = reload @slot0"] * (at == count - 1)
            targets = ", ".join(f"b{target}" for target in sorted(edges.get(at, ())))
            yield f"branch -> {targets}" if targets else f"use {a}, {b.replace('r1', 'r3')}"

    return parse_function(
        "\n".join(["target plain", "function f", *listing(False), "pass p", *listing(True)])
    )


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(validator, "PAIRS_PER_INSTRUCTION", -1)
    monkeypatch.setattr(shortcuts, "_LEAST_BLOCKS", 0)


def test_shortcuts_change_no_verdict(impatient):
    skipped = failing = 0
    for seed in range(300):
        function = program(Random(seed))
        reference, snapshot = function.snapshots
        full, quick = (
            Validator(function.target).analyze(snapshot, reference, flag) for flag in (False, True)
        )
        assert quick.verdict == full.verdict
        skipped += not full.failures and not quick.obligations.at_entry["b1"]
        failing += bool(full.failures)
    assert skipped > 30 and failing > 30
