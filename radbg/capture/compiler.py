"""What `capture`, `wrap` and `flags` ask of a compiler. `wrap` runs for every file of a build, so this and
each compiler's file import nothing of the engine's that is slow to load.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from mmap import mmap
from pathlib import Path
from typing import Literal, NamedTuple

Printed = bytes | mmap
PIPE = "log"  # its name in `Request.scratch`


class Request(NamedTuple):
    environment: Mapping[str, str]
    allocator_only: bool = False
    function: str | None = None  # the only one to log, where the compiler can narrow its log so
    scratch: Path | None = None  # an empty folder that lasts for the run; `flags` has none
    colors: bool = False  # its messages reach a terminal, though it cannot see that
    check_reloads: bool = (
        False  # even at the price of other code, where only that shows what a reload expects
    )
    program: str | None = None  # for `flags`, which has no command: the executable that it was asked about


class Invocation(NamedTuple):
    command: list[str]
    variables: Mapping[str, str] = {}  # to set, beside those that it inherits
    # files: all in `Request.scratch`, in order of name. pipe: all that is written to PIPE
    log: Literal["stderr", "stdout", "files", "pipe"] = "stderr"
    changes_outputs: bool = False  # what was added shows in them, so `wrap` then runs the plain command too
    trickles: bool = False  # it writes its log a few bytes at a time, which is quicker through a pipe
    heading: str = ""  # lines to put above the log, for what the compiler does not print itself

    @property
    def logs_apart(self) -> bool:
        """Whether its own output and messages go where they always do."""
        return self.log in ("files", "pipe")


class Compilation(NamedTuple):
    name: str  # for people: the source file's, the crate's or the package's
    identity: str  # the same when it is rebuilt and else not, as its output's full path is


class Compiler:
    name: str  # for --compiler and `flags`
    programs: str | None = None  # a pattern for the names of its executables; a driver has none
    hint: str  # for when it prints no log

    def options(self, request: Request) -> list[str]:
        return []

    def variables(self, request: Request) -> dict[str, str]:
        return {}

    def invocation(self, command: Sequence[str], request: Request) -> Invocation:
        return Invocation(with_options(command, self.options(request)), self.variables(request))

    def compilation(self, command: Sequence[str]) -> Compilation | None:
        """None for what `wrap` passes straight through: preprocessing, linking and probes."""
        return None

    def own_output(self, printed: Printed) -> Iterable[bytes] | None:
        """What it would have printed to the log's stream anyway; None if that cannot be told from the log."""
        return None


def with_options(command: Sequence[str], options: Iterable[str]) -> list[str]:
    end = command.index("--") if "--" in command else len(command)
    return [*command[:end], *options, *command[end:]]


def option_values(words: Sequence[str], option: str) -> list[str]:
    """All that are given, as `OPTION VALUE` or `OPTION=VALUE`."""
    return [
        word if previous == option else word.partition("=")[2]
        for previous, word in pairwise(["", *words])
        if previous == option or word.startswith(f"{option}=")
    ]


def option_value(words: Sequence[str], option: str) -> str | None:
    """The last, which is the one that counts."""
    return next(reversed(option_values(words, option)), None)
