import re

import pytest

from ra_engine import check
from radbg.cli.debugging import open_debugger
from radbg.cli.main import main
from radbg.debugger.commands.dispatch import perform
from radbg.debugger.panes.registry import PANES
from tests.debugging import BROKEN, CLEAN, FIXTURES, MISCOMPILE, ask, debugging, follow


def squashed(text):
    return re.sub(r" +", " ", text)


def test_registers_show_state_change_and_liveness(broken):
    answer = squashed(ask(broken, "goto :4", "info registers"))
    assert "◂ r0 %n line 18 input" in answer
    assert "▸ r1 %x → %t" in answer
    assert "r1 overdefined %x via b0, %t via b1" in squashed(ask(broken, "goto :7", "info registers"))
    assert "r0 %n dead" in squashed(ask(broken, "goto :8", "info registers"))


def test_registers_before_allocation_are_the_live_values(clean):
    answer = squashed(ask(clean, "goto :6 in input", "info registers"))
    assert "2 live values" in answer
    assert "%i r dies here" in answer


def test_registers_that_hold_one_value_share_a_row():
    with open_debugger(str(MISCOMPILE)) as debugger:
        answer = squashed(ask(debugger, "continue", "info registers"))
    assert "v[4-7] %13 line 1131 buffer_load_dwordx4" in answer
    assert len(answer.splitlines()) < 32


def test_slots_show_owner_occupant_stores_and_reloads(clean):
    assert "slot0 now undef owner %x" in squashed(ask(clean, "info slots"))
    answer = squashed(ask(clean, "goto b1", "info slots"))
    assert "slot0 now %x owner %x 1 store, 1 reload\n store line 20 in b0\n reload line 27 in b2" in answer


def test_merged_shows_own_and_merged_definitions(clean):
    answer = squashed(ask(clean, "goto :6", "info merged"))
    assert "%i committed + %j" in answer
    assert "weight 2.5, live 4-6\n own %i +0 line 23 in b1\n merged %j +0 line 24 in b1" in answer


def test_affinities_mark_members_that_disagree(tmp_path):
    with debugging(tmp_path, CLEAN.replace('"x.1":["slot",0,4]', '"x.1":["slot",4,4]')) as debugger:
        answer = squashed(ask(debugger, "info affinities"))
    assert "✗ slot0 ≠ slot1" in answer
    assert "%x.1 slot1 ✗ disagrees" in answer
    assert "%x ~ %x.1 meet in b2 ✗" in answer


def test_what_is_not_recorded_is_not_shown_as_empty(clean, broken):
    assert ask(clean, "pass input", "info merged") == "Not recorded before allocate."
    assert ask(broken, "info decisions") == "Not recorded in this run."


def test_failures_are_grouped_by_cause(broken):
    summary, cause, *members = ask(broken, "info failures").splitlines()
    assert summary == "2 failures in allocate, from 1 cause."
    assert "×2 add at line 22 overwrites r1" in cause
    assert [member.split()[2] for member in members] == ["26", "27"]


def test_code_shows_blocks_changes_and_the_map(clean):
    answer = squashed(ask(clean, "goto :20", "info code"))
    assert "b1 ← b0, b1 → b1, b2 loop depth 1" in answer
    assert "│ ┴ ┬ ▸20 + @slot0 = spill %x@r1" in answer
    assert "- %unused = copy %n" in answer


def test_code_tells_logical_and_physical_edges_apart():
    with open_debugger(str(FIXTURES / "aco" / "two_legs.mesa22.gfx1100.w64.log.xz")) as debugger:
        assert re.search(
            r"BB4 +← .*BB0 \(logical\).*BB3 \(physical\)", ask(debugger, "goto BB4", "info code")
        )


def test_the_map_marks_the_wrong_read_and_its_cause(broken):
    answer = squashed(ask(broken, "continue", "info code"))
    assert "┼ ! ! 22 ~ %t@r1 = add" in answer
    assert "┴ ✗ ✗▸26 ~ store" in answer


def test_the_raw_log_is_shown_round_the_cursor():
    with open_debugger(str(MISCOMPILE)) as debugger:
        assert re.search(
            r"▸1167 +v1: %304:v\[0\] = scratch_load_dword", ask(debugger, "continue", "info log")
        )


def test_functions_list_their_verdicts_and_link_to_them(tmp_path):
    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        assert squashed(ask(debugger, "info functions")).splitlines() == [
            " ✓ 0 looping 9 instructions",
            "▸ ✗ 1 two_legs 2 failures, first in allocate",
        ]
        follow(debugger, "info functions", "looping")
        assert debugger.function.name == "looping"


@pytest.mark.parametrize("pane", [name for name in PANES if name not in ("graph", "source")])
def test_every_link_of_a_pane_can_be_followed(tmp_path, pane):
    with debugging(tmp_path, CLEAN, BROKEN) as debugger:
        ask(
            debugger,
            "goto :8 of 1" if pane == "failures" else "goto :8 of 0",
            "break b1",
            "bookmark",
            "note hm",
        )
        start, links = (
            debugger.cursor,
            [row.link for row in perform(debugger, f"info {pane}").rows if row.link],
        )
        assert links
        for link in links:
            debugger.move(start)
            assert ask(debugger, link)


@pytest.mark.parametrize("is_engine", [False, True])
def test_the_tables_of_a_real_shader_that_spills_are_filled(tmp_path, is_engine):
    path = str(tmp_path / "engine.trace" if is_engine else MISCOMPILE)
    if is_engine:
        assert main(["run", str(MISCOMPILE), "-o", path]) == 0
    with open_debugger(path) as debugger:
        assert re.search(r"owner %.*\n +store", ask(debugger, "info slots"))
        assert "meet in BB" in ask(debugger, "info affinities")
        assert re.search(r"merged %\S+ +[+-]\d", ask(debugger, "info merged"))


def test_the_title_counts_failures_as_check_does_and_the_passes_say_how_theirs_differ(tmp_path):
    again = BROKEN.partition("pass allocate")[2]
    program = f"{BROKEN}pass again{again}"
    with debugging(tmp_path, program, program.replace("two_legs", "other")) as debugger:
        assert len(check(debugger.source.path).findings) == 4
        assert ask(debugger, "info verdict").startswith("✗ 4 failures in 2 of 2 functions")
        assert "2 failures in all: one that several passes show counts once." in ask(debugger, "info passes")
