"""Simplify, select, and the table of merged definitions that they build on."""

from itertools import combinations, product
from pathlib import Path

import pytest

from ra_engine.ir.text.parse import parse_function
from ra_engine.oracle.interpreter import disagreement
from ra_engine.passes.color.graph import relative_degree
from ra_engine.passes.color.nodes import Footprint
from ra_engine.passes.merged_definitions import MergedDefinitions
from ra_engine.pipeline import Options, allocate
from ra_engine.validate.validator import validate_function
from tests.engine_checks import allocated, decisions, first_failure, problem_of, random_case, snapshot_named

TRACES = Path(__file__).parents[3] / "traces"
CHECKSUM = (TRACES / "demos/failed-round.ra").read_text()


def example(name):
    return parse_function((TRACES / f"faults/{name}.ra").read_text())


def about(function, kind, name):
    return next(decision for decision in decisions(function, kind) if decision.values[0] == name)


def test_the_lightest_node_of_a_blocked_graph_is_pushed_finds_no_register_and_is_spilled():
    function = allocated(CHECKSUM, prespill=False)
    first_round = snapshot_named(function, "color").decisions
    pushes = {push.values[0]: push.node for push in first_round if push.kind == "simplify"}
    assert [(name, node.degree, node.limit) for name, node in pushes.items()][:2] == [
        ("word", 2, 3),
        ("sum", 3, 3),
    ]
    assert pushes["sum"].weight == min(node.weight for node in pushes.values())

    *_, pop = (pop for pop in first_round if pop.kind == "color" and pop.values[0] == "sum")
    choice = about(function, "spill", "sum")
    assert (pop.follows, pop.location) == (about(function, "simplify", "sum").number, None)
    holders = {function.target.describe(holder.location): holder.value for holder in pop.neighbors}
    assert holders == {"r0": "at", "r1": "low", "r2": "high"}
    assert [spill.follows for spill in decisions(function, "spill")] == [pop.number, choice.number]


def test_a_candidate_is_not_spilled_if_its_neighbors_share_registers():
    """The graph is a square: every degree is 2, and two registers are enough."""
    function = allocated(
        """
        target plain
        function square
        b0:
          %a0, %b0 = input ; effect
          jump -> b1
        b1:
          %a = phi %a0 from b0, %a1 from b1
          %b = phi %b0 from b0, %b1 from b1
          %c = op %a
          %d = op %b
          %a1 = op %c
          %b1 = op %d
          branch -> b1, b2
        b2:
          return %a1, %b1
        """,
        registers={"r": 2},
        prespill=False,
    )
    assert any(push.node.degree >= push.node.limit for push in decisions(function, "simplify"))
    assert all(pop.location for pop in decisions(function, "color"))
    assert not decisions(function, "spill")


def test_degrees_and_limits_count_tuples_alignment_and_clobbers():
    function = allocated("""
        target aligned
          file r 8
          class r file r align 8
        function f
        b0:
          %pair:r*2, %one = input ; effect
          call ; clobbers(r7)
          return %pair, %one
    """)
    one, pair = (about(function, "simplify", name).node for name in ("one", "pair"))
    assert (one.degree, one.limit) == (2, 7)
    assert (pair.degree, pair.limit) == (0, 3)


def test_a_relative_degree_is_the_most_that_any_place_of_the_neighbor_takes():
    shapes = [
        Footprint(*shape) for shape in product((1, 2, 3, 4, 6), (1, 2, 4), (0, 1)) if shape[2] < shape[1]
    ]
    for node, other in product(shapes, repeat=2):
        starts = range(node.phase, 48, node.alignment)
        taken = (
            sum(start < place + other.size and place < start + node.size for start in starts)
            for place in range(other.phase, 48, other.alignment)
        )
        assert relative_degree(node, other) == max(taken)


def test_a_neighbor_bars_only_the_part_of_a_tuple_that_it_meets():
    function = allocated(
        """
        target plain
        function f
        b0:
          %pair:r*2 = input ; effect
          %x, %y = split %pair
          %t = op %x
          return %t, %y
        """,
        registers={"r": 2},
    )
    assert about(function, "color", "t").location == function.target.register("r", 0)
    assert all(pop.location for pop in decisions(function, "color"))


@pytest.mark.parametrize("seed", range(12))
def test_pops_mirror_pushes_and_a_degree_below_the_limit_guarantees_a_register(seed):
    for snapshot in allocate(*random_case(seed)).snapshots:
        made = snapshot.decisions or ()
        for graph in {push.node.graph for push in made if push.node}:
            stack = {push.number: push.node for push in made if push.node and push.node.graph == graph}
            pops = [pop for pop in made if pop.follows in stack]
            assert list(dict.fromkeys(pop.follows for pop in pops)) == list(stack)[::-1]
            first_failed = next((stack[pop.follows] for pop in pops if not pop.location), None)
            assert first_failed is None or first_failed.degree >= first_failed.limit
            for (_, one), (_, other) in combinations(stack.items(), 2):
                if any(a < d and c < b for (a, b), (c, d) in product(one.live, other.live)):
                    assert one.degree > 0


@pytest.mark.parametrize(
    "path",
    [
        "demos/failed-round.ra",
        "faults/stale-merged-defs.ra",
        "faults/pairwise-affinities.ra",
        "faults/shared-slot.ra",
        "faults/dropped-store.ra",
        "faults/missing-coupling.ra",
    ],
)
def test_a_table_that_returns_only_own_definitions_gives_wrong_code(path, monkeypatch):
    program, options = parse_function((TRACES / path).read_text()), Options(prespill=False)
    assert problem_of(allocate(program, options)) is None
    monkeypatch.setattr(MergedDefinitions, "of", MergedDefinitions.own)
    broken = allocate(program, options)
    name, failure = first_failure(broken)
    assert (name, failure.kind) in (("coalesce", "phi-location"), ("color", "wrong-value"))
    assert disagreement(broken.target, broken.snapshots[0], snapshot_named(broken, name))


def test_spill_code_purges_a_deleted_phi_and_only_the_round_that_succeeds_commits():
    function = allocated(CHECKSUM, prespill=False)
    phi = next(
        code
        for code in function.snapshots[0].instructions()
        if code.defs and code.defs[0].value.name == "sum"
    )
    before, after = (
        next(row for row in snapshot_named(function, name).tables.merged if row.representative == "sum")
        for name in ("color", "spill-code")
    )
    assert (before.own, before.purged) == ((phi.id,), ())
    assert (after.own, [member.definitions for member in after.purged]) == ((), [(phi.id,)])
    states = {
        snapshot.name: row.state for snapshot in function.snapshots for row in snapshot.tables.merged or ()
    }
    assert states == {
        **dict.fromkeys(["coalesce", "color", "spill-code", "coalesce#2"], "pending"),
        "intervals#2": "rolled back",
        **dict.fromkeys(["color#2", "lower-copies"], "committed"),
    }


@pytest.mark.parametrize("program", [example("stale-merged-defs"), parse_function(CHECKSUM)])
def test_a_stale_definition_is_stored_over_the_spilled_value(program):
    function = allocate(program, Options(fault="stale-merged-defs", prespill=False))
    verdicts = dict(zip(function.snapshots, validate_function(function), strict=True))
    kinds = {failure.kind for failure in verdicts[snapshot_named(function, "spill-code")].failures}
    assert kinds == {"stale-merged-definition", "undef"}
    assert not function.snapshots[-1].errors
    assert disagreement(function.target, function.snapshots[0], function.snapshots[-1])
