"""Every difference between an attempt and its reference is harmless by a rule, a failure, or unchecked."""

import re

import pytest

from ra_engine.validate.validator import validate_function
from tests.mesa_logs import fixture, functions_in, outcome

ALTERED = "altered-operation"


def in_last_attempt(name, pattern, replacement):
    text = fixture("nv50", name)
    start = text.rindex("MAIN:", 0, text.rindex("buildLiveSets"))
    changed = text[:start] + re.sub(pattern, replacement, text[start:], count=1)
    assert (outcome("nv50", text), changed != text) == ("clean", True)
    return outcome("nv50", changed)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "expected"),
    [
        ("spill_small", r"ld  u32 (\S+ l\[)", r"ld  u16 \1", "wrong-value"),
        ("spill_small", r"ld  u32 (\S+ l\[)", r"ld  u64 \1", "unchecked"),
        ("spill_small", r"st  u32 # l\[", "st  u16 # l[", "undef"),
        ("spill_small", r": mul f32", ": add f32", ALTERED),
        ("tiny_swap.nva3", r"a\[0x8\]", "a[0xc]", ALTERED),
        ("tiny_swap.nva3", r"(add \w+ \S+ \S+) (\S+)", r"\1 neg \2", ALTERED),
        ("tiny_swap.nva3", r"0x00000000", "0x00000001", "wrong-value"),
        ("tiny_swap.nva3", r"bra BB:2", "bra BB:3", "unchecked"),
        ("tiny_swap.nva3", r"\(SUBOP:1\) u32 \$r1", "(SUBOP:1) u32 $r2", "undefined-value"),
        ("tiny_swap.nva3", r"phi u32 (\S+) (\S+) (\S+) \(0\)", r"phi u32 \1 \3 \2 (0)", "undefined-value"),
        ("textures.nv124", r"merge b96 (\S+) (\S+) (\S+)", r"merge b96 \1 \3 \2", "wrong-value"),
        ("textures.nv124", r"\$r8 \$s0", "$r2 $s0", ALTERED),
        ("tiny_if.nvc0", r"r___", "rg__", ALTERED),
        ("tiny_if.nvc0", r"bra BB:1", "break BB:1", "changed-operation"),
        ("tiny_vec.nva3", r"joining %77\(\$-1\) <- %74", "joining %71($-1) <- %74", "fixed"),
    ],
)
def test_a_change_to_a_real_log_is_noticed(name, pattern, replacement, expected):
    assert in_last_attempt(name, pattern, replacement) == expected


@pytest.mark.parametrize("name", ["tiny_if.nvc0", "rotate_loop.nva3"])
def test_a_dead_result_needs_no_register_and_a_branch_may_pass_a_split_edge(name):
    assert outcome("nv50", fixture("nv50", name)) == "clean"


def test_an_unknown_opcode_is_unchecked():
    assert outcome("nv50", fixture("nv50", "tiny_swap.nva3").replace(": rcp ", ": frob ")) == "unchecked"


def test_a_texture_of_tesla_must_overwrite_its_coordinates():
    text = fixture("nv50", "tiny_vec.nva3").replace("joining %76($-1) <- %77", "joining %82($-1) <- %77")
    (shader,) = functions_in("nv50", text)
    assert "tied" in {failure.kind for failure in validate_function(shader)[-1].failures}
