"""How many instructions ahead each live value is next read, on the nearest path.

Leaving a loop counts as far. A phi does not read its sources: they are needed when its result is.
"""

from collections.abc import Container

from ra_engine.analysis.liveness import solve_backwards
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import PHI, Value

LOOP_EXIT = 1_000_000
NEVER = LOOP_EXIT**2  # for the source of a phi that nothing is known to read

Distances = dict[Value, int]


class NextUses:
    """Of some SSA values. `at_entry` includes the block's phis; `at_exit` counts from its end."""

    def __init__(self, flow: ControlFlow, values: Container[Value]) -> None:
        self._flow = flow
        self.at_entry: dict[str, Distances] = {name: {} for name in flow.order}
        self.at_exit: dict[str, Distances] = {name: {} for name in flow.order}
        self.phis: dict[str, dict[Value, dict[str, Value | None]]] = {}  # result -> predecessor -> source
        local = {name: self._scan(name, values) for name in flow.order}
        solve_backwards(flow, lambda name: self._update(name, *local[name]))

    def _scan(self, name: str, values: Container[Value]) -> tuple[Distances, set[Value]]:
        first_reads: Distances = {}
        defined: set[Value] = set()
        self.phis[name] = {}
        for index, instruction in enumerate(self._flow.blocks[name].instructions):
            if instruction.role is PHI:
                if (result := instruction.defs[0].value) and result in values:
                    sources = zip(instruction.sources, instruction.uses, strict=True)
                    self.phis[name][result] = {source: use.value for source, use in sources}
                continue
            for use in instruction.uses:
                if use.value and use.value in values and use.value not in defined:
                    first_reads.setdefault(use.value, index)
            defined.update(definition.value for definition in instruction.defs if definition.value)
        return first_reads, defined

    def _update(self, name: str, first_reads: Distances, defined: set[Value]) -> bool:
        at_exit: Distances = {}
        for successor in self._flow.successors[name]:
            along = self._along_edge(name, successor)
            if at_exit:
                at_exit |= {
                    value: distance
                    for value, distance in along.items()
                    if distance < at_exit.get(value, distance + 1)
                }
            else:
                at_exit = along
        self.at_exit[name] = at_exit
        length = len(self._flow.blocks[name].instructions)
        at_entry = {value: distance + length for value, distance in at_exit.items() if value not in defined}
        at_entry |= first_reads
        changed = at_entry != self.at_entry[name]
        self.at_entry[name] = at_entry
        return changed

    def _along_edge(self, name: str, successor: str) -> Distances:
        penalty = LOOP_EXIT * self._flow.loops_left(name, successor)
        ahead, phis = self.at_entry[successor], self.phis[successor]
        if not penalty and not phis:
            return ahead.copy()
        along = {value: distance + penalty for value, distance in ahead.items() if value not in phis}
        for result, sources in phis.items():
            if source := sources.get(name):
                along[source] = min(ahead.get(result, NEVER) + penalty, along.get(source, NEVER))
        return along
