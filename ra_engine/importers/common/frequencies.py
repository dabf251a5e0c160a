"""How often each block runs, from the probabilities of the branches, as compilers estimate it.

One unit enters a loop's header and is shared out along the edges. What comes back to the header gives the
number of trips, and the loop then counts as one block of the loop around it, with its exits for edges.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Block

_MOST_TRIPS = 4096.0  # also what LLVM takes for a loop with no exit
_MOST_RUNS = 1e100  # keeps sums finite

Shares = Mapping[str, float]  # by the block that is entered


def block_frequencies(blocks: Sequence[Block], probabilities: Mapping[str, Shares]) -> dict[str, float]:
    """For each call of the function. A block that `probabilities` lacks takes all its edges alike."""
    flow = ControlFlow(blocks)
    members: defaultdict[str | None, list[str]] = defaultdict(list)
    for name in flow.reachable:
        members[flow.enclosing.get(name)].append(name)
    leaving: dict[str, Shares] = {}
    for name in flow.reachable:
        successors, given = flow.successors[name], probabilities.get(name, {})
        leaving[name] = {successor: given.get(successor, 1 / len(successors)) for successor in successors}
    mass: defaultdict[str, float] = defaultdict(float, {flow.reachable[0]: 1.0})  # within the enclosing loop
    trips: dict[str, float] = {}
    for loop in [*sorted(flow.headers, key=lambda header: -flow.depth[header]), None]:
        exits: defaultdict[str, float] = defaultdict(float)
        for name in [loop, *members[loop]] if loop else members[loop]:
            runs = 1.0 if name == loop else mass[name]
            for target, share in leaving[name].items():
                if member := _member_holding(target, loop, flow):
                    mass[member] += runs * share
                else:
                    exits[target] += runs * share
        if loop:
            trips[loop] = 1 / max(1 - exits.pop(loop, 0.0), 1 / _MOST_TRIPS)
            left = sum(exits.values()) or 1.0
            leaving[loop] = {target: share / left for target, share in exits.items()}
    frequencies = dict.fromkeys(flow.blocks, 0.0)
    for name in flow.reachable:
        outer = frequencies[flow.enclosing[name]] if name in flow.enclosing else 1.0
        frequencies[name] = min(outer * mass[name] * trips.get(name, 1.0), _MOST_RUNS)
    return frequencies


def _member_holding(block: str, loop: str | None, flow: ControlFlow) -> str | None:
    """The block itself or an inner loop's header; None if it is `loop`'s header or lies outside."""
    depth = flow.depth[loop] if loop else 0
    while block in flow.enclosing and flow.depth[flow.enclosing[block]] > depth:
        block = flow.enclosing[block]
    return block if flow.enclosing.get(block) == loop else None
