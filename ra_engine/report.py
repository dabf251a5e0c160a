"""A run's verdicts, summed up for people and for programs."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ra_engine.explain.coverage import Totals
from ra_engine.explain.identity import failure_keys
from ra_engine.explain.passes import CheckedPass, coverage_of
from ra_engine.explain.records import Explanation
from ra_engine.explain.source_terms import expected_variable, failure_in_source, line_at, line_json
from ra_engine.explain.wording import Description, describe, repair_steps
from ra_engine.ir.run import Function
from ra_engine.ir.source import SourceLine
from ra_engine.ir.tables import Decision
from ra_engine.ir.text.write import brief, instruction_text
from ra_engine.plurals import counted
from ra_engine.validate.failures import Site

_CAUSES_SHOWN = 10
_FOLLOWERS_SHOWN = 6
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of users' text, with all that a terminal would act on spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@dataclass(frozen=True)
class Finding:
    """A failure, once for all the passes that show it."""

    function: str
    first_pass: str
    last_pass: str
    failure: Explanation  # as the last of them shows it
    description: Description
    instruction: str | None  # the text of the failure's site,
    cause: str | None  # of its cause,
    repairs: tuple[str | None, ...] = ()  # and of the site of each repair
    line: SourceLine | None = None  # with -g: that of its site,
    variable: str | None = None  # the one that it should read,
    in_source: str | None = None  # and both in a sentence
    decision: Decision | None = None  # the cause, where the guilty pass printed decisions and no listing


@dataclass
class Report:
    """What validation found in one file."""

    file: str
    findings: list[Finding] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)
    unchecked_lines: list[int] = field(default_factory=list)  # of the uses that `totals` counts as unchecked
    unchecked_functions: list[tuple[str, str]] = field(default_factory=list)  # name and reason
    notes: dict[str, None] = field(default_factory=dict)  # each once, in order
    passes_not_checked: dict[str, list[str]] = field(default_factory=dict)  # why, for each function
    error: str | None = None  # why the file, or the rest of it, could not be read

    @property
    def verdict(self) -> Literal["clean", "fails", "unchecked", "error"]:
        if self.findings:
            return "fails"
        if self.error is not None:
            return "error"
        return "unchecked" if self.unchecked_functions else "clean"

    def add(self, function: Function, passes: Sequence[CheckedPass]) -> None:
        coverage = coverage_of(passes)
        self.totals += coverage.totals
        self.unchecked_lines += coverage.unchecked_lines
        self.findings += findings_in(function, passes)
        self.notes |= dict.fromkeys(function.notes) | coverage.notes
        for name, why in function.passes_not_checked.items():
            self.passes_not_checked.setdefault(name, []).append(why)
        if (reason := coverage.gap if function.unchecked is None else function.unchecked) is not None:
            self.unchecked_functions.append((function.name, reason))

    def merge(self, other: "Report") -> None:
        """Add the functions of another."""
        self.totals += other.totals
        self.unchecked_lines += other.unchecked_lines
        self.findings += other.findings
        self.notes |= other.notes
        for name, reasons in other.passes_not_checked.items():
            self.passes_not_checked.setdefault(name, []).extend(reasons)
        self.unchecked_functions += other.unchecked_functions

    def as_json(self) -> dict[str, object]:
        return {
            "file": self.file,
            "verdict": self.verdict,
            "uses": {key: getattr(self.totals, key) for key in ("checked", "written_only", "unchecked")},
            "unchecked_lines": self.unchecked_lines,
            "failures": [_finding_json(finding) for finding in self.findings],
            "unchecked": [{"function": name, "reason": why} for name, why in self.unchecked_functions],
            "passes_not_checked": list(self.passes_not_checked),
            "notes": list(self.notes),
            "error": self.error,
        }

    def lines(self, notes: bool = True) -> list[str]:
        """For people, and safe to print. With `notes`, a clean verdict says what it vouches for."""
        if self.verdict == "error" and not self.totals.functions:
            return [printable(f"! {self.error}")]
        lines = [self._headline(), *_causes(self.findings)]
        lines += [f"  {name} is unchecked: {why}" for name, why in self.unchecked_functions[:_CAUSES_SHOWN]]
        if len(self.unchecked_functions) > _CAUSES_SHOWN:
            lines.append(f"  and so are {len(self.unchecked_functions) - _CAUSES_SHOWN:,} more")
        if self.error is not None:
            lines.append(f"  {self.error}")
        if notes and self.verdict == "clean":
            lines += [f"  {line}" for line in (self.totals.proof(bool(self.notes)), *self.caveats())]
        return [printable(line) for line in lines]

    def caveats(self) -> Iterator[str]:
        for name, reasons in self.passes_not_checked.items():
            yield f"not checked: {name}, in {counted(len(reasons), 'function')}; {reasons[0]}"
        yield from (f"note: {note}" for note in self.notes)

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _headline(self) -> str:
        mark, verdict = {
            "clean": ("✓", "clean"),
            "fails": ("✗", counted(len(self.findings), "failure")),
            "unchecked": ("?", "unchecked"),
            "error": ("!", "read only in part"),
        }[self.verdict]
        return f"{mark} {self.file}: {verdict} ({self.totals.sizes})"


def findings_in(function: Function, passes: Sequence[CheckedPass]) -> list[Finding]:
    first_passes: dict[Hashable, str] = {}
    latest: dict[Hashable, tuple[CheckedPass, Explanation]] = {}
    for checked in passes:
        for key, failure in zip(failure_keys(checked.failures), checked.failures, strict=True):
            first_passes.setdefault(key, checked.name)
            latest[key] = checked, failure
    return [
        Finding(
            function=function.name,
            first_pass=first_passes[key],
            last_pass=checked.name,
            failure=failure,
            description=describe(failure, function.target),
            instruction=_text_at(failure.site, checked),
            cause=_text_at(failure.cause, checked),
            repairs=tuple(_text_at(repair.change.site, checked) for repair in failure.repairs or ()),
            line=line_at(failure.site, function.source),
            variable=expected_variable(failure, function.source),
            in_source=failure_in_source(failure, function.source),
            decision=_unlisted_decision(failure, checked),
        )
        for key, (checked, failure) in latest.items()
    ]


def _unlisted_decision(failure: Explanation, checked: CheckedPass) -> Decision | None:
    """The lines of such a pass's instructions were printed before it ran, and nothing is wrong with them."""
    guilty = next(earlier for earlier in checked.and_earlier() if earlier.index == failure.blame.pass_index)
    decision = failure.blame.decision
    is_unlisted = (
        guilty.previous and guilty.snapshot.line and guilty.snapshot.line == guilty.previous.snapshot.line
    )
    return decision if is_unlisted and decision and decision.line else None


def _text_at(site: Site | None, checked: CheckedPass) -> str | None:
    found = checked.locate(site) if site else None
    return instruction_text(found[1], checked.target).strip() if found else None


def site_json(site: Site | None, text: str | None) -> dict[str, object]:
    return {
        "line": site.line if site else None,
        "instruction": text,
        "id": site.instruction if site else None,
        "block": site.block if site else None,
    }


def _cause_json(finding: Finding) -> dict[str, object] | None:
    cause, decision = finding.failure.cause, finding.decision
    if cause and decision:
        return site_json(cause, decision.text) | {"line": decision.line}
    return site_json(cause, finding.cause) if cause else None


def _finding_json(finding: Finding) -> dict[str, object]:
    failure, description = finding.failure, finding.description
    return {
        "function": finding.function,
        "pass": finding.first_pass,
        "kind": failure.kind,
        **site_json(failure.site, finding.instruction),
        "source": line_json(finding.line),
        "variable": finding.variable,
        "location": description.where,
        "expected": description.expected,
        "actual": description.actual,
        "cause": _cause_json(finding),
        "message": description.message,
        "explanation": description.mistake.text if description.mistake else None,
        "repairs": [
            {**site_json(repair.site, text), "change": repair.text}
            for repair, text in zip(description.repairs, finding.repairs, strict=True)
        ],
    }


def _causes(findings: Sequence[Finding]) -> Iterator[str]:
    """Each cause with its first failure in full, and the places of the others."""
    groups: dict[Hashable, list[Finding]] = {}
    for index, finding in enumerate(findings):
        cause = finding.failure.cause
        groups.setdefault((finding.function, cause) if cause else index, []).append(finding)
    for first, *others in list(groups.values())[:_CAUSES_SHOWN]:
        yield from _explanation(first)
        if others:
            places = list(dict.fromkeys(str(other.failure.site) for other in others))
            more = ", …" if len(places) > _FOLLOWERS_SHOWN else ""
            shown = ", ".join(places[:_FOLLOWERS_SHOWN])
            yield f"    The same cause gives {counted(len(others), 'more failure')}, at {shown}{more}"
    if len(groups) > _CAUSES_SHOWN:
        yield f"  and {counted(len(groups) - _CAUSES_SHOWN, 'more cause')}; --json lists every failure"


def _explanation(finding: Finding) -> Iterator[str]:
    failure, description = finding.failure, finding.description
    since = f" (first in {finding.first_pass})" if finding.first_pass != finding.last_pass else ""
    place = f", {failure.site}" if failure.site else ""
    yield f"  {finding.function}, pass {finding.last_pass}{since}{place}: {failure.kind}"
    if finding.instruction:
        yield f"    | {brief(finding.instruction)}"
    yield f"    {description.message}"
    if finding.in_source:
        yield f"    {finding.in_source}"
    causes = [description.mistake.text] if description.mistake else []
    if decision := finding.decision:
        causes.append(f"That follows from this decision, at line {decision.line}: {decision.text}.")
    for label, texts in (
        ("cause", causes),
        ("actual", [step.text for step in description.writers]),
        ("expected" if failure.path else "values", [step.text for step in description.fate]),
    ):
        yield from (f"      {'' if index else label:<8}  {text}" for index, text in enumerate(texts))
    for index, repair in enumerate(repair_steps(failure, description)):
        yield f"    {'    or:' if index else 'Repair:'} {repair.text}"
