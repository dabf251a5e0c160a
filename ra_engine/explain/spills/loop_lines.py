"""The source line of each loop, which no listing states.

The branch that closes a `for` or `while` has that statement's line. In `do` and `for (;;)` it has a later
one, so there the first line of the loop's header stands in. Lines are those of the innermost function that
holds the whole loop: code that is inlined into it has the line of its call.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ra_engine.explain.source_terms import callers
from ra_engine.ir.cfg import ControlFlow
from ra_engine.ir.code import Instruction
from ra_engine.ir.source import SourceLine

_Chain = list[SourceLine]  # from the outermost call to the line itself


def loop_lines(flow: ControlFlow, lines: Mapping[int, SourceLine]) -> dict[str, SourceLine]:
    """By header."""

    def chains(code: Iterable[Instruction]) -> list[_Chain]:
        return [[line, *callers(line)][::-1] for instruction in code if (line := lines.get(instruction.id))]

    own: dict[str, list[_Chain]] = defaultdict(list)
    for name in flow.reachable if lines else ():
        if header := name if name in flow.headers else flow.enclosing.get(name):
            own[header] += chains(flow.blocks[name].instructions)
    found = {}
    for header, body in own.items():
        latches = (name for name in flow.predecessors[header] if flow.is_back_edge(name, header))
        closing = chains(code for name in latches for code in flow.blocks[name].instructions if code.branch)
        # Only branches tell which function the loop is in, for other code is moved into it from outside.
        if deciding := closing or body:
            depth = _shared_calls(deciding)
            calls = deciding[0][:depth]
            inside = [chain[depth] for chain in body if len(chain) > depth and chain[:depth] == calls]
            candidates = [*(chain[depth] for chain in closing), *inside[:1]]
            found[header] = min(candidates, key=lambda line: line.line)
    return found


def _shared_calls(chains: list[_Chain]) -> int:
    depth = 0
    while all(len(chain) > depth + 1 and chain[depth] == chains[0][depth] for chain in chains):
        depth += 1
    return depth
