"""Every difference between Go's two listings is harmless by a rule, a failure, or unchecked."""

import re

import pytest

from ra_engine.explain.passes import checked_passes
from ra_engine.explain.records import Change
from tests.mesa_logs import edited, fixture, functions_in, outcome

ALTERED, WRONG = "altered-operation", "wrong-value"
WALK = "tiny.trace.go1.26.amd64", "Walk"
NESTED = "shadow", "Nested"
MUL_ADD = "tuples.trace.go1.19.amd64", "MulAdd"


def changed(name, function, *changes):
    """The trace of that function alone, with each pair of texts replaced in its last listing."""
    text, heading = fixture("go", name), f"post shuffle {function}\n"
    start = text.rindex("Begin processing block b1\n", 0, text.index(heading))
    text = text[start : text.index("\n\n", text.index(heading))]
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        text = edited(text, heading, old, new)
    return text


@pytest.mark.parametrize(
    ("log", "changes", "expected"),
    [
        (WALK, (), "clean"),
        (WALK, ("ADDQ <int> v20 v26", "ADDQ <int> v26 v20"), "clean"),
        (WALK, ("(10) v20", "(77) v20"), "clean"),
        (WALK, ("SUBQ <int> v17 v12", "SUBQ <int> v12 v17"), "tied"),
        (WALK, ("ADDQconst <int> [1]", "ADDQconst <int> [2]"), ALTERED),
        (WALK, ("v21 = ADDQ", "v21 = ORQ"), ALTERED),
        (WALK, ("arguments.step", "arguments.stop"), ALTERED),
        (WALK, ("GT v25", "GE v25"), ALTERED),
        (WALK, ("-> b4 b5", "-> b5 b4"), ALTERED),
        (WALK, ("v22 v28 :", "v22 v1 :"), ALTERED),
        (WALK, ("v11 = MOVQconst <int> [0]", "v11 = MOVQconst <int> [1]"), WRONG),
        (WALK, ("Copy <int> v10 : AX", "Copy <int> v10 : BX"), "fixed"),
        (WALK, ("Copy <int> v10", "Copy <int32> v10"), WRONG),
        (WALK, ("Copy <int> v10", "Copy <Named> v10"), "unchecked"),
        (WALK, ("LoadReg <int> v23 : CX", "LoadReg <int> v23 : SP"), "class"),
        (WALK, ("LoadReg <int> v23 : CX", "LoadReg <int> v23 : X1"), "class"),
        (WALK, ("    (-9) v5 = LoadReg <int> v13 : AX\n", ""), "overdefined"),
        (WALK, ("    Plain -> b2", "    (9) v90 = NEGQ <int> v8 : BX\n    Plain -> b2"), "changed-operation"),
        (WALK, ("LoadReg <int> v23", "LoadReg <int> v99"), "unchecked"),
        (NESTED, (), "clean"),
        (NESTED, ("v22 = LoadReg <int> v14", "v22 = LoadReg <int> v7"), WRONG),
        (NESTED, ("name x[int]: [v13]\n", ""), "clean"),  # the names that count are the input's
        (MUL_ADD, ("Select0 <uint64> v24 : DX", "Select0 <uint64> v24 : AX"), "tied"),
        (MUL_ADD, ("v86 = SBBQcarrymask <uint64> v82", "v86 = SBBQcarrymask <uint64> v76"), "clean"),
        (("tuples.trace.go1.26.amd64", "Same"), ("DX tmp=CX", "DX tmp=AX"), WRONG),
        (("tuples.trace.go1.26.amd64", "Same"), ("DX tmp=CX", "DX"), "unchecked"),
        (("memory", "Grow"), ("[8] v42 v44 : R10", "[8] v42 v44 : R17"), WRONG),
    ],
)
def test_a_change_to_a_real_log_is_accounted_for(log, changes, expected):
    assert outcome("go", changed(*log, *changes)) == expected


@pytest.mark.parametrize(
    ("changes", "opcode", "change"),
    [
        (("Copy <int> v10 : AX", "Copy <int> v10 : BX"), "Copy", Change.REASSIGN),
        (("v12 : AX", "v12 : SI"), "SUBQ", Change.REASSIGN),
        (("v6 = MOVQconst <int> [0] : DX", "v6 = MOVQconst <int> [0] : DI"), "MOVQconst", Change.REASSIGN),
        (("v23 = StoreReg <int>", "v23 = StoreReg <int16>"), "StoreReg", Change.WIDEN),
    ],
)
def test_the_repair_undoes_the_change(changes, opcode, change):
    [function] = functions_in("go", changed(*WALK, *changes))
    failure = checked_passes(function)[-1].failures[0]
    assert (failure.cause.opcode, failure.repairs[0].change.what) == (opcode, change)


def test_a_choice_that_the_listing_contradicts_is_shown_as_such():
    [function] = functions_in("go", changed(*WALK, "v26 : DX (total", "v26 : SI (total"))
    contradicted = [made for made in function.snapshots[-1].decisions if made.contradiction]
    assert [(made.text, made.contradiction) for made in contradicted] == [("DX for %v21", "%v21 is in SI")]


BLOCK_MOVE = """\
F func(*T, *T, *T, int) int
  b1:
    (1) v1 = InitMem <mem>
    (1) v2 = ArgIntReg <*T> {{to+0}} [0]{0}
    (1) v3 = MOVDload <*T> v2 v1{1}
    (1) v4 = MOVDload <*T> [8] v2 v1{2}
    (2) v5 = MOVDload <int> [16] v2 v1{3}
    (3) v6 = LoweredMove <mem> v3 v4 v2 v1
    (4) v7 = MOVDstore <mem> v2 v5 v6
    (4) v8 = MakeResult <mem> v7
    Ret v8
"""


@pytest.mark.parametrize(
    ("release", "register", "expected"),
    [("", "R5", "clean"), ("", "R25", "unchecked"), ("1.19", "R25", "clean"), ("1.22", "R25", WRONG)],
)
def test_where_releases_differ_on_a_clobber_only_the_version_settles_it(release, register, expected):
    allocated = BLOCK_MOVE.format(*(f" : {name}" for name in ("R0", "R17", "R16", register)))
    heading = f"go version go{release}.1 linux/amd64\n" if release else ""
    assert outcome("go", heading + BLOCK_MOVE.format("", "", "", "") + allocated) == expected


def test_a_wrong_constant_is_the_fault_of_its_own_decision_though_the_right_one_is_near():
    [function] = functions_in("go", changed(*WALK, "v11 = MOVQconst <int> [0]", "v11 = MOVQconst <int> [1]"))
    assert checked_passes(function)[-1].failures[0].blame.decision.instructions == (11,)


@pytest.mark.parametrize(
    ("name", "type"), [("real_narrow_slot", "int16"), ("real_byte_in_float_register", "uint8")]
)
def test_a_real_miscompile_is_not_clean_with_a_named_type(name, type):
    text = re.sub(rf"\b{type}\b", "p.Small", fixture("go", name))
    assert outcome("go", text) == "unchecked"
