"""What is known on entry to each block, on every path: for example, the registers that hold constants."""

from collections.abc import Callable, Hashable, Iterable
from heapq import heappop, heappush
from typing import TypeVar

from ra_engine.ir.cfg import postorder

Node = TypeVar("Node", bound=Hashable)
Key = TypeVar("Key")
Fact = TypeVar("Fact")


def known_on_entry(
    entry: Node,
    initial: dict[Key, Fact],
    successors: Callable[[Node], Iterable[Node]],
    run: Callable[[Node, dict[Key, Fact]], None],
) -> dict[Node, dict[Key, Fact]]:
    """`run` turns a block's entry state into its exit state. Its last call for a block is final."""
    order = postorder(entry, successors)[::-1]
    ranks = {block: rank for rank, block in enumerate(order)}
    states, queue, queued = {entry: initial}, [0], {0}
    while queue:
        queued.remove(rank := heappop(queue))
        state = dict(states[order[rank]])
        run(order[rank], state)
        for successor in successors(order[rank]):
            old = states.get(successor)
            if old is not None and old.items() <= state.items():
                continue
            states[successor] = state if old is None else {k: v for k, v in old.items() if state.get(k) == v}
            if ranks[successor] not in queued:
                queued.add(ranks[successor])
                heappush(queue, ranks[successor])
    return states
