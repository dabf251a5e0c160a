import re

from ra_engine.validate.validator import validate_function
from tests.mesa_logs import fixture, functions_in, outcome

UNOPTIMIZED, OPTIMIZED = fixture("aco", "unoptimized_spills"), fixture("aco", "spill_sgpr_small.mesa25")


def from_another_lane(text):
    """As a spiller would get it wrong: in both listings."""
    return re.sub(r"(p_reload \S+), 5\n", r"\1, 6\n", text)


def test_without_the_optimizer_every_reload_is_checked_by_name():
    (shader,) = functions_in("aco", UNOPTIMIZED)
    assert [snapshot.name for snapshot in shader.snapshots][1:3] == ["Before Spilling", "After Spilling"]
    assert (outcome("aco", UNOPTIMIZED), validate_function(shader)[-1].written_only) == ("clean", 0)


def test_a_reload_from_another_written_slot_then_fails_in_the_spiller():
    (shader,) = functions_in("aco", from_another_lane(UNOPTIMIZED))
    assert [len(verdict.failures) for verdict in validate_function(shader)] == [0, 0, 1, 0]


def test_with_the_optimizer_reloads_are_only_known_to_follow_a_store():
    (shader,) = functions_in("aco", OPTIMIZED)
    reloads = OPTIMIZED.partition("After RA:")[2].count("p_reload")
    assert validate_function(shader)[-1].written_only == reloads > 0
    assert "novn,noopt" in shader.notes[0]
