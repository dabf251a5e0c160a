"""Every difference between a listing and its reference is harmless by a rule, a failure, or unchecked."""

import re

import pytest

from tests.mesa_logs import edited, fixture, functions_in, outcome

FINAL = "AFTER: register allocation:"
ALTERED = "altered-operation"
ONE = "imm[0.000000,1,0x1]"


def log(before, after, has_serials=True):
    def listing(code):
        lines = [line.strip().split(" ", 1) for line in code.split(";")]
        columns = (f"\t{f'{int(serial):04}:' * has_serials}0000:003: \t{text}\n" for serial, text in lines)
        return f"\nblock1 {{\n{''.join(columns)}}}\n"

    before, after = listing(f"1 _meta:in ssa_1:1; {before}"), listing(f"1 _meta:in r0.x; {after}")
    return f"AFTER: create_parallel_copies:{before}{FINAL}{after}"


@pytest.mark.parametrize("has_serials", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("add.f RESULT, (neg)X, c0.x", "add.f RESULT, (neg)(kill)X, c0.x", "clean"),
        ("add.f RESULT, X, c0.x", "mul.f RESULT, X, c0.x", ALTERED),
        ("add.f RESULT, (neg)X, c0.x", "add.f RESULT, X, c0.x", ALTERED),
        ("add.f (sat)RESULT, X, c0.x", "add.f RESULT, X, c0.x", ALTERED),
        ("add.f RESULT, X, c0.x", "add.f RESULT, X, c0.y", "wrong-value"),
        (f"add.u RESULT, X, {ONE}", "add.u RESULT, X, imm[0.000000,2,0x2]", "wrong-value"),
        (f"add.u RESULT, X, {ONE}", "add.u RESULT, X, imm[0.000000,2,0x1]", "unchecked"),
        ("sam (f32)(x)RESULT, X, s#0, t#0", "sam (f32)(x)RESULT, X, s#0, t#1", ALTERED),
        ("sam (f32)(x)RESULT, X, s#0, t#0", "sam (u32)(x)RESULT, X, s#0, t#0", ALTERED),
        ("frobnicate RESULT, X", "frobnicate RESULT, X", "unchecked"),
    ],
)
def test_an_operation_keeps_its_meaning(before, after, expected, has_serials):
    before = before.replace("RESULT", "ssa_2:2").replace("X", "ssa_1:1")
    after = after.replace("RESULT", "r0.y").replace("X", "r0.x")
    assert (
        outcome("ir3", log(f"2 {before}; 3 end ssa_2:2 (0)", f"2 {after}; 3 end r0.y (0)", has_serials))
        == expected
    )


@pytest.mark.parametrize(
    ("move", "is_copy"),
    [
        ("mov.u32u32 r0.y, r0.x", True),
        ("mov.f32f32 r0.y, r0.x", True),
        ("mov.u16u16 r0.y, r0.x", False),
        ("mov.f32f32 (sat)r0.y, r0.x", False),
        ("cov.f32u32 r0.y, r0.x", False),
        ("_meta:parallel_copy r0.y, (neg)r0.x", False),
        ("(rpt1)mov.u32u32 r0.y (wrmask=0x3), (r)r0.x (wrmask=0x3)", True),
        ("(rpt1)mov.u32u32 r0.y, (r)r0.x", False),
    ],
)
def test_an_added_move_must_move_whole_registers_unchanged(move, is_copy):
    assert (outcome("ir3", log("3 end ssa_1:1 (0)", f"4 {move}; 3 end r0.y (0)")) == "clean") == is_copy


@pytest.mark.parametrize(
    ("name", "pattern", "replacement"),
    [
        (
            "tiny_swap.a630.spillall",
            r"\tbr (\(kill\))?!?",
            lambda found: found[0][:-1] if "!" in found[0] else found[0] + "!",
        ),
        ("tiny_swap.a630.spillall", r"/\* succs: (block\d+), (block\d+)", r"/* succs: \2, \1"),
        ("tiny_swap.a630.spillall", r"physical pred: block\d+", "physical pred: block99"),
        ("tiny_swap.a630.spillall", r"(\tend .*)\(0\)", r"\1(1)"),
        ("tiny_swap.a630.spillall", r"(reload.macro.*)1,0x1\]\n", r"\g<1>2,0x2]\n"),
        ("tiny_swap.a630.spillall", r"(spill.macro.*)2,0x2\] dst", r"\g<1>1,0x1] dst"),
    ],
)
def test_a_change_to_a_real_log_is_noticed(name, pattern, replacement):
    start, heading, rest = fixture("ir3", name).partition(FINAL)
    assert outcome("ir3", start + heading + re.sub(pattern, replacement, rest, count=1)) != "clean"


@pytest.mark.parametrize("name", ["shared_loop.mesa26", "arrays.mesa26"])
def test_mesa_26_is_clean(name):
    assert outcome("ir3", fixture("ir3", name)) == "clean"


def test_mesa_26s_address_register_is_followed():
    text = edited(fixture("ir3", "arrays.mesa26"), FINAL, "s16s16 hr61.x", "s16s16 hr61.y")
    assert outcome("ir3", text) not in ("clean", "unchecked")


def test_an_allocator_that_gives_up_is_one_failure():
    text = log("3 end ssa_1:1 (0)", "3 end r0.x (0)").partition(FINAL)[0] + "MESA: error: ir3_ra() failed!\n"
    assert outcome("ir3", text) == "out-of-registers"


def test_the_listings_of_two_threads_are_not_compared_with_each_other():
    first = log("3 end ssa_1:1 (0)", "3 end r0.x (0)").partition(FINAL)
    second = log("3 end ssa_1:1 (1)", "3 end r0.x (1)").partition(FINAL)
    shaders = functions_in("ir3", "".join([first[0], second[0], *first[1:], *second[1:]]))
    assert all("FD_MESA_DEBUG=serialc" in shader.unchecked and not shader.snapshots for shader in shaders)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("half-overlap.tiny_half", [("%ssa_22 gets hr3.z", "the listing has it in hr1.y")]),
        ("reload-wrong-slot.arrays", [("reload %ssa_19 from byte 8", "the listing has byte 4")]),
        ("arrays.a630.spillall", []),
    ],
)
def test_a_printed_decision_that_the_listing_contradicts_says_so(name, expected):
    (shader,) = functions_in("ir3", fixture("ir3", name))
    decisions = [decision for snapshot in shader.snapshots for decision in snapshot.decisions]
    assert [
        (decision.text, decision.contradiction) for decision in decisions if decision.contradiction
    ] == expected


@pytest.mark.parametrize(
    ("collect", "split", "expected"),
    [
        ("r1.x (wrmask=0x3), r0.x, r0.x", "r0.y, r1.x (wrmask=0x3), off=0", "clean"),
        ("r1.x (wrmask=0x7), r0.x, r0.x", "r0.y, r1.x (wrmask=0x3), off=0", "unchecked"),
        ("r1.x (wrmask=0x2), r0.x, r0.x", "r0.y, r1.x (wrmask=0x3), off=0", "unchecked"),
        ("r1.x (wrmask=0x3), r0.x, r0.x", "r0.y, r1.x (wrmask=0x7), off=0", ALTERED),
        ("r1.x (wrmask=0x3), r0.x, r0.x", "r0.y, r1.x (wrmask=0x3), off=1", ALTERED),
    ],
)
def test_a_move_keeps_its_shape_even_where_the_right_value_arrives(collect, split, expected):
    vector = "ssa_2:2 (wrmask=0x3)"
    before = f"2 _meta:collect {vector}, ssa_1:1, ssa_1:1; 3 _meta:split ssa_3:3, {vector}, off=0"
    before += "; 4 end ssa_3:3 (0)"
    assert (
        outcome("ir3", log(before, f"2 _meta:collect {collect}; 3 _meta:split {split}; 4 end r0.y (0)"))
        == expected
    )


@pytest.mark.parametrize(
    ("comparison", "expected"),
    [
        ("upp0.x, sr48.x", "clean"),
        ("pp0.x, r0.y", "clean"),
        ("upp0.x, r0.y", ALTERED),
        ("pp0.x, sr48.x", "clean"),
    ],
)
def test_a_predicate_must_stop_being_uniform_when_its_sources_leave_the_shared_file(comparison, expected):
    before = "2 _meta:in sssa_2:2; 4 cmps.s.eq upssa_4:1(p0.x), sssa_2:2, c0.x; 5 kill pssa_4:1(p0.x)"
    after = f"2 _meta:in sr48.x; 3 mov.u32u32 r0.y, sr48.x; 4 cmps.s.eq {comparison}, c0.x; 5 kill pp0.x"
    assert outcome("ir3", log(before, after)) == expected
