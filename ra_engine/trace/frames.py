"""A trace's bytes: an opening, then compressed and checksummed frames. See docs/reference/trace-format.md."""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from enum import IntEnum
from typing import IO, Any, TypeVar

import msgpack
import msgspec

from ra_engine.ir.errors import InputError

T = TypeVar("T")

FORMAT_VERSION = 2
MAGIC = b"\x92\xabradbg-trace"  # msgpack: an array of this text and the version
MAX_FRAME_BYTES = 1 << 27  # unpacked

_OPENING = MAGIC + bytes([FORMAT_VERSION])
# msgpack, at fixed widths: an array of the kind, a CRC-32 of the kind and the data, and the data.
_FRAME = struct.Struct(">BBBIBI")
_ARRAY_OF_THREE, _UINT32, _BIN32 = 0x93, 0xCE, 0xC6
_END = struct.Struct(">Q32s")  # the index's offset, and the SHA-256 of all that comes before the end
_BIG_INTEGER = 1  # our extension type, for what msgpack's 64 bits cannot hold


class Frame(IntEnum):
    HEADER = 0
    FUNCTION = 1
    PASS = 2
    CHUNK = 3
    INDEX = 4
    END = 5


def damaged(what: str) -> InputError:
    return InputError(f"the trace is damaged: {what}")


def _encode(record: object) -> bytes:
    try:
        return msgspec.msgpack.encode(record)  # the same bytes as below, five times as fast
    except OverflowError:
        return msgpack.packb(msgspec.to_builtins(record), default=_big_integer)


def _big_integer(number: int) -> msgpack.ExtType:
    return msgpack.ExtType(_BIG_INTEGER, number.to_bytes(number.bit_length() // 8 + 1, signed=True))


def _extension(code: int, data: bytes) -> int:
    if code != _BIG_INTEGER:
        raise ValueError(f"extension type {code}")
    return int.from_bytes(data, signed=True)


def _checksum(kind: int, data: bytes) -> int:
    return zlib.crc32(data, kind)


class FrameWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0
        self._digest = hashlib.sha256()
        self._chunks: dict[bytes, int] = {}
        self._append(_OPENING)

    def write(self, kind: Frame, record: object) -> int:
        """The frame's offset, by which others refer to it."""
        return self._frame(kind, _pack(_encode(record)))

    def chunk(self, record: object) -> int:
        """Like `write`, but a chunk that is already there is not written again."""
        data = _encode(record)
        key = hashlib.sha256(data).digest()
        if key not in self._chunks:
            self._chunks[key] = self._frame(Frame.CHUNK, _pack(data))
        return self._chunks[key]

    def forget_chunks(self) -> None:
        """Stop sharing with the chunks so far, so that memory does not grow with the run."""
        self._chunks.clear()

    def flush(self) -> None:
        self._file.flush()

    def end(self, index: object) -> None:
        offset = self.write(Frame.INDEX, index)
        self._frame(Frame.END, _END.pack(offset, self._digest.digest()))
        self.flush()

    def _frame(self, kind: Frame, data: bytes) -> int:
        offset = self._size
        self._append(
            _FRAME.pack(_ARRAY_OF_THREE, kind, _UINT32, _checksum(kind, data), _BIN32, len(data)) + data
        )
        return offset

    def _append(self, data: bytes) -> None:
        self._file.write(data)
        self._digest.update(data)
        self._size += len(data)


def _pack(data: bytes) -> bytes:
    if len(data) > MAX_FRAME_BYTES:
        raise InputError(f"a chunk of the trace would be over the limit of {MAX_FRAME_BYTES >> 20} MiB")
    return zlib.compress(data, 1)


class FrameReader:
    FIRST = len(_OPENING)

    def __init__(self, file: IO[bytes] | bytes) -> None:
        self._source = file if isinstance(file, bytes) else file.fileno()
        self._size = len(file) if isinstance(file, bytes) else os.fstat(file.fileno()).st_size
        opening = self._bytes(0, self.FIRST)
        if not _OPENING.startswith(opening[: len(MAGIC)]):
            raise InputError("it is not a trace")
        if len(opening) < self.FIRST:
            raise InputError("the trace is cut short, before its first pass")
        self.version = opening[-1]
        if self.version > FORMAT_VERSION:
            raise InputError(f"this trace has format version {self.version}, which needs a newer radbg")
        if not self.version:
            raise damaged("it has no format version")

    def read(self, offset: int, kind: Frame, shape: type[T]) -> T:
        frame = self._frame(offset)
        if frame is None or frame[0] != kind:
            raise damaged(f"there is no whole chunk at byte {offset:,}")
        try:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(frame[1], MAX_FRAME_BYTES)
            if not unpacker.eof:
                raise damaged(f"the chunk at byte {offset:,} does not end within {MAX_FRAME_BYTES >> 20} MiB")
            record: Any = msgpack.unpackb(data, use_list=False, strict_map_key=False, ext_hook=_extension)
            return msgspec.convert(record, shape)
        except (ValueError, TypeError, zlib.error, msgpack.UnpackException, msgspec.MsgspecError) as error:
            raise damaged(f"the chunk at byte {offset:,} cannot be decoded ({error})") from None

    def end(self) -> tuple[int, str] | None:
        """The index's offset and the trace's digest; None unless the trace ends as a whole one does."""
        offset = self._size - _FRAME.size - _END.size
        if offset < self.FIRST or self._bytes(offset, 3) != bytes([_ARRAY_OF_THREE, Frame.END, _UINT32]):
            return None
        frame = self._frame(offset)
        if frame is None or len(frame[1]) != _END.size:
            raise damaged("its end is changed")
        index, digest = _END.unpack(frame[1])
        last = self._frame(index)
        if last is None or index + _FRAME.size + len(last[1]) != offset:
            raise damaged("bytes were added to it or taken out of it")
        return index, digest.hex()

    def scan(self) -> Iterator[tuple[int, int]]:
        """The offset and kind of each whole frame, with its checksum verified."""
        offset = self.FIRST
        while frame := self._frame(offset):
            yield offset, frame[0]
            offset += _FRAME.size + len(frame[1])
            if frame[0] == Frame.END and offset < self._size:
                raise damaged("other bytes follow its end")

    def digest(self, is_whole: bool) -> str:
        """Worked out from the bytes: of a whole trace those before its end, else all."""
        size = self._size - (_FRAME.size + _END.size if is_whole else 0)
        digest, step = hashlib.sha256(), 1 << 20
        for offset in range(0, size, step):
            digest.update(self._bytes(offset, min(step, size - offset)))
        return digest.hexdigest()

    def _frame(self, offset: int) -> tuple[int, bytes] | None:
        """None where the file ends first."""
        if not 0 <= offset <= self._size - _FRAME.size:
            return None
        array, kind, uint32, checksum, bin32, size = _FRAME.unpack(self._bytes(offset, _FRAME.size))
        if (array, uint32, bin32) != (_ARRAY_OF_THREE, _UINT32, _BIN32) or size > 2 * MAX_FRAME_BYTES:
            raise damaged(f"no chunk starts at byte {offset:,}")
        if offset + _FRAME.size + size > self._size:
            return None
        data = self._bytes(offset + _FRAME.size, size)
        if _checksum(kind, data) != checksum:
            raise damaged(f"the chunk at byte {offset:,} fails its checksum")
        return kind, data

    def _bytes(self, offset: int, size: int) -> bytes:
        if isinstance(self._source, bytes):
            return self._source[offset : offset + size]
        data = os.pread(self._source, size, offset)
        if len(data) < min(size, self._size - offset):
            raise InputError("the trace was overwritten while it was open")
        return data
