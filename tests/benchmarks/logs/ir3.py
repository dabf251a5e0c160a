"""ir3's logs, as the mutation benchmark reads them."""

import re

from tests.benchmarks.logs.execution import Graph, Program, Step, literal

TOKENS = re.compile(
    r"""(?P<liveness_flag>\((?:kill|unused)\))
    |(?P<scheduling>,\ false-deps:.*|,\ rpt:\ \w+)
    |(?P<flag>\((?:tied|early_clobber)\))
    |(?P<register>\bs?h?(?:r|pp)\d+\.[xyzw]|(?<=\()p\d\.[xyzw])
    |(?P<name>ssa_\d+(?::\d+)?)
    |(?P<array_label>(?<=\[id=)\d+)
    |(?P<symbol>(?<![a-z])h?c\d+\.[xyzw])
    |(?P<immediate>(?<=imm\[)[^]]*|(?<![\w.])-?(?:0x[0-9a-f]+|\d+)\b)
    |(?P<modifier>\(\w+\)|!)
    |(?P<opcode>(?<=[\t)])(?![shp]*(?:ssa_|r\d|r<|p\d|c\d))[_a-z][\w.:]*(?=[ (]|$))""",
    re.VERBOSE,
)
BRANCH = re.compile(r"[\t)](?:br\w*|jump|ball|bany|get(?:one|last)|shps)\b")
NOTES = {
    "liveness_flag": "a claim about liveness, which is not encoded",
    "array_label": "an array's label, where its value's name or its register alone is encoded",
    "scheduling": "a hint to the scheduler, which is not encoded",
}

_INPUT = "AFTER: create_parallel_copies:"
_OUTPUTS = ("AFTER: shared register allocation:", "AFTER: ir3_spill:", "AFTER: register allocation:")
_INSTRUCTION = re.compile(r"\t(?:(\d+):)?\d+:(?:\d+|XXX): (?=\t)")
_NO_RESULT = re.compile(
    r"st|spill|br|ball|bany|jump|end|kill|demote|ch|get(?:one|last)|sh[pe]|bar$|fence|pred|nop"
)


def programs(lines):
    starts = [at for at, line in enumerate(lines) if line == _INPUT]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        if _OUTPUTS[-1] in lines[start:end]:
            yield lines[start : _listing(lines, lines.index(_OUTPUTS[-1], start)).stop + 1]


def _listing(lines, heading):
    ends = (
        at for at in range(heading + 1, len(lines)) if not re.match(r"\t|\}|(?:\(\w+\))*block", lines[at])
    )
    return range(heading, next(ends, len(lines)))


def listings(lines):
    return [_listing(lines, at) for at, line in enumerate(lines) if line in _OUTPUTS]


def instruction(line):
    found = _INSTRUCTION.match(line)
    return found and (found.end(), found[1])


def family(kind, text, lines):
    return text[:3] if kind == "opcode" else re.match(r"\D*", text)[0]


def _cells(operand):
    """Of 16 bits. Half registers are taken to overlay full ones."""
    mask = re.search(r"wrmask=(0x\w+)|size=(\d+)", operand)
    count = (int(mask[1], 16).bit_length() if mask[1] else int(mask[2])) if mask else 1
    bare = re.sub(r"^(?:\(\w+\)|!|@\{)*", "", operand)
    is_shared, width = bare.startswith(("sr", "sh", "sss", "sa")), 1 if re.match(r"s?h|p", bare) else 2
    register = re.search(r"([rp])(\d+)\.([xyzw])", bare)
    if register and register[0] != "r63.x" and ("ssa_" not in bare or "arr[" not in bare):
        number = int(register[2]) * 4 + "xyzw".index(register[3]) - 192 * is_shared
        file = "shared" if is_shared else register[1]
        return [(file, number * width + part) for part in range(count * width)]
    if name := re.search(r"ssa_\d+(?::\d+)?", bare):
        return [("value", name[0], part) for part in range(count * width)]
    return literal("undef" if register or "undef" in bare else bare, range(count * width))


def program(original, lines, listing):
    blocks, logical, physical = {}, {}, {}
    for line in map(lines.__getitem__, listing):
        if header := re.search(r"(block\d+) \{", line):
            block = header[1]
            blocks[block], logical[block], physical[block] = [], [], []
        elif line.startswith(("\tpred:", "\tphysical pred:")):
            (physical if "physical" in line else logical)[block] = re.findall(r"block\d+", line)
        elif found := instruction(line):
            blocks[block].append(_step(line[found[0] :]))
    shared = Graph(physical, lambda cell: cell[0] == "shared")
    return Program(blocks, [Graph(logical, lambda cell: cell[0] != "shared"), shared])


def _step(text):
    text = TOKENS.sub(lambda token: "" if token.lastgroup in (*NOTES, "flag") else token[0], text).strip()
    opcode, operands = re.fullmatch(r"((?:\(\w+\))*[^ ]*) ?(.*)", text).groups()
    operands = re.split(r", (?![^[]*\])", operands)
    cells = list(map(_cells, operands))
    results = 0 if _NO_RESULT.match(re.sub(r"\(\w+\)", "", opcode)) else 1
    results = len(operands) // 2 if opcode == "_meta:parallel_copy" else results
    writes, reads = ([cell for part in side for cell in part] for side in (cells[:results], cells[results:]))
    numbers = [int(number) for number in re.findall(r"(?<=,)\d+(?=,0x)|(?<=off=)\d+|(?<=offset=)\d+$", text)]
    if opcode == "_meta:phi":
        return Step("phi", cells[1:], writes)
    if opcode == "_meta:split" and numbers:
        return Step("move", cells[1][numbers[-1] * len(writes) :], writes)
    if opcode == "spill.macro" and len(numbers) == 2:
        stored = cells[1][: numbers[0] * (1 if re.match(r"s?h", operands[1]) else 2)]
        return Step(
            "move", stored, [("slot", str(numbers[1] % 2), numbers[1] // 2 + n) for n in range(len(stored))]
        )
    if opcode == "reload.macro" and len(numbers) >= 2:
        loaded = writes[: numbers[-1] * (1 if re.match(r"s?h", operands[0]) else 2)]
        return Step(
            "move", [("slot", str(numbers[-2] % 2), numbers[-2] // 2 + n) for n in range(len(loaded))], loaded
        )
    is_plain = not re.search(r"\(neg|\(abs|a0\.x", text) and len(reads) == len(writes)
    if is_plain and re.fullmatch(r"_meta:parallel_copy|_meta:collect|mov\.(\w\d\d)\1", opcode):
        return Step("move", reads, writes)
    return Step("operation", reads, writes, (re.sub(r"ssa_[\d:]+|[rp]\d+\.[xyzw]", "", text),))
