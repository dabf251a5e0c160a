"""Bytes in and out: bounded reading of plain and compressed files, and writing that is all or nothing."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ra_engine.ir.errors import InputError

MAX_FILE_BYTES = 16 << 30
MAX_UNPACKED_BYTES = 1 << 30

StrPath = str | os.PathLike[str]
OnProgress = Callable[[float], None]  # is told the share that is done, from 0 to 1

UNPACKERS: dict[str, Callable[[Any], Any]] = {".xz": lzma.open, ".gz": gzip.open, ".bz2": bz2.open}
_READ_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error)
_MEASURE_AFTER_BYTES = 1 << 19


@contextmanager
def open_input(path: StrPath, on_progress: OnProgress | None = None) -> Iterator[io.BufferedReader]:
    """A file's bytes, unpacked if its suffix says so. `-` is standard input."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        yield io.BufferedReader(_Input(file, Path(path), on_progress), 1 << 16)


class _Input(io.RawIOBase):
    def __init__(self, file: IO[bytes], path: Path, on_progress: OnProgress | None) -> None:
        self._file, self._path, self._on_progress = file, path, on_progress
        self._size = 0 if file is sys.stdin.buffer else path.stat().st_size
        self._unpack = UNPACKERS.get(path.suffix)
        self._stream: Any = self._unpack(file) if self._unpack else file
        self._count = 0
        _require_file_size(self._size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._stream.readinto(buffer)
        except _READ_ERRORS as error:
            raise InputError(f"it cannot be {'unpacked' if self._unpack else 'read'}: {error}") from None
        before, self._count = self._count, self._count + count
        _require_file_size(self._count)
        if self._unpack and self._size and before < _MEASURE_AFTER_BYTES <= self._count:
            self._require_unpacked_size(self._unpack)
        if self._on_progress and self._size:
            self._on_progress(self._file.tell() / self._size)
        return count

    def _require_unpacked_size(self, unpack: Callable[[Any], Any]) -> None:
        """Unpacking alone reaches the limit in seconds, where parsing up to it would take many minutes."""
        try:
            with unpack(self._path) as stream:
                stream.seek(MAX_UNPACKED_BYTES)
                is_over = bool(stream.read(1))
        except _READ_ERRORS:
            return  # reading reports the damage when it gets there
        if is_over:
            raise InputError(f"it unpacks to over the limit of {MAX_UNPACKED_BYTES >> 30} GiB")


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
