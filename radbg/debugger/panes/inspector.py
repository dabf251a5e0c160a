"""What the panes of a pass's tables share. Those items that a failure involves come first, and unfolded."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

from ra_engine.explain.wording import describe
from ra_engine.ir.target import Location
from ra_engine.trace.read_snapshot import Table, TracedSnapshot
from ra_engine.validate.failures import WrongRead
from radbg.debugger import addresses
from radbg.debugger.answers import Answer, Row, Span, chained, prose, row
from radbg.debugger.panes.filters import Filter, filter_of
from radbg.debugger.panes.outline import about_cursor, outline, recorded
from radbg.debugger.queries.suspects import UNMARKED, Suspects, suspects, suspects_at
from radbg.debugger.state import Debugger

T = TypeVar("T")

_MOST_INVOLVED = 3
_NAMES_SHOWN = 200
DEAD: Span = ("dead ", "faint")


def failure_heading(debugger: Debugger, found: Suspects) -> Row:
    """Its link leads back to the failure."""
    assert debugger.last_failure
    description = describe(found.failure, debugger.target)
    is_read = isinstance(found.failure.failure, WrongRead) and description.expected
    about = f"  {description.needed} expected in {description.where}" if is_read else ""
    link = addresses.link_at(debugger.snapshot, debugger.last_failure.position)
    return row((f"✗ {found.failure.kind}", "bad"), *prose(about, "faint"), link=link, hang=2, most_lines=1)


class Inspector(Generic[T]):
    """Subclasses word one table."""

    name: str  # of the pane, and of the snapshot's table

    def __init__(self, debugger: Debugger) -> None:
        self.debugger, self.suspects = debugger, suspects(debugger)
        self.owner, table, self._intro = recorded(
            debugger, self.name, lambda snapshot: getattr(snapshot, self.name)
        )
        self._table: Table[T] | None = table
        self.state = debugger.snapshot.state_before(debugger.position)
        if self.suspects and not (table and self._involved(table)):
            self._turn_to_first_failure(self.suspects)

    def _turn_to_first_failure(self, found: Suspects) -> None:
        """The table at fault may be gone by now, as that of a coloring round which failed."""
        blame = found.failure.blame
        site = (blame.original or found.failure).site
        first = self.debugger.function.snapshot(blame.pass_index)
        table, position = getattr(first, self.name), first.ids.get(site.instruction) if site else None
        if (
            first.index >= self.owner.index
            or not table
            or position is None
            or not first.failures_at(position)
        ):
            return
        self.suspects = suspects_at(first, position)._replace(failure=found.failure)
        if not self._involved(table):
            self.suspects = found
            return
        remark = f"{len(table):,} in all, as of {first.name}, where it first fails."
        self.owner, self._table = first, table
        self._intro = [row((remark, "faint"), link=addresses.pass_link(first), hang=2)]

    @staticmethod
    def keys(item: T) -> tuple[Iterable[str], Iterable[Location]]:
        """The values and locations that a filter may name."""
        raise NotImplementedError

    def is_dead(self, item: T) -> bool:
        """At the cursor. False where that is not known."""
        raise NotImplementedError

    def head(self, item: T) -> Row:
        raise NotImplementedError

    def details(self, item: T) -> Sequence[Row]:
        raise NotImplementedError

    def evidence(self, item: T) -> Sequence[Row]:
        """The few details that have a part in the failure."""
        raise NotImplementedError

    def related(self, table: Table[T], names: Iterable[str], ids: Iterable[int]) -> Iterator[int]:
        """The indexes of items, once for each of these values and instructions that they have."""
        yield from (index for id in ids for index in table.by_instruction.get(id) or ())
        yield from (index for name in names for index in table.by_value.get(name) or ())

    def mark(self, name: str) -> Span:
        return self.suspects.value_mark(name) if self.suspects else UNMARKED

    def marked(self, names: Iterable[str]) -> list[str]:
        """Those that the failure involves, the right value's first."""
        present = set(names)
        return [name for name in self.suspects.values if name in present] if self.suspects else []

    def names(self, names: Sequence[str]) -> list[Span]:
        first = self.marked(names)
        spans: list[Span] = [(f"%{name} ", self.mark(name)[1]) for name in first]
        rest = " ".join(f"%{name}" for name in names[:_NAMES_SHOWN] if name not in first)
        more = f" +{len(names) - _NAMES_SHOWN:,}" if len(names) > _NAMES_SHOWN else ""
        return [*spans, (rest + more, "name")]

    def answer(self) -> Answer:
        table, wanted = self._table, filter_of(self.debugger, self.name)
        if not table:
            return Answer(self.name, self._intro)
        shown, intro = self._fitting(table, wanted), self._intro
        if wanted.text:
            intro = [*intro, wanted.summary(self.name, len(shown), len(table))]

        def ranks(indexes: Iterable[int]) -> Iterator[int]:
            found = ((bisect_left(shown, index), index) for index in indexes)
            return (rank for rank, index in found if rank < len(shown) and shown[rank] == index)

        involved = [table[shown[rank]] for rank in ranks(self._involved(table))]
        lead = [line for item in involved for line in self._involved_rows(item)]
        lead = [failure_heading(self.debugger, self.suspects), *lead] if lead and self.suspects else []
        current = () if lead else ranks(self.related(table, *about_cursor(self.debugger)))
        answer = outline(
            self.name,
            chained(lead, intro),
            len(shown),
            lambda rank: self.head(table[shown[rank]]),
            lambda rank: self.details(table[shown[rank]]),
            current,
        )
        return answer._replace(focus=0) if lead else answer

    def _fitting(self, table: Table[T], wanted: Filter) -> Sequence[int]:
        """Sorted indexes."""
        if not wanted.text:
            return range(len(table))
        fitting = _fitting(self.owner, table, self.keys, wanted)
        return [index for index, item in fitting if wanted.wants_dead in (None, self.is_dead(item))]

    def _involved(self, table: Table[T]) -> list[int]:
        """Those that have most of the failure in them, first."""
        if self.suspects is None:
            return []
        counts = Counter(self.related(table, self.suspects.values, self.suspects.instructions))
        return [index for index, _ in counts.most_common(_MOST_INVOLVED)]

    def _involved_rows(self, item: T) -> Iterator[Row]:
        head = self.head(item)
        (name, tone), *rest = [span for span in head.spans if span[0]]
        yield head._replace(
            spans=(("▸ ", "link"), (name, "strong" if tone == "faint" else tone), *rest), hang=4, most_lines=2
        )
        yield from self.evidence(item)


@lru_cache(8)
def _fitting(
    owner: TracedSnapshot,
    table: Table[Any],
    keys: Callable[[Any], tuple[Iterable[str], Iterable[Location]]],
    wanted: Filter,
) -> list[tuple[int, Any]]:
    return [(index, item) for index, item in enumerate(table) if wanted.fits(owner.target, *keys(item))]
