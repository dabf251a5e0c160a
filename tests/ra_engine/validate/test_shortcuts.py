"""A verdict and its repairs are as true whether or not obligations skip the blocks that cannot touch them."""

from itertools import pairwise
from random import Random

from ra_engine.explain.passes import checked_passes
from ra_engine.explain.trials import edited
from ra_engine.ir.text.parse import parse_function
from ra_engine.validate import obligations, shortcuts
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


def take_shortcuts(monkeypatch):
    monkeypatch.setattr(obligations, "_PAIRS_PER_INSTRUCTION", -1)
    monkeypatch.setattr(shortcuts, "_LEAST_BLOCKS", 0)


def analyzed(function):
    return Validator(function.target).analyze(*reversed(function.snapshots))


def test_shortcuts_change_no_verdict(monkeypatch):
    functions = [program(Random(seed)) for seed in range(300)]
    verdicts = [analyzed(function).verdict for function in functions]
    take_shortcuts(monkeypatch)
    quick = list(map(analyzed, functions))
    assert [validation.verdict for validation in quick] == verdicts
    skipping = [validation for validation in quick if validation.obligations.passing("b4")]
    assert 30 < sum(bool(validation.failures) for validation in skipping) < len(skipping) - 30


def test_a_path_through_a_shortcut_is_whole_and_its_repairs_work(monkeypatch):
    take_shortcuts(monkeypatch)
    repairs = 0
    for seed in range(120):
        function = program(Random(seed))
        reference, snapshot = function.snapshots
        edges = {(block.name, edge.target) for block in snapshot.blocks for edge in block.successors}
        failures = checked_passes(function)[-1].failures
        for failure in failures:
            assert failure.path[0] == "b0" and edges.issuperset(pairwise(failure.path))
            for repair in failure.repairs:
                left = Validator(function.target).check(edited(snapshot, repair.edits), reference).failures
                assert len(left) == len(failures) - repair.cures
                repairs += 1
    assert repairs > 50
