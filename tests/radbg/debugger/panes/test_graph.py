"""A coloring round in the debugger: the stack, a node's neighbors, and why a value was spilled."""

import pytest

from ra_engine.ir.errors import InputError
from radbg.cli.debugging import open_debugger
from radbg.cli.subcommands.demo import demo_folder
from radbg.debugger.commands.dispatch import perform
from tests.debugging import CLEAN, ask, debugging


@pytest.fixture
def debugger():
    with open_debugger(str(demo_folder() / "failed-round.trace")) as opened:
        yield opened


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_push_shows_which_neighbors_have_left_the_graph(debugger):
    shown = words(ask(debugger, "pass color", "goto decision next", "goto decision next", "info graph"))
    assert "push %sum" in shown[0]
    assert {"2 on the stack %sum %word", "%at in the graph", "%word on the stack"} <= set(shown)
    assert "▸ %sum degree 3 ≥ 3, weight 2.64" in shown


def test_a_pop_that_fails_shows_who_holds_each_register(debugger):
    shown = words(ask(debugger, "goto %sum in color", "info graph"))
    assert "no register is free for %sum" in shown[0]
    assert shown[3:7] == ["%at r0", "%low r1", "%high r2", "%word on the stack"]


@pytest.mark.parametrize("question", [("why %sum",), ("goto %sum.3", "why")])
def test_why_on_a_spilled_value_or_its_reload_tells_its_push_pop_and_spill(debugger, question):
    story = [
        line for line in words(ask(debugger, *question)) if line.startswith(("simplify", "select", "spill"))
    ]
    assert [line.split()[0] for line in story] == ["simplify", "select", "spill", "spill"]
    assert "weight 2.64, degree 3, limit 3" in story[0]
    assert "r0 (%at), r1 (%low), r2 (%high)" in story[1]
    assert "slot0" in story[3]


def test_the_colors_of_a_failed_round_do_not_explain_the_next(debugger):
    assert "Pass color:" in ask(debugger, "goto %low in color", "why")
    later = ask(debugger, "pass last", "why")
    assert "Pass color#2: r1 for %low" in later
    assert "Pass color:" not in later


def test_the_table_shows_what_spill_code_purged(debugger):
    assert "purged %sum +0 :3 deleted" in words(ask(debugger, "pass spill-code", "info merged"))


def test_every_link_of_the_pane_leads_to_a_decision(debugger):
    ask(debugger, "goto decision 17")
    links = {row.link for row in perform(debugger, "info graph").rows if row.link}
    assert len(links) > 4
    for link in links:
        ask(debugger, link)
        assert link == f"goto decision {debugger.decision}"


def test_stepping_ends_at_the_first_decision(debugger):
    with pytest.raises(InputError, match="no previous decision"):
        ask(debugger, "goto decision 2", "goto decision previous", "goto decision previous")
    assert debugger.decision == 1


def test_a_run_without_a_stack_says_so(tmp_path):
    with debugging(tmp_path, CLEAN) as other:
        assert "no simplify stack" in ask(other, "info graph")
