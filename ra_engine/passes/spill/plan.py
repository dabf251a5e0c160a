"""The stores and reloads that one file needs, and the coupling code that brings two blocks in line."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from ra_engine.analysis.cost import PRICES
from ra_engine.analysis.next_use import Distances, NextUses
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Instruction, Value


class SpillPoint(NamedTuple):
    """A store or a reload, before an instruction or else on the edge to `successor`."""

    value: Value
    block: str
    before: Instruction | None = None
    successor: str | None = None
    distance: int = 0  # an eviction: to the value's next use,
    runner_up: tuple[Value, int] | None = None  # and the best other choice with its distance


@dataclass
class Residency:
    """Where the live values are. One may be in both places."""

    registers: Distances  # with the position of each one's next use
    memory: set[Value]


@dataclass
class Plan:
    flow: ControlFlow
    constants: Container[Value]  # these are planned like others, but will probably be rematerialized
    stores: list[SpillPoint] = field(default_factory=list)
    reloads: list[SpillPoint] = field(default_factory=list)
    evictions: dict[Value, SpillPoint] = field(default_factory=dict)  # the first of each value
    memory_phis: dict[Value, str] = field(default_factory=dict)  # with their blocks
    # Sources of memory phis that get a store of their own, because their value's slot is needed longer.
    private_sources: set[tuple[Value, str]] = field(default_factory=set)  # by phi and predecessor
    reloaded_on_back_edges: set[tuple[str, Value]] = field(default_factory=set)  # by header
    cost: float = 0.0

    def store(self, step: SpillPoint) -> None:
        self.stores.append(step)
        if step.value not in self.constants:
            self._charge("spill", step.value, step.block)

    def reload(self, step: SpillPoint) -> None:
        self.reloads.append(step)
        self._charge("remat" if step.value in self.constants else "reload", step.value, step.block)

    def couple(self, source: str, have: Residency, name: str, want: Residency, uses: NextUses) -> None:
        """Plan the code at the end of `source`, which leaves `have`, for its successor, which wants more."""
        phis, live = uses.phis[name], uses.at_entry[name]
        unstored = want.memory - have.memory - phis.keys()
        stores = [value for value in live if value in unstored] if unstored else []
        # For each value or phi that the successor expects in a register, what has to be reloaded for it.
        reloads = {
            value: value for value in want.registers if value not in have.registers and value not in phis
        }
        passed: set[Value] = set()
        for result, sources in phis.items():
            value = sources.get(source)
            if value is None or (value in self.constants and result not in want.registers):
                continue
            if result in want.registers:
                if value not in have.registers:
                    reloads[result] = value
            elif value in have.registers and (value in passed or (value in live and value not in phis)):
                self.private_sources.add((result, source))
                self._charge("spill", value, source)
            else:
                passed.add(value)
                if value not in have.memory:
                    stores.append(value)
        for value in dict.fromkeys(stores):
            self.store(SpillPoint(value, source, successor=name))
        for value in dict.fromkeys(reloads.values()):
            self.reload(SpillPoint(value, source, successor=name))
        if self.flow.is_back_edge(source, name):
            self.reloaded_on_back_edges.update((name, wanted) for wanted in reloads)

    def _charge(self, kind: str, value: Value, block: str) -> None:
        self.cost += PRICES[kind] * value.size * self.flow.frequency(block)
