"""Spills in words, for a programmer who has never read machine IR."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ra_engine.explain.source_terms import line_text
from ra_engine.explain.spills.records import Cause, Loop, Pressure, Reason, SpilledValue, Term
from ra_engine.explain.wording import listed
from ra_engine.plurals import counted

_MOST_VARIABLES = 16
_MOST_INPUTS = 8
_MOST_NAMELESS = 6


class Group(NamedTuple):
    """Values of one loop that have the same reason."""

    reason: Reason
    values: list[SpilledValue]

    @property
    def cost(self) -> float:
        return sum(value.cost for value in self.values)

    @property
    def subject(self) -> str:
        return terms_text([value.term for value in self.values])


def groups_of(loop: Loop) -> list[Group]:
    """The most expensive first, each with the reason of its most expensive value.

    Those that are avoidable make one, and so do those under pressure, wherever in the loop it peaks for each.
    """
    alike: dict[object, list[SpilledValue]] = defaultdict(list)
    for value in loop.values:
        reason = value.reason
        place = reason.is_outside if reason.cause is Cause.PRESSURE else reason.line or reason.site
        alike[reason.cause, place, reason.callee, reason.limit, reason.need > reason.limit].append(value)
    return sorted(
        (Group(values[0].reason, values) for values in alike.values()), key=lambda group: -group.cost
    )


def cost_text(cost: float) -> str:
    return f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}" if cost >= 0.01 else f"{cost:.1g}"


def traffic(spills: int, reloads: int) -> str:
    return " and ".join(
        counted(count, noun) for count, noun in ((spills, "spill"), (reloads, "reload")) if count
    )


def loop_name(loop: Loop) -> str:
    if not loop.depth:
        return "outside loops"
    return f"loop at {line_text(loop.source)}" if loop.source else f"loop {loop.header}"


def loop_figures(loop: Loop) -> str:
    trips = f", at an estimated {cost_text(loop.frequency)} trips" if loop.depth else ""
    return f"cost {cost_text(loop.cost)} ({traffic(loop.spills, loop.reloads)}{trips})"


def terms_text(terms: Sequence[Term]) -> str:
    """Variables by name. Temporaries are counted, with what they come from."""
    counts = Counter(term.variable for term in terms if term.variable)
    variables = [name if count == 1 else f"{name} ({count} values)" for name, count in counts.items()]
    temporaries = [term for term in terms if not term.variable]
    inputs = [name for name, _ in Counter(name for term in temporaries for name in term.inputs).most_common()]
    parts = variables[: _MOST_VARIABLES - 1] if len(variables) > _MOST_VARIABLES else variables
    if len(parts) < len(variables):
        parts.append(f"{len(variables) - len(parts)} more variables")
    if not temporaries:
        return listed(parts, len(parts))
    if not (variables or inputs or any(term.line for term in temporaries)):
        return listed([term.name for term in temporaries], _MOST_NAMELESS, "more")
    text = "a temporary" if len(temporaries) == 1 else f"{len(temporaries)} temporaries"
    if inputs:
        some = "some " * any(not term.inputs for term in temporaries)
        text += f" ({some}computed from {listed(inputs, _MOST_INPUTS, 'more')})"
    elif lines := sorted({term.line.line for term in temporaries if term.line}):
        text += f" (of line{'s' * (len(lines) > 1)} {listed(list(map(str, lines)), rest='more')})"
    return listed([*parts, text], len(parts) + 1)


def spilled_text(term: Term) -> str:
    if term.variable:
        return f"The variable {term.variable} ({term.name}) is spilled."
    about = f", {terms_text([term])}," if term.inputs or term.line else ""
    return f"{term.name}{about} is spilled."


def limit_text(pressure: Pressure) -> str:
    least = min(pressure.limits)
    fewer = f", in places {least}" if least < pressure.registers else ""
    return f"limit {pressure.registers}{fewer}"


def reason_text(group: Group, loop: Loop) -> str:
    reason, is_one = group.reason, len(group.values) == 1
    they, their, s = ("It", "its", "s") if is_one else ("They", "their", "")
    at = _place(reason, loop)
    holders = terms_text(reason.holders)
    match reason.cause:
        case Cause.AVOIDABLE:
            registers = list(dict.fromkeys(value.reason.registers[0] for value in group.values))
            free = (
                f"{registers[0]} is free"
                if len(registers) == 1
                else f"A register is free ({listed(registers, rest='more')})"
            )
            whose = "its" if is_one else "each one's"
            proof = "The validator accepts the code with it, and without the spill."
            return f"{free} over {whose} whole range. {proof}"
        case Cause.CALL:
            call = f"the call{f' to {reason.callee}' if reason.callee else ''} {at}"
            start = f"{they} live{s} across {call}"
            if not reason.limit:
                return f"{start}, and no register for such a value survives a call."
            preserved = f"{counted(reason.limit, 'register')} that calls preserve"
            if reason.need <= reason.limit:
                here = f"; here by {holders}" if holders else ""
                return f"{start}. Each of the {preserved} is taken somewhere in {their} range{here}."
            held = f" Those are taken by {holders}." if holders else ""
            return f"{start}, where {_shortage(reason, f'the {preserved}')}.{held}"
        case Cause.PRESSURE:
            held = f" In registers there: {holders}." if holders else ""
            if reason.idle:
                held = f" The loop itself uses {reason.need - reason.idle} of those values.{held}"
            return f"{at[0].upper()}{at[1:]}, {_shortage(reason, counted(reason.limit, 'register'))}.{held}"
        case Cause.CONSTRAINT:
            opcode, taken = (
                reason.site and reason.site.opcode,
                listed(reason.registers, _MOST_NAMELESS, "more"),
            )
            left = _shortage(reason, f"the other {reason.limit}") if reason.limit else "no register is left"
            return f"The instruction {opcode} {at} needs {taken} for itself, so {left}."
    return f"No place in {their} range lacks a register, and none is proven free over all of it."


def advice_text(group: Group, loop: Loop) -> str | None:
    """What a programmer can change. Nothing where that would gain nothing, or is the allocator's business."""
    reason = group.reason
    excess = 0 if reason.has_tuples else reason.need - reason.idle - reason.limit
    fewer = f"{excess} fewer of those values" if excess > 0 else "fewer values"
    if not loop.depth or reason.cause in (Cause.AVOIDABLE, Cause.UNKNOWN):
        return None
    if reason.is_outside or (reason.cause is Cause.PRESSURE and reason.idle and excess <= 0):
        return "Move the loop into a function that is not inlined, so that it gets all the registers."
    if reason.cause is Cause.CALL:
        return f"Move the call to a loop of its own, let it be inlined, or keep {fewer} alive across it."
    if reason.cause is Cause.CONSTRAINT:
        return f"Take that operation out of the loop, or keep {fewer} alive across it."
    parts = -(-(reason.need - reason.idle) // max(1, reason.limit))
    return f"Keep {fewer} alive at once: split the loop into {parts} or more, each with a part of the work."


def _shortage(reason: Reason, room: str) -> str:
    if reason.has_tuples:
        return f"the live values would fill {reason.need} registers, but have only {room}"
    return f"{reason.need} value{'s are' if reason.need > 1 else ' is'} live for {room}"


def _place(reason: Reason, loop: Loop) -> str:
    site = reason.site
    if reason.line:
        text = line_text(reason.line, loop.source)
        text = f"on {text}" if text.startswith("line") else f"at {text}"
    else:
        text = f"at line {site.line} of the log" if site and site.line else f"at {site}"
    return f"{text} (outside this loop)" if reason.is_outside else text
