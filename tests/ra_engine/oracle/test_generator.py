from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.ir.code import Role
from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.ir.text.write import function_text
from ra_engine.ir.well_formed import require_well_formed
from ra_engine.oracle.generator import SHAPES, ProgramShape, fewest_registers, generate
from ra_engine.validate.validator import validate_function

programs = st.builds(
    generate,
    st.sampled_from(shipped_targets()).map(shipped_target),
    st.integers(1, 120),
    st.integers(0, 1 << 32),
    st.builds(
        ProgramShape,
        body=st.none() | st.integers(1, 8),
        depth=st.integers(0, 6),
        nested_loops=st.booleans(),
        values=st.integers(1, 20),
        rewriting=st.booleans(),
    ),
)
quickly = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@quickly
@given(programs)
def test_generated_programs_are_valid(function):
    require_well_formed(function.snapshots[0], function.target)
    assert validate_function(function)[0].failures == ()


@quickly
@given(programs)
def test_generated_programs_round_trip_through_text(function):
    text = function_text(function)
    parsed = parse_function(text)
    assert function_text(parsed) == text
    for read, written in zip(
        parsed.snapshots[0].instructions(), function.snapshots[0].instructions(), strict=True
    ):
        assert (read.role, read.defs, read.uses) == (written.role, written.defs, written.uses)


def test_the_seed_settles_the_program():
    first, again, other = (function_text(generate(shipped_target("amd"), 100, seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_programs_have_every_construct():
    code = [
        instruction
        for seed in range(4)
        for instruction in generate(shipped_target("amd"), 800, seed).snapshots[0].instructions()
    ]
    operands = [operand for instruction in code for operand in instruction.defs + instruction.uses]
    assert {Role.PHI, Role.SPLIT, Role.COLLECT, Role.COPY, Role.REMAT} <= {c.role for c in code}
    assert {"call", "load", "store", "zext", "shl", "address-of", "end-scope"} <= {c.opcode for c in code}
    for feature in ("fixed", "early", "late", "undefined", "offset", "location"):
        assert any(getattr(operand, feature) for operand in operands), feature
    assert any(operand.tied is not None for operand in operands)
    assert {("v", 2), ("v", 16), ("s", 8)} <= {(o.value.cls, o.value.size) for o in operands if o.value}


@pytest.mark.parametrize(("target", "kinds"), [("plain", 1), ("merged", 3)])
def test_edges_of_one_kind_appear_only_where_there_are_shared_registers(target, kinds):
    blocks = generate(shipped_target(target), 600, 0, ProgramShape(values=20)).snapshots[0].blocks
    assert len({(edge.logical, edge.physical) for block in blocks for edge in block.successors}) == kinds


def test_shapes_give_one_block_or_many():
    def blocks(shape):
        return len(generate(shipped_target("plain"), 1000, 0, SHAPES[shape]).snapshots[0].blocks)

    assert blocks("one-block") == 1
    assert blocks("many-blocks") > 1.5 * blocks("mixed")


def test_loops_nest_deeper_than_python_recurses():
    shape = replace(SHAPES["deep-loops"], depth=1200, body=1, values=3, rewriting=False)
    blocks = generate(shipped_target("plain"), 12_000, 0, shape).snapshots[0].blocks
    number = {block.name: index for index, block in enumerate(blocks)}
    loops = [(number[e.target], number[b.name]) for b in blocks for e in b.successors]
    innermost = min(latch for header, latch in loops if header <= latch)
    assert sum(header <= innermost <= latch for header, latch in loops) == 1200


@pytest.mark.parametrize(
    ("target", "code", "fewest"),
    [
        ("plain", "%x = op %a, %b, %a", {"r": 2}),
        ("plain", "early %x:r*2 = op %a", {"r": 3}),
        ("plain", "emit fixed(r4) %a", {"r": 5}),
        ("merged", "%x:h = op %a:h, %b:h, %c:h, %d:s*2", {"r": 2, "s": 2}),
        ("amd", "%x:v = op %a:s", {"v": 2, "s": 1}),
    ],
)
def test_the_fewest_registers_are_those_of_the_most_demanding_instruction(target, code, fewest):
    assert fewest_registers(parse_function(f"target {target}\nfunction f\nb0:\n{code}")) == fewest
