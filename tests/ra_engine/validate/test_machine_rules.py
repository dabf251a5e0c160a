"""Classes, slots' sizes and calling conventions."""

import pytest

from ra_engine.ir.text.parse import parse_function, parse_ra
from ra_engine.ir.text.write import write_ra
from ra_engine.pipeline import Options, allocate
from ra_engine.validate.validator import validate_function
from tests.validating import failures, kinds

TWO_FILES = """t
  file g 4 size 8
  file x 4 size 16
  file slot memory size 8
  class low file g members g0, g1 advisory
"""


def through(moves, use="%n@g0", definition="%n:g"):
    return f"b0:\n {definition} = input\n ret %n\npass allocate\nb0:\n %n@g0 = input\n {moves}\n ret {use}"


def test_a_move_may_park_a_value_in_another_file_but_no_operation_reads_it_there():
    parked = "%n@x2[0:8] = spill %n@g0"
    assert kinds(through(f"{parked}\n %n@g0 = reload %n@x2[0:8]"), TWO_FILES) == []
    assert kinds(through(parked, "%n@x2[0:8]"), TWO_FILES) == ["class"]


def test_a_bare_register_has_the_class_of_the_references_operand():
    assert kinds(through("@x2[0:8] = copy @g0", "@x2[0:8]"), TWO_FILES) == ["class"]


def test_a_part_is_moved_on_its_own_alignment():
    text = """
    b0:
      %w:x = input
      ret %w
    pass allocate
    b0:
      %w@x2 = input
      %w[8:16]@x3[0:8] = copy %w[8:16]@x2[8:16]
      %w[8:16]@x2[8:16] = copy %w[8:16]@x3[0:8]
      ret %w@x2
    """
    assert kinds(text, TWO_FILES) == []


def test_an_advisory_class_binds_only_where_an_operand_demands_it():
    moved = "%n@g3 = copy %n@g0"
    assert kinds(through(moved, "%n@g3", "%n:low"), TWO_FILES) == []
    demanding = through(moved, "%n@g3", "%n:low").replace("ret %n\n", "ret class(low) %n\n")
    assert kinds(demanding, TWO_FILES) == ["class"]


@pytest.mark.parametrize(
    ("slots", "expected"), [("slot0, slot1", []), ("slot0, slot1[0:4]", ["bounds"] * 2), ("", ["bounds"] * 2)]
)
def test_an_access_lies_within_its_slot(slots, expected):
    text = through("%n@slot1 = spill %n@g0\n %n@g0 = reload %n@slot1")
    assert kinds(f"{text}\n . spill-slots {slots}", TWO_FILES) == expected


def test_every_wrong_read_has_its_own_kind_however_many_there_are():
    uses = "".join(f" {number}: use %a\n" for number in range(1, 300))
    text = f"b0:\n 0: %a = input\n{uses}pass allocate\nb0:\n 0: %a@r0 = input\n{uses.replace('%a', '%a@r1')}"
    assert set(kinds(text)) == {"undef"}


LEAF = """
b0:
  %a = input
  %b = neg %a
  ret %b
pass allocate
b0:
  %a@r0 = input
  {}
  %a@r6 = copy %a@r0
  %b@r0 = neg %a@r6
  {}
  ret %b@r0
"""


def test_a_callee_saved_register_holds_its_entry_value_at_a_return():
    target = "plain\n preserved r[6-7]"
    [failure] = failures(LEAF.format("", ""), target)
    assert (failure.site.opcode, failure.where, failure.cause.line) == ("ret", "r6", 13)
    assert kinds(LEAF.format("@slot0 = spill @r6", "@r6 = reload @slot0"), target) == []
    assert kinds(LEAF.format("@slot0 = spill @r7", "@r6 = reload @slot0"), target) == ["wrong-value"]


def test_a_return_may_have_any_opcode():
    text = LEAF.format("", "").replace("ret %b\n", "leave %b ; returns\n").replace("ret ", "leave ")
    assert kinds(text, "plain\n preserved r6") == ["wrong-value"]


CALLER = """
b0:
  %a = input
  %b = input
  %c = call "g", %b
  %d = add %a, %c
  ret %d
"""
CONVENTIONS = [
    ("x86-64", "rdi", "rsi", "rax", "rbx", "r10"),
    ("aarch64", "x0", "x1", "x0", "x19", "x9"),
    ("riscv64", "a0", "a1", "a0", "s1", "t0"),
]


@pytest.mark.parametrize(("target", "first", "second", "result", "saved", "scratch"), CONVENTIONS)
def test_a_shipped_target_holds_an_allocation_to_its_convention(
    target, first, second, result, saved, scratch
):
    text = f"""{CALLER}
    pass allocate
    b0:
      %a@{first} = input
      %b@{second} = input
      @slot0 = spill @HOME
      %a@HOME = copy %a@{first}
      %b@{first} = copy %b@{second}
      %c@{result} = call "g", %b@{first}
      %d@{result} = add %a@HOME, %c@{result}
      @HOME = reload @slot0
      ret %d@{result}
    """
    right = text.replace("HOME", saved)
    assert kinds(right, target) == []
    assert kinds(text.replace("HOME", scratch), target) == ["wrong-value"]
    assert kinds(right.replace(f"@{saved} = reload @slot0", ""), target) == ["wrong-value"]
    assert kinds(right.replace(f'"g", %b@{first}', f'"g", %b@{second}'), target) == ["fixed"]
    dumped = "\n".join(write_ra(parse_ra(f"target {target}\nfunction f\n{right}")))
    assert "\n".join(write_ra(parse_ra(dumped))) == dumped


@pytest.mark.parametrize("target", [convention[0] for convention in CONVENTIONS])
def test_the_engine_allocates_for_a_shipped_target(target):
    function = allocate(parse_function(f"target {target}\nfunction f\n{CALLER}"), Options())
    assert [verdict.failures for verdict in validate_function(function)] == [()] * len(function.snapshots)
    assert function.snapshots[-1].name == "lower-copies"
