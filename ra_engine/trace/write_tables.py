"""A pass's tables and decisions, with the indexes that take a value or an instruction to its rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ra_engine.ir.run import Snapshot
from ra_engine.trace.frames import FrameWriter
from ra_engine.trace.pages import K, KeyedPages, write_lookup, write_rows
from ra_engine.trace.records import TableName, TableRecord


class _Keys(NamedTuple):
    """What a row is about."""

    values: Callable[[Any], Iterable[str]]
    instructions: Callable[[Any], Iterable[int]] | None = None
    kinds: Callable[[Any], Iterable[str]] | None = None


_KEYS: dict[TableName, _Keys] = {
    "intervals": _Keys(lambda row: (row.value,)),
    "merged": _Keys(lambda row: (row.representative, *[member.value for member in row.members])),
    "affinities": _Keys(lambda row: row.slots),
    "slots": _Keys(lambda row: row.owners, lambda row: row.stores + row.reloads),
    "frame": _Keys(lambda row: (row.name,)),
    "joins": _Keys(lambda row: (row[0],)),
    "decisions": _Keys(lambda row: row.values, lambda row: row.instructions, lambda row: (row.kind,)),
}


class TableWriter:
    """For the snapshots of one function, in order. A table that a pass only hands on is shared."""

    def __init__(self, frames: FrameWriter) -> None:
        self._frames = frames
        self._last: dict[TableName, tuple[object, TableRecord]] = {}

    def write(self, snapshot: Snapshot) -> dict[TableName, TableRecord]:
        records = {}
        for name, keys in _KEYS.items():
            table = getattr(snapshot if name in ("joins", "decisions") else snapshot.tables, name)
            if table is not None:
                if name not in self._last or self._last[name][0] is not table:
                    rows = list(table.items()) if name == "joins" else table
                    self._last[name] = table, self._table(rows, keys)
                records[name] = self._last[name][1]
        return records

    def _table(self, rows: Sequence[object], keys: _Keys) -> TableRecord:
        return TableRecord(
            write_rows(self._frames, rows),
            self._index(rows, keys.values),
            self._index(rows, keys.instructions),
            self._index(rows, keys.kinds),
        )

    def _index(self, rows: Sequence[object], keys_of: Callable[[Any], Iterable[K]] | None) -> KeyedPages[K]:
        index: defaultdict[K, list[int]] = defaultdict(list)
        for number, keys in enumerate(map(keys_of, rows) if keys_of else ()):
            for key in keys:
                index[key].append(number)
        return write_lookup(self._frames, index)
