import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.checking import check
from ra_engine.importers.nv50 import read_functions
from ra_engine.ir.code import Role
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_ra
from ra_engine.ir.text.write import write_ra
from ra_engine.oracle.interpreter import disagreement
from ra_engine.sources import open_run
from tests.importing import failures, is_clean, log_text
from tests.validating import explained_verdicts

LOGS = Path(__file__).parents[3] / "fixtures" / "nv50"
CLEAN = [
    "tiny_swap.nva3",
    "tiny_vec.nvc0",
    "arrays.nva3",
    "predicates.nvc0",
    "textures.nva3",
    "textures.nv124",
    "skinning.nvc0",
]
# A wrong read, and the first pass that shows it. The labels are model-labelled.
BROKEN = {
    "bad-join.tiny_swap.nvc0": (350, "coalesce"),
    "missed-interference.tiny_if.nva3": (227, "color"),
    "slot-shared.spill_loop.nvc0": (21060, "spill-code"),
}


def text_of(name):
    return log_text(LOGS, name)


def functions(text):
    return list(read_functions(enumerate(text.splitlines(), 1)))


def function(text):
    (only,) = functions(text)
    return only


def log(code, registers, joins=(), end="RegAlloc done: 1"):
    """One attempt at one block. A register of None is a choice that the log is silent about."""
    lines = code.strip().splitlines()
    return "\n".join(
        [
            "MAIN:-1 ()",
            f"BB:0 ({len(lines)} instructions)",
            *(f"{position:3}: {line.strip()} (0)" for position, line in enumerate(lines)),
            "buildLiveSets(BB:0)",
            *(f"joining %{leader}($-1) <- %{joined}" for leader, joined in joins),
            "printing live intervals ...",
            *(
                f"NODE[%{leader}, 1 colors]" + ("" if register is None else f"\nassigned reg {register}")
                for leader, register in registers.items()
            ),
            end,
        ]
    )


@pytest.mark.parametrize("name", CLEAN)
def test_a_right_allocation_is_clean_with_every_use_checked(name):
    with open_run(LOGS / f"{name}.log.xz") as run:
        assert run.producer == "nv50"
        found = list(run.functions)
    assert found
    for shader in found:
        assert shader.unchecked is None
        assert [(verdict.failures, verdict.unchecked) for verdict in explained_verdicts(shader)] == [
            ((), 0)
        ] * 4
        assert disagreement(shader.target, shader.snapshots[0], shader.snapshots[-1], paths=2) is None


@pytest.mark.parametrize("name", BROKEN)
def test_a_wrong_allocation_fails_in_the_pass_that_made_it(name):
    line, first_pass = BROKEN[name]
    shader = function(text_of(name))
    verdicts = explained_verdicts(shader)
    assert line in {failure.site.line for failure in verdicts[-1].failures}
    assert (
        next(s.name for s, verdict in zip(shader.snapshots, verdicts, strict=True) if verdict.failures)
        == first_pass
    )


@pytest.mark.parametrize("name", ["tiny_vec.nva3", "tiny_vec.nvc0", "textures.nv124"])
def test_the_rebuilt_registers_are_those_of_the_final_listing(name):
    shader = function(text_of(name))
    final = text_of(name).partition("RegAlloc done")[2].partition("EMIT")[0]
    printed = Counter(re.findall(r"(?m)^ *\d+: (pinterp|rcp|add|mul|mad) [^$]*(\$r\d+)", final))
    rebuilt = Counter(
        (instruction.opcode, shader.target.describe(instruction.defs[0].location))
        for instruction in shader.snapshots[-1].instructions()
        if instruction.opcode in ("pinterp", "rcp", "add", "mul", "mad")
    )
    assert printed.total() > 5
    assert rebuilt == printed


def test_a_failed_attempt_is_rolled_back_and_its_spills_are_decisions():
    shader = function(text_of("spill_loop.nvc0"))
    passes = {snapshot.name: snapshot for snapshot in shader.snapshots}
    assert list(passes) == ["ssa", "input", "coalesce", "color", "spill-code", "coalesce#2", "color#2"]
    states = [passes[name].tables.merged[0].state for name in ("coalesce", "color", "color#2")]
    assert states == ["pending", "rolled back", "committed"]
    spill = passes["spill-code"].decisions[0]
    assert (spill.line, spill.values[0]) == (9847, "r395q")
    assert "degree 136/29" in spill.reason
    code = {instruction.id: instruction for instruction in passes["color#2"].instructions()}
    assert {code[number].role for number in spill.instructions} == {Role.SPILL, Role.RELOAD}
    assert all(i.id in code for i in passes["input"].instructions() if i.role is Role.OPERATION)
    assert shader.target.files["r"].limit == 32


def test_the_unguarded_store_of_a_spilled_union_is_a_miscompile():
    first = failures(function(text_of("spill_loop.nvc0")))[0]
    assert (first.site.line, first.expected) == (20898, "%r395q")


def test_joins_and_intervals_are_those_of_the_trace():
    coalesced = function(text_of("tiny_swap.nva3")).snapshots[2]
    join = coalesced.decisions[0]
    assert (join.text, join.line) == ("join %r76 to %r47", 491)
    assert join.reason.startswith("for the phi on line 330")
    intervals = {interval.value: interval.ranges for interval in coalesced.tables.intervals}
    assert (intervals["r35"], intervals["r79"]) == (((0, 1),), ((7, 10),))


UNION = """
    rdsv u8 %p1 sv[TID:0]
    not %p1 ld  u32 %r2 c0[0x0]
    rdsv u32 %r3 sv[TID:0]
    st  u32 # g[0x0] %r3
    %p1 mov u32 %r4 0x00000000
    union u32 %r5 %r2 %r4
    st  u32 # g[0x4] %r5
"""


def test_a_register_must_survive_between_the_writes_of_a_union():
    joins = [(5, 2), (5, 4)]
    assert is_clean(function(log(UNION, {1: 0, 5: 0, 3: 1}, joins)))
    (failure,) = failures(function(log(UNION, {1: 0, 5: 0, 3: 0}, joins)))
    assert (failure.site.line, failure.cause.line) == (7, 5)


def test_an_output_must_survive_until_the_exit():
    code = """
        rdsv u32 %r1 sv[TID:0]
        mov (SUBOP:1) u32 $r0 %r1
        rdsv u32 %r2 sv[TID:1]
        mov (SUBOP:1) u32 $r1 %r2
        exit - #
    """
    assert is_clean(function(log(code, {1: 0, 2: 1})))
    (failure,) = failures(function(log(code, {1: 0, 2: 0})))
    assert (failure.where, failure.cause.line) == ("$r0", 5)


def test_a_silent_choice_is_the_register_of_the_addend():
    code = """
        rdsv u32 %r1 sv[TID:0]
        rdsv u32 %r2 sv[TID:1]
        mad f32 %r3 %r1 %r1 %r2
        st  u32 # g[0x0] %r3
    """
    shader = function(log(code, {1: 0, 2: 5, 3: None}))
    assert shader.snapshots[-1].decisions[-1].text == "%r3 gets $r5"
    assert explained_verdicts(function(log(code, {1: 0, 2: 5})))[-1].unchecked == 1


def test_an_allocator_that_gives_up_is_a_failure():
    text = log(UNION, {1: 0, 3: None}, [(5, 2), (5, 4)], "must spill: %3 (size 4)\nRegAlloc done: 0")
    (failure,) = failures(function(text))
    assert failure.kind == "out-of-registers"
    assert "%r3" in failure.message


def test_an_unknown_register_file_is_unchecked_with_its_line():
    shader = function(log(UNION.replace("%r3", "%z3"), {}))
    assert shader.unchecked == "line 5: %z3 is no kind of register that radbg knows"


def test_a_lost_line_of_a_listing_is_noticed():
    shader = function(re.sub(r".*g\[0x4\].*\n", "", log(UNION, {})))
    assert shader.unchecked == "line 2: 6 of BB:0's 7 instructions can be read"


def test_a_log_cut_short_is_never_clean_and_never_wrong():
    lines = text_of("tiny_swap.nva3").splitlines()
    for cut in [*range(360, 783, 9), *range(490, 506)]:
        shader = function("\n".join([*lines[: cut - 1], lines[cut - 1][:-1]]))
        assert "cut short" in shader.unchecked
        assert failures(shader) == []


def test_a_log_without_the_trace_names_the_flag():
    with pytest.raises(InputError, match="NV50_PROG_DEBUG=7"):
        functions(text_of("tiny_swap.nva3").partition("buildLiveSets")[0])


@pytest.mark.parametrize("name", ["tiny_vec.nva3", "predicates.nvc0"])
def test_a_function_round_trips_through_text(name):
    shader = function(text_of(name))
    (back,) = parse_ra(write_ra(Run("nv50", [shader], "log"))).functions
    assert back.target == shader.target
    assert [(s.blocks, s.joins, s.tables, s.decisions) for s in back.snapshots] == [
        (s.blocks, s.joins, s.tables, s.decisions) for s in shader.snapshots
    ]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_damaged_text_gives_a_function_or_a_clear_error(data):
    words = re.findall(r"\w+|\W", log(UNION, {1: 0, 5: 0, 3: 1}, [(5, 2), (5, 4)]))
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from([*words, "", "9" * 12]))
    try:
        for shader in functions("".join(words)):
            assert len(explained_verdicts(shader)) == len(shader.snapshots)
            assert shader.snapshots or shader.unchecked
    except InputError as error:
        assert "NV50_PROG_DEBUG" in error.message


@pytest.mark.parametrize(
    ("name", "printed"),
    [("bad-join.tiny_swap.nvc0", "joining"), ("missed-interference.tiny_if.nva3", "assigned reg")],
)
def test_the_cause_of_a_wrong_join_or_color_is_its_line_of_the_trace(name, printed):
    report = check(LOGS / f"{name}.log.xz")
    line = report.as_json()["failures"][0]["cause"]["line"]
    assert printed in text_of(name).splitlines()[line - 1]
    assert f"That follows from this decision, at line {line}" in str(report)
