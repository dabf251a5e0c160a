"""Every difference between `After RA` and `After Spilling` is harmless by a rule, a failure, or unchecked."""

import re

import pytest

from tests.mesa_logs import edited, fixture, functions_in, outcome

ARGUMENTS = (
    "s1: %1:s[0],  s1: %2:s[1],  s4: %3:s[4-7],  v1: %4:v[0],  v1: %5:v[1],  v1: %6:v[2],  s2: %7:s[2-3]"
)
ALTERED = "altered-operation"


def log(before, after):
    """One block. `before` is given without the registers of the arguments, and `after` gets them."""

    def listing(name, code):
        lines = [f"{ARGUMENTS} = p_startpgm", *code.split(";"), "s_endpgm"]
        return f"After {name}:\nBB0\n" + "".join(f"\t {line.strip()}\n" for line in lines) + "\n"

    homes = dict(re.findall(r"(%\d+)(:\S+?\])", ARGUMENTS))
    placed = re.sub(r"%\d+(?![\d:])", lambda name: name[0] + homes[name[0]], after)
    return listing("Spilling", before) + listing("RA", placed)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("v_add_f32 -%4, |%5| clamp", "v_add_f32 -%4, |%5| clamp", "clean"),
        ("v_add_f32 %4, %5", "v_sub_f32 %4, %5", ALTERED),
        ("v_add_f32 -%4, %5", "v_add_f32 %4, -%5", ALTERED),
        ("v_add_f32 %4, %5 clamp", "v_add_f32 %4, %5", ALTERED),
        ("v_add_f32 2.0, %5", "v_add_f32 4.0, %5", "wrong-value"),
        ("buffer_load_dword %3, %4, 0 offset:4 offen", "buffer_load_dword %3, %4, 0 offset:8 offen", ALTERED),
        ("v_fma_f32 %4, %1, %6", "v_fmac_f32 %1, %4, %6", "clean"),
        ("v_fma_f32 %4, %1, %6", "v_mac_f32 %1, %4, %6", ALTERED),
        ("v_fma_f32 %4, %6, %5", "v_fmac_f32 %4, %6, %5", "tied"),
        ("v_fma_f32 %4, %6, %5", "v_fmac_f32 %4, %5, %6", "wrong-value"),
        ("v_frobnicate_b32 %4", "v_frobnicate_b32 %4", "unchecked"),
    ],
)
def test_a_vector_operation_keeps_its_meaning(before, after, expected):
    assert outcome("aco", log(f"v1: %9 = {before}", f"v1: %9:v[2] = {after}")) == expected


SCC, DEAD_SCC = "s1: %9,  s1: %8:scc =", "s1: %9,  s1: (kill)%8:scc ="


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (f"{SCC} s_add_i32 0xfffff000, %1", ",  s1: %8:scc = s_addk_i32 %1 imm:-4096", "clean"),
        (f"{SCC} s_add_i32 %1, 0x100", ",  s1: %8:scc = s_addk_i32 %1 imm:257", "wrong-value"),
        (f"{DEAD_SCC} s_add_u32 %1, 0x100", ",  s1: %8:scc = s_addk_i32 %1 imm:256", "clean"),
        (f"{SCC} s_add_u32 %1, 0x100", ",  s1: %8:scc = s_addk_i32 %1 imm:256", ALTERED),
        ("s1: %9 = s_cselect_b32 0x100, %1, %2", " = s_cmovk_i32 %1, %2 imm:256", "clean"),
        ("s1: %9 = s_cselect_b32 %1, 0x100, %2", " = s_cmovk_i32 %1, %2 imm:256", "wrong-value"),
        (f"{DEAD_SCC} s_and_b32 %1, 0xffffbfff", " = s_bitset0_b32 14, %1", "clean"),
        (f"{DEAD_SCC} s_or_b32 2.0, %1", " = s_bitset1_b32 30, %1", "clean"),
        (f"{DEAD_SCC} s_and_b32 %1, 0xffffbfff", " = s_bitset0_b32 15, %1", "wrong-value"),
        (f"{DEAD_SCC} s_or_b32 %1, 0x4000", " = s_bitset0_b32 14, %1", ALTERED),
        (f"{SCC} s_or_b32 %1, 0x4000", " = s_bitset1_b32 14, %1", ALTERED),
        (f"{DEAD_SCC} s_or_b32 %2, 0x4000", " = s_bitset1_b32 14, %2", "tied"),
        (f"{SCC} s_or_b32 %1, %2", ",  s1: %8:vcc_lo = s_or_b32 %1, %2", "fixed"),
    ],
)
def test_a_scalar_operation_may_take_a_shorter_encoding(before, after, expected):
    assert outcome("aco", log(before, f"s1: %9:s[0]{after}")) == expected


LOW, HIGH = "%10:v[0][0:16]", "%11:v[0][16:32]"
STORE = "buffer_store_short %3, %5, 0, %11"
ADD, ADDED = "v2b: %9 = v_add_f16 %10, %11", "v2b: %9:v[3]"
SELECTS = "dst_preserve src0_sel:uword0 src1_sel:uword"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (STORE, f"buffer_store_short_d16_hi %3, %5, 0, {HIGH}", "clean"),
        (STORE, f"buffer_store_short %3, %5, 0, {HIGH}", ALTERED),
        (ADD, f"{ADDED}[0:16] = v_add_f16 {LOW}, hi({HIGH})", "clean"),
        (ADD, f"{ADDED}[0:16] = v_add_f16 {LOW}, {HIGH}", ALTERED),
        (ADD, f"{ADDED}[0:16] = v_add_f16 hi({LOW}), hi({HIGH})", ALTERED),
        (ADD, f"{ADDED}[16:32] = v_add_f16 {LOW}, hi({HIGH}) opsel_hi", "clean"),
        (ADD, f"{ADDED}[16:32] = v_add_f16 {LOW}, hi({HIGH})", ALTERED),
        (ADD, f"{ADDED}[16:32] = v_add_f16 {LOW}, {HIGH} dst_sel:uword1 {SELECTS}1", "clean"),
        (ADD, f"{ADDED}[16:32] = v_add_f16 {LOW}, {HIGH} dst_sel:uword1 {SELECTS}0", ALTERED),
        (f"v2b: %9 = v_not_b32 %10; {STORE}", f"v2b: %9:v[0][0:16] = v_not_b16 {LOW}; STORE", "clean"),
        (f"v2b: %9 = v_not_b32 %10; {STORE}", f"v2b: %9:v[0][0:16] = v_not_b32 {LOW}; STORE", "wrong-value"),
    ],
)
def test_an_operation_must_select_the_bytes_that_its_values_were_given(before, after, expected):
    after = after.replace("STORE", f"buffer_store_short_d16_hi %3, %5, 0, {HIGH}")
    before = f"v2b: %10,  v2b: %11 = p_split_vector %4; {before}"
    assert outcome("aco", log(before, f"v2b: {LOW},  v2b: {HIGH} = p_split_vector %4; {after}")) == expected


RESTORE = "s2: %0:exec = p_parallelcopy %7"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (f"{RESTORE}; v1: %9:v[3] = v_not_b32 %4", "clean"),
        ("v1: %9:v[3] = v_not_b32 %4", "missing-operation"),
        (f"v1: %9:v[3] = v_not_b32 %4; {RESTORE}", ALTERED),
        (f"{RESTORE.replace('exec', 'vcc')}; v1: %9:v[3] = v_not_b32 %4", ALTERED),
        (f"{RESTORE}; v1: %9:v[3] = v_not_b32 %4; v1: %20:v[4] = v_not_b32 %4", "changed-operation"),
        (f"{RESTORE}; v1: %9:v[3] = v_not_b32 %20:v[0]", "unchecked"),
        (f"{RESTORE}; v1: %9:v[3-4] = v_not_b32 %4", "unchecked"),
    ],
)
def test_exec_is_written_where_it_was_and_nothing_is_added(after, expected):
    assert outcome("aco", log(f"{RESTORE}; v1: %9 = v_not_b32 %4", after)) == expected


@pytest.mark.parametrize(("second", "expected"), [("%5", "clean"), ("%6", "fixed")])
def test_operands_in_parentheses_must_be_adjacent(second, expected):
    sample = f"= image_sample %3, %3,  v1: undef, (%4, {second}) 2d"
    assert outcome("aco", log(f"v1: %9 {sample}", f"v1: %9:v[3] {sample}")) == expected


@pytest.mark.parametrize(("result", "expected"), [("s[8-9]", "clean"), ("s[0-1]", "early-clobber")])
def test_a_late_kill_holds_although_mesa_26_prints_it_only_before_allocation(result, expected):
    before = "s2: %9,  s1: %8:scc = p_init_scratch %7, (lateKill)%1"
    assert outcome("aco", log(before, f"s2: %9:{result},  s1: %8:scc = p_init_scratch %7, %1")) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("two_legs.mesa22", "p_cbranch_z", "p_cbranch_nz", ALTERED),
        ("two_legs.mesa22", "BB2, BB1", "BB1, BB2", ALTERED),
        ("two_legs.mesa22", "linear preds: BB4, BB5", "linear preds: BB4, BB3", "control-flow"),
        (
            "real_reload_before_spill.reduce_loop.mesa25.vega10",
            "load_dword  v1: undef",
            "load_ushort  v1: undef",
            None,
        ),
    ],
)
def test_a_change_to_a_real_log_is_noticed(name, old, new, expected):
    text = edited(fixture("aco", name), "After RA:", old, new)
    if expected:
        assert outcome("aco", text) == expected
    else:
        assert "no spill code that radbg knows" in functions_in("aco", text)[0].unchecked


@pytest.mark.parametrize("name", ["discard.mesa26", "vectors.mesa26", "radeonsi.mesa26"])
def test_mesa_26_is_clean(name):
    assert outcome("aco", fixture("aco", name)) == "clean"


def test_each_entry_of_a_parallel_copy_over_several_lines_is_checked():
    text = edited(
        fixture("aco", "vectors.mesa26"), "After RA:", "%168:v[8] = %106:v[4]", "%168:v[8] = %106:v[5]"
    )
    assert outcome("aco", text) == "wrong-value"


def test_radeonsi_gives_a_stage_and_statistics_in_one_line():
    summary = "Shader Stats: SGPRS: 48 VGPRS: 16 Code Size: 92 (PS, W64)\n"
    (shader,) = functions_in("aco", log("s_nop", "s_nop") + summary)
    assert (shader.name, shader.registers) == ("PS", {"s": 48, "v": 16})


def test_the_listings_of_two_threads_are_not_compared_with_each_other():
    first = log("v1: %9 = v_not_b32 %4", "v1: %9:v[3] = v_not_b32 %4").split("\n\n")
    second = log("v1: %9 = v_not_b32 %5", "v1: %9:v[3] = v_not_b32 %5").split("\n\n")
    text = "\n\n".join([first[0], second[0], first[1], second[1], *first])
    assert ["another thread's" in (shader.unchecked or "") for shader in functions_in("aco", text)] == [
        True,
        True,
        True,
        False,
    ]
    assert outcome("aco", text) == "unchecked"


def test_a_crash_in_one_program_leaves_the_next_checked():
    whole = log("v1: %9 = v_not_b32 %4", "v1: %9:v[3] = v_not_b32 %5")
    assert outcome("aco", whole.partition("After RA")[0] + whole) == "wrong-value"
