"""Operations that were rematerialized with their inputs, and which of the reference's each recomputes."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.pairing.origins import RULED_OUT, Origins
from ra_engine.importers.llvm.syntax import Unsupported
from ra_engine.ir.cfg import reachable

_SWEEPS = 4  # each names one more link of a chain of them, against the listing's order

_MatchKey = tuple[str | None, int, str | None]  # an operation's key, an operand's position, and its web


class _Original(NamedTuple):
    block: str
    line: Line


class Rematerializations:
    def __init__(
        self, reference: list[ListedBlock], origins: Origins, renamed: bool, loose: list[Line]
    ) -> None:
        """`loose` are the lines that may be rematerializations."""
        self._unnamed = [
            line.form for line in loose if line.form.is_pure and not origins.knows_all(line.form)
        ]
        self._keys = {line.form.key for line in loose}
        self._reference = reference
        self._origins = origins
        self._renamed = renamed

    def learn_from_unmistakable(self) -> None:
        """They stand in any order, so look-alikes must be told apart by names that the others teach.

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

    def adopt(self, line: Line, block: str, position: int, limit: int) -> bool:
        """If its mismatch cost is below `limit`. `position` is the reference's line that it follows."""
        form = line.form
        candidates = self._likeliest(self._suggested(form), form, limit) if form.is_pure else []
        if not candidates:
            return False
        if not self._renamed and len(candidates) > 1:
            raise Unsupported(
                "which instruction this rematerializes is unclear; add -print-after=greedy", line.number
            )
        model = self._nearest(candidates, block, position)
        line.model, line.origin = model.form, model.id
        self._origins.learn(model.form, form)
        return True

    @cached_property
    def _originals(self) -> dict[_MatchKey, list[_Original]]:
        originals: dict[_MatchKey, list[_Original]] = defaultdict(list)
        for block in self._reference:
            for line in block.lines:
                if line.form.key in self._keys and line.form.is_pure:
                    for key in self._match_keys(line.form):
                        originals[key].append(_Original(block.name, line))
        return originals

    @cached_property
    def _predecessors(self) -> dict[str, list[str]]:
        predecessors = defaultdict(list)
        for block in self._reference:
            for successor in block.successors:
                predecessors[successor].append(block.name)
        return predecessors

    def _match_keys(self, form: Form) -> list[_MatchKey]:
        read = (use for use in form.uses if not use.undefined)
        webs = enumerate(map(self._origins.web_of, (*form.defs, *read)))
        return [(form.key, -1, None), *((form.key, position, web) for position, web in webs if web)]

    def _suggested(self, form: Form) -> list[_Original]:
        """Those that fit its most telling operand."""
        return min((self._originals.get(key, []) for key in self._match_keys(form)), key=len)

    def _likeliest(self, candidates: list[_Original], form: Form, limit: int) -> list[_Original]:
        costs = [self._origins.mismatch_cost(original.line.form, form) for original in candidates]
        least = min(costs, default=limit)
        return [original for original, cost in zip(candidates, costs, strict=True) if cost == least < limit]

    def _nearest(self, candidates: list[_Original], block: str, position: int) -> Line:
        """The first on the way back from a place."""
        earlier = [line for name, line in candidates if name == block and line.number <= position]
        if earlier:
            return earlier[-1]
        if len(candidates) == 1:
            return candidates[0].line
        last_of = dict(candidates)
        upstream = reachable(self._predecessors[block], self._predecessors.__getitem__)
        return next((last_of[name] for name in upstream if name in last_of), candidates[0].line)
