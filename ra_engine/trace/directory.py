"""A trace's list of functions. The writer stores it; the reader rebuilds that of a cut trace."""

from collections.abc import Sequence

from ra_engine.trace.records import FunctionEntry, FunctionRecord, Offset, PassEntry


def function_entry(
    offset: Offset, record: FunctionRecord, passes: Sequence[tuple[Offset, PassEntry]]
) -> FunctionEntry:
    failing = [entry for _, entry in passes if entry.failures]
    return FunctionEntry(
        record.name,
        passes[-1][1].instructions if passes else 0,
        failing[-1].failures if failing else 0,
        failing[0].name if failing else None,
        record.unchecked,
        offset,
        tuple(offset for offset, _ in passes),
    )
