"""A listing's text as blocks of statements, with no meaning given to opcodes yet."""

import re
import sys
from dataclasses import dataclass, field

from msgspec import Struct

from ra_engine.importers.aco.log import Listing
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.ir.text.parse_target import shipped_target

AMD = shipped_target("amd")
_FIRST_SPECIAL = AMD.files["s"].limit * 4
_REGISTER = r"(?::([sv]\[\d{1,4}|[a-z_0]+)(?:-\d+)?\]?(?:\[(\d{1,4}):\d+\])?)?"
_RESULT = rf"(s|v|lv)([1-9]\d?)(b?): (?:\(\w+\))*(%(\d+){_REGISTER})"
_DEFINITION = re.compile(f" *{_RESULT}")
_ONE_RESULT = re.compile(rf"\s+(?:\([^)]*\) +)?({_RESULT} = ([a-z][a-z0-9]*_\w+)(?: |$)(.*))", re.ASCII)
_TEMPORARY = re.compile(rf"%(\d+){_REGISTER}")
_UNDEF = re.compile(r" *(?:\(\w+\))* *(?:s|v|lv)([1-9]\d?)(b?): undef\S*")
_CONSTANT = re.compile(
    r"(?:-?(?:neg|hi|lo)\(|-?\||\(\w+\))*(1/\(2\*PI\)|-?\d+\.\d+|(-?0x[0-9a-f]{1,16}|-?\d{1,20}))"
)
_SWIZZLE = re.compile(r"\.([xy]{2})")
_OPCODE = re.compile(r"exp|[a-z][a-z0-9]*_\w+")
_PREDECESSORS = re.compile(r"/\* logical preds:([^/]*)/ linear preds:([^/]*)/")
_NOT_INSTRUCTIONS = ("live in:", "live out:", "demand:", "/")


class Statement(Struct, gc=False):
    line: int
    text: str
    opcode: str
    defs: tuple[Operand, ...]
    rest: str  # the operands and attributes; once those are parsed, the attributes alone
    result: str  # the name of its first value, if it defines any
    uses: tuple[Operand, ...] = ()


@dataclass
class RawBlock:
    name: str
    line: int
    logical: list[str] = field(default_factory=list)  # predecessors
    linear: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)


class Syntax:
    """Before allocation a printed register is a constraint; after it, a location."""

    def __init__(self, listing: Listing, is_allocated: bool, scalar_class: str = "s") -> None:
        self._is_allocated = is_allocated
        self._scalar_class = scalar_class
        self._locations: dict[tuple[str, str | None, int], Location] = {}
        self._uses: dict[str, Operand] = {}
        self.values: dict[str, Value] = {}
        self.mask_size: int | None = None  # of exec, once a definition has shown it
        self.blocks: list[RawBlock] = []
        for number, line in listing.lines:
            if match := _ONE_RESULT.match(line):  # most lines, in one step
                groups = match.groups("")
                text, opcode, rest = groups[0], groups[-2], groups[-1]
                result = self._definition(groups[1:-2], opcode, number)
                statement = Statement(
                    number,
                    text.rstrip(),
                    sys.intern(opcode),
                    (result,),
                    rest.rstrip(),
                    result.value.name if result.value else "",
                )
                self.blocks[-1].statements.append(statement)
            elif line.startswith("/* constant data"):
                break
            else:
                self._add(number, line)
        # Uses print no class, and loop phis refer forwards.
        for block in self.blocks:
            for statement in block.statements:
                if statement.rest:
                    self._parse_uses(statement)

    def _add(self, number: int, line: str) -> None:
        if line[0] == "B":
            self.blocks.append(RawBlock(line.rstrip(), number))
            return
        text = line.strip()
        if text[0] == "(":  # the register demand
            text = text[text.find(")") + 1 :].lstrip()
        elif text.startswith(_NOT_INSTRUCTIONS):
            if lists := _PREDECESSORS.match(text):
                block = self.blocks[-1]
                block.logical, block.linear = (re.findall(r"BB\d+", names) for names in lists.groups())
            return
        head, _, rest = text.rpartition(" = ")
        opcode, _, rest = rest.partition(" ")
        if not _OPCODE.fullmatch(opcode):
            raise InputError(f"this is no instruction of ACO's: {text[:60]!r}", number)
        defs = []
        for piece in head.split(", ") if head else ():
            match = _DEFINITION.fullmatch(piece)
            if match is None:
                raise InputError(f"cannot read the definition {piece.strip()[:60]!r}", number)
            defs.append(self._definition(match.groups(""), opcode, number))
        result = next((result.value.name for result in defs if result.value), "") if defs else ""
        self.blocks[-1].statements.append(
            Statement(number, text, sys.intern(opcode), tuple(defs), rest, result)
        )

    def _definition(self, groups: tuple[str, ...], opcode: str, line: int) -> Operand:
        cls, count, in_bytes, token, name, register, bit = groups
        size = int(count) if in_bytes else 4 * int(count)
        if name == "0":
            if register == "exec":
                self.mask_size = self.mask_size or size
            return Operand(size, None, self._location(register, bit, size, line))
        if cls == "s" and opcode != "p_linear_phi":
            cls = self._scalar_class
        value = self.values[name] = Value(name, cls, size)
        if not register:
            result = Operand(size, value)
        elif opcode == "p_startpgm":
            return self._placed(value, self._location(register, bit, size, line), is_argument=True)
        else:
            result = self._placed(value, self._location(register, bit, size, line))
        self._uses[token] = result  # its uses are mostly spelled the same
        return result

    def _placed(
        self, value: Value, location: Location, is_argument: bool = False, late: bool = False
    ) -> Operand:
        if not self._is_allocated:
            return Operand(value.size, value, fixed=location, late=late)
        # ACO also hands out vcc, m0 and scc, which lie outside the class.
        if is_argument or (location.start + value.size > _FIRST_SPECIAL and location.file == "s"):
            return Operand(value.size, value, location, fixed=location, late=late)
        return Operand(value.size, value, location, late=late)

    def _location(self, register: str, bit: str | None, size: int, line: int) -> Location:
        location = self._locations.get((register, bit, size))
        if location is None:
            if register in AMD.names:
                file, start = "s", AMD.names[register].start
            elif register[1:2] == "[":
                file, start = register[0], 4 * int(register[2:])
            else:
                raise InputError(f"there is no register {register!r}", line)
            location = self._locations[register, bit, size] = Location(file, start + int(bit or 0) // 8, size)
        return location

    def _parse_uses(self, statement: Statement) -> None:
        pieces = statement.rest.replace("(kill)", "").split(", ")
        try:
            statement.uses = tuple([self._uses[piece] for piece in pieces])
            statement.rest = ""
        except KeyError:
            self._parse_new_uses(statement, pieces)

    def _parse_new_uses(self, statement: Statement, pieces: list[str]) -> None:
        uses = []
        attributes = []
        for index, piece in enumerate(pieces):
            use = self._uses.get(piece)
            if use is None:
                if "undef" in piece and (undef := _UNDEF.match(piece)):
                    token, more = undef[0], piece[undef.end() + 1 :]
                    use = Operand(int(undef[1]) * (1 if undef[2] else 4), undefined=True)
                else:
                    token, _, more = piece.partition(" ")
                    use = self._uses.get(token) or self._use(token, statement.line)
                if use is None:
                    attributes = pieces[index:]
                    break
                self._uses[token] = use
                if more:
                    uses.append(use)
                    attributes = [more, *pieces[index + 1 :]]
                    break
            uses.append(use)
        statement.uses = tuple(uses)
        statement.rest = ", ".join(attributes)
        if "%" in statement.rest:
            raise InputError(f"cannot read the operands {statement.rest[:60]!r}", statement.line)

    def _use(self, token: str, line: int) -> Operand | None:
        match = _TEMPORARY.search(token)
        if match is None:
            return _constant(token)
        name, register, bit = match.groups()
        if name == "0":
            size = (self.mask_size or 8) if register in ("exec", "vcc") else 4
            return Operand(size, None, self._location(register or "", bit, size, line))
        # With no definition there is no class. The validator will report the use.
        value = self.values.get(name) or Value(name, "s" if register and register[:2] != "v[" else "v", 4)
        late = "(latekill)" in token
        if register is None:
            return Operand(value.size, value, late=late)
        return self._placed(value, self._location(register, bit, value.size, line), late=late)


def _constant(token: str) -> Operand | None:
    match = _CONSTANT.match(token)
    if match is None:
        return None
    if not match[2]:
        return Operand(4, constant=match[1])
    number = int(match[2], 16 if "x" in match[2] else 10)
    # A packed literal picks its halves, and the allocator may apply that when it shortens the encoding.
    if "x" in match[2] and (swizzle := _SWIZZLE.match(token, match.end())):
        low, high = (number >> 16 * (half == "y") & 0xFFFF for half in swizzle[1])
        number = high << 16 | low
    return Operand(4, constant=number)
