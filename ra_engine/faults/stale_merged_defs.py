"""Spill code deletes a phi or a copy without telling the table of merged definitions."""

from collections.abc import Container

from ra_engine.faults.fault import Fault
from ra_engine.passes.color.merged_definitions import Table, without_definitions


def _unchanged(table: Table, deleted: Container[int]) -> Table:
    return table


FAULT = Fault(
    "stale-merged-defs",
    "a deleted instruction's definitions stay in the table",
    "spill-code",
    without_definitions,
    _unchanged,
)
