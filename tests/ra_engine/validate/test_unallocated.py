"""The quick proof for unallocated SSA must accept nothing that the whole validator rejects."""

import dataclasses

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from ra_engine.ir.text.parse_target import shipped_target
from ra_engine.oracle.generator import ProgramShape, generate
from ra_engine.validate.unallocated import proven_uses
from ra_engine.validate.validator import Validator


def with_a_use_redirected(snapshot, data):
    readers = [
        instruction
        for instruction in snapshot.instructions()
        if instruction.uses and instruction.uses[0].value
    ]
    reader = data.draw(st.sampled_from(readers))
    old = reader.uses[0].value
    results = [
        d.value
        for instruction in snapshot.instructions()
        for d in instruction.defs
        if d.value and d.size == old.size
    ]
    use = replace(reader.uses[0], value=data.draw(st.sampled_from(results)))
    changed = replace(reader, uses=(use, *reader.uses[1:]))
    blocks = [
        replace(
            block,
            instructions=tuple(
                changed if instruction is reader else instruction for instruction in block.instructions
            ),
        )
        for block in snapshot.blocks
    ]
    return dataclasses.replace(snapshot, blocks=tuple(blocks))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["plain", "merged", "amd"]), st.integers(0, 1000), st.data())
def test_the_proof_and_the_whole_validator_agree(name, seed, data):
    target = shipped_target(name)
    program = generate(target, 60, seed, ProgramShape(rewriting=False)).snapshots[0]
    assert proven_uses(program, target) is not None
    changed = with_a_use_redirected(program, data)
    assert Validator(target).check(changed, changed) == Validator(target).analyze(changed, changed).verdict
