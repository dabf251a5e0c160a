import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ra_engine.ir.errors import InputError
from radbg.debugger.commands.dispatch import MAX_COMMAND_LENGTH
from radbg.debugger.commands.registry import COMMANDS, complete
from tests.benchmarks.fuzz_commands import WORDS, attempt
from tests.debugging import BROKEN, CLEAN, ask, debugging


def test_commands_may_be_shortened(clean):
    ask(clean, "s 2", "rs", "got :7", "i reg")
    assert [entry.command for entry in clean.history] == ["step 2", "reverse-step", "goto :7", "info reg"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("contineu", "did you mean continue"),
        ("re", "may be reverse-step or"),
        ("path", "`continue` goes to one"),
        ("info code r0", "code takes no filter"),
        ("rerun", "no command to repeat"),
        ("step many", "must be a number"),
        ("step " + "9" * 5000, "must be a number"),
        ("goto 'b1", "quotation is not closed"),
        ("goto 999", "no instruction on line 999"),
        ("pass colour", "there are input, allocate"),
        ("why %nope", "has no value %nope"),
        ("print r[0-99999999]", "has no value, register or slot"),
        ("break failure oops", "no kind of failure"),
        ("delete 7", "no breakpoint '7'"),
        ("back", "no jump"),
        ("note a\nquit", "one line"),
        ("note " + "x" * MAX_COMMAND_LENGTH, "over the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_command_says_what_is_wrong_and_changes_nothing(clean, line, complaint):
    start = clean.cursor
    with pytest.raises(InputError, match=complaint):
        ask(clean, line)
    assert (clean.cursor, clean.history) == (start, [])


def test_help_lists_and_describes_every_command(clean):
    listing = ask(clean, "help")
    for command in COMMANDS:
        assert command.usage in listing
        assert command.summary in ask(clean, f"help {command.name}")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("con", ["continue"]),
        ("info f", ["info failures", "info functions"]),
        ("pass a", ["pass allocate"]),
        ("why %x", ["why %x", "why %x.1"]),
        ("watch sl", ["watch slot0"]),
        ("goto b", ["goto b0", "goto b1", "goto b2"]),
        ("break decision s", ["break decision spill"]),
        ("nonsense x", []),
    ],
)
def test_completion(clean, typed, offered):
    assert complete(clean, typed) == offered


def test_no_command_line_ends_in_a_traceback(tmp_path):
    names = st.sampled_from([command.name for command in COMMANDS])
    lines = st.tuples(names, st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=4))

    @settings(
        derandomize=True,
        max_examples=150,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(lines, max_size=8))
    def survives(session):
        debugger.restart()
        for name, arguments in session:
            attempt(debugger, " ".join([name, *arguments]))
        assert debugger.snapshot.instructions[debugger.position] == debugger.instruction

    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        survives()
