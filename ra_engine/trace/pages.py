"""Lists and maps of any length, stored a page to a chunk, so that a reader decodes only what it asks for."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Generic, TypeVar, cast, overload

from msgspec import Meta, Struct

from ra_engine.ir.errors import InputError
from ra_engine.trace.frames import Frame, FrameReader, FrameWriter, damaged

T = TypeVar("T")
K = TypeVar("K", int, str)

Count = Annotated[int, Meta(ge=0, le=1 << 40)]  # far more than any trace holds, and a valid length

SMALL_ROWS = 4096  # to a page, where a row is a number or a few
LARGE_ROWS = 256
_KEYS = 1024
_CACHED_CHUNKS = 192


class Pages(Struct, frozen=True, array_like=True):
    count: Count
    rows_per_page: Annotated[int, Meta(gt=0)]
    chunks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.chunks) != -(-self.count // self.rows_per_page):
            raise ValueError("pages are missing")

    @property
    def starts(self) -> Sequence[int]:
        return range(0, self.count, self.rows_per_page)


class UnevenPages(Struct):
    count: int
    starts: Sequence[int]  # of each page, the index of its first row
    chunks: Sequence[int]


class KeyedPages(Struct, Generic[K], frozen=True, array_like=True):
    """Each page is a list of sorted keys and a list of their values."""

    count: Count
    first_keys: tuple[K, ...]
    chunks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.chunks) != len(self.first_keys):
            raise ValueError("pages are missing")


def write_rows(frames: FrameWriter, rows: Sequence[object], rows_per_page: int = LARGE_ROWS) -> Pages:
    starts = range(0, len(rows), rows_per_page)
    return Pages(
        len(rows), rows_per_page, tuple(frames.chunk(rows[at : at + rows_per_page]) for at in starts)
    )


def write_lookup(frames: FrameWriter, mapping: Mapping[K, object]) -> KeyedPages[K]:
    keys = sorted(mapping)
    pages = [keys[at : at + _KEYS] for at in range(0, len(keys), _KEYS)]
    chunks = tuple(frames.chunk((page, list(map(mapping.__getitem__, page)))) for page in pages)
    return KeyedPages(len(keys), tuple(keys[::_KEYS]), chunks)


class Chunks:
    """Decodes a trace's frames, and keeps the last few."""

    def __init__(self, frames: FrameReader, file: str) -> None:
        self._frames, self._file = frames, file
        self._read = lru_cache(_CACHED_CHUNKS)(frames.read)

    def get(self, offset: int, shape: type[T], kind: Frame = Frame.CHUNK) -> T:
        try:
            return cast(T, self._read(offset, kind, cast(Any, shape)))
        except InputError as error:
            error.file = self._file
            raise

    def damaged(self, what: str) -> InputError:
        return InputError(damaged(what).message, file=self._file)

    @property
    def decoded(self) -> int:
        """How many frames have been decoded so far."""
        return self._read.cache_info().misses


class MissingRow(InputError, IndexError):
    """Rows are asked for by numbers that the trace itself holds, so one out of range is damage."""


class Rows(Sequence[T]):
    def __init__(self, chunks: Chunks, pages: Pages | UnevenPages, row: type[T]) -> None:
        self._chunks, self._pages = chunks, pages
        self._shape: Any = tuple[row, ...]  # type: ignore[valid-type]

    def __len__(self) -> int:
        return self._pages.count

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            error = self._chunks.damaged("it refers to a row that it lacks")
            raise MissingRow(error.message, file=error.file)
        index %= len(self)
        page = bisect_right(self._pages.starts, index) - 1
        return self.page(page)[index - self._pages.starts[page]]

    def __iter__(self) -> Iterator[T]:
        for page in range(len(self._pages.chunks)):
            yield from self.page(page)

    def page(self, page: int) -> tuple[T, ...]:
        rows: tuple[T, ...] = self._chunks.get(self._pages.chunks[page], self._shape)
        start, end, *_ = *self._pages.starts[page : page + 2], len(self)
        if len(rows) != end - start:
            raise self._chunks.damaged("a page has the wrong number of rows")
        return rows


class Lookup(Generic[K, T]):
    """A map in the order of its keys."""

    def __init__(self, chunks: Chunks, pages: KeyedPages[K], key: type[K], value: type[T]) -> None:
        self._chunks = chunks
        self._pages: KeyedPages[K] = pages
        self._shape: Any = tuple[tuple[key, ...], tuple[value, ...]]  # type: ignore[valid-type]

    def __len__(self) -> int:
        return self._pages.count

    def __contains__(self, key: K) -> bool:
        return self.get(key) is not None

    def get(self, key: K) -> T | None:
        found, value = next(self.items(key), (None, None))
        return value if found == key else None

    def items(self, start: K | None = None) -> Iterator[tuple[K, T]]:
        """From the first key that is not less than `start`."""
        first = 0 if start is None else max(0, bisect_right(self._pages.first_keys, start) - 1)
        for page in range(first, len(self._pages.chunks)):
            keys, values = self._page(page)
            for at in range(0 if start is None else bisect_left(keys, start), len(keys)):
                yield keys[at], values[at]

    def items_before(self, stop: K) -> Iterator[tuple[K, T]]:
        """Downwards, from the last key that is less than `stop`."""
        for page in reversed(range(bisect_left(self._pages.first_keys, stop))):
            keys, values = self._page(page)
            for at in reversed(range(bisect_left(keys, stop))):
                yield keys[at], values[at]

    def _page(self, page: int) -> tuple[tuple[K, ...], tuple[T, ...]]:
        keys, values = self._chunks.get(self._pages.chunks[page], self._shape)
        if len(keys) != len(values):
            raise self._chunks.damaged("a page has the wrong number of rows")
        return keys, values
