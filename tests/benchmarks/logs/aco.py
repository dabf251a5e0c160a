"""ACO's logs, as the mutation benchmark reads them."""

import re

from tests.benchmarks.logs.execution import Graph, Program, Step, literal

_PLACE = r"[sv]\[\d+(?:-\d+)?\](?:\[\d+:\d+\])?|(?:vcc|exec)(?:_lo|_hi)?|m0|scc|null"
TOKENS = re.compile(
    rf"""(?P<assumption>\((?:kill|precise|nuw|noCSE|is16bit|is24bit|\w*Preserve)\))
    |(?P<flag>\(latekill\))
    |(?P<class_name>\b(?:s|l?v)\d+b?(?=:\ ))
    |(?P<name>%\d+)
    |(?P<register>(?<=:)(?:{_PLACE}))
    |(?P<branch>\bBB\d+)
    |(?P<opcode>\b(?:[spv]|ds|buffer|tbuffer|image|global|scratch|flat)_[a-z0-9_]+\b(?!:)|\bexp\b)
    |(?P<immediate>(?<![\w.])-?(?:0x[0-9a-f]+|\d+(?:\.\d+)?)\b)
    |(?P<modifier>\ ?\b[a-z]\w+:?|[-|])""",
    re.VERBOSE,
)
BRANCH = re.compile(r"p_c?branch")
NOTES = {"assumption": "a fact that the optimizer may assume, which is not encoded"}

_OPERAND = re.compile(rf"(?:(\w+): (?:\(\w+\))*)?(%\d+):({_PLACE})")
_NAMED = {"vcc": 106, "vcc_lo": 106, "vcc_hi": 107, "m0": 124, "null": 125, "exec": 126, "exec_lo": 126}
_NAMED |= {"exec_hi": 127, "scc": 253}
_MOVES = ("p_parallelcopy", "p_create_vector", "p_split_vector", "p_as_uniform", "p_wqm")


def programs(lines):
    """Those with the allocator's input: without it, there is nothing to hold an immediate against."""
    ends = [lines.index("", at) for at, line in enumerate(lines) if line == "After RA:" and "" in lines[at:]]
    for start, end in zip([0, *ends], ends, strict=False):
        if "After Spilling:" in lines[start:end]:
            yield lines[lines.index("After Spilling:", start) : end + 1]


def listings(lines):
    return [range(lines.index("After RA:"), len(lines))]


def instruction(line):
    return line.startswith("\t") and not line.startswith("\t//") and (1, None)


def family(kind, text, lines):
    if kind == "register":
        return text[0] == "v" and text[1] == "[", len(_cells(text, 1))
    return text[:5] if kind == "opcode" else ""


def _cells(place, dwords):
    if place in _NAMED:
        return [("s", _NAMED[place] * 4 + byte) for byte in range(dwords * 4)]
    first, last, low, high = re.fullmatch(r".\[(\d+)-?(\d*)\]\[?(\d*):?(\d*)\]?", place).groups()
    start, size = int(first) * 4, (int(last or first) - int(first) + 1) * 4
    return [(place[0], start + byte) for byte in range(int(low or 0) // 8, int(high or size * 8) // 8)]


def program(original, lines, listing):
    classes = {name: cls for cls, name, _ in _OPERAND.findall("\n".join(original[listing.start :])) if cls}

    def cells(operand):
        cls = operand[1] or classes.get(operand[2], "s1")
        return _cells(operand[3], int(re.sub(r"\D", "", cls) or 1))

    blocks, logical, linear = {}, {}, {}
    for line in map(lines.__getitem__, listing):
        if re.fullmatch(r"BB\d+", line):
            blocks[block := line] = []
        elif line.startswith("/* logical preds"):
            logical[block], linear[block] = (re.findall(r"BB\d+", part) for part in line.split(" / ")[:2])
        elif instruction(line):
            blocks[block].append(_step(line, cells))
    # A linear VGPR belongs to the wave, and so the registers that ever hold one are watched on both graphs.
    shared = {
        cell
        for operand in _OPERAND.finditer("\n".join(original[listing.start :]))
        if (operand[1] or "").startswith("lv")
        for cell in cells(operand)
    }
    scalar = Graph(linear, lambda cell: cell[0] == "s" or cell in shared)
    return Program(blocks, [scalar, Graph(logical, lambda cell: cell[0] == "v")])


def _step(line, cells):
    line = TOKENS.sub(lambda token: "" if token.lastgroup in ("assumption", "flag") else token[0], line)
    results, _, operation = line.strip().rpartition(" = ")
    opcode, _, operands = operation.partition(" ")
    outputs = [cells(operand) for operand in _OPERAND.finditer(results)]
    writes = [cell for output in outputs for cell in output]
    sources = []
    for index, text in enumerate(operands.split(", ")):
        # A constant's width is not printed. In a copy it is its result's.
        like = outputs[index] if opcode == "p_parallelcopy" and index < len(outputs) else writes
        operand = _OPERAND.search(text)
        sources.append(cells(operand) if operand else literal(text.split(": ")[-1], like))
    reads = [cell for source in sources for cell in source]
    if opcode in ("p_phi", "p_linear_phi"):
        return Step("phi", sources, writes)
    if opcode in _MOVES and len(reads) == len(writes):
        return Step("move", reads, writes)
    return Step("operation", reads, writes, (*map(len, outputs), _OPERAND.sub("%", operation)))
