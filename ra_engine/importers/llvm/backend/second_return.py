"""setjmp returns a second time, from within any call that comes after it. LLVM's graph has no edge for that.

Its slots must then hold what they held, so slot coloring may not give them to a value that is spilled in
between.
"""

import re

from msgspec import structs

from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.importers.llvm.log import Listing
from ra_engine.ir.cfg import reachable
from ra_engine.ir.code import Block, Edge

_BUILTIN = re.compile(r"EH_SjLj_Setup %(bb\.\d+)")
_RETURNS_TWICE = re.compile(r"EH_SjLj_Setup|[@&]_*(?:sigsetjmp|setjmp|savectx|vfork|getcontext)\b")


def returns_twice(listing: Listing) -> bool:
    return _RETURNS_TWICE.search("\n".join(listing.lines)) is not None


def with_second_returns(listed: list[ListedBlock], blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """A block is cut after a call of the library's setjmp, so that an edge can lead there."""
    calls = {line.id for block in listed for line in block.lines if line.form.is_call}
    parts: dict[str, Block] = {}
    returns: list[tuple[list[str], str]] = []  # where the first return goes on, and where the second does
    for block in blocks:
        name, start = block.name, 0
        for at, instruction in enumerate(block.instructions, 1):
            if builtin := _BUILTIN.search(instruction.text or ""):
                returns.append(([edge.target for edge in block.successors], builtin[1]))
            elif instruction.id in calls and _RETURNS_TWICE.search(instruction.text or ""):
                rest, code = f"{block.name}.return{len(returns) + 1}", block.instructions[start:at]
                early = (edge for edge in block.successors if any(edge.after == own.id for own in code))
                parts[name] = Block(name, code, (Edge(rest), *early), block.line)
                returns.append(([rest], rest))
                name, start = rest, at
        code = block.instructions[start:]
        own = tuple(e for e in block.successors if e.after is None or any(e.after == i.id for i in code))
        parts[name] = Block(name, code, own, block.line)
    added: dict[str, list[Edge]] = {}
    for onward, landing in returns:
        for name in reachable(onward, lambda name: [edge.target for edge in parts[name].successors]):
            later = (call for call in parts[name].instructions if call.id in calls)
            added.setdefault(name, []).extend(
                Edge(landing, after=call.id) for call in later if landing in parts
            )
    return tuple(
        structs.replace(part, successors=(*part.successors, *added.get(name, ())))
        for name, part in parts.items()
    )
