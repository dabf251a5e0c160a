"""Run a compiler with its log going to a file."""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from threading import Thread
from typing import IO

from radbg.capture.compiler import PIPE, Invocation, Printed

_PIPE_BYTES = 1 << 20
_BUSY_BYTES = 1 << 16  # what a pipe holds that cannot be made larger
_GRACE_SECONDS = 1
_NAP_SECONDS = 0.005


def run_logged(
    called: Invocation,
    environment: Mapping[str, str],
    scratch: Path,
    log: IO[bytes],
    stdout: IO[str] | None = None,
    on_interrupt: Callable[[], None] | None = None,
) -> int:
    """Its status, negative for a signal. With `on_interrupt`, the first Ctrl-C is left to the command."""
    log.write(called.heading.encode())
    log.flush()
    sink = subprocess.PIPE if called.trickles else log
    draining = _drained(scratch / PIPE, log) if called.log == "pipe" else nullcontext()
    with (
        draining,
        subprocess.Popen(
            called.command,
            env={**environment, **called.variables},
            stdout=sink if called.log == "stdout" else stdout,
            stderr=sink if called.log == "stderr" else None,
            close_fds=False,  # those of make's jobserver
        ) as process,
    ):
        try:
            try:
                status = _wait(process, log)
            except KeyboardInterrupt:
                if on_interrupt is None:
                    raise
                on_interrupt()
                status = _wait(process, log)
        except (KeyboardInterrupt, SystemExit):
            process.terminate()  # so that it removes its own temporary files
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_GRACE_SECONDS)
            raise
        finally:
            process.kill()
    if called.log == "files":
        for path in sorted(path for path in scratch.rglob("*") if path.is_file()):
            with path.open("rb") as part:
                shutil.copyfileobj(part, log)
        log.flush()
    return status


def _wait(process: subprocess.Popen[bytes], log: IO[bytes]) -> int:
    """A write of a few bytes costs a third as much to a pipe as to a file, unless it wakes the reader."""
    if pipe := process.stdout or process.stderr:
        with suppress(AttributeError, OSError):  # only Linux can, and only up to a quota
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        os.set_blocking(pipe.fileno(), False)
        while True:
            has_ended = process.poll() is not None  # a server that it started may keep the pipe open
            try:
                count = log.write(os.read(pipe.fileno(), _PIPE_BYTES))
                if not count:
                    break
            except BlockingIOError:
                if has_ended:
                    break
                count = 0
            if count < _BUSY_BYTES and not has_ended:
                time.sleep(_NAP_SECONDS)
        log.flush()
    return process.wait()


@contextmanager
def _drained(path: Path, log: IO[bytes]) -> Iterator[None]:
    """A named pipe that empties into the log. We hold it open, since the compiler closes it often."""
    os.mkfifo(path)
    errors: list[OSError] = []

    def drain() -> None:
        with path.open("rb") as pipe:
            while chunk := pipe.read(1 << 20):
                try:
                    log.write(b"" if errors else chunk)
                except OSError as error:  # read on, or the compiler would wait for ever
                    errors.append(error)

    reader = Thread(target=drain, daemon=True)
    reader.start()
    with path.open("wb"):
        yield
    reader.join()
    if errors:
        raise errors[0]
    log.flush()


@contextmanager
def mapped(file: IO[bytes]) -> Iterator[Printed]:
    if not os.fstat(file.fileno()).st_size:
        yield b""
        return
    with mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        yield content
