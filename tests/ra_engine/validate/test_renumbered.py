"""The quick proofs that real logs take must give the whole validator's verdict, or none."""

import random
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from msgspec import structs

from ra_engine.ir.target import Location
from ra_engine.sources import open_run
from ra_engine.validate.validator import Validator

LOGS = Path(__file__).parents[2] / "fixtures" / "llvm"


@cache
def functions_of(name):
    with open_run(LOGS / f"{name}.log.xz") as run:
        return list(run.functions)


def with_slots_mapped(snapshot, starts):
    def mapped(operands):
        return tuple(
            structs.replace(operand, location=Location("stack", starts.get(at.start, at.start), at.size))
            if (at := operand.location) and at.file == "stack"
            else operand
            for operand in operands
        )

    blocks = [
        structs.replace(
            block,
            instructions=tuple(
                structs.replace(each, defs=mapped(each.defs), uses=mapped(each.uses))
                for each in block.instructions
            ),
        )
        for block in snapshot.blocks
    ]
    return replace(snapshot, blocks=tuple(blocks))


@pytest.mark.parametrize(
    "name", ["calls.llvm14.x86_64", "unwind.llvm22.x86_64", "vectors-rvv.llvm22.riscv64"]
)
def test_every_pass_gets_the_same_verdict_either_way(name):
    quick = []
    for function in functions_of(name):
        validator, previous = Validator(function.target), None
        for snapshot in function.snapshots:
            reference = function.reference_of(snapshot)
            verdict = validator.analyze(snapshot, reference).verdict
            if proof := validator.quick_proof(snapshot, reference, previous):
                assert proof == verdict
                quick.append(snapshot.name.partition("#")[0])
            previous = snapshot, verdict
    assert set(quick) >= {"before-greedy", "stack-slot-coloring"}


def test_slots_may_be_swapped_or_merged_only_if_the_whole_validator_agrees():
    chance, outcomes = random.Random(0), set()
    for name in ("calls.llvm14.x86_64", "tinyspill.llvm22.x86_64", "unwind.llvm22.x86_64"):
        for function in functions_of(name):
            proven = function.snapshots[-2]
            validator, reference = Validator(function.target), function.reference_of(proven)
            previous = proven, validator.check(proven, reference)
            starts = [slot.start for slot in proven.spill_slots]
            for _ in range(12 if len(starts) > 1 else 0):
                one, other = chance.sample(starts, 2)
                merged = with_slots_mapped(proven, {one: other, other: chance.choice([one, other])})
                proof = validator.quick_proof(merged, reference, previous)
                verdict = validator.analyze(merged, reference).verdict
                assert proof in (None, verdict)
                outcomes.add((proof is not None, bool(verdict.failures)))
    assert outcomes >= {(True, False), (False, True)}
