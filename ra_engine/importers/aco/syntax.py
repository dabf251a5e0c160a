"""A listing's text as blocks of statements, with no meaning given to opcodes yet."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from sys import intern

from msgspec import Struct

from ra_engine.importers.aco.log import Listing
from ra_engine.importers.common.listings import parse_line
from ra_engine.ir.code import Operand, Value
from ra_engine.ir.errors import InputError
from ra_engine.ir.target import Location
from ra_engine.ir.text.parse_target import shipped_target

AMD = shipped_target("amd")
PLAIN = "_"  # stands for the operand in a modifier such as -|_|
_FIRST_SPECIAL = AMD.files["s"].limit * 4
_LAST_HANDED_OUT = {AMD.names[name].end for name in ("vcc_lo", "vcc_hi", "m0", "scc")}

_PRINTED_REGISTER = r"[\w\[\]:-]++"
_REGISTER = re.compile(r"(?:([sv])\[(\d{1,4})(?:-(\d{1,4}))?\]|([a-z_0]+))(?:\[(\d{1,4}):(\d{1,4})\])?")
# An empty alternative matches quicker than a question mark.
_RESULT = rf"((?:s|v|lv)[1-9]\d?+b?+): [\w()-]*+(%(\d++)(?::({_PRINTED_REGISTER})|))"
_DEFINITION = re.compile(f" *{_RESULT}")
# Most lines have one result at most.
_SIMPLE = re.compile(rf"\s++(?:\([^)]*+\) ++|)((?:{_RESULT} = |)([a-z][a-z0-9]*+_\w++)(?: |$)(.*))", re.ASCII)
_FLAGS = re.compile(r"\((?:late[kK]ill|is16bit|is24bit)\)")
_OPERAND = re.compile(
    rf"""(?P<before>(?:neg\(|hi\(|lo\(|[(|]|-(?!\d))*)
    (?: %(?P<name>\d+)(?::(?P<register>{_PRINTED_REGISTER}))?
      | (?P<real>1/\(2\*PI\)|-?\d+\.\d+) | (?P<integer>-?0x[0-9a-f]{{1,16}}|-?\d{{1,20}})
      | \ *(?P<undefined>(?:s|v|lv)[1-9]\d?b?):\ undef )
    (?P<after>[)|]*(?:\.(?P<swizzle>[xy]{{2}}))?(?:\)|\*\[-?1,-?1\])*) (?:\ (?P<more>.*))?""",
    re.VERBOSE | re.ASCII,
)
_OPCODE = re.compile(r"exp|[a-z][a-z0-9]*_\w+")
_PREDECESSORS = re.compile(r"/\* logical preds:([^/]*)/ linear preds:([^/]*)/")
_BLOCK_NAME = re.compile(r"BB\d+")
_LIVENESS = ("\tlive in:", "\tlive out:", "\tdemand:")  # long lines, as they are printed
_NOT_INSTRUCTIONS = ("live in:", "live out:", "demand:", "/")
_CLASSES = {
    f"{cls}{count}{unit}": (cls, count * size)
    for cls in ("s", "v", "lv")
    for count in range(1, 100)
    for unit, size in (("", 4), ("b", 1))
}


class Statement(Struct, gc=False):
    line: int
    text: str
    opcode: str
    defs: tuple[Operand, ...]
    classes: str  # of its results, and the registers of those that have no value: `s2, s1, s2:exec`
    rest: str  # the operands and attributes; once those are parsed, the attributes alone
    result: str  # the name of its first value, if it defines any
    uses: tuple[Operand, ...] = ()
    modifiers: tuple[str, ...] = ()  # one for each use; none at all where each is plain
    is_subdword: bool = False  # some operand ends within a register


class RawBlock(Struct):
    name: str
    line: int
    statements: list[Statement]
    logical: tuple[str, ...] = ()  # predecessors
    linear: tuple[str, ...] = ()


class Syntax:
    """Before allocation a printed register is a constraint; after it, a location."""

    def __init__(
        self, listing: Listing, is_allocated: bool, has_reference: bool = False, scalar_class: str = "s"
    ) -> None:
        self._is_allocated, self._has_reference, self._scalar_class = (
            is_allocated,
            has_reference,
            scalar_class,
        )
        self._plain_uses: dict[str, Operand] = {}
        self._pieces: dict[str, tuple[Operand, str, str] | None] = {}
        self.values: dict[str, Value] = {}
        self.misnamed: dict[int, str] = {}  # by line, what is amiss with a name
        self._homes: dict[str, str] = {}
        self.mask_size: int | None = None  # of exec, once a definition has shown it
        self.blocks: list[RawBlock] = []
        statements: list[Statement] = []
        for number, line in listing.lines:
            if match := _SIMPLE.match(line):
                text, cls, token, name, register, opcode, rest = match.groups("")
                if name != "0":
                    defs = (self._definition(cls, token, name, register, opcode, number),) if name else ()
                    statements.append(
                        Statement(number, text.rstrip(), intern(opcode), defs, cls, rest.rstrip(), name)
                    )
                    continue
            if line[0] == "B":
                self.blocks.append(RawBlock(line.rstrip(), number, statements := []))
            elif line.startswith("/* constant data"):
                break
            elif not line.startswith(_LIVENESS):
                self._add(number, line)
        self._add_uses()

    def _add_uses(self) -> None:
        """Uses print no class, and loop phis refer forwards, so all definitions come first."""
        plain_use = self._plain_uses.get
        has_subdwords = any(size & 3 for size in set(map(attrgetter("size"), self.values.values())))
        for block in self.blocks:
            for statement in block.statements:
                if statement.rest:
                    pieces = statement.rest.replace("(kill)", "").split(", ")
                    uses = tuple(map(plain_use, pieces))
                    if all(uses):
                        statement.uses, statement.rest = uses, ""  # type: ignore[assignment]  # none is None
                    else:
                        self._parse_uses(statement, pieces, uses)
                for operand in statement.defs + statement.uses if has_subdwords else ():
                    if operand.size & 3:
                        statement.is_subdword = True

    def _add(self, number: int, line: str) -> None:
        text, block = line.strip(), self.blocks[-1]
        if text[0] == "(":  # the register demand
            text = text[text.find(")") + 1 :].lstrip()
        elif text.startswith(_NOT_INSTRUCTIONS):
            block.logical, block.linear = _predecessors(text) or (block.logical, block.linear)
            return
        head, _, body = text.rpartition(" = ")
        opcode, _, rest = body.partition(" ")
        if _OPCODE.fullmatch(opcode):
            statement = Statement(number, text, intern(opcode), (), "", rest, "")
            block.statements.append(statement)
        elif head and block.statements and block.statements[-1].text.startswith("p_parallelcopy"):
            statement = block.statements[-1]  # Mesa 26 gives each entry of a long parallel copy a line
            statement.text += f"{',' if statement.rest else ''} {text}"
            statement.rest += f", {body}" if statement.rest else body
        else:
            raise InputError(f"this is no instruction of ACO's: {text[:60]!r}", number)
        results, classes, first = parse_line(_results, head, number)
        statement.defs += tuple([self._definition(*result, statement.opcode, number) for result in results])
        statement.classes += f", {classes}" if statement.classes else classes
        statement.result = statement.result or first

    def _definition(
        self, printed_class: str, token: str, name: str, register: str, opcode: str, line: int
    ) -> Operand:
        cls, size = _CLASSES[printed_class]
        if name == "0":
            if register == "exec":
                self.mask_size = self.mask_size or size
            return Operand(size, None, self._location(register, size, line))
        if cls == "s" and opcode != "p_linear_phi":
            cls = self._scalar_class
        if name in self.values:
            self.misnamed[line] = f"its listing defines %{name} twice"
        value = self.values[name] = Value(name, cls, size)
        self._homes[name] = register
        if not register:
            result = Operand(size, value)
        elif opcode == "p_startpgm":
            location = self._location(register, size, line)
            return Operand(size, value, location if self._is_allocated else None, fixed=location)
        else:
            result = self._placed(value, self._location(register, size, line))
        self._plain_uses[token] = result  # its uses are mostly spelled the same
        return result

    def _placed(self, value: Value, location: Location, late: bool = False) -> Operand:
        if not self._is_allocated:
            return Operand(value.size, value, fixed=location, late=late)
        # ACO also hands out vcc, m0 and scc, which lie outside the class. Others the reference must fix.
        end = location.start + value.size
        if (
            end > _FIRST_SPECIAL
            and location.file == "s"
            and (end in _LAST_HANDED_OUT or not self._has_reference)
        ):
            return Operand(value.size, value, location, fixed=location, late=late)
        return Operand(value.size, value, location, late=late)

    def _location(self, register: str, size: int, line: int) -> Location:
        try:
            return _sized_location(register, size)
        except InputError as error:
            raise InputError(error.message, line) from None

    def _parse_uses(self, statement: Statement, pieces: list[str], uses: Sequence[Operand | None]) -> None:
        """`uses` has the plain ones among the pieces."""
        parsed, modifiers, attributes = [], [], []
        for index, piece in enumerate(pieces):
            if use := uses[index]:
                modifier, more = PLAIN, ""
            elif found := self._pieces.get(piece) or self._piece(piece, statement.line):
                use, modifier, more = found
            else:
                attributes = pieces[index:]
                break
            parsed.append(use)
            modifiers.append(modifier)
            if more:
                attributes = [more, *pieces[index + 1 :]]
                break
        statement.uses, statement.rest = tuple(parsed), ", ".join(attributes)
        if modifiers.count(PLAIN) < len(modifiers):
            statement.modifiers = tuple(modifiers)
        if "%" in statement.rest:
            raise InputError(f"cannot read the operands {statement.rest[:60]!r}", statement.line)

    def _piece(self, piece: str, line: int) -> tuple[Operand, str, str] | None:
        """What stands between two commas: an operand, its modifier, and any attributes after it."""
        token, _, more = piece.partition(" ")
        if use := self._plain_uses.get(token):
            return use, PLAIN, more
        spelled = _spelled(piece)
        if spelled is None:
            return None
        literal, name, register, modifier, more = spelled
        use = literal or self._use(name, register, "(late" in piece, line)
        if modifier == PLAIN and not more:
            self._plain_uses[piece] = use
        self._pieces[piece] = use, modifier, more
        return use, modifier, more

    def _use(self, name: str, register: str, late: bool, line: int) -> Operand:
        value = self.values.get(name)
        if value is None:
            size = parse_line(_printed_location, register, line).size if register or name == "0" else 4
            if name == "0":
                size = (self.mask_size or size) if register in ("exec", "vcc") else size
                return Operand(size, None, self._location(register, size, line))
            self.misnamed[line] = f"nothing in its listing defines %{name}"
            value = Value(name, "s" if register and register[:2] != "v[" else "v", size)
        elif self._homes[name] != register:
            self.misnamed[line] = f"it has %{name} in {register}, which was defined in {self._homes[name]}"
        if not register:
            return Operand(value.size, value, late=late)
        return self._placed(value, self._location(register, value.size, line), late)


@lru_cache(maxsize=1 << 12)
def _predecessors(text: str) -> tuple[tuple[str, ...], ...] | None:
    lists = _PREDECESSORS.match(text)
    return tuple([tuple(_BLOCK_NAME.findall(names)) for names in lists.groups()]) if lists else None


@lru_cache(maxsize=1 << 12)
def _results(head: str) -> tuple[list[tuple[str, str, str, str]], str, str]:
    """Each one's class, whole operand, name and register; then a Statement's `classes` and `result`."""
    results = []
    for piece in head.split(", ") if head else ():
        match = _DEFINITION.fullmatch(piece)
        if match is None:
            raise InputError(f"cannot read the definition {piece.strip()[:60]!r}")
        results.append((match[1], match[2], match[3], match[4] or ""))
    classes = ", ".join([cls if name != "0" else f"{cls}:{register}" for cls, _, name, register in results])
    return results, classes, next((name for _, _, name, _ in results if name != "0"), "")


@lru_cache(maxsize=1 << 12)
def _spelled(piece: str) -> tuple[Operand | None, str, str, str, str] | None:
    """A constant or undef, or else a value's name and register; then its modifier, and what follows it."""
    match = _OPERAND.fullmatch(_FLAGS.sub("", piece))
    if match is None:
        return None
    before, name, register, real, integer, undefined, after, swizzle, more = match.groups("")
    literal, modifier = None, f"{before}{PLAIN}{after}"
    if undefined:
        literal, modifier = (
            Operand(_CLASSES[undefined][1], undefined=True),
            f"{before}{undefined} undef{after}",
        )
    elif real:
        literal = Operand(4, constant=real)
    elif integer:
        number = int(integer, 16 if "x" in integer else 10)
        # A packed literal picks its halves, which the allocator may do for it in a shorter encoding.
        if "x" in integer and swizzle:
            low, high = (number >> 16 * (half == "y") & 0xFFFF for half in swizzle)
            number, modifier = high << 16 | low, modifier.replace(f".{swizzle}", "")
        literal = Operand(4, constant=number)
    return literal, name, register, modifier, more


@lru_cache(maxsize=1 << 12)
def _sized_location(register: str, size: int) -> Location:
    location = _printed_location(register)
    if register[1] == "[" and location.size != size:
        raise InputError(f"{register} is not the {size} bytes of its value")
    return location.part(0, size)


@lru_cache(maxsize=1 << 12)
def _printed_location(register: str) -> Location:
    """Bits count from the first register. The end of the registers' range does not allow for them."""
    match = _REGISTER.fullmatch(register)
    if match is None or not (match[1] or match[4] in AMD.names):
        raise InputError(f"there is no register {register!r}")
    file, first, last, name, first_bit, end_bit = match.groups()
    whole = AMD.names[name] if name else AMD.register(file, int(first), int(last or first) - int(first) + 1)
    if first_bit is None:
        return whole
    size = (int(end_bit) - int(first_bit)) // 8
    if int(first_bit) % 8 or int(end_bit) % 8 or not whole.size - 4 < size <= whole.size:
        raise InputError(f"there is no register {register!r}")
    return whole.part(int(first_bit) // 8, size)
