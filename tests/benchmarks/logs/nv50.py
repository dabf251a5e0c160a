"""nouveau's logs, as the mutation benchmark reads them.

The allocator's output is its last attempt: the registers that its trace assigns and, after spilling, its
listing. The one after `RegAlloc done` has been through other passes, which radbg does not check.
"""

import re

from tests.benchmarks.logs.execution import Graph, Program, Step, literal

TOKENS = re.compile(
    r"""(?P<encoding>\(\d+\)$)
    |(?P<register>(?<=assigned\ reg\ )\d+)|assigned\ reg|joining|\(\$-?\d+\)
    |(?P<name>[%$][a-z]?\d+[sdtq]?)
    |(?P<branch>BB:\d+)
    |(?P<immediate>(?<![\w.])-?(?:0x[0-9a-f]+|\d+(?:\.\d+)?)\b)
    |(?P<opcode>(?<=:\ )[a-z]\w+)
    |(?P<modifier>\b[a-z]\w*\ ?)""",
    re.VERBOSE,
)
BRANCH = re.compile(r"\bBB:\d")
NOTES = {"encoding": "the size of an encoding that is not chosen yet"}

_VALUE = re.compile(r"([%$][rpca]\d+)([sdtq]?)")
_BYTES = {"s": 2, "": 4, "d": 8, "t": 12, "q": 16}


def programs(lines):
    starts = [at for at, line in enumerate(lines) if line.startswith("translating program")]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield lines[start:end]


def listings(lines):
    end = next((at for at, line in enumerate(lines) if line.startswith("RegAlloc done: 1")), 0)
    starts = [at for at in range(end) if lines[at].startswith("allocateRegisters")]
    retries = [at for at in range(end) if lines[at].startswith("Retry: ")]
    return [range((retries or starts)[-1], end)] if starts else []


def instruction(line):
    found = re.match(r" *\d+(?=: [a-z])|(?=assigned reg|joining %)", line)
    return found and (found.end(), None)


def family(kind, text, lines):
    return re.sub(r"\d+", "", text) if kind == "name" else ""


def program(original, lines, listing):
    blocks, predecessors = {}, {}
    for line in map(lines.__getitem__, listing):
        if line.startswith("allocateRegisters"):
            break
        if header := re.match(r"(BB:\d+) \(\d+ instructions", line):
            blocks[block := header[1]] = []
            predecessors.setdefault(block, [])
        elif edge := re.match(r" -> (BB:\d+)", line):
            predecessors.setdefault(edge[1], []).append(block)
        elif blocks and (found := instruction(line)):
            blocks[block].append(_step(line[found[0] + 2 :]))
    trace = [lines[number] for number in listing]
    joins = tuple(line for line in trace if line.startswith("joining"))
    # What the trace decides stands as one operation at the entry, so that a change in it is seen.
    entry = Step("operation", [], [], (joins, _conflicts(trace)))
    return Program({"trace": [entry]} | blocks, [Graph(_entered(predecessors, blocks))])


def _entered(predecessors, blocks):
    return {"trace": []} | predecessors | {block: ["trace"] for block in list(blocks)[:1]}


def _conflicts(trace):
    """The nodes that share a register while the compiler's own live ranges overlap, or are out of line."""
    text = "\n".join(trace)
    ranges = {
        name: [tuple(map(int, pair)) for pair in re.findall(r"\[(\d+) (\d+)\)", segments)]
        for name, segments in re.findall(r"livei\(%(\d+)\): (.*)", text)
    }
    nodes = re.findall(r"RIG_Node\[%(\d+)\]\(\$\[(\d)\](-?\d+)\): (\d+) colors", text)
    assigned = dict(re.findall(r"\nNODE\[%(\d+),(?:(?!\nNODE).)*?assigned reg (-?\d+)", text, re.DOTALL))
    holders, conflicts = {}, set()
    for name, file, fixed, colors in nodes:
        first = int(assigned.get(name, fixed))
        if name in assigned and (first < 0 or first % (1 << (int(colors) - 1).bit_length())):
            conflicts.add(name)
        for unit in range(first, first + int(colors)) if first >= 0 else ():
            for other in holders.setdefault((file, unit), []):
                if any(a < d and c < b for a, b in ranges.get(name, ()) for c, d in ranges.get(other, ())):
                    conflicts.add((other, name))
            holders[file, unit].append(name)
    return frozenset(conflicts)


def _step(text):
    text = re.sub(r" *\(\d+\)$", "", text)
    guard, rest = re.fullmatch(r"((?:join )?(?:\w+ )?(?:[%$][pc]\d+ )(?=[a-z]+ +[a-z]))?(.*)", text).groups(
        ""
    )
    values = [
        [("value", name, byte) for byte in range(_BYTES[size])] for name, size in _VALUE.findall(rest + guard)
    ]
    results = 0 if " # " in rest else len(_VALUE.findall(rest.partition("}")[0])) if "{" in rest else 1
    writes, reads = (
        [cell for part in side for cell in part] for side in (values[:results], values[results:])
    )
    if not guard and (slot := re.search(r"^(?:ld|st) .* l\[(0x\w+)\]", rest)) and len(values) == 1:
        cells = [("slot", "l", int(slot[1], 16) + byte) for byte in range(len(values[0]))]
        return Step("move", cells, writes) if writes else Step("move", reads, cells)
    if rest.startswith("nop"):
        return Step("move", literal("undef", writes), writes)
    return Step("operation", reads, writes, (_VALUE.sub(r"%\2", text),))
