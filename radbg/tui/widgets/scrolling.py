"""Which item is at the top of a list whose items take one line or more."""

from collections.abc import Callable

_MARGIN = 3  # lines kept between the cursor and an edge


def top_above(index: int, lines: int, size_of: Callable[[int], int]) -> int:
    """The top from which the item ends at most so many lines down."""
    lines -= size_of(index) - 1
    while index and (lines := lines - size_of(index - 1)) >= 0:
        index -= 1
    return index


def top_showing(
    index: int, top: int, count: int, height: int, size_of: Callable[[int], int], lead: int
) -> int:
    """A step scrolls as little as it can, and a jump puts the item `lead` lines down."""
    margin, last = min(_MARGIN, (height - 1) // 3), count - 1
    if not top - margin <= index <= top + height + margin:
        top = top_above(index, lead, size_of)
    if top > index - margin:
        top = min(top, top_above(index, margin, size_of))
    if last - top < height:
        top = min(top, top_above(last, height - 1, size_of))
    return max(top, top_above(index, height - 1 - min(margin, last - index), size_of))
