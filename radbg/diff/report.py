"""A comparison for people and for programs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ra_engine.plurals import counted
from ra_engine.report import Finding, Report, site_json
from radbg.diff.comparison import Comparison, Divergence, FunctionDifference, Quote
from radbg.diff.reassignments import Reassignment, paired_figures

_SHOWN = 5  # of failures and of reassignments
_FUNCTIONS_SHOWN = 10


def comparison_lines(comparison: Comparison, left: str, right: str) -> Iterator[str]:
    """`left` and `right` name the two sides."""
    functions = counted(comparison.functions, "function")
    if comparison.differences:
        yield f"- {left}"
        yield f"+ {right}"
        if comparison.functions > 1:
            yield f"Differences in {len(comparison.differences):,} of {functions}."
    else:
        yield f"✓ {left} and {right} are the same allocation ({functions})"
    for difference in comparison.differences[:_FUNCTIONS_SHOWN]:
        yield ""
        yield from difference_lines(difference)
    if rest := comparison.differences[_FUNCTIONS_SHOWN:]:
        yield ""
        yield f"and {counted(len(rest), 'more function')}; --function picks one, and --json lists all"
    yield from (f"note: {note}" for note in comparison.unchecked[:_SHOWN])


def difference_lines(difference: FunctionDifference) -> Iterator[str]:
    yield heading(difference)
    yield from (f"  {line}" for line in divergence_lines(difference.first))
    yield from consequence_lines(difference)


def heading(difference: FunctionDifference) -> str:
    return f"{difference.name} first diverges in {_passes(difference.first.passes)}:"


def consequence_lines(difference: FunctionDifference) -> Iterator[str]:
    yield from _failure_lines("fixed", difference.fixed)
    yield from _failure_lines("introduced", difference.introduced)
    if difference.final is None:
        return
    yield f"In {_passes(difference.final)}, {counted(difference.differing, 'line')} of code changed."
    registers, slots, frame = difference.reassignments
    yield from _reassignment_lines(registers, "value", "another register")
    yield from _reassignment_lines(slots, "spill", "another slot")
    yield from _reassignment_lines(frame, "variable", "another place in the frame")
    for name, was, now in paired_figures(*difference.figures):
        change = f"  ({'+' * (now > was)}{_number(now - was)})" if was != now else ""
        yield f"  {name:<20}{_number(was):>10} → {_number(now)}{change}"


def divergence_lines(divergence: Divergence) -> Iterator[str]:
    quotes = [(mark, quote) for mark, quote in (("-", divergence.left), ("+", divergence.right)) if quote]
    width = max((len(str(quote.site)) for _, quote in quotes), default=0)
    yield from (f"{mark} {quote.site!s:<{width}}  {quote.text}" for mark, quote in quotes)
    yield divergence.description


def _passes(names: tuple[str, str]) -> str:
    return f"pass {names[0]}" if names[0] == names[1] else f"passes {names[0]} → {names[1]}"


def _number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _failure_lines(verb: str, findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield f"{counted(len(findings), 'failure')} {verb}:"
    for finding in findings[:_SHOWN]:
        since = f" (first in {finding.first_pass})" if finding.first_pass != finding.last_pass else ""
        yield f"  {finding.last_pass}{since}, {finding.failure.kind}: {finding.description.message}"
    if len(findings) > _SHOWN:
        yield f"  and {len(findings) - _SHOWN:,} more"


def _reassignment_lines(moves: Sequence[Reassignment], noun: str, place: str) -> Iterator[str]:
    if moves:
        shown = ", ".join(f"{name} {was} → {now}" for name, was, now in moves[:_SHOWN])
        yield f"  {counted(len(moves), noun)} got {place}: {shown}{', …' * (len(moves) > _SHOWN)}"


def comparison_json(comparison: Comparison) -> dict[str, object]:
    differences = comparison.differences
    return {
        "same": not differences,
        "first": _first_json(differences[0]) if differences else None,
        "fixed": _failures_json(difference.fixed for difference in differences),
        "introduced": _failures_json(difference.introduced for difference in differences),
        "functions": [_function_json(difference) for difference in differences],
    }


def _function_json(difference: FunctionDifference) -> dict[str, object]:
    groups = difference.reassignments._asdict()
    return {
        "name": difference.name,
        "first": _first_json(difference),
        "moved": {kind: [moved._asdict() for moved in group] for kind, group in groups.items()},
        "figures": {name: [was, now] for name, was, now in paired_figures(*difference.figures)},
    }


def _first_json(difference: FunctionDifference) -> dict[str, object]:
    first = difference.first
    quote = first.right or first.left
    return {
        "function": difference.name,
        "pass": first.passes[1],
        "instruction": quote.text if quote else None,
        **divergence_json(first),
    }


def divergence_json(divergence: Divergence) -> dict[str, object]:
    return {
        "was": quote_json(divergence.left),
        "now": quote_json(divergence.right),
        "change": divergence.description,
    }


def quote_json(quote: Quote | None) -> dict[str, object] | None:
    return site_json(quote.site, quote.text) if quote else None


def _failures_json(findings: Iterable[list[Finding]]) -> object:
    return Report("", list(chain(*findings))).as_json()["failures"]
