"""What a cell can hold, as an integer, so that whole operands compare at C speed.

A term of zero or more is a cell: "what that cell held on entry to this block". The negative ones
are, going down: two markers, constants, rematerializations, and results of operations.
"""

from collections.abc import Hashable

from ra_engine.ir.code import ANY_CONSTANT

UNDEFINED = -1  # of a name: it agrees with anything
GARBAGE = -2  # of a place: it agrees with no defined name
SOME_CONSTANT = -3  # of a place: it agrees with any constant, and its load counts as unchecked
FIRST_REMAT = -(1 << 27)
FIRST_RESULT = -(1 << 28)

# Rematerializations of rematerializations could grow for ever round a loop. No allocator goes this deep.
MAX_REMAT_DEPTH = 6


def is_constant(term: int) -> bool:
    return FIRST_REMAT < term < GARBAGE


def is_remat(term: int) -> bool:
    return FIRST_RESULT < term <= FIRST_REMAT


def is_result(term: int) -> bool:
    return term <= FIRST_RESULT


class Terms:
    """Gives out the negative terms. Each stands for `grain` bytes."""

    def __init__(self, grain: int) -> None:
        self.grain = grain
        self._next_result = FIRST_RESULT
        self._constants: dict[Hashable, int] = {}
        self._spelled: dict[tuple[int | str, int], list[int]] = {}
        self._remat_terms: dict[tuple[int, int, tuple[int, ...]], int] = {}
        self._marks: dict[int, list[int]] = {}
        self._depths: dict[int, int] = {}
        self.alike: dict[int, tuple[int, int]] = {}  # a result: the one that it repeats, and its own maker
        self.remats: dict[int, tuple[int, int, tuple[int, ...]]] = {}  # origin's id, its result, inputs

    def results(self, size: int) -> tuple[int, ...]:
        first = self._next_result
        self._next_result -= size // self.grain
        return (first,) if size == self.grain else tuple(range(first, self._next_result, -1))

    def constant(self, constant: int | str, count: int) -> list[int]:
        terms = self._spelled.get((constant, count))
        if terms is None:
            if constant == ANY_CONSTANT:
                return [SOME_CONSTANT] * count
            bits = 8 * self.grain
            terms = self._spelled[constant, count] = [
                self._intern(constant >> bits * piece & (1 << bits) - 1)
                if isinstance(constant, int)
                else self._intern((constant, piece))
                for piece in range(count)
            ]
        return terms

    def store_marks(self, count: int) -> list[int]:
        """What a store of so many cells leaves beside its data, to tell it from any other store's extent."""
        if count not in self._marks:
            self._marks[count] = [self._intern((count, piece)) for piece in range(count)]
        return self._marks[count]

    def _intern(self, key: Hashable) -> int:
        return self._constants.setdefault(key, SOME_CONSTANT - 1 - len(self._constants))

    def remat(self, origin: int, result: int, inputs: tuple[int, ...]) -> int:
        """That result of the operation `origin`, provided that these were its inputs."""
        key = origin, result, inputs
        if key not in self._remat_terms:
            depth = 1 + max((self._depths.get(term, 0) for term in inputs), default=0)
            if depth > MAX_REMAT_DEPTH:
                return GARBAGE
            term = self._remat_terms[key] = FIRST_REMAT - len(self.remats)
            self.remats[term] = key
            self._depths[term] = depth
        return self._remat_terms[key]
