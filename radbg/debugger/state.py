"""All that commands change: the cursor, the selection, breakpoints, bookmarks and notes.

The cursor always stands on an instruction. The state that it shows is that before the instruction runs.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from ra_engine.explain.records import Explanation
from ra_engine.explain.spills.records import FunctionSpills
from ra_engine.ir.code import Instruction, Operand
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location, Target
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.reader import Trace, TracedFunction
from ra_engine.validate.failures import Failure


class Cursor(NamedTuple):
    function: int
    snapshot: int
    position: int

    def snapshot_in(self, trace: Trace) -> TracedSnapshot:
        return trace.function(self.function).snapshot(self.snapshot)


class Subject(NamedTuple):
    """What a question is about: a value, a register or slot, or an operand that has both."""

    value: str | None = None
    location: Location | None = None

    @classmethod
    def of(cls, operand: Operand) -> "Subject":
        return cls(operand.value.name if operand.value else None, operand.location)

    def is_in(self, operand: Operand) -> bool:
        if self.value is not None:
            return operand.value is not None and operand.value.name == self.value
        return bool(self.location and operand.location and operand.location.overlaps(self.location))


class Breakpoint(NamedTuple):
    kind: str  # queries/breakpoints.py lists them
    what: str | int | Location | tuple[str, int] | None
    text: str
    function: int | None = None  # the only one that it holds in
    cursor: Cursor | None = None  # where it was set, if it is on an instruction


class Note(NamedTuple):
    text: str
    cursor: Cursor


class Anchor(NamedTuple):
    """An instruction, described so that another run of the program can be searched for it."""

    function: str  # as `function` takes it
    function_index: int  # for a run that gives it another name
    snapshot: str
    block: str
    offset: int  # in the block
    id: int
    opcode: str
    values: tuple[str, ...]  # its first few, results first, each by the name that it had before any copy


class Entry(NamedTuple):
    """A command of a session."""

    command: str
    stop: str | None = None  # where it moved the cursor to, as `goto` takes it
    line: int | None = None  # in the session's file
    anchor: Anchor | None = None  # of its stop, or else of the instruction that it set a breakpoint on


class Source(NamedTuple):
    """The file that was opened, as a session names it."""

    path: Path
    digest: str
    function: str | None = None  # what `--function` picked


class Session(NamedTuple):
    source: Source  # with an empty digest, any content will do
    entries: Sequence[Entry]
    start: Anchor | None = None  # where the debugger opened
    files: Mapping[str, Path] = {}  # the others that its commands read, by the names that they were given


class Arriving(Protocol):
    source: Source
    is_over: bool

    def receive(self) -> None: ...


class Debugger:
    """`source` is None where the run came from a pipe. `functions` are those to start in; None is any."""

    cursor: Cursor
    function: TracedFunction
    snapshot: TracedSnapshot

    def __init__(self, trace: Trace, source: Source | None = None, functions: Sequence[int] | None = None):
        self.trace, self.source = trace, source
        self.kept: Session | None = None  # the last session on this file, for `resume`
        self.command: Sequence[str] = ()  # that writes the file, for `rerun`; only the command line gives it
        self.files: dict[str, Path] = {}  # as in `Session`
        self.reloaded: IO[bytes] | None = None  # holds the trace, after a `reload`
        # By function and pass: failures whose repairs were found only when somebody asked.
        self.repaired: dict[tuple[int, int], dict[Failure, Explanation]] = {}
        self.spills: dict[int, FunctionSpills] = {}  # of the functions that somebody asked about
        self.reading: Arriving | None = None  # brings the rest of the file, while that is being read
        self.start = first_cursor(trace, range(len(trace.functions)) if functions is None else functions)
        self.restart()

    def restart(self) -> None:
        self.history: list[Entry] = []
        self.breakpoints = {1: Breakpoint("failure", None, "any failure")}
        self.breakpoints_made = 1
        self.bookmarks: dict[str, Cursor] = {}
        self.notes: list[Note] = []
        self.trail: list[Cursor] = []  # where jumps came from
        self.selection: Subject | None = None
        self.search: str | None = None
        self.filters: dict[str, str] = {}  # by pane
        self.last_failure: Cursor | None = None  # the last that the cursor stood on
        self.path_step: tuple[Cursor, int] | None = None  # where `path` left the cursor, and at which step
        self.concrete: tuple[Cursor, Mapping[Location | str, str]] | None = None  # what `execute` found
        self.move(self.start)
        self.is_at_rest = True  # nothing has run yet, so `continue` may stop on this very instruction

    def move(self, cursor: Cursor, followed_id: int | None = None) -> None:
        """`followed_id` is that of the instruction to return to, where this pass lacks it."""
        function = self.trace.function(cursor.function)
        snapshot = function.snapshot(cursor.snapshot)
        self.instruction: Instruction = snapshot.instructions[cursor.position]
        self.cursor, self.function, self.snapshot = cursor, function, snapshot
        self.followed_id = self.instruction.id if followed_id is None else followed_id
        self.decision: int | None = None  # the number of the one that the cursor was sent to
        self.is_at_rest = False
        if snapshot.failures and snapshot.failures_at(cursor.position):
            self.last_failure, self.path_step = cursor, None

    def jump(self, cursor: Cursor) -> None:
        """Move so that `back` returns."""
        origin = self.cursor
        self.move(cursor)
        if cursor != origin:
            self.trail.append(origin)
        if cursor.function != origin.function:
            self.selection = None

    @property
    def position(self) -> int:
        return self.cursor.position

    @property
    def target(self) -> Target:
        return self.function.target

    @property
    def failures_here(self) -> list[Explanation]:
        return [self.snapshot.failures[index] for index in self.snapshot.failures_at(self.position)]

    @property
    def concrete_here(self) -> Mapping[Location | str, str]:
        return self.concrete[1] if self.concrete and self.concrete[0] == self.cursor else {}

    def at(self, position: int) -> Cursor:
        return Cursor(self.cursor.function, self.cursor.snapshot, position)

    def snapshots_nearest_first(self) -> Iterator[TracedSnapshot]:
        """This pass, those before it, then those after it."""
        here = self.cursor.snapshot
        return map(
            self.function.snapshot, chain(range(here, -1, -1), range(here + 1, len(self.function.passes)))
        )


def opening_pass(function: TracedFunction) -> int | None:
    """The last that fails, else the last. None where the function has no code."""
    passes = [(bool(entry.failures), at) for at, entry in enumerate(function.passes) if entry.instructions]
    return max(passes)[1] if passes else None


def first_cursor(trace: Trace, functions: Sequence[int]) -> Cursor:
    """At the start of the first of these functions that fails, else of the first that has code."""
    for index in chain(filter(functions.__contains__, trace.failing), functions):
        if (snapshot := opening_pass(trace.function(index))) is not None:
            return Cursor(index, snapshot, 0)
    entry = trace.functions[functions[0]]
    raise InputError(f"{entry.name} has no code to show: {entry.unchecked or 'it is empty'}")
