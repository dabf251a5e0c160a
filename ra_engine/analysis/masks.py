"""Sets of a file's bytes, as the bits of an integer."""

from functools import lru_cache

from ra_engine.ir.target import RegisterClass, RegisterFile, align_up


def span(start: int, size: int) -> int:
    return ((1 << size) - 1) << start


def lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def shifted_down(mask: int, offset: int) -> int:
    return mask >> offset if offset >= 0 else mask << -offset


def starts_touching(mask: int, size: int) -> int:
    """The starts from which `size` bytes would overlap the mask."""
    covered = 1
    while covered < size:
        step = min(covered, size - covered)
        mask |= mask >> step
        covered += step
    return mask


def multiples(step: int, end: int) -> int:
    """Every `step`th byte below `end`."""
    return span(0, align_up(end, step)) // span(0, step)


@lru_cache(maxsize=256)
def class_bytes(cls: RegisterClass, file: RegisterFile) -> int:
    """The bytes that an allocator may give to values of a class."""
    if cls.allowed is None:
        return span(0, file.limit * file.size)
    return sum(span(number * file.size, file.size) for number in set(cls.allowed))


@lru_cache(maxsize=1024)
def legal_starts(cls: RegisterClass, file: RegisterFile, size: int) -> int:
    allowed = class_bytes(cls, file)
    return multiples(cls.alignment(size), allowed.bit_length()) & ~starts_touching(~allowed, size)
