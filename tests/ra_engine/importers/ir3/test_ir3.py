import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.importers.common.undo_spills import allocator_input
from ra_engine.importers.ir3 import read_functions
from ra_engine.ir.code import Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_ra
from ra_engine.ir.text.write import write_ra
from ra_engine.oracle.interpreter import disagreement
from ra_engine.pipeline import Options, allocate
from ra_engine.sources import decided, open_run
from tests.importing import failures, is_clean, log_text
from tests.validating import explained_verdicts

LOGS = Path(__file__).parents[3] / "fixtures" / "ir3"
CLEAN = [
    "tiny_swap.a630.spillall",
    "arrays.a630.spillall",
    "arrays.a630-release.spillall",
    "half_mix.a530",
    "shared_loop.a750",
    "shared_pressure.a750-release",
    "subgroups.a630",
    "textures.a750",
    "predicates.a530",
]
# A wrong read, its cause, and the first pass that shows it. The labels are model-labelled.
BROKEN = {
    "def-on-live.tiny_add.a630": (758, 757, "failing shader"),
    "def-on-live.tiny_loop.a630": (1871, 1870, "register allocation"),
    "copy-dropped.tiny_swap.a630": (1995, 2027, "failing shader"),
    "phi-source.tiny_loop.a630": (1840, 1830, "register allocation"),
    "half-overlap.tiny_half.a630": (1236, 1234, "failing shader"),
    "shared-physical-edge.tiny_shared.a660": (2010, 1990, "failing shader"),
    "shared-physical-edge.tiny_shared.a750": (4815, 4793, "shared register allocation"),
    "slot-shared.tiny_spill.a630.spillall": (3535, 3529, "ir3_spill"),
    "reload-wrong-slot.arrays.a630.spillall": (7059, 7058, "ir3_spill"),
    "wrong-source.textures.a750": (4143, 4143, "register allocation"),
}


def text_of(name):
    return log_text(LOGS, name)


def functions(text):
    return list(map(decided, read_functions(enumerate(text.splitlines(), 1))))


def function(text):
    (only,) = functions(text)
    return only


def at_line(snapshot, line):
    return next(instruction for instruction in snapshot.instructions() if instruction.line == line)


def log(before, after, heading="AFTER: register allocation:"):
    """A line that starts with a number is an instruction with that serial."""
    text = f"AFTER: create_parallel_copies:{before}{heading}{after}"
    return re.sub(r"(?m)^ +(\d+) ", lambda found: f"\t{int(found[1]):04}:0000:003: \t", text)


def without_serials(text):
    return re.sub(r"\t\d{4}:(\d{4}:\w+:)", r"\t\1", text)


def only_listings(text):
    """As with optmsgs alone."""
    return re.sub(r"(?m)^MESA: info: (RA:|; |half:).*", "", text)


@pytest.mark.parametrize("name", CLEAN)
def test_a_right_allocation_is_clean_with_every_use_checked(name):
    with open_run(LOGS / f"{name}.log.xz") as run:
        assert run.producer == "ir3"
        (shader,) = run.functions
    verdicts = explained_verdicts(shader)
    assert shader.unchecked is None
    assert [(verdict.failures, verdict.unchecked) for verdict in verdicts] == [((), 0)] * len(verdicts)
    assert disagreement(shader.target, shader.snapshots[0], shader.snapshots[-1], paths=2) is None


@pytest.mark.parametrize("name", BROKEN)
def test_a_wrong_allocation_fails_with_its_cause_in_the_pass_that_made_it(name):
    line, cause, first_pass = BROKEN[name]
    shader = function(text_of(name))
    verdicts = explained_verdicts(shader)
    assert (line, cause) in {(failure.site.line, failure.cause.line) for failure in verdicts[-1].failures}
    assert (
        next(s.name for s, verdict in zip(shader.snapshots, verdicts, strict=True) if verdict.failures)
        == first_pass
    )


@pytest.mark.parametrize("name", ["arrays.a630.spillall", "shared_loop.a750", "subgroups.a630"])
def test_a_release_build_is_paired_as_its_serials_would_have_it(name):
    def pairs(text):
        first, *_, last = function(text).snapshots
        lines = {instruction.id: instruction.line for instruction in first.instructions()}
        return [
            lines.get(instruction.id)
            for instruction in last.instructions()
            if instruction.role is not Role.PARALLEL_COPY
        ]

    assert pairs(without_serials(text_of(name))) == pairs(text_of(name))


def test_a_release_builds_slot_fault_is_found():
    found = explained_verdicts(function(without_serials(text_of("slot-shared.tiny_spill.a630.spillall"))))
    assert (found[-1].failures[0].site.line, found[-1].failures[0].cause.line) == (3535, 3529)


def test_a_release_builds_blocks_are_named_alike_in_every_run():
    blocks = function(text_of("arrays.a630-release.spillall")).snapshots[-1].blocks
    assert [block.name for block in blocks[:2]] == ["block1", "block2"]


def test_each_program_of_a_log_is_a_function():
    names = [shader.name for shader in functions(text_of("tiny_add.a630-startup"))]
    assert (len(names), names[1], names[-1]) == (7, "VERT TTN2", "FRAG GLSL1")


def test_bare_registers_get_their_values_and_an_array_its_extent():
    shader = function(text_of("arrays.a630.spillall"))
    write = at_line(shader.snapshots[-1], 7059)
    assert write.text.startswith("mov.u32u32 (tied)r3.x, (kill)r4.x")
    described = [(o.value.name, shader.target.describe(o.location)) for o in write.defs + write.uses]
    assert described == [("ssa_31", "r2.z..r3.w"), ("ssa_98", "r4.x"), ("ssa_30", "r2.z..r3.w")]
    assert at_line(shader.snapshots[0], 1947).id == write.id


def test_the_allocators_messages_become_decisions():
    _, spilled, allocated = function(text_of("tiny_swap.a630.spillall")).snapshots
    spill = spilled.decisions[0]
    assert (spill.kind, spill.text, spill.line) == ("spill", "spill %ssa_7 to byte 0", 1235)
    assert "pressure is 6" in spill.reason
    assert spill.alternatives == "tried first: %ssa_10"
    assert spill.instructions == (at_line(spilled, 1333).id,)
    assert "%ssa_7 gets r0.x..r0.y" in [decision.text for decision in allocated.decisions]


def test_merge_sets_become_the_table_of_merged_definitions():
    group = function(text_of("tiny_swap.a630")).snapshots[-1].tables.merged[0]
    assert (group.representative, group.state) == ("ssa_1", "committed")
    assert [(member.value, member.offset) for member in group.members] == [
        ("ssa_5", 0),
        ("ssa_6", 4),
        ("ssa_7", 0),
    ]


def test_without_ramsgs_decisions_are_not_recorded():
    last = function(only_listings(text_of("tiny_swap.a630"))).snapshots[-1]
    assert (last.decisions, last.tables.merged) == (None, None)


@pytest.mark.parametrize(("name", "separate"), [("tiny_half.a530", True), ("tiny_half.a630", False)])
@pytest.mark.parametrize("lacking", ["RA:|half:", "; "])
def test_either_ramsgs_or_disasm_tells_whether_halves_have_their_own_file(name, separate, lacking):
    shader = function(re.sub(rf"(?m)^MESA: info: ({lacking}).*", "", text_of(name)))
    assert ("h" in shader.target.files, shader.unchecked, failures(shader)) == (separate, None, [])


def test_overlapping_halves_on_an_unknown_gpu_are_neither_clean_nor_wrong():
    shader = function(only_listings(text_of("half_mix.a530")))
    assert "add disasm" in shader.unchecked
    assert failures(shader) == []


SPILL = """
block1 {
  1 _meta:in ssa_1:1
  2 rcp ssa_2:2, ssa_1:1
  3 end ssa_1:1 (0), ssa_2:2 (1)
}
"""
SPILLED = """
block1 {
  1 _meta:in r0.x
  4 mov.u32u32 r0.y, imm[0.000000,0,0x0]
  5 spill.macro r0.y, r0.x, imm[0.000000,1,0x1] dst_offset=8
  2 rcp RESULT, r0.x
  6 reload.macro (early_clobber)r0.z, r0.y, imm[0.000000,8,0x8], imm[0.000000,1,0x1]
  3 end r0.z (0), RESULT (1)
}
"""


def test_the_base_register_of_spill_code_must_keep_its_zero():
    assert is_clean(function(log(SPILL, SPILLED.replace("RESULT", "r0.x"))))
    (failure,) = failures(function(log(SPILL, SPILLED.replace("RESULT", "r0.y"))))
    assert (failure.where, failure.site.line, failure.cause.line) == ("r0.y", 13, 12)


def test_an_input_must_be_in_its_fixed_register():
    fixed = SPILL.replace("in ssa_1:1", "in ssa_1:1(r1.x)")
    assert [
        failure.kind for failure in failures(function(log(fixed, SPILLED.replace("RESULT", "r0.x"))))
    ] == ["fixed"]


def test_a_cloned_comparison_refills_the_predicate_of_its_original():
    before = """
block1 {
  1 _meta:in ssa_1:1
  2 cmps.s.lt pssa_2:1(p0.x), ssa_1:1, c0.x
  /* succs: block2 */
}
block2 {
  pred: block1, block2
  3 kill pssa_2:1(p0.x)
  4 cmps.s.eq pssa_4:2(p0.x), ssa_1:1, c0.y
  5 kill pssa_4:2(p0.x)
  6 cmps.s.lt pssa_6:1(p0.x), ssa_1:1, c0.x
  /* succs: block2 */
}
"""
    after = re.sub(r"pssa_\d:\d\(p0.x\)", "pp0.x", before).replace("ssa_1:1", "r0.x")
    assert is_clean(function(log(before, after)))
    assert failures(function(log(before.replace("pssa_6:1", "pssa_6:3"), after))) != []


def test_a_mad_may_swap_its_factors_when_one_leaves_the_shared_file():
    before = """
block1 {
  1 _meta:in sssa_1:1
  2 _meta:in sssa_2:2
  3 mad.f32 sssa_3:3, sssa_1:1, sssa_2:2, c0.x
  4 end sssa_3:3 (0)
}
"""
    after = """
block1 {
  1 _meta:in sr48.x
  2 _meta:in sr48.y
  5 mov.u32u32 r0.x, sr48.x
  3 mad.f32 r0.y, sr48.y, r0.x, c0.x
  4 end r0.y (0)
}
"""
    assert is_clean(function(log(before, after)))
    assert failures(function(log(before, after.replace("r0.y, sr48.y", "r0.y, sr48.x")))) != []


def test_what_mesas_validator_rejects_is_never_clean():
    named = re.sub(r"(ssa_(\d):\d)", r"\1(r\2.x)", SPILL)
    (failure,) = failures(
        function(log(SPILL, named, "ra validation fail: wrong definition\nfailing shader:"))
    )
    assert failure.kind == "crash"
    assert "wrong definition" in failure.message


def test_an_unknown_operand_is_unchecked_with_its_line():
    shader = function(log(SPILL, SPILLED.replace("RESULT", "q7<x>")))
    assert shader.unchecked == "line 12: 'q7<x>' is no operand that radbg knows"


def test_a_crash_in_the_compiler_leaves_the_input_and_quotes_the_assertion():
    shader = function(log(SPILL, "", "app: ir3_spill.c:10: Assertion `entry' failed."))
    assert [snapshot.name for snapshot in shader.snapshots] == ["create_parallel_copies"]
    assert shader.unchecked.startswith("line 7: ")
    assert "Assertion `entry' failed" in shader.unchecked


def test_a_log_cut_short_is_never_clean_and_never_wrong():
    lines = text_of("tiny_swap.a630.spillall").splitlines()
    for cut in [*range(850, 940, 7), *range(1320, 1425, 7), *range(3120, 3219)]:
        shader = function("\n".join([*lines[: cut - 1], lines[cut - 1][:-3]]))
        assert shader.unchecked is not None
        assert failures(shader) == []


def test_a_log_without_listings_names_the_flag():
    with pytest.raises(InputError, match="add optmsgs to IR3_SHADER_DEBUG"):
        functions("MESA: info: NIR (final form) for FRAG shader GLSL1:\nMESA: info: shader: FRAGMENT")


@pytest.mark.parametrize("name", ["arrays.a630.spillall", "half_mix.a530", "shared_loop.a750"])
def test_a_function_round_trips_through_text(name):
    shader = function(text_of(name))
    (back,) = parse_ra(write_ra(Run("ir3", [shader], "log"))).functions
    assert back.target == shader.target
    assert [(s.blocks, s.tables, s.decisions) for s in back.snapshots] == [
        (s.blocks, s.tables, s.decisions) for s in shader.snapshots
    ]


@pytest.mark.parametrize(
    "name", ["arrays.a630.spillall", "half_mix.a530", "subgroups.a630", "predicates.a530"]
)
def test_the_engine_allocates_the_program_in_the_compilers_registers(name):
    allocated = allocate(allocator_input(function(text_of(name))), Options())
    assert failures(allocated) == []
    assert disagreement(allocated.target, allocated.snapshots[0], allocated.snapshots[-1], paths=2) is None


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_damaged_text_gives_a_function_or_a_clear_error(data):
    words = re.findall(r"\w+|\W", log(SPILL, SPILLED.replace("RESULT", "r0.x")))
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from([*words, "", "9" * 12]))
    try:
        for shader in functions("".join(words)):
            assert len(explained_verdicts(shader)) == len(shader.snapshots)
            assert shader.snapshots or shader.unchecked
    except InputError as error:
        assert "optmsgs" in error.message
