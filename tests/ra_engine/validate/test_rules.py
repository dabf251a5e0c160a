"""The rules that need no path: constraints, likeness to the reference, and tables."""

import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.validate.validator import validate_function

TARGET = """
target toy
  file r 8 allocatable 6
  file f 2
  file slot memory
  class r file r align 8
  class low file r allowed 0-1
function f
b0:
"""


def kinds(body):
    return [failure.kind for failure in validate_function(parse_function(TARGET + body))[-1].failures]


@pytest.mark.parametrize(
    ("kind", "program", "wrong", "right"),
    [
        ("bounds", "@{} = input", "r8", "r7"),
        ("bounds", "@{} = input", "r[7-8]", "r[6-7]"),
        ("class", "%x:r@{} = input", "f0", "r0"),
        ("class", "%x:r@{} = input", "r6", "r5"),
        ("class", "%x:low@{} = input", "r2", "r1"),
        ("class", "%x:r*2@{} = input", "r0", "r[0-1]"),
        ("alignment", "%x:r*2@{} = input", "r[1-2]", "r[2-3]"),
        ("fixed", "fixed(r7) %x@{} = input", "r0", "r7"),
        ("tied", "%x@r0 = input\n %y@{} = increment tied(0) %x@r0", "r1", "r0"),
        ("early-clobber", "%x@r0 = input\n early %y@{} = multiply %x@r0", "r0", "r1"),
        ("early-clobber", "%x@r0 = input\n %y@{} = multiply late %x@r0", "r0", "r1"),
        ("overlapping-definitions", "%t@r[0-1], %y@{} = input", "r1", "r2"),
        ("overlapping-definitions", "-> b1\nb1:\n %a@r0 = phi undef\n %b@{} = phi undef", "r0", "r1"),
        ("overlapping-definitions", "%a, %b = input\n . join %b %a {}", "0", "4"),
        ("redefined-value", "{} %x = one\n %x = two", "", "mutable"),
        ("missing-operation", "store ; {}\n ret\npass p\nb0:\n ret", "effect", "pure"),
        ("changed-operation", "ret\npass p\nb0:\n store ; {}\n ret", "effect", "pure"),
        ("changed-operation", "store 1, 2\npass p\nb0:\n store {}", "1", "1, 2"),
        ("control-flow", "-> b1\nb1:\nb2:\npass p\nb0:\n -> {}\nb1:\nb2:", "b2", "b1"),
        ("phi-sources", "-> b1\nb1:\n %p = phi 0 from b0{}\n -> b1", "", ", %p from b1"),
        (
            "misnamed-operand",
            "%a, %b = input\n use %a\npass p\nb0:\n %a@r0, %b@r1 = input\n use {}@r0",
            "%b",
            "%a",
        ),
    ],
)
def test_a_rule_fails_and_passes(kind, program, wrong, right):
    assert kinds(program.format(wrong)) == [kind]
    assert kinds(program.format(right)) == []


def test_a_merged_definition_may_not_belong_to_a_deleted_instruction():
    row = '{"representative": "a", "own": [1], "members": [{"value": "b", "offset": 0, "definitions": [N]}], '
    program = "1: %a = input\n 2: %b = copy %a\n . merged " + row + '"state": "pending"}'
    assert kinds(program.replace("N", "3")) == ["stale-merged-definition"]
    assert kinds(program.replace("N", "2")) == []


def test_an_affinity_group_has_one_slot():
    program = 'ret\n . affinities {"slots": {"a": ["slot", 0, 4], "b": ["slot", N, 4]}}'
    assert kinds(program.replace("N", "4")) == ["split-affinity"]
    assert kinds(program.replace("N", "0")) == []


def test_an_error_that_the_allocator_reports_is_a_failure():
    assert kinds('ret\n . error {"kind": "out-of-registers", "message": "No room."}') == ["out-of-registers"]


def test_an_unreachable_block_is_named_and_its_uses_are_unchecked():
    [verdict] = validate_function(parse_function(TARGET + "%x = input\nb1:\n use %x"))
    assert (verdict.failures, verdict.checked, verdict.unchecked, verdict.unreachable) == ((), 0, 1, ("b1",))


def test_a_schedule_may_differ_but_not_read_before_it_writes():
    program = "%a = one\n %b = two\n use %a, %b\npass p\nb0:\n {}"
    assert kinds(program.format("%b@r1 = two\n %a@r0 = one\n use %a@r0, %b@r1")) == []
    assert kinds(program.format("%b@r1 = two\n use %a@r0, %b@r1\n %a@r0 = one")) == ["undef"]
