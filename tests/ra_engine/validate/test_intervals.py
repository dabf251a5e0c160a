"""An allocator's recorded intervals, against the liveness of its listing."""

import json

import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.validate.validator import validate_function

LOOP = """
entry:
  0: %step = input
  1: %start = input
  -> loop
loop:
  2: %i = phi %start from entry, %next from loop
  3: %next = add %i, %step
  4: %done = test %next
  5: branch %done -> loop, exit
exit:
  6: ret %next
"""


def short(program, **intervals):
    rows = [
        f". intervals {json.dumps({'value': name, 'ranges': ranges})}" for name, ranges in intervals.items()
    ]
    [verdict] = validate_function(parse_function("\n".join(["target plain", "function f", program, *rows])))
    return [
        (failure.value, failure.site.instruction, failure.use.instruction) for failure in verdict.failures
    ]


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        ({"step": [[0, 5]], "start": [[1, 1]], "i": [[2, 3]], "next": [[3, 6]]}, []),
        ({"step": [[1, 2], [3, 5]], "next": [[4, 5]]}, []),
        ({"step": [[0, 3]]}, [("step", 4, 3)]),
        ({"step": [[0, 1], [3, 5]]}, []),
        ({"step": [[0, 0], [3, 5]]}, [("step", 1, 3)]),
        ({"next": [[3, 4], [6, 6]]}, [("next", 5, 2)]),
    ],
)
def test_an_interval_covers_each_instruction_that_its_value_is_live_across(intervals, expected):
    assert short(LOOP, **intervals) == expected


def test_a_value_is_not_live_before_any_definition_or_between_two():
    program = """
    b0:
      0: branch -> b1, b2
    b1:
      1: mutable %x = input
      -> b2
    b2:
      2: use %x
      3: other
      4: %x = input
      5: other
      6: use %x
    """
    assert short(program, x=[[1, 2], [4, 6]]) == []
    assert short(program, x=[[1, 2], [4, 4]]) == [("x", 5, 6)]


def test_a_tuple_that_is_built_from_parts_is_not_live_round_its_loop():
    program = """
    b0:
      -> b1
    b1:
      0: other
      1: mutable %t:r*2[0:4] = input
      2: %t[4:8] = input
      3: use %t
      4: branch -> b1
    """
    assert short(program, t=[[1, 3]]) == []
    assert short(program, t=[[3, 3]]) == [("t", 2, 3)]
