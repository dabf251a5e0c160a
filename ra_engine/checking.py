"""Validate a file afresh, whatever verdicts it may hold."""

import os
from contextlib import closing
from typing import TYPE_CHECKING

from ra_engine.explain.passes import checked_passes
from ra_engine.files import OnProgress, StrPath
from ra_engine.ir.run import Function
from ra_engine.report import Report
from ra_engine.sources import open_run
from ra_engine.spreading import map_functions

if TYPE_CHECKING:
    from ra_engine.recorder import Recorder


def check_into(
    report: Report,
    function: str | None = None,
    on_progress: OnProgress | None = None,
    cores: int = 1,
    before: StrPath | None = None,
) -> None:
    """Add all of `report.file` to it. What was read before an error stays in the report."""
    with (
        open_run(report.file, function, on_progress, recover_tables=False, before=before) as run,
        closing(map_functions(_report_on, run.functions, cores)) as parts,
    ):
        for part in parts:
            report.merge(part)


def _report_on(function: Function) -> Report:
    report = Report("")
    report.add(function, checked_passes(function))
    return report


def check(path: StrPath) -> Report:
    """Validate every pass of a trace, `.ra` text or log. Raises InputError or OSError if unreadable."""
    report = Report(os.fspath(path))
    check_into(report)
    return report


def assert_clean(run: "Recorder | StrPath") -> None:
    """Raise AssertionError, with the explanations, unless a finished recording or a file is clean."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = check(run) if isinstance(run, str | os.PathLike) else run.report
    if report.verdict != "clean":
        raise AssertionError(str(report))
