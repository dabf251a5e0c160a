"""The one place where a round chooses what to spill.

Splitting cures most of what select leaves uncolored. Where it cannot, one of the webs that compete there must
go: one that select left uncolored, and of several the one with the least weight for its degree. Only where
spilling those would free no register, as with a reload's temporary, does a colored neighbor go instead.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ra_engine.passes.color.graph import InterferenceGraph
from ra_engine.passes.color.nodes import Web
from ra_engine.passes.color.rounds import Round


class Candidate(NamedTuple):
    web: Web
    weight: float
    degree: int  # the count of nodes that it meets, in the whole graph


class Spill(NamedTuple):
    chosen: Candidate
    runner_up: Candidate | None
    point: int
    obstacle: str  # why splitting does not help there


class SpillChooser:
    def __init__(self, graph_of: Mapping[Web, InterferenceGraph], state: Round) -> None:
        self.spills: dict[Web, Spill] = {}
        self._graph_of, self._state = graph_of, state
        self._candidates: dict[Web, Candidate] = {}

    def choose(self, webs: Sequence[Web], point: int, obstacle: str) -> Web:
        """Among webs whose spilling would each free a register at that point."""
        chosen, *others = sorted(map(self._candidate, webs), key=_rank)
        self.spills[chosen.web] = Spill(chosen, next(iter(others), None), point, obstacle)
        return chosen.web

    def _candidate(self, web: Web) -> Candidate:
        if web not in self._candidates:
            weight = self._state.spill_weight(web.values, web.ranges)
            nodes = {other.node for other in self._graph_of[web].meeting(web) if isinstance(other, Web)}
            self._candidates[web] = Candidate(web, weight, len(nodes - {web.node}))
        return self._candidates[web]


def _rank(candidate: Candidate) -> tuple[bool, float]:
    return candidate.web.holds is not None, candidate.weight / max(1, candidate.degree)
