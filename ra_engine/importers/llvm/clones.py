"""Operations that were rematerialized with their inputs, and which of the reference's each repeats."""

from collections import defaultdict, deque
from functools import cached_property
from typing import NamedTuple

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.origins import RULED_OUT, Origins
from ra_engine.importers.llvm.syntax import Unsupported

_SWEEPS = 4  # each names one more link of a chain of clones, against the listing's order

_Clue = tuple[str | None, int, str | None]  # an operation's key, an operand's position, and its web


class _Original(NamedTuple):
    block: str
    line: Line


class Clones:
    def __init__(
        self, reference: list[ListedBlock], origins: Origins, renamed: bool, loose: list[Line]
    ) -> None:
        """`loose` are the lines that may be clones."""
        self._unnamed = [
            line.form for line in loose if not line.form.effect and not origins.knows_all(line.form)
        ]
        self._keys = {line.form.key for line in loose}
        self._reference = reference
        self._origins = origins
        self._renamed = renamed

    def learn_from_unmistakable(self) -> None:
        """Clones stand in any order, so look-alikes must be told apart by names that the others teach.

        %81 = LEA %80, 8     is %a + 8 or %b + 8?
        %82 = LEA %80, 24    the reference has only %b + 24, so %80 stands for %b
        """
        forms = self._unnamed
        for _ in range(_SWEEPS):
            forms = [form for form in forms if not self._origins.knows_all(form)]
            for form in forms:
                candidates = self._suggested(form)
                if len(candidates) == 1 and self._likeliest(candidates, form, RULED_OUT):
                    self._origins.learn(candidates[0].line.form, form)
                    self._origins.spread()

    def adopt(self, line: Line, block: str, position: int, doubts: int) -> bool:
        """If it has fewer doubts than that as a clone. `position` is the reference's line that it follows."""
        form = line.form
        candidates = [] if form.effect else self._likeliest(self._suggested(form), form, doubts)
        if not candidates:
            return False
        if not self._renamed and len(candidates) > 1:
            raise Unsupported(
                "which instruction this repeats is unclear; add -print-after=greedy", line.number
            )
        model = self._nearest(candidates, block, position)
        line.model, line.origin = model.form, model.id
        self._origins.learn(model.form, form)
        return True

    @cached_property
    def _originals(self) -> dict[_Clue, list[_Original]]:
        originals: dict[_Clue, list[_Original]] = defaultdict(list)
        for block in self._reference:
            for line in block.lines:
                if line.form.key in self._keys and not line.form.effect:
                    for clue in self._clues(line.form):
                        originals[clue].append(_Original(block.name, line))
        return originals

    @cached_property
    def _predecessors(self) -> dict[str, list[str]]:
        predecessors = defaultdict(list)
        for block in self._reference:
            for successor in block.successors:
                predecessors[successor].append(block.name)
        return predecessors

    def _clues(self, form: Form) -> list[_Clue]:
        read = (use for use in form.uses if not use.undefined)
        webs = enumerate(map(self._origins.web_of, (*form.defs, *read)))
        return [(form.key, -1, None), *((form.key, position, web) for position, web in webs if web)]

    def _suggested(self, form: Form) -> list[_Original]:
        """Those that fit its most telling operand."""
        return min((self._originals.get(clue, []) for clue in self._clues(form)), key=len)

    def _likeliest(self, candidates: list[_Original], form: Form, limit: int) -> list[_Original]:
        doubts = [self._origins.doubts(each.line.form, form) for each in candidates]
        least = min(doubts, default=limit)
        return [each for each, count in zip(candidates, doubts, strict=True) if count == least < limit]

    def _nearest(self, candidates: list[_Original], block: str, position: int) -> Line:
        """The first on the way back from a place."""
        earlier = [line for name, line in candidates if name == block and line.number <= position]
        if earlier:
            return earlier[-1]
        if len(candidates) == 1:
            return candidates[0].line
        last_of = dict(candidates)
        seen, work = set(), deque(self._predecessors[block])
        while work:
            name = work.popleft()
            if name in last_of:
                return last_of[name]
            if name not in seen:
                seen.add(name)
                work += self._predecessors[name]
        return candidates[0].line
