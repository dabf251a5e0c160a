from hypothesis import given, settings
from hypothesis import strategies as st

from radbg.bisect.boundary import Boundary, find_boundary


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([True, False, None]), max_size=14), st.booleans())
def test_it_ends_on_a_true_boundary_and_tries_no_number_twice(middle, rises):
    verdicts, tried = [not rises, *middle, rises], []
    found = find_boundary(0, len(verdicts) - 1, lambda number: tried.append(number) or verdicts[number])
    low, high = sorted((found.clean, found.fails))
    assert (verdicts[found.clean], verdicts[found.fails]) == (False, True)
    assert verdicts[low + 1 : high] == [None] * len(found.skipped)
    assert len(tried) == len(set(tried))


def test_a_wide_stretch_without_verdicts_is_not_tried_in_full():
    tried = []

    def fails(number):
        tried.append(number)
        return None if 300_000 < number < 700_000 else number > 500_000

    found = find_boundary(0, 1_000_000, fails)
    assert (found.clean, found.fails) == (300_000, 700_000)
    assert len(tried) < 70


def test_ends_without_a_verdict_move_inwards():
    assert find_boundary(0, 100, lambda n: None if n < 3 or n > 95 else n >= 41) == Boundary(40, 41, [])


def test_ends_that_agree_have_no_boundary():
    assert find_boundary(0, 9, lambda _: False) == Boundary(9, None, [])
    assert find_boundary(0, 9, lambda _: True) == Boundary(None, 0, [])
