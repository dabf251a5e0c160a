"""Edits of right logs: each must fail, or be named as unchecked."""

import pytest

from ra_engine.importers.gcc.rtl.forms import Forms
from ra_engine.importers.gcc.rtl.machines import AARCH64, X86_64
from ra_engine.importers.gcc.rtl.nodes import Const
from tests.ra_engine.importers.gcc.gcc_logs import IRA, LRA, edited, kinds, unchecked_uses

TINY, SPILL, ASM = "tiny.gcc12.x86_64", "tinyspill.gcc16.x86_64", "asm.gcc12.x86_64"


@pytest.mark.parametrize("dump", [IRA, LRA])
@pytest.mark.parametrize(
    ("function", "old", "new"),
    [
        ("sum", r"\(xor:", "(ior:"),
        ("sum", r"const_int 8 ", "const_int 4 "),
        ("sum", r"\(le \(reg", "(gt (reg"),
        ("sum", r"\(mem:DI", "(mem/v:DI"),
        ("keep", r'\("ext"\)', '("other")'),
    ],
)
def test_a_changed_operation_fails(function, old, new, dump):
    assert kinds(edited(TINY, function, old, new, dump)) == {"altered-operation"}


def test_a_branch_to_another_label_fails():
    assert "control-flow" in kinds(edited(TINY, "sum", r"(label_ref\S*) 18\)", r"\1 34)"))


def test_a_move_between_two_modes_is_no_rtl():
    function = edited(TINY, "keep", r"\(set \(reg:DI 5 di\)", "(set (reg:SI 5 di)")
    assert "different modes" in function.unchecked


@pytest.mark.parametrize(
    ("name", "function", "old", "new"),
    [
        (SPILL, "two", "const_int -16 ", "const_int -136 "),  # below the red zone
        (SPILL, "two", "const_int -16 ", "const_int 0 "),  # on the return address
        ("tinyspill.gcc12.riscv64", "two", "const_int 8 ", "const_int -8 "),
        (
            "equiv.gcc12.x86_64",
            "address",
            r"const_int 16 (\S+ \[\d+ %sfp)",
            r"const_int 72 \1",
        ),  # in a variable
    ],
)
def test_a_slot_must_have_room_of_its_own_in_the_frame(name, function, old, new):
    assert kinds(edited(name, function, old, new)) == {"bounds"}


def test_a_slot_that_is_not_where_its_attribute_says_counts_as_unchecked():
    function = edited(SPILL, "two", "const_int -16 ", "const_int -64 ")
    assert (kinds(function), unchecked_uses(function)) == (set(), 2)


def test_a_value_may_not_live_in_the_stack_pointer():
    assert "class" in kinds(edited(TINY, "sum", "2 cx", "7 sp"))


def test_an_asm_operand_may_not_lie_in_a_register_that_it_clobbers():
    into_cx = r"\1(insn 99 7 8 2 (set (reg:DI 2 cx) (reg:DI 4 si)) -1\n     (nil))\n\g<2>2 cx"
    assert "early-clobber" in kinds(edited(ASM, "fixed", r"(?s)(\n)(\(insn 8 .*?)4 si", into_cx))


def test_an_asm_operand_must_be_in_the_kind_of_register_that_its_constraint_names():
    assert "class" in kinds(edited(ASM, "tied", "1 dx", "21 xmm1"))


def test_the_carry_of_a_sum_is_the_same_whichever_operand_it_is_compared_with():
    def body(compared):
        total = "(plus:DI (reg:DI 90) (reg:DI 91))"
        return Forms(X86_64).read(f"(set (reg:CCC 17 flags) (compare:CCC {total} (reg:DI {compared})))").body

    assert body(90) == body(91) != body(92)


def test_a_vector_with_repeated_elements_is_its_bits():
    text = "(const_vector:V4QI [ (const_int 1 [0x1]) repeated x3 (const_int 2 [0x2]) ])"
    assert Forms(AARCH64).parser.parse(text).is_same(Const(None, 0x02010101))
