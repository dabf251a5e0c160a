"""Bytes in and out: bounded reading of plain and compressed files, and writing that is all or nothing."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ra_engine.ir.errors import InputError

MAX_FILE_BYTES = 16 << 30
MAX_UNPACKED_BYTES = 1 << 30
MAX_RATIO = 200  # a file that is packed no tighter than this, as real logs are, may unpack to more

StrPath = str | os.PathLike[str]
OnProgress = Callable[[float], None]  # is told the share that is done, from 0 to 1

PACKED_SUFFIXES = (".xz", ".gz", ".bz2", ".zst")
_BUFFER = 1 << 16


@contextmanager
def open_input(
    path: StrPath, on_progress: OnProgress | None = None, plain_start: bytes | None = None
) -> Iterator[io.BufferedReader]:
    """A file's bytes, unpacked if they are compressed. `-` is standard input.

    A file that begins with `plain_start` is spared the time that loading the unpackers takes.
    """
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        stored = _Stored(file, 0 if path == "-" else Path(path).stat().st_size, on_progress)
        stream: io.BufferedReader[Any] = io.BufferedReader(stored, _BUFFER)
        if plain_start is None or not stream.peek(len(plain_start)).startswith(plain_start):
            unpacked = stack.enter_context(_unpacked(stream))
            if unpacked is not stream:
                stream = io.BufferedReader(_Unpacked(unpacked, stored, Path(path)), _BUFFER)
        yield stream


def is_packed(stream: io.BufferedReader) -> bool:
    """Of one from `open_input`."""
    return isinstance(stream.raw, _Unpacked)


def _unpacked(stream: io.BufferedReader) -> Any:
    from xopen import xopen

    return xopen(stream, "rb", threads=0)


class _Stored(io.RawIOBase):
    """It has no name, so that only its content says how it is packed."""

    def __init__(self, file: Any, size: int, on_progress: OnProgress | None = None) -> None:
        self._file, self._on_progress = file, on_progress
        self.size, self.count = size, 0
        _require_file_size(size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._file.readinto(buffer)
        except OSError as error:
            raise InputError(f"it cannot be read: {error}") from None
        self.count += count
        _require_file_size(self.count)
        if self._on_progress and self.size:
            self._on_progress(min(1.0, self.count / self.size))
        return count


class _Unpacked(io.RawIOBase):
    def __init__(self, stream: Any, stored: _Stored, path: Path | None) -> None:
        """`path` is where it can be read a second time."""
        self._stream, self._stored, self._path = stream, stored, path if stored.size else None
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto1(buffer)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each format's library has errors of its own
            raise InputError(f"it cannot be unpacked: {error}") from None
        self._count += count
        _require_file_size(self._count)
        if self._count > MAX_RATIO * self._stored.count:
            if self._count > max(MAX_UNPACKED_BYTES, MAX_RATIO * self._stored.size):
                raise _OverLimit(f"it unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
            if self._path:
                _require_unpacked_size(self._path)
                self._path = None
        return count


class _OverLimit(InputError):
    pass


def _require_unpacked_size(path: Path) -> None:
    """Unpacking alone reaches the limit in seconds, where parsing up to it would take many minutes."""
    with path.open("rb") as file:
        stored, buffer = _Stored(file, path.stat().st_size), bytearray(1 << 20)
        unpacked = _Unpacked(_unpacked(io.BufferedReader(stored)), stored, None)
        try:
            while unpacked.readinto(buffer):
                pass
        except _OverLimit:
            raise
        except InputError:
            return  # reading reports the damage when it gets there


def _require_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB")


def require_other_file(output: str, source: str) -> None:
    with suppress(OSError):  # one of them does not exist
        if Path(output).samefile(source):
            raise InputError("the output would replace its own input", file=output)


@contextmanager
def atomic_output(path: StrPath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole. Until then it is `path.PID.partial`."""
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must not be replaced
        with Path(path).open("wb") as file:
            yield file
        return
    final = Path(path).resolve()
    partial = final.with_name(f"{final.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(final)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = os.fspath(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
