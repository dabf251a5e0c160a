"""nouveau's logs, as the mutation benchmark reads them.

The allocator's output is its last attempt: its listing, and the joins and registers of its trace.
The listing after `RegAlloc done` has been through other passes, which radbg does not check.
"""

import re
from itertools import chain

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

_VALUE = re.compile(r"([%$][rpca]\d+)([sdtqlh]?)")
_BYTES = {"s": 2, "l": 2, "h": 2, "": 4, "d": 8, "t": 12, "q": 16}
_NO_CODE = re.compile(r"phi|union|merge|split")


def programs(lines):
    starts = [at for at, line in enumerate(lines) if line.startswith("translating program")]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield lines[start:end]


def listings(lines):
    end = next((at for at, line in enumerate(lines) if line.startswith("RegAlloc done: 1")), 0)
    traces = [at for at in range(end) if lines[at].startswith("allocateRegisters")]
    starts = [at for at in range(traces[-1]) if lines[at].startswith("MAIN:")] if traces else []
    return [range(starts[-1], end)] if starts else []


def instruction(line):
    found = re.match(r" *\d+(?=: [a-z])|(?=assigned reg|joining %)", line)
    return found and (found.end(), None)


def family(kind, text, lines):
    return re.sub(r"\d+", "", text) if kind == "name" else ""


def program(original, lines, listing):
    code, predecessors = {}, {}
    for line in map(lines.__getitem__, listing):
        if line.startswith("buildLiveSets"):
            break
        if header := re.match(r"(BB:\d+) \(\d+ instructions", line):
            code[block := header[1]] = []
            predecessors.setdefault(block, [])
        elif edge := re.match(r" -> (BB:\d+)", line):
            predecessors.setdefault(edge[1], []).append(block)
        elif code and (found := instruction(line)):
            code[block].append(re.sub(r" *\(\d+\)$", "", line[found[0] + 2 :]))
    registers = _Registers("\n".join(lines[listing.start : listing.stop]), [*chain(*code.values())])
    blocks = {
        name: [_step(text, registers) for text in texts if not _NO_CODE.match(text)]
        for name, texts in code.items()
    }
    return Program(blocks, [Graph(predecessors)])


class _Registers:
    """A value has its leader's register, and a tuple's part lies after the parts before it."""

    def __init__(self, trace, code):
        self._joined = {
            member: leader for leader, member in re.findall(r"joining %(\d+)\S+ <- %(\d+)", trace)
        }
        self._units = dict(re.findall(r"RIG_Node\[%(\d+)\]\(\$\[\d\](\d+)\)", trace))
        self._units |= re.findall(r"\nNODE\[%(\d+),(?:(?!\nNODE).)*?assigned reg (\d+)", trace, re.DOTALL)
        self._unit = 2 if "BitSet of size 254" in trace else 4
        self._offsets = {}
        made_of = {_VALUE.search(text)[1]: text for text in code if text.startswith(("phi", "union"))}
        for opcode, whole_at in (("split", -1), ("merge", 0)):
            for parts in (_VALUE.findall(text) for text in code if text.startswith(opcode)):
                offset = self._offsets.get(parts.pop(whole_at)[0], 0)
                for name, size in parts:
                    sources = _VALUE.findall(made_of.get(name, "")) if opcode == "merge" else ()
                    self._offsets |= dict.fromkeys([name, *(source for source, _ in sources)], offset)
                    offset += _BYTES[size]
        unions = (_VALUE.findall(text) for text in code if text.startswith("union"))
        self.written_again = {name for values in unions for name, _ in values[2:]}
        self.outputs = [
            _VALUE.search(text).groups() for text in code if text.startswith("mov (SUBOP:1) u32 $")
        ]
        self.defined = {found[1] for text in code if text[:3] != "nop" and (found := _VALUE.search(text))}
        self.defined |= {name for text in code for name, _ in _VALUE.findall(text.rpartition("}")[0])}

    def cells(self, name, size):
        number, unit = name[2:], self._unit if name[1] == "r" else 4
        for _ in self._joined if name[0] == "%" else ():
            number = self._joined.get(number, number)
        if name[0] == "$":
            start = int(number) * 4 + 2 * (size == "h")
        elif number in self._units:
            start = int(self._units[number]) * unit + self._offsets.get(name, 0)
        else:
            return [("value", number, byte) for byte in range(_BYTES[size])]
        return [(name[1], start + byte) for byte in range(_BYTES[size])]


def _step(text, registers):
    guard, rest = re.fullmatch(r"((?:join )?(?:\w+ )?(?:[%$][pc]\d+ )(?=[a-z]+ +\w))?(.*)", text).groups("")
    sampler = re.search(r"\$r\d+ \$s\d+|$", rest)[0]
    values = _VALUE.findall(rest.replace(sampler, "", 1) + " " + guard)
    count = 0 if " # " in rest else len(_VALUE.findall(rest.partition("}")[0])) if "{" in rest else 1
    count *= not rest.startswith(("bra", "exit", "break", "cont", "ret", "discard"))
    results, sources = values[:count], values[count:]
    sources += [value for value in results if value[0] in registers.written_again]
    sources += registers.outputs if rest.startswith("exit") else []
    writes, reads = (
        [cell for value in side for cell in registers.cells(*value)] for side in (results, sources)
    )
    bits = re.search(r"\b[usfb](\d+)\b", rest)
    size = int(bits[1]) // 8 if bits and not guard else None
    if size and (slot := re.fullmatch(r"st +\w+ # l\[(\w+)\] \S+|ld +\w+ \S+ l\[(\w+)\]", rest)):
        cells = [("slot", "l", int(slot[1] or slot[2], 16) + byte) for byte in range(size)]
        return Step("move", cells, writes) if writes else Step("move", reads, cells)
    if re.fullmatch(r"mov +\w+ %\w+ %\w+", rest) and size == len(reads) == len(writes):
        return Step("move", reads, writes)
    if rest.startswith("nop") and writes:  # it emits nothing, and only says that any content will do
        return Step("move", reads if results[0][0] in registers.defined else literal("undef", writes), writes)
    if constant := re.fullmatch(r"mov +\w+ %\w+ (-?\d\S*)", rest) if size else None:
        return Step("move", literal(f"{constant[1]} as {size} bytes", writes), writes)
    return Step("operation", reads, writes, (sampler, *_VALUE.sub(r"%\2", text).split()))
