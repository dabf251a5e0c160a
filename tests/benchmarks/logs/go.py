"""Go's logs, as the mutation benchmark reads them."""

import re

from tests.benchmarks.logs.execution import Graph, Program, Step, literal

TOKENS = re.compile(
    r"""(?P<position>(?<=^\ {4})\([-+\d?]+\))
    |(?P<variables>\ \([^ (]+\[.*\]\)$)
    |(?P<hint>\((?:un)?likely\))
    |(?P<name>v\d+(?=\ =))
    |(?P<opcode>(?<==\ )\w+|(?<=^\ {4})[A-Z]\w*)
    |(?P<slot>(?<=\ :\ )[^ \[<]+\[.*?\](?=$|\ \())
    |(?P<register>(?:(?<=\ :\ )|(?<=\ :\ <)|(?<=[A-Z\dl],)|(?<=tmp=))[A-Z][A-Z\d]*\b)
    |(?P<type>(?<=\ <)[^>"]+(?=>))
    |(?P<symbol>(?<=\ \{)[^"]*(?=\})|(?<=\ \[)[A-Z]\w+(?=\]))
    |(?P<immediate>(?<=[\[=,])-?\d+(?:\.\d+)?(?=[],]))
    |(?P<operand>\bv\d+\b)
    |(?P<branch>\bb\d+\b)""",
    re.VERBOSE,
)
BRANCH = re.compile(r" -> b\d")
NOTES = {
    "position": "a source position, which is not encoded",
    "variables": "the names of a value's variables, which are not encoded",
}

_ROW = re.compile(
    r"    \S+ (v\d+) = (\w+) <([^>]*)>(.*?)((?: v\d+)*)(?: : (\w+|<\S*>|\S+?\[.*?\]))?(?: tmp=(\w+))?"
    r"(?: \([^ (]+\[.*\]\))?"
)
_CONSTANT = re.compile(r"F?MOV\w+(?:const|addr)|LEA[QL]|SP|SB|ZERO")
_BOUND_BY_CONVENTION = re.compile(r"CALL|MakeResult|Arg")
_WIDE = re.compile(r"Arg\w+Reg|= [A-Z]+Q(?:[a-z\d]\w*)? |= MOV[DV](?:const|addr|load|store) <(?!float)")
_SIZES = {"bool": 1, "byte": 1, "rune": 4} | {
    f"{kind}{bits}": bits // 8 for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)
}
_WORD = re.compile(r"u?int$|uintptr|unsafe\.Pointer|\*|map\[|chan |func\(")


def programs(lines):
    """A function of a trace ends with its last listing. The other forms have one function."""
    starts = [at for at, line in enumerate(lines) if line.startswith("post shuffle ")]
    ends = [lines.index("", start) for start in starts]
    ends = [_after_deletions(lines, end + 1) for end in ends]
    return [lines[start:end] for start, end in zip([0, *ends], ends, strict=False)] or [lines]


def _after_deletions(lines, at):
    while at < len(lines) and lines[at].startswith("delete copied value "):
        at += 1
    return at


def listings(lines):
    headings = [
        at for at, line in enumerate(lines) if line.startswith(("post shuffle ", "  pass regalloc end"))
    ]
    start = headings[0] + 1 if headings else max(at for at, line in enumerate(lines) if line == lines[0])
    return [
        range(start, next((at for at in range(start + 1, len(lines)) if lines[at][:1] != " "), len(lines)))
    ]


def instruction(line):
    return line.startswith("    ") and (4, None)


def family(kind, text, lines):
    return text[:3] if kind == "opcode" else text[0] in "XF" if kind == "register" else ""


def program(original, lines, listing):
    """Phis and Selects emit no code, so they have no step. An operand is where the value that it names is."""
    word = 8 if any(map(_WIDE.search, original)) else 4
    deleted = {line.split()[3] for line in lines if line.startswith("delete copied value ")}
    rows = {found[1]: found for at in listing if (found := _ROW.fullmatch(lines[at]))}
    blocks, predecessors = {}, {}
    for at in listing[1:]:
        if header := re.match(r"  (b\d+):(.*)", lines[at]):
            steps = blocks[header[1]] = []
            predecessors[header[1]] = re.findall(r"b\d+", header[2])
        elif not (row := _ROW.fullmatch(lines[at])):
            reads = [cell for name in re.findall(r"v\d+", lines[at]) for cell in _cells(rows.get(name))]
            steps.append(Step("operation", reads, [], (re.sub(r" v\d+", "", lines[at]),)))
        elif row[1] not in deleted and not re.fullmatch(r"Phi|Select[01N]", row[2]):
            steps += _steps(row, _ROW.fullmatch(original[at])[3], rows, word)
    return Program(blocks, [Graph(predecessors)])


def _cells(row):
    if row and row[3] == "flags":
        return [("flags", 0)]
    return _bytes(row[6]) if row and row[6] and row[6][0] != "<" else []


def _bytes(location):
    """A parameter's slot is the same whatever type it prints with."""
    place = ("slot", location.partition("[")[0]) if "[" in location else (location,)
    return [(*place, byte) for byte in range(8)]


def _size(type, word):
    type = re.sub(r"^go\.shape\.|_\d+$", "", type)
    size = word if _WORD.match(type) else _SIZES.get(type)
    return size and (size if type.startswith("float") else min(size, word))


def _steps(row, original_type, rows, word):
    _, opcode, type, aux, operands, location, temporary = row.groups()
    sources, writes = [rows.get(name) for name in operands.split()], _cells(row)
    undefined = literal("undef", range(8))
    if opcode in ("Copy", "StoreReg", "LoadReg") and writes:
        size = _size(type, word) or (word if type == original_type else 0)
        return [Step("move", [*_cells(sources[0])[:size], *undefined], writes, (opcode, aux))]
    size = _size(original_type, word) or word
    if _CONSTANT.fullmatch(opcode) and all(source[2] in ("SP", "SB") for source in sources):
        constant = literal(" ".join([opcode, aux, *(source[2] for source in sources)]), range(size))
        return [Step("move", [*constant, *undefined], writes)]
    words = (opcode, type, aux, *(source[1] for source in sources if not _cells(source)))
    if _BOUND_BY_CONVENTION.match(opcode):
        words += (location and location.partition("[")[0], *(source[6] for source in sources))
    results = re.findall(r"[A-Z]\w*", location) if location and location[0] == "<" else []
    written = [cell for name in (*results, *filter(None, [temporary])) for cell in _bytes(name)]
    written += [("flags", 0)] * ("flags" in type.split(","))
    reads = [cell for source in sources for cell in _cells(source)]
    keeps = frozenset() if opcode.startswith("CALL") else None
    return [
        Step("operation", reads, [*writes, *written], words, keeps),
        Step("move", undefined, writes[size:]),
    ]
