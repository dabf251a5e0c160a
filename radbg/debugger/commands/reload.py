"""`reload`: read the file again, keep the user's place in it, and say what became of each failure."""

from collections.abc import Iterator
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from ra_engine.files import open_input
from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function
from ra_engine.plurals import counted
from ra_engine.report import Finding
from ra_engine.sources import find_functions, naming_errors
from ra_engine.trace.reader import Trace
from radbg.debugger import addresses, words
from radbg.debugger.answers import Answer, Job, Progress, Row, Tone, prose, row, sentence
from radbg.debugger.panes.overview import file_name, run_verdict
from radbg.debugger.reading import Event, Reading, Status, read_text
from radbg.debugger.session.carry import carry_over, function_map
from radbg.debugger.session.file import is_text_file, source_of
from radbg.debugger.state import Debugger, Source
from radbg.diff.failures import FailureChanges, compare_failures, findings

_FAILURES_SHOWN = 8  # of each fate


class _Fate(NamedTuple):
    label: str
    tone: Tone
    failures: list[tuple[str, str | None]]  # a sentence and a link


def reload(debugger: Debugger, text: str) -> Job:
    words.no_arguments(text)
    old, source = debugger.trace, debugger.source
    if source is None:
        raise InputError("this run came from a pipe, which cannot be read again")
    if not old.stopped_by:
        old.require_whole()
    # The job fills it and the debugger reads it, so that nothing can change the run between the two.
    file = TemporaryFile()  # noqa: SIM115 (it lives as long as its trace)

    def opened(events: list[Event]) -> tuple[Trace, Source | None]:
        if not events:
            trace = Trace(file, old.name)
            return trace, source_of(str(source.path), source.function, trace)
        reading = Reading(old.name, source.function, file)
        for event in events:
            reading.take(event)
        return reading.trace, reading.source

    def work(progress: Progress) -> tuple[list[Event], list[_Fate]]:
        events = _read(source, file, progress)
        with naming_errors(old.name):
            new, _ = opened(events)
            new.verify()
        progress(None, "comparing")
        return events, _fates(old, new)

    def finish(result: tuple[list[Event], list[_Fate]]) -> Answer:
        events, fates = result
        new, now = opened(events)
        is_picked = source.function is not None and not events
        losses = carry_over(debugger, new, find_functions(new, source.function or "") if is_picked else None)
        if debugger.reloaded:
            debugger.reloaded.close()
        debugger.source, debugger.reloaded = now, file
        counts = ", ".join(f"{len(fate.failures):,} {fate.label}" for fate in fates if fate.failures)
        summary = "it has not changed" if now == source else counts or "no failure came or went"
        rows = [
            row(run_verdict(new), f" in {file_name(new)}: ", (summary, "strong"), ".", hang=2),
            *(shown for fate in fates for shown in _fate_rows(fate)),
            *(row(("! ", "warning"), *prose(loss, "warning"), hang=2) for loss in losses),
        ]
        return Answer("reload", rows)

    return Job("reloading", work, finish)


def _read(source: Source, file: IO[bytes], progress: Progress) -> list[Event]:
    """A trace is copied to the file, and gives no events. For text the file is the spool."""
    events: list[Event] = []

    def tell(event: Event) -> None:
        if isinstance(event, Status):
            progress(*event)
        else:
            events.append(event)

    if is_text_file(str(source.path)):
        read_text(str(source.path), source.function, file, tell)
    else:
        with open_input(source.path) as stream:
            copyfileobj(stream, file)
        file.flush()
    return events


def _fates(old: Trace, new: Trace) -> list[_Fate]:
    """A failure is cured only where its function is still there, and checked."""
    added, remaining = _Fate("new", "bad", []), _Fate("remaining", "bad", [])
    cured, unchecked = _Fate("cured", "good", []), _Fate("no longer checked", "warning", [])
    later = function_map(old, new)
    earlier = {after: before for before, after in later.items()}
    pairs = {(index, later.get(index)) for index in old.failing} | {
        (earlier.get(index), index) for index in new.failing
    }
    for before, after in sorted(pairs, key=lambda pair: (pair[1] or 0, pair[0] or 0)):
        fixed, kept, introduced = _changes(
            *(
                None if at is None else trace.function(at).load()
                for trace, at in ((old, before), (new, after))
            )
        )
        is_checked = after is not None and new.functions[after].unchecked is None
        (cured if is_checked else unchecked).failures.extend((_text(old, finding), None) for finding in fixed)
        for fate, listed in ((remaining, kept), (added, introduced)):
            fate.failures.extend((_text(new, finding), _link(new, after or 0, finding)) for finding in listed)
    return [added, remaining, unchecked, cured]


def _changes(before: Function | None, after: Function | None) -> FailureChanges:
    if before and after:
        return compare_failures(before, after)
    return FailureChanges(findings(before) if before else [], [], findings(after) if after else [])


def _text(trace: Trace, finding: Finding) -> str:
    function = f"In {finding.function}, " if len(trace.functions) > 1 else ""
    return function + finding.description.message


def _link(trace: Trace, index: int, finding: Finding) -> str:
    function, site = trace.function(index), finding.failure.site
    snapshot = function.snapshot([entry.name for entry in function.passes].index(finding.last_pass))
    place = addresses.site_link(function, snapshot, site) or f"goto start in {addresses.pass_word(snapshot)}"
    return f"{place} of {addresses.function_word(trace, index)}"


def _fate_rows(fate: _Fate) -> Iterator[Row]:
    label = f"  {fate.label:<9}  "
    for text, link in fate.failures[:_FAILURES_SHOWN]:
        yield row(
            (label, fate.tone),
            *prose(text, "plain" if link else "faint"),
            link=link,
            hang=len(label),
            most_lines=2,
        )
    if rest := fate.failures[_FAILURES_SHOWN:]:
        yield sentence(f"{' ' * len(label)}and {counted(len(rest), 'other')}", "faint")
