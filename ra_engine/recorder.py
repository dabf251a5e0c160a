"""Record your own allocator's run from Python. docs/guide/own-allocator.md describes it.

Each call becomes a line of `.ra` text, so the two doors share one grammar and one set of checks.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import TracebackType
from typing import Self, TypeVar

from ra_engine.files import StrPath, atomic_output
from ra_engine.importers.common.recover import with_recovered_tables
from ra_engine.ir.code import Block
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, PassError, Snapshot
from ra_engine.ir.tables import Decision
from ra_engine.ir.text.parse import FORMAT_VERSION, parse_function
from ra_engine.ir.text.parse_pass import Dialect, PassParser
from ra_engine.ir.text.tokens import Tokens, quoted, word
from ra_engine.report import Report
from ra_engine.trace.records import Header
from ra_engine.trace.writer import FunctionWriter, TraceWriter
from ra_engine.validate.failures import Kind

T = TypeVar("T")


class Recorder:
    """Use it in a `with`. A pass is validated and written when the next begins, or the `with` ends.

    `target` is a shipped target's name, or the `.ra` lines that declare one. With no `path`, the run is
    only validated. If the allocator raises, the trace ends in a pass that fails with that exception.
    """

    def __init__(self, target: str, path: StrPath | None = None, producer: str = "python") -> None:
        declaration = target if len(target.split()) > 1 else f"target {target}"
        self._target = parse_function(f'{declaration}\nfunction f\nunchecked ""').target
        self._path, self._producer = path, producer
        self._stack = ExitStack()
        self._writer: TraceWriter | None = None
        self._function: _FunctionDraft | None = None
        self._report = Report(producer if path is None else os.fspath(path))
        self._is_finished = False

    def __enter__(self) -> Self:
        if self._writer or self._is_finished:
            raise InputError("a Recorder records once")
        file = self._stack.enter_context(atomic_output(os.devnull if self._path is None else self._path))
        self._writer = TraceWriter(file, Header(self._producer, None, {}))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        writer, self._writer = self._writer, None
        is_crash = isinstance(error, Exception) and not isinstance(error, InputError | OSError)
        if writer is None or (error and not (is_crash and self._function)):
            self._stack.__exit__(kind, error, trace)  # which leaves an existing trace as it was
            return
        with self._stack:
            if self._function is None:
                raise InputError("nothing was recorded: call begin_function")
            self._function.finish(self._report, error)
            writer.finish()
        self._is_finished = True

    @property
    def report(self) -> Report:
        """What validation found, once the `with` has ended."""
        if not self._is_finished:
            raise InputError("the recording is not finished: ask after the `with`")
        return self._report

    def begin_function(self, name: str) -> None:
        if self._writer is None:
            raise InputError("record inside `with Recorder(...) as recorder:`")
        if self._function:
            self._function.finish(self._report)
        function = Function(name, self._target, ())
        self._function = _FunctionDraft(function, self._writer.function(function))

    def begin_pass(self, name: str, *, reference: str | None = None, phi_copies: bool = False) -> None:
        """Blocks and instructions that follow are the function as this pass leaves it.

        It must compute what `reference` does, by default the same as the pass before. A pass that rewrites
        the program names itself. With `phi_copies`, phis with locations still move their sources.
        """
        header = quoted(name)
        if reference is not None:
            header += f" reference {'self' if reference == name else quoted(reference)}"
        if phi_copies:
            header += " phi-copies"
        self._open_function().begin_pass(name, header)

    def block(self, name: str, successors: Iterable[str] = ()) -> None:
        """Begin a block. A successor is an edge as in `.ra` text: `b1`, `b2 physical`."""
        if not isinstance(name, str):
            raise InputError(f"a block's name is a string such as 'b0', not {name!r}")
        draft = self._open_pass()
        draft.add(f"{word(name)}:")
        draft.has_block = True
        if edges := ", ".join(map(str, _listed(successors, f"{name}: successors are a list of blocks"))):
            draft.add(f"-> {edges}")

    def instruction(
        self,
        opcode: str,
        defs: Iterable[str] = (),
        uses: Iterable[str | int] = (),
        *,
        id: int | None = None,
        properties: str = "",
        text: str | None = None,
    ) -> None:
        """Operands and `properties` are as in `.ra` text: `%x`, `%x@r1`, `@slot0`, 42; `clobbers(r0, r1)`."""
        if not self._open_pass().has_block:
            raise InputError(f"{opcode}: call block first")
        rule = f"{opcode}: defs and uses are lists of operands"
        defs, uses = _listed(defs, rule), _listed(uses, rule)
        if not isinstance(id, int | None):
            raise InputError(f"{opcode}: an id is an integer, not {id!r}")
        if not isinstance(properties, str):
            raise InputError(f"{opcode}: properties are one string, such as 'effect clobbers(r0)'")
        line = "" if id is None else f"{id}: "
        if results := ", ".join(map(str, defs)):
            line += f"{results} = "
        line += f"{word(opcode)} {', '.join(map(str, uses))}"
        if properties or text is not None:
            line += f" ; {properties}" + ("" if text is None else f" text({quoted(text)})")
        self._open_pass().add(line)

    def decision(
        self,
        kind: str,
        text: str,
        *,
        reason: str = "",
        alternatives: str = "",
        values: Iterable[str] = (),
        instructions: Iterable[int] = (),
    ) -> None:
        """A choice that this pass made, with the values that it is about and the ids of what it changed."""
        decisions, function = self._open_pass().decisions, self._open_function()
        if not all(isinstance(field, str) for field in (kind, text, reason, alternatives)):
            raise InputError("a decision's kind, text, reason and alternatives are strings")
        values = _listed(values, "a decision's values are a list of names")
        ids = _listed(instructions, "a decision's instructions are a list of ids")
        if not all(isinstance(number, int) for number in ids):
            raise InputError(f"a decision's instructions are integer ids, not {ids!r}")
        function.decisions += 1
        names = tuple(str(value).removeprefix("%") for value in values)
        decisions.append(Decision(function.decisions, kind, text, alternatives, reason, names, ids))

    def _open_function(self) -> "_FunctionDraft":
        if self._function is None or self._writer is None:
            raise InputError("call begin_function first, inside `with Recorder(...) as recorder:`")
        return self._function

    def _open_pass(self) -> "_PassDraft":
        if draft := self._open_function().current:
            return draft
        raise InputError("call begin_pass first")


def _listed(items: Iterable[T], rule: str) -> tuple[T, ...]:
    """A string would pass for a list of its letters."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError(f"{rule}, not {items!r}")
    return tuple(items)


class _PassDraft:
    def __init__(self, name: str, header: str, function: Function) -> None:
        self.name = name
        self.has_block = False
        self.decisions: list[Decision] = []
        self._lines = [f"pass {header}"]
        dialect = Dialect(own_lines=False, version=FORMAT_VERSION)
        with self._quoting_errors():
            self._parser = PassParser(Tokens(header, 1), function.target, function.snapshots, dialect)

    def add(self, line: str) -> None:
        self._lines.append(line)
        with self._quoting_errors():
            self._parser.add(Tokens(line, len(self._lines)))

    def finish(self) -> Snapshot:
        with self._quoting_errors():
            return replace(self._parser.finish(), decisions=tuple(self.decisions) or None)

    @contextmanager
    def _quoting_errors(self) -> Iterator[None]:
        """The caller never saw these lines, so their numbers would tell it nothing."""
        try:
            yield
        except InputError as error:
            line = f", in `{self._lines[error.line - 1].strip()}`" if error.line else ""
            raise InputError(f"pass {self.name}: {error.message}{line}") from None


class _FunctionDraft:
    def __init__(self, function: Function, writer: FunctionWriter) -> None:
        self._function, self._writer = function, writer
        self.current: _PassDraft | None = None
        self.decisions = 0

    def begin_pass(self, name: str, header: str) -> None:
        if self.current:
            self._add(with_recovered_tables(self.current.finish(), self._function.target))
        self.current = _PassDraft(name, header, self._function)

    def finish(self, report: Report, crash: BaseException | None = None) -> None:
        if crash:
            self._add(self._crashed(crash))
        elif self.current:
            self._add(with_recovered_tables(self.current.finish(), self._function.target))
        else:
            raise InputError(f"function {self._function.name} has no pass: call begin_pass")
        report.add(self._function, self._writer.checked)

    def _crashed(self, crash: BaseException) -> Snapshot:
        """Half a listing would fail for what it lacks, so the pass shows the code that it started from."""
        earlier = self._function.snapshots
        decisions = tuple(self.current.decisions) if self.current else ()
        return replace(
            earlier[-1] if earlier else Snapshot("input", (Block("b0"),)),
            name=self.current.name if self.current else "input",
            reference=self._function.reference_of(earlier[-1]).name if earlier else None,
            decisions=decisions or None,
            errors=(PassError(Kind.CRASH.value, f"{type(crash).__name__}: {crash}"),),
        )

    def _add(self, snapshot: Snapshot) -> None:
        self._function = replace(self._function, snapshots=(*self._function.snapshots, snapshot))
        self._writer.add(snapshot, self._function.reference_of(snapshot))
