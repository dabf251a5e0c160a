"""Which instruction a wrong read is blamed on, and how that is put."""

import pytest

from tests.validating import TWO_LEGS, failures, kinds


def test_a_spill_missing_on_one_leg_names_that_leg():
    [failure] = failures(TWO_LEGS.format(""))
    assert (failure.kind, failure.path, failure.cause.instruction) == ("overdefined", ("b0", "b2", "b3"), 20)


def test_a_spill_to_another_slot_on_one_leg_is_the_cause():
    [failure] = failures(TWO_LEGS.format("21: @slot1 = spill @r0"))
    assert failure.cause.instruction == 21
    assert "survives in r0 and slot1" in " ".join(step.text for step in failure.steps)


def test_a_call_loses_what_it_clobbers_and_the_cause_is_what_put_the_value_there():
    program = "b0:\n 3: %x@r1 = input\n call ; clobbers({})\n use %x@r1"
    assert [failure.cause.instruction for failure in failures(program.format("r[0-3]"))] == [3]
    assert kinds(program.format("r0, r2")) == []


def test_a_rematerialization_of_the_wrong_constant_is_the_cause():
    [failure] = failures("b0:\n %k = remat 7\n use %k\npass p\nb0:\n 9: @r0 = remat 8\n use @r0")
    assert failure.cause.instruction == 9


def test_a_reload_from_the_wrong_slot_is_the_cause_although_a_path_that_skips_it_is_right():
    program = """
    b0:
      %x, %y = input
      branch -> b1, b2
    b1:
      -> b2
    b2:
      use %x, %y
    pass allocate
    b0:
      %x@r0, %y@r1 = input
      @slot1 = spill @r1
      branch -> b1, b2
    b1:
      @slot0 = spill @r0
      @r0 = copy 0
      9: @r0 = reload @slot1
      -> b2
    b2:
      @r1 = reload @slot1
      use @r0, @r1
    """
    assert [failure.cause.instruction for failure in failures(program)] == [9]


def test_an_argument_register_holds_its_argument_and_is_not_undef():
    [failure] = failures(
        "b0:\n %a = copy @r0\n %b = next %a\n use %b\npass p\nb0:\n @r1 = next @r0\n use @r0"
    )
    assert (failure.kind, failure.actual) == ("wrong-value", "what r0 had on entry")


def test_a_deleted_operation_is_the_cause_of_its_readers_failure():
    [failure] = failures("b0:\n 5: %x = load\n use %x\npass allocate\nb0:\n use %x@r0")
    assert (failure.cause.instruction, failure.cause.in_reference) == (5, True)


def test_the_cause_of_a_lost_swap_in_a_loop_is_the_copy_that_overwrites():
    program = """
    b0:
      %x, %y = input
      -> b1
    b1:
      %a = phi %x from b0, %b from b1
      %b = phi %y from b0, %a from b1
      use %a, %b
      -> b1
    pass allocate
    b0:
      %x@r0, %y@r1 = input
      -> b1
    b1:
      use @r0, @r1
      8: @r0 = copy @r1
      9: @r1 = copy @r0
      -> b1
    """
    assert {failure.cause.instruction for failure in failures(program)} == {8}


def test_a_missing_store_is_the_cause_although_the_reload_overwrites_the_value_itself():
    program = TWO_LEGS.format("").replace("@r1 = reload", "%y@r0 = reload").replace("use %x@r1", "use %y@r0")
    assert [failure.cause.instruction for failure in failures(program)] == [20]


def test_a_store_that_comes_after_its_reload_is_the_cause_although_the_reload_overwrites_the_value():
    program = "b0:\n %x = input\n use %x\npass p\nb0:\n @r0 = input\n @r1 = copy @r0\n"
    [failure] = failures(program + " @r0 = reload @slot0\n 9: @slot0 = spill @r1\n use @r0")
    assert failure.cause.instruction == 9


@pytest.mark.parametrize(
    ("allocated", "actual", "cause"),
    [
        ("%x@r0 = one\n %x@r1 = two\n use %x@r0", "an older %x", "puts %x in r1, but it is read from r0"),
        ("%x@r0 = one\n %x@r0 = two\n %x@r1 = mov %x@r0\n use %x@r1", "what mov at line 11 computed", "role"),
        ("%x@r0 = one\n two ; pure\n use %x@r1", "undef", "has no result"),
    ],
)
def test_a_slip_in_printing_a_pass_is_explained_as_what_it_is(allocated, actual, cause):
    [failure] = failures(f"b0:\n mutable %x = one\n %x = two\n use %x\npass p\nb0:\n {allocated}")
    assert failure.actual == actual
    assert cause in failure.steps[-1].text


def test_an_operand_that_lacks_its_location_is_the_cause():
    program = "b0:\n %x = input\n use %x\npass p\nb0:\n %x{} = input\n use %x{}"
    assert [failure.cause.instruction for failure in failures(program.format("@r0", ""))] == [1]
    assert [failure.cause.instruction for failure in failures(program.format("", "@r0"))] == [0]
