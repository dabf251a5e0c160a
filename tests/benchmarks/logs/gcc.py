"""GCC's logs, as the mutation benchmark reads them. Each instruction's pattern is put on one line."""

import re
from functools import cache

from tests.benchmarks.logs.execution import Graph, Literal, Program, Step

_ATTRIBUTES = r"\[-?\d+ (?:(?!\(mem).)*? A\d+(?: AS\d+)?\](?=\))"
_VARIABLE = r"(?<=[\w)]) \[(?:orig:\d+)? (?!\().*? \](?= \[\d+\]\)|\))"
_DECLARATION = r"(?: \[flags \w+\])? +<\w+_decl .*?>(?=\))"
_TAIL = r'(?: "[^"]*":\d+(?::\d+)?)?(?: discrim \d+)? -?\d+(?: \{.*\})?$'
TOKENS = re.compile(
    rf"""{_ATTRIBUTES}|{_VARIABLE}|{_DECLARATION}|(?<=\)){_TAIL}|\[0x[^]]*\]|\[0\]"""
    r"""|(?<=\(")(?P<symbol>[\w.*]+)(?="\))|\("[^"]*"\)"""
    r"|(?P<origin>\[\d+\])"
    r"|(?<=const_double:[SD]F )-?\d+\.\d+e[+-]\d+"  # only its spelling in hexadecimal is exact
    r"|(?<=[A-Z] )(?P<register>\d+ [a-z][\w]*(?:\(\d\))?)"
    r"|(?:(?<=label_ref)|(?<=label_ref:[SD]I))(?P<branch> \d+)"
    r"|(?:(?<=const_int )|(?<=const_double:[SD]F )|(?<=\) ))(?P<immediate>-?\d+)(?=[ )])"
    r"|(?<=[A-Z] )(?P<name>\d+)"
    r"|(?<=\()(?P<opcode>(?!reg|mem|const_|set|clobber|use|parallel|\w+_ref|pc)[a-z_]+)"
    r"|(?P<modifier>/[a-z])"
    r"|(?<=:)(?P<mode>[A-Z]\w+)"
    r"|(?P<opcode_name>\bUNSPEC\w+)"
)
BRANCH = re.compile(r"^\(jump_insn")
NOTES = {"origin": "the pseudo that a register is said to come from, which is not encoded"}

_START = re.compile(r"\((?:call_|jump_)?insn\S* (\d+) \d+ \d+ \d+ ")
_NOTE = re.compile(r"     \((?:nil|expr_list|int_list|insn_list)")
_WORD = re.compile(r'\("[^"]*"\)|st\(\d\)|[()\[\]]|[^\s()\[\]]+')
_SIZES = {"QI": 1, "HI": 2, "HF": 2, "SI": 4, "SF": 4, "DI": 8, "DF": 8, "SC": 8, "OI": 32, "XI": 64}
_UNDEFINED = Literal("undef")


def programs(lines):
    function, name, is_open = [], None, False
    for line in lines:
        if line.startswith(";; Function ") and line != name:
            yield from [function] if name else []
            function, name = [], line
        is_in_template = is_open and function[-1].count('"') % 2  # of an asm of several lines
        if is_in_template or (is_open and line.startswith(" ") and not _NOTE.match(line)):
            function[-1] = f"{function[-1].rstrip()} {line.strip()}"
        else:
            function.append(line)
            is_open = bool(_START.match(line))
    yield function


def listings(lines):
    """LRA's, and IRA's if there is a listing before it to hold it against."""
    starts = [at for at, line in enumerate(lines) if line.startswith(";; Function ")] + [len(lines)]
    summaries = [at for at, line in enumerate(lines) if line == "Dataflow summary:"]
    ira = next((at for at, line in enumerate(lines) if line == "Building IRA IR"), len(lines))
    found = [range(max(at for at in summaries if at < end), end) for end in starts if end > ira][:2]
    return found if starts[1] < ira else found[1:]


def instruction(line):
    start = _START.match(line)
    return start and (start.end(), start[1])


def family(kind, text, lines):
    if kind == "register":
        return text.split()[1].startswith(("xmm", "v", "f", "st")) and text != "11 fp"
    if kind == "opcode":
        is_condition = re.fullmatch(r"(?:un)?(?:eq|ne|[lg][te]u?)", text)
        return bool(is_condition), bool(re.search("extend|neg|not|trunc|float|fix", text))
    return text[:2] == "CC" if kind == "mode" else ""


def program(original, lines, listing):
    clobbered = next(original[at] for at in listing if "invalidated by" in original[at])
    machine = _Machine(clobbered, any("[r8]" in original[at] for at in listing[:12]))
    blocks, predecessors, steps, is_after = {}, {}, [], False
    for at in listing:
        line = lines[at]
        if heading := re.match(r";; basic block (\d+),", line):
            block, steps = heading[1], []
            blocks[block] = steps
        elif edge := re.match(r";;  (succ:|pred:|    ) +(\d+|EXIT|ENTRY)\b", line):
            is_after = edge[1] == "succ:" or (is_after and edge[1] != "pred:")
            predecessors.setdefault(block, []).extend([edge[2]] * (edge[2].isdigit() and not is_after))
        elif start := _START.match(line):
            usage = []
            for later in lines[at + 1 : listing.stop] if line.startswith("(call") else ():
                if not later.startswith(" "):
                    break
                usage += re.findall(r"\(use (\(reg.*)", later)
            arguments = [_parse(text) for text in usage] if line.startswith("(call") else None
            steps.append(machine.step(_parse(line[start.end() :]), arguments))
    return Program(blocks, [Graph(predecessors)])


@cache
def _parse(text):
    """Nested lists. A slot gets a last word that says so."""
    text = re.sub(_ATTRIBUTES, lambda found: "slot" if "%sfp" in found[0] else "", text)
    text = re.sub(rf"{_VARIABLE}|{_DECLARATION}| \[(?:0x[^]]*|\d+)\]", "", text)
    stack = [[]]
    for word in _WORD.findall(text):
        if word in ("(", "["):
            stack.append([] if word == "(" else ["vector"])
        elif word not in (")", "]"):
            stack[-1].append(word)
        else:
            stack[-2].append(stack.pop())
            if len(stack) == 1:
                break
    return stack[0][0]


def _head(node):
    name, _, mode = node[0].partition(":")
    return name.split("/")[0], mode


def _size(mode):
    if vector := re.fullmatch(r"V(?:(\d)x)?(\d+)(\w\w)", mode):
        return int(vector[1] or 1) * int(vector[2]) * _size(vector[3])
    return 4 if mode.startswith("CC") else _SIZES.get(mode, 16)


class _Machine:
    def __init__(self, clobbered, has_r8):
        self._word = 4 if "[ip]" in clobbered or ("[ax]" in clobbered and not has_r8) else 8
        lost = set(map(int, re.findall(r"(\d+) \[", clobbered)))
        self._keeps = frozenset((f"r{n}", byte) for n in set(range(128)) - lost for byte in range(64))

    def _cells(self, node):
        """Those that it names, and the rest of the last register. None if it is no register or slot."""
        code, mode = _head(node)
        size = _size(mode)
        if code == "subreg" and (inner := self._cells(node[1])):
            return inner[0][int(node[2]) :][:size], []
        if code == "mem" and node[-1] == "slot":
            has_offset = _head(node[1])[0] == "plus" and node[1][2][0] == "const_int"
            base, offset = (node[1][1], int(node[1][2][1])) if has_offset else (node[1], 0)
            return [("slot", str(base[1:]), offset + byte) for byte in range(size)], []
        if code != "reg":
            return None
        if len(node) == 2:
            return [("value", node[1], byte) for byte in range(size)], []
        width = 64 if re.match(r"xmm|st\b|v\d", node[2]) else 8 if re.match("f[tsa]", node[2]) else self._word
        cells = [(f"r{int(node[1]) + byte // width}", byte % width) for byte in range(size - size % -width)]
        return cells[:size], cells[size:]

    def step(self, pattern, arguments):
        if _head(pattern)[0] == "set" and (result := self._cells(pattern[1])):
            (written, rest), source = result, pattern[2]
            moved = self._cells(source)
            if source[0] == "const_int":
                moved = [Literal(str(int(source[1]) >> 8 * at & 255)) for at in range(len(written))], []
            if moved:
                reads = moved[0][: len(written)]
                return Step("move", reads + [_UNDEFINED] * (len(written + rest) - len(reads)), written + rest)
        if _head(pattern)[0] == "clobber":
            return Step("move", [], [])
        reads, writes, lost = [], [], []
        words = self._words(pattern, reads, writes, lost)
        for argument in arguments or ():
            self._words(argument, reads, writes, lost)
        writes += [cell for cell in lost if cell not in writes]
        return Step("operation", reads, writes, (words,), None if arguments is None else self._keeps)

    def _words(self, node, reads, writes, lost):
        if isinstance(node, str):
            return node
        code, mode = _head(node)
        if cells := self._cells(node):
            reads += cells[0]
            return mode
        if code in ("set", "clobber") and (cells := self._cells(node[1])):
            writes += cells[0] if code == "set" else []
            lost += cells[1] if code == "set" else cells[0] + cells[1]
            return code == "set" and (_head(node[1])[1], self._words(node[2], reads, writes, lost))
        if code == "clobber":
            return False
        operands = tuple(self._words(operand, reads, writes, lost) for operand in node[1:])
        return code, "" if code.endswith("_ref") else mode, "/v" in node[0], operands
