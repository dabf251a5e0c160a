"""Run a listing and its mutant side by side on random paths, to see if any operation reads something else.

This shares nothing with the importers or the validator. It follows symbols through registers and slots, in
the one listing, and knows no reference and no names of values.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

PATHS = 40  # through the edited instruction, in each graph
_BLOCKS_AFTER = 150


class Literal(NamedTuple):
    """Stands where a cell does, and holds itself."""

    text: str
    part: int = 0


@dataclass
class Step:
    """A cell is a file and a place in it."""

    role: str  # an operation; a move of each read cell to a written one; or a phi, with a list for each edge
    reads: list
    writes: list
    words: tuple = ()  # all else that the instruction encodes
    keeps: frozenset | None = None  # a call: the registers that survive it


@dataclass
class Graph:
    predecessors: dict  # by block, in the order of phi operands
    follows: object = lambda cell: True  # whether a cell's content flows along these edges
    successors: dict = field(init=False)

    def __post_init__(self):
        self.successors = {block: [] for block in self.predecessors}
        for block, predecessors in self.predecessors.items():
            for predecessor in predecessors:
                self.successors.setdefault(predecessor, []).append(block)


@dataclass
class Program:
    blocks: dict  # lists of steps; the entry is first
    graphs: list


def literal(text, cells):
    return [Literal(text, part) for part in range(len(cells))]


def behaves_alike(original, mutant, random):
    for block in (name for name, steps in original.blocks.items() if steps != mutant.blocks.get(name)):
        for graph in original.graphs:
            for path in {
                _path_through(block, graph, next(iter(original.blocks)), random) for _ in range(PATHS)
            }:
                wanted, found = (list(_observations(side, graph, path)) for side in (original, mutant))
                if len(wanted) != len(found) or not all(map(_agrees, wanted, found)):
                    return False
    return True


def _agrees(wanted, found):
    """Where the original reads what a call has destroyed, or nothing wrote, anything will do."""
    (words, values), (other_words, other_values) = wanted, found
    if words != other_words or len(values) != len(other_values):
        return False
    return all(value is None or value == other for value, other in zip(values, other_values, strict=True))


def _path_through(block, graph, entry, random):
    distances, work = {entry: 0}, deque([entry])
    while work:
        for successor in graph.successors.get(name := work.popleft(), ()):
            if successor not in distances:
                distances[successor] = distances[name] + 1
                work.append(successor)
    if block not in distances:
        return ()
    path = [block]
    while path[-1] != entry:
        before = [name for name in graph.predecessors[path[-1]] if name in distances]
        path.append(random.choice(before) if len(path) < _BLOCKS_AFTER else min(before, key=distances.get))
    path.reverse()
    visits = dict.fromkeys(distances, 0)
    for _ in range(_BLOCKS_AFTER):
        if not (successors := graph.successors.get(path[-1])):
            break
        path.append(min(successors, key=lambda name: visits[name] + 2 * random.random()))
        visits[path[-1]] += 1
    return tuple(path)


def _observations(program, graph, path):
    """What each operation is and reads. Its results are named by its place among them."""
    state, calls, count = {}, [], 0

    def content(cell):
        if isinstance(cell, Literal):
            return None if cell.text == "undef" else cell
        if cell in state or not graph.follows(cell):
            return state.get(cell, count)
        is_argument = cell[0] not in ("slot", "value") and all(cell in keeps for keeps in calls)
        return cell if is_argument else None

    for previous, block in zip((None, *path), path, strict=False):
        arriving, steps = {}, program.blocks[block]
        for step in steps:
            if step.role == "phi" and previous and any(map(graph.follows, step.writes)):
                edge = graph.predecessors[block].index(previous)
                sources = step.reads[edge] if edge < len(step.reads) else ()
                arriving |= zip(step.writes, map(content, sources), strict=False)
            elif step.role == "phi":  # of the other graph, so all that it takes from this one is watched
                yield from _exports(
                    step.writes, [cell for cells in step.reads for cell in cells], graph, content
                )
        state |= arriving
        for step in steps:
            if step.role == "move":
                yield from _exports(step.writes, step.reads, graph, content)
                results = dict(zip(step.writes, map(content, step.reads), strict=False))
            elif step.role == "operation":
                own = [cell for cell in step.reads if isinstance(cell, Literal) or graph.follows(cell)]
                yield step.words, list(map(content, own))
                count += 1
                results = {cell: (count, part) for part, cell in enumerate(step.writes)}
            else:
                continue
            if step.keeps is not None:
                calls.append(step.keeps)
                state = {c: held for c, held in state.items() if c in step.keeps or c[0] in ("slot", "value")}
            state |= {cell: held for cell, held in results.items() if graph.follows(cell)}


def _exports(writes, reads, graph, content):
    """A move into a register of the other graph counts as a reader."""
    if not all(map(graph.follows, writes)):
        own = [cell for cell in reads if not isinstance(cell, Literal) and graph.follows(cell)]
        yield (), list(map(content, own))
