import re

from tests.debugging import ask, debugging

# The second iteration reloads what the first stored over %x.
LOOP = """\
function looping
pass input
b0:
  1: %x = input
  2: jump -> b1
b1:
  3: %y = load %x
  4: branch %y -> b1, b2
b2:
  5: ret

pass allocate
b0:
  1: %x@r0 = input
  10: @slot0 = spill %x@r0
  2: jump -> b1
b1:
  11: @r1 = reload @slot0
  3: %y@r2 = load %x@r1
  12: @slot0 = spill %y@r2
  4: branch %y@r2 -> b1, b2
b2:
  5: ret
"""


def steps(answer):
    return [re.sub(r" +", " ", line).strip() for line in answer.splitlines()]


def test_it_lists_what_the_register_holds_on_this_path_alone(broken):
    assert steps(ask(broken, "continue", "path")) == [
        "1 b0 r1 ← %x",
        "! 2 b1 r1 ← %t the cause is at line 22.",
        "✗ ▸3 b2 r1 = %t line 26 expects %x.",
    ]


def test_it_walks_both_ways_and_stops_at_the_ends(broken):
    ask(broken, "continue")
    moves = ["previous"] * 3 + ["next"] * 3 + ["1"]
    assert [ask(broken, f"path {move}") and broken.instruction.id for move in moves] == [4, 2, 2, 4, 7, 7, 2]


def test_it_tells_iterations_apart_and_looks_through_a_reload(tmp_path):
    with debugging(tmp_path, LOOP) as debugger:
        assert steps(ask(debugger, "continue", "path")) == [
            "1 b0 slot0 ← %x r1 = undef",
            "! 2 b1 slot0 ← %y r1 ← %x the cause is at line 21.",
            "✗ ▸3 b1 slot0 = %y r1 ← %y line 20 expects %x.",
            "line 19 @r1 = reload @slot0",
        ]
