from ra_engine import check
from tests.debugging import CLEAN, ask, debugging

# Nothing says that `subtract` does what `sub` did.
RENAMED = CLEAN.replace("looping", "renamed").replace("%j@r0 = sub", "%j@r0 = subtract")


def test_what_check_calls_unchecked_is_never_shown_as_clean(tmp_path):
    with debugging(tmp_path, CLEAN, RENAMED) as debugger:
        assert check(debugger.source.path).verdict == "unchecked"
        assert ask(debugger, "info verdict").startswith("? 1 function unchecked")
        assert "`unchecked` goes to the rest" in ask(debugger, "continue")
        for topic in ("passes", "failures"):
            assert "✓" not in ask(debugger, "function renamed", f"info {topic}")


def test_unchecked_instructions_are_found_marked_and_explained(tmp_path):
    with debugging(tmp_path, CLEAN, RENAMED) as debugger:
        for command in ("unchecked", "unchecked", "unchecked previous"):
            assert "? unchecked: " in ask(debugger, command)
            assert (debugger.function.name, debugger.instruction.opcode) == ("renamed", "subtract")
        assert "?▸" in ask(debugger, "info code")


def test_a_clean_verdict_says_what_is_proven_in_checks_words(clean):
    assert str(check(clean.source.path)).splitlines()[1] in ask(clean, "info verdict")
    assert ask(clean, "unchecked") == "No instruction is unchecked."
