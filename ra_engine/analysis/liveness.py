"""Which values are live where blocks begin and end.

A phi's result is not live into its block, and its source is live out of that one predecessor.
Sets have no stable order: sort them before anything that is recorded depends on it.
"""

from collections.abc import Callable, Container

from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import PHI, Value


def solve_backwards(flow: ControlFlow, update: Callable[[str], bool]) -> None:
    """Iterate to a fixed point. `update` says whether it changed the block's state on entry."""
    stale = set(flow.order)
    while stale:
        for name in reversed(flow.order):
            if name in stale:
                stale.remove(name)
                if update(name):
                    stale.update(flow.predecessors[name])


class Liveness:
    """Of the values in some classes, along one graph. A value may have several whole definitions."""

    def __init__(self, flow: ControlFlow, classes: Container[str]) -> None:
        self.live_in: dict[str, set[Value]] = {name: set() for name in flow.order}
        self.live_out: dict[str, set[Value]] = {name: set() for name in flow.order}
        defined = {name: self._scan(flow, name, classes) for name in flow.order}

        def update(name: str) -> bool:
            live_in, live_out = self.live_in[name], self.live_out[name]
            for successor in flow.successors[name]:
                live_out |= self.live_in[successor]
            before = len(live_in)
            live_in |= live_out - defined[name]
            return len(live_in) != before

        solve_backwards(flow, update)

    def _scan(self, flow: ControlFlow, name: str, classes: Container[str]) -> set[Value]:
        """Note the reads that the block does not satisfy itself, and return what it defines."""
        defined: set[Value] = set()
        exposed = self.live_in[name]
        for instruction in flow.blocks[name].instructions:
            if instruction.role is PHI:
                for use, source in zip(instruction.uses, instruction.sources, strict=True):
                    if use.value and use.value.cls in classes:
                        self.live_out[source].add(use.value)
            else:
                for use in instruction.uses:
                    if (value := use.value) and value.cls in classes and value not in defined:
                        exposed.add(value)
            for definition in instruction.defs:
                if definition.value:
                    defined.add(definition.value)
        return defined
