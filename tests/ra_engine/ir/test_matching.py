from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.ir.matching import Gap, Matching


def letter(item):
    return item[0]


def test_a_rank_pairs_the_first_of_a_kind_with_the_first():
    matching = Matching(["a1", "b1", "a2"], ["b3", "a3", "c3", "a4", "a5"])
    matching.pair_by_rank(letter)
    assert matching.partner_indexes() == [1, 0, None, 2, None]


def test_a_kind_whose_number_changed_is_left_in_the_gaps():
    matching = Matching(["x1", "a1", "x2", "b1", "y1"], ["a2", "x3", "b2"])
    matching.pair_balanced(letter)
    assert list(matching.gaps()) == [Gap(None, ["x1"], []), Gap("a1", ["x2"], ["x3"]), Gap("b1", ["y1"], [])]


def test_a_pair_that_is_refused_and_an_item_without_a_key_stay_unpaired():
    matching = Matching(["a1", "a2", "-1"], ["a1", "a3", "-1"])
    matching.pair_balanced(lambda item: letter(item).strip("-") or None, accept=str.__eq__)
    assert matching.partner_indexes() == [0, None, None]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("abcde", max_size=12), st.text("abcde", max_size=12))
def test_every_item_is_in_one_pair_or_in_one_gap(left, right):
    sides = [[(kind, index) for index, kind in enumerate(side)] for side in (left, right)]
    matching = Matching(*sides)
    matching.pair_unique(letter)
    matching.pair_in_gaps(letter)
    pairs, gaps = list(matching.pairs()), list(matching.gaps())
    assert all(ours[0] == theirs[0] for ours, theirs in pairs)
    assert sorted([ours for ours, _ in pairs] + [item for gap in gaps for item in gap.left]) == sorted(
        sides[0]
    )
    assert sorted([theirs for _, theirs in pairs] + [item for gap in gaps for item in gap.right]) == sorted(
        sides[1]
    )
