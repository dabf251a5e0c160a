"""A pass and a function while the Recorder is being told of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from traceback import extract_tb

from msgspec import structs

from ra_engine.importers.common.recover import with_recovered_tables
from ra_engine.ir.code import PHI, Block
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Join, PassError, Snapshot
from ra_engine.ir.tables import AffinityGroup, Decision, Interval, Member, MergedGroup
from ra_engine.ir.text.parse import FORMAT_VERSION
from ra_engine.ir.text.parse_pass import Dialect, PassParser
from ra_engine.ir.text.tokens import Tokens
from ra_engine.report import Report
from ra_engine.trace.writer import FunctionWriter
from ra_engine.validate.failures import Kind


class PassDraft:
    def __init__(self, name: str, header: str, function: Function) -> None:
        self.name = name
        self.has_block = False
        self.decisions: list[Decision] = []
        self.intervals: list[Interval] = []
        self.affinities: list[AffinityGroup] = []
        self.merges: list[tuple[str, Mapping[str, int]]] = []  # a representative, and its members' offsets
        self.errors: list[PassError] = []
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
            snapshot = self._parser.finish()
        tables = structs.replace(
            snapshot.tables,
            intervals=tuple(self.intervals) or None,
            affinities=tuple(self.affinities) or None,
            merged=tuple(self._merged_groups(snapshot)) or None,
        )
        snapshot = replace(
            snapshot, tables=tables, decisions=tuple(self.decisions) or None, errors=tuple(self.errors)
        )
        return self._joined(snapshot) if self.merges else snapshot

    def _merged_groups(self, snapshot: Snapshot) -> Iterator[MergedGroup]:
        definitions = defaultdict(list)
        for instruction in snapshot.instructions() if self.merges else ():
            for value in filter(None, (result.value for result in instruction.defs)):
                definitions[value.name].append(instruction.id)
        for representative, offsets in self.merges:
            members = tuple(
                Member(name, offset, tuple(definitions[name])) for name, offset in offsets.items()
            )
            yield MergedGroup(representative, tuple(definitions[representative]), members, "committed")

    def _joined(self, snapshot: Snapshot) -> Snapshot:
        """Values that have no register yet now share a place, so a join of two that interfere fails here."""
        joins = {
            name: Join(head, offset) for head, offsets in self.merges for name, offset in offsets.items()
        }
        if chained := next(
            (join.representative for join in joins.values() if join.representative in joins), None
        ):
            raise InputError(f"pass {self.name}: %{chained} is both a representative and a member")
        phis = [phi for phi in snapshot.instructions() if phi.role is PHI]
        return replace(snapshot, joins=joins, phi_copies=all(map(snapshot.is_copy, phis)))

    @contextmanager
    def _quoting_errors(self) -> Iterator[None]:
        """The caller never saw these lines, so their numbers would tell it nothing."""
        try:
            yield
        except InputError as error:
            line = f", in `{self._lines[error.line - 1].strip()}`" if error.line else ""
            raise InputError(f"pass {self.name}: {error.message}{line}") from None


class FunctionDraft:
    def __init__(self, function: Function, writer: FunctionWriter) -> None:
        self._function, self._writer = function, writer
        self.current: PassDraft | None = None
        self.decisions = 0

    def begin_pass(self, name: str, header: str) -> None:
        if self.current:
            self._add(with_recovered_tables(self.current.finish(), self._function.target))
        self.current = PassDraft(name, header, self._function)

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
        earlier, innermost = self._function.snapshots, extract_tb(crash.__traceback__, -1)
        place = "".join(f" ({Path(at.filename).name}:{at.lineno}, in {at.name})" for at in innermost)
        decisions = tuple(self.current.decisions) if self.current else ()
        return replace(
            earlier[-1] if earlier else Snapshot("input", (Block("b0"),)),
            name=self.current.name if self.current else "input",
            reference=self._function.reference_of(earlier[-1]).name if earlier else None,
            decisions=decisions or None,
            errors=(PassError(Kind.CRASH.value, f"{type(crash).__name__}: {crash}{place}"),),
        )

    def _add(self, snapshot: Snapshot) -> None:
        self._function = replace(self._function, snapshots=(*self._function.snapshots, snapshot))
        self._writer.add(snapshot, self._function.reference_of(snapshot))
