import pytest

from ra_engine.ir.errors import InputError
from radbg.debugger.answers import Job
from radbg.debugger.commands.dispatch import begin, perform
from radbg.debugger.panes.registry import TOPICS
from tests.debugging import BROKEN, CLEAN, ask, debugging, follow


def place(debugger):
    return debugger.function.name, debugger.snapshot.name, debugger.instruction.id


def test_it_opens_on_the_last_pass_of_the_first_function_that_fails(tmp_path):
    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        assert place(debugger) == ("two_legs", "allocate", 1)


@pytest.mark.parametrize("count", [1, 4, 7])
def test_stepping_back_restores_every_pane_exactly(clean, count):
    ask(clean, "step")
    before = clean.cursor, [ask(clean, f"info {topic}") for topic in TOPICS]
    ask(clean, *["step"] * count)
    assert clean.cursor != before[0]
    ask(clean, *["reverse-step"] * count)
    assert (clean.cursor, [ask(clean, f"info {topic}") for topic in TOPICS]) == before


def test_a_step_tells_what_is_read_and_written(clean):
    answer = ask(clean, "step 2")
    assert "reads   r1 = %x (last use)" in answer
    assert "writes  slot0 = %x" in answer


def test_stepping_stops_at_the_ends_and_says_so(clean):
    assert "first instruction" in ask(clean, "reverse-step")
    assert "last instruction" in ask(clean, "step 999")
    assert clean.instruction.opcode == "ret"


def test_stepping_by_blocks(clean):
    ask(clean, "step block", "step block")
    assert clean.instruction.id == 21
    ask(clean, "reverse-step block")
    assert clean.instruction.id == 5


def test_the_cursor_stays_on_its_instruction_from_pass_to_pass(clean):
    ask(clean, "goto :6", "pass previous")
    assert place(clean) == ("looping", "input", 6)


def test_the_cursor_returns_to_an_instruction_that_a_pass_lacks(clean):
    assert "lacks that instruction" in ask(clean, "goto :21", "pass input")
    assert clean.instruction.id == 8
    ask(clean, "pass next")
    assert clean.instruction.id == 21


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("b1", ("allocate", 5)),
        ("b2:8", ("allocate", 8)),
        (":3", ("input", 3)),
        ("%x.1", ("allocate", 21)),
        ("%x in input", ("input", 2)),
        ("end", ("allocate", 8)),
        ("50%", ("allocate", 5)),
        ("20", ("allocate", 20)),
        ("line 6", ("input", 2)),
        ("decision 2", ("allocate", 6)),
    ],
)
def test_goto_finds_the_place_in_the_nearest_pass_that_has_it(clean, where, expected):
    start = clean.cursor
    ask(clean, f"goto {where}")
    assert place(clean)[1:] == expected
    ask(clean, "back")
    assert clean.cursor == start


def test_goto_a_bookmark_or_another_function(tmp_path):
    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        ask(debugger, "step 3", "bookmark culprit", "goto :21 in allocate of looping")
        assert place(debugger) == ("looping", "allocate", 21)
        ask(debugger, "goto culprit")
        assert place(debugger) == ("two_legs", "allocate", 4)


def test_continue_visits_each_failure_and_crosses_functions_both_ways(tmp_path):
    with debugging(tmp_path, BROKEN, CLEAN, BROKEN.replace("two_legs", "again")) as debugger:
        forwards = [ask(debugger, "continue") and place(debugger)[::2] for _ in range(4)]
        assert forwards == [("two_legs", 7), ("two_legs", 8), ("again", 7), ("again", 8)]
        assert "No failure or breakpoint comes after" in ask(debugger, "continue")
        backwards = [ask(debugger, "reverse-continue") and place(debugger)[::2] for _ in range(3)]
        assert backwards == forwards[2::-1]


def test_continue_stops_on_a_failure_in_the_very_first_instruction(tmp_path):
    with debugging(tmp_path, BROKEN.replace("%n@r0 = input", "%n@r99 = input")) as debugger:
        assert "bounds" in ask(debugger, "continue")
        assert debugger.position == 0


def test_continue_from_a_clean_pass_goes_on_to_one_that_fails(broken):
    ask(broken, "pass first", "continue")
    assert place(broken) == ("two_legs", "allocate", 7)


@pytest.mark.parametrize(
    ("command", "ids"),
    [
        ("break line 24", [6]),
        ("break line 11", [6]),  # its line in the other pass
        ("break block b2", [21]),
        ("break b1", [5]),
        ("break value %x", [2, 20, 21, 8]),
        ("break opcode branch", [7]),
        ("break decision spill", [20, 21]),
        ("break decision color", [6]),
        ("break pressure 1", [2]),
        ("break pressure r > 5", []),
        ("watch r0", [1, 5, 6]),
        ("watch slot0", [20]),
    ],
)
def test_breakpoints_stop_where_they_say(clean, command, ids):
    ask(clean, command)
    stops = []
    while "Breakpoint 2" in ask(clean, "continue"):
        stops.append(clean.instruction.id)
    assert stops == ids


def test_failures_of_other_kinds_do_not_stop_it(broken):
    assert "No failure or breakpoint" in ask(broken, "delete 1", "break failure tied", "continue")
    assert "overdefined" in ask(broken, "break failure overdefined", "continue")


def test_find_follows_a_value_through_its_names_and_wraps_round(clean):
    visited = [ask(clean, "find %x") and clean.instruction.id]
    visited += [ask(clean, "find") and clean.instruction.id for _ in range(4)]
    assert visited == [2, 20, 21, 8, 2]
    assert "going on from the end" in ask(clean, "reverse-find")


def test_find_text_and_say_when_there_is_none(clean):
    ask(clean, "find SUB %i")
    assert clean.instruction.id == 6
    with pytest.raises(InputError, match="no instruction of pass allocate has the text 'mul'"):
        ask(clean, "find mul")


def test_a_long_search_is_a_job(tmp_path):
    with debugging(tmp_path, "function long\nb0:\n" + "  nop\n" * 2100 + "  halt\n") as debugger:
        assert isinstance(begin(debugger, "find halt"), Job)
        assert "halt" in ask(debugger, "find halt")
        assert debugger.position == 2100


def test_a_function_may_be_named_like_an_index(tmp_path):
    with debugging(tmp_path, CLEAN.replace("looping", '"1"'), BROKEN, BROKEN) as debugger:
        assert "`function #1` goes by the index" in ask(debugger, "function 1")
        assert debugger.cursor.function == 0
        for word, index in ("#1", 1), ("two_legs#2", 2), ("0", 0):
            ask(debugger, f"function {word}")
            assert debugger.cursor.function == index
        for index, row in enumerate(perform(debugger, "info functions").rows):
            ask(debugger, row.link)
            assert debugger.cursor.function == index


def test_a_bookmark_may_be_named_like_a_block(clean):
    assert "`goto block b1` goes to the block" in ask(clean, "step", "bookmark b1")
    for place, id in ("block b1", 5), ("bookmark b1", 2), ("b1 in allocate", 5), ("b1", 2):
        ask(clean, f"goto {place}")
        assert clean.instruction.id == id
    follow(clean, "info code", "b1  ←")
    assert clean.instruction.id == 5
