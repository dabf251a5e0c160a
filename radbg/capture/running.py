"""Run a compiler with its log going to a file, and not to a pipe: LLVM writes a few bytes at a time."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from mmap import ACCESS_READ, mmap
from pathlib import Path
from threading import Thread
from typing import IO

from radbg.capture.compiler import PIPE, Invocation, Printed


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
    draining = _drained(scratch / PIPE, log) if called.log == "pipe" else nullcontext()
    with (
        draining,
        subprocess.Popen(
            called.command,
            env={**environment, **called.variables},
            stdout=log if called.log == "stdout" else stdout,
            stderr=log if called.log == "stderr" else None,
            close_fds=False,  # those of make's jobserver
        ) as process,
    ):
        try:
            status = process.wait()
        except KeyboardInterrupt:
            if on_interrupt is None:
                raise
            on_interrupt()
            status = process.wait()
        except SystemExit:
            process.terminate()  # so that it removes its own temporary files
            process.wait()
            raise
        finally:
            process.kill()
    if called.log == "files":
        for path in sorted(path for path in scratch.rglob("*") if path.is_file()):
            with path.open("rb") as part:
                shutil.copyfileobj(part, log)
        log.flush()
    return status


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
