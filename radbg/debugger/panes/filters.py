"""A pane's filter: words that a row must all fit. Each is a %value, a location, live, dead, or some text."""

from collections.abc import Iterable
from typing import NamedTuple

from ra_engine.ir.target import Location, Target
from radbg.debugger import words
from radbg.debugger.answers import Row, row
from radbg.debugger.queries.renames import family, named
from radbg.debugger.state import Debugger


class Filter(NamedTuple):
    text: str = ""
    wants_dead: bool | None = None  # None takes both
    values: tuple[frozenset[str], ...] = ()  # each with all its names
    locations: tuple[Location, ...] = ()
    fragments: tuple[str, ...] = ()

    def fits(
        self, target: Target, names: Iterable[str], locations: Iterable[Location] = (), text: str = ""
    ) -> bool:
        """Liveness apart, so that the answer holds wherever the cursor is."""
        names, locations = list(names), list(locations)
        spelled = " ".join([text, *names, *map(target.describe, locations)]).lower() if self.fragments else ""
        return (
            all(not wanted.isdisjoint(names) for wanted in self.values)
            and all(any(map(wanted.overlaps, locations)) for wanted in self.locations)
            and all(fragment in spelled for fragment in self.fragments)
        )

    def summary(self, pane: str, shown: int, count: int) -> Row:
        """Its link lifts the filter."""
        return row((f"{shown:,} of {count:,} fit ", "faint"), (self.text, "tab"), link=f"info {pane}", hang=2)


def filter_of(debugger: Debugger, pane: str) -> Filter:
    text = debugger.filters.get(pane, "")
    wants_dead, values, locations, fragments = None, [], [], []
    for word in words.split(text):
        if word in ("live", "dead"):
            wants_dead = word == "dead"
        elif word.startswith("%"):
            names = family(debugger.function, debugger.snapshot, named(debugger, word[1:]))
            values.append(frozenset([word[1:], *names]))
        elif location := words.location_named(word, debugger.target):
            locations.append(location)
        else:
            fragments.append(word.lower())
    return Filter(text, wants_dead, tuple(values), tuple(locations), tuple(fragments))
