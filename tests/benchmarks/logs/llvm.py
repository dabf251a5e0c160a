"""LLVM's logs, as the mutation benchmark reads them. Of radbg it uses only the tables that LLVM generated."""

import re
from functools import cache

from ra_engine.targets.llvm import identify
from tests.benchmarks.logs.execution import Graph, Program, Step, literal

TOKENS = re.compile(
    r"""(?P<comment>;\ .*|debug-(?:location|instr-number)\ [^\s;]+)
    |(?P<memory_note>(?<=\ ::\ ).*?(?=;\ |$))
    |(?P<liveness_flag>\b(?:killed|dead|renamable|internal)\ )
    |(?P<assumption>\b(?:nsw|nuw|nusw|exact|disjoint|nneg|samesign|inbounds|nofpexcept|nnan|ninf|nsz|arcp|contract
        |afn|reassoc|frame-setup|frame-destroy)\ )
    |(?P<flag>\b(?:implicit-def|implicit|def|undef|early-clobber)\ )
    |(?P<tie>(?<=tied-def\ )\d+)|\(tied-def
    |(?P<symbol>[@&](?:"[^"]*"|[\w.$]+)|%(?:const|jump-table|fixed-stack)\.\d+|(?<=target-flags\()[^)]*)
    |(?P<branch>%bb\.\d+)
    |(?P<slot>%stack\.\d+)
    |(?P<register>\$[a-z]\w*|%\d+)
    |(?P<subregister>(?<=\d\.)[a-z]\w+)
    |(?P<class_name>(?<=\w:)[a-z]\w+)
    |\$\d+:\[[^]]*\]
    |(?P<opcode>\b[A-Z]\w+|\bt2?[A-Z]\w+)
    |(?P<immediate>(?<![\w.])-?\d+\b)""",
    re.VERBOSE,
)
BRANCH = re.compile(r"%bb\.")
NOTES = {
    "comment": "a source position, which is no part of the code",
    "memory_note": "a note on what memory is meant; the opcode and operands alone are encoded",
    "liveness_flag": "a claim about liveness, which is not encoded",
    "assumption": "a fact that the optimizer may assume, which is not encoded",
}

_BANNER = re.compile(r"# \*\*\* IR Dump (Before|After) .*\((.*)\)")
_ALLOCATION = ("greedy", "regallocbasic", "regallocfast", "virtregrewriter", "stack-slot-coloring")
_JUMPS = ("JMP_1", "B", "PseudoBR")
_INSTRUCTION = re.compile(
    r"(?:(\d+)B)?\t? +(?!successors|liveins|DBG_|(?:frame-\w+ )?CFI_INSTRUCTION|; |fi#|cp#|\})(?=\S)"
)
_REGISTER = re.compile(r"((?:[a-z-]+ )*)(\$\w+|%\d+)(?:\.(\w+))?(?::\w+)?(?:\(tied-def (\d+)\))?")


def programs(lines):
    """Each function's listings."""
    name, start = None, 0
    for number, line in enumerate(lines):
        if line.startswith("# Machine code for function") and line.split(":")[0] != name:
            if name:
                yield lines[start : number - 1]
            name, start = line.split(":")[0], max(number - 1, 0)
    yield lines[start:]


def listings(lines):
    """Those of the last round of allocation. An earlier round's output is this one's input."""
    found = []
    for number, line in enumerate(lines):
        if (banner := _BANNER.match(line)) and banner[2] in _ALLOCATION and banner[1] == "After":
            end = next(at for at in range(number, len(lines)) if lines[at].startswith("# End machine"))
            found = [*(() if banner[2] in _ALLOCATION[:3] else found), range(number, end)]
    return found


def instruction(line):
    """Where its text starts, and what tells it in later listings."""
    found = _INSTRUCTION.match(line)
    return found and (found.end(), found[1])


def family(kind, text, lines):
    """Tokens of one family can stand for each other."""
    if kind == "register" and text[0] == "$":
        return tuple((run.file, run.size) for run in _machine(lines).locate(text[1:]))
    return re.sub(r"\d+", "", text) if kind in ("register", "symbol") else text[:3]


@cache
def _machine(lines):
    numbers = next(iter(listings(lines)), range(len(lines)))
    text = "\n".join(line for number in numbers if instruction(line := lines[number]))
    opcodes = {found[0] for found in TOKENS.finditer(text) if found.lastgroup == "opcode"}
    return identify(opcodes, re.findall(r"\$([a-z]\w*)", text), re.findall(r"%\d+:(\w+)", text))


def program(original, lines, listing):
    reader = _Reader(original, listing)
    blocks, predecessors = {}, {}
    for line in map(lines.__getitem__, listing):
        if header := re.match(r"(?:\d+B\t)?(bb\.\d+)", line):
            blocks[block := header[1]] = []
            predecessors.setdefault(block, [])
        elif "successors:" in line:
            for successor in re.findall(r"%(bb\.\d+)", line.partition(";")[0]):
                predecessors.setdefault(successor, []).append(block)
        elif blocks and (found := instruction(line)):
            blocks[block] += reader.steps(line[found[0] :])
    for (_, steps), following in zip(blocks.items(), list(blocks)[1:], strict=False):
        if steps and steps[-1].words[1:] == (f"%{following}",) and steps[-1].words[0] in _JUMPS:
            steps.pop()  # it would fall through to the same block
    return Program(blocks, [Graph(predecessors)])


class _Reader:
    def __init__(self, lines, listing):
        self.machine = _machine(lines)
        self.classes = dict(
            re.findall(r"(%\d+)(?:\.\w+)?:(\w+)", "\n".join(lines[listing.start : listing.stop]))
        )
        allocators = (at for at, line in enumerate(lines) if re.search(r"\((greedy|regalloc\w+)\)", line))
        first = next(allocators, listing.start)
        header = "\n".join(lines[first:]).partition("bb.")[0]
        self.variables = set(re.findall(r"fi#(\d+)", header))  # frame objects that are no spill slots

    def cells(self, name, index):
        if name[0] == "$":
            runs = self.machine.locate(name[1:])
            return [(run.file, byte) for run in runs for byte in range(run.start, run.end)]
        cls = self.machine.register_class(self.classes.get(name, ""))
        ranges = cls.subregisters.get(index, cls.elements) if cls else [(0, 8)]
        return [("value", name, byte) for start, size in ranges for byte in range(start, start + size)]

    def steps(self, text):
        text = TOKENS.sub(lambda token: "" if token.lastgroup in NOTES else token[0], text).rstrip(" :,")
        results, _, operation = text.rpartition(" = ")
        opcode, _, operands = operation.partition(" ")
        if opcode in ("KILL", "IMPLICIT_DEF", "BUNDLE"):
            return []
        if opcode in ("MOV32ri64", "MOV64ri32") and operands.isdecimal() and int(operands) < 1 << 31:
            opcode = "MOV64ri"  # zero and sign extension agree
        tokens = [f"def {result}" for result in results.split(", ") if result] + operands.split(", ")
        words, reads, writes, side_reads, side_writes, keeps, slot = [opcode], [], [], [], [], None, None
        for token in filter(None, tokens):
            register = _REGISTER.fullmatch(token)
            if token.startswith("<regmask"):
                kept = [*re.findall(r"\$\w+", token), *(f"${name}" for name in self.machine.always_reserved)]
                keeps = frozenset(cell for name in kept for cell in self.cells(name, None))
                words.append(keeps)
            elif (stack := re.fullmatch(r"%stack\.(\d+)", token)) and stack[1] not in self.variables:
                slot = stack[1]
            elif register is None or register[2] == "$noreg":
                words.append(token)
            else:
                flags, cells = register[1].split(), self.cells(register[2], register[3])
                if register[4] and opcode[:9] != "INLINEASM":  # a tie must hold, whatever the registers hold
                    words.append(set(cells) <= set(writes))
                if {"implicit", "implicit-def"} & set(flags) and self._is_liveness_note(opcode, register[2]):
                    continue
                if "def" in flags:
                    writes += cells
                elif "implicit-def" in flags:
                    side_writes += cells
                elif "implicit" in flags:
                    side_reads += cells * ("undef" not in flags)
                elif "undef" in flags:
                    reads += literal("undef", cells if opcode == "COPY" else cells[:1])
                elif register[2][1:] in self.machine.constant_registers:
                    reads += literal("zero", cells)
                else:
                    reads += cells
        return self._steps(tuple(words), reads, writes, side_reads, side_writes, keeps, slot)

    def _is_liveness_note(self, opcode, name):
        """An implicit operand that the opcode does not have by itself, and that passes no argument."""
        facts = self.machine.opcode(opcode)
        if facts is None or name[0] != "$" or facts.flags & {"call", "return", "terminator"}:
            return False
        return name[1:] not in facts.implicit_defs + facts.implicit_uses

    def _steps(self, words, reads, writes, side_reads, side_writes, keeps, slot):
        """On a move, implicit operands only tell later passes what is live."""
        facts = self.machine.opcode(words[0])
        if (words[0] == "COPY" or (facts and facts.copies)) and len(words) == 1 and len(reads) == len(writes):
            return [Step("move", reads, writes)]
        if slot and facts:
            sizes = [access.size for access in facts.spills + facts.reloads]
            size = facts.memory_size or max(sizes, default=8)
            address = tuple(word for word in words[1:] if word not in ("0", "1", "$noreg"))
            is_plain = sizes and not address and words.count("0") == 1
            cells = [("slot", slot, byte) for byte in range(size)]
            if is_plain:
                return [Step("move", reads, cells) if facts.spills else Step("move", cells, writes)]
            reads, writes = reads + cells * ("load" in facts.flags), writes + cells * ("store" in facts.flags)
        # So does one that only widens an explicit operand.
        side_reads = [] if set(side_reads) & set(reads) else side_reads
        side_writes = [cell for cell in side_writes if cell not in writes]
        is_pure = facts and not facts.flags & {"load", "store", "call", "side-effects", "terminator"}
        if is_pure and writes and not side_reads and all(cell[0] in ("zero", "undef") for cell in reads):
            return [Step("move", literal(str(words), writes + side_writes), writes + side_writes)]
        return [Step("operation", reads + side_reads, writes + side_writes, words, keeps)]
