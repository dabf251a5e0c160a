"""Open a trace of an earlier format version: its code and tables stay, and all else is worked out anew."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

from ra_engine.trace.reader import Trace
from ra_engine.trace.writer import OnPass, write_run


@contextmanager
def upgraded(trace: Trace, on_pass: OnPass | None = None) -> Iterator[Trace]:
    """A temporary copy in today's version. It keeps the digest by which sessions know the file."""
    with TemporaryFile() as file:
        write_run(trace.load(), file, on_pass=on_pass)
        copy = Trace(file, trace.name)
        copy.digest = trace.digest
        yield copy
