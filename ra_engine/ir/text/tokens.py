"""One line of `.ra` text, taken a token at a time."""

import re
from typing import NoReturn, TypeVar

import msgspec

from ra_engine.ir.errors import InputError

T = TypeVar("T")

WORD = re.compile(r"[A-Za-z_$][\w$.]*(?:[-#][\w$.]+)*", re.ASCII)
_TOKEN = re.compile(
    rf'"(?:[^"\\]|\\.)*"|%[\w$.#]+|{WORD.pattern}|->|(?<!\d)-?(?:0x[0-9a-fA-F]{{1,256}}|\d{{1,256}})|#.*|\S',
    re.ASCII,
)


def quoted(text: str) -> str:
    """Text as a JSON string with nothing in it that a terminal would act on."""
    return escaped(msgspec.json.encode(text).decode())


def escaped(json: str) -> str:
    if json.isprintable():
        return json
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", json)


def word(text: str) -> str:
    """A name, quoted only where it has to be."""
    return text if WORD.fullmatch(text) else quoted(text)


class Tokens:
    def __init__(self, text: str, line: int) -> None:
        self.text = text
        self.line = line
        self._rest: list[str] = [token for token in _TOKEN.findall(text) if token[0] != "#"][::-1]

    def fail(self, message: str) -> NoReturn:
        raise InputError(message, self.line)

    def expected(self, what: str, hint: str = "") -> NoReturn:
        found = repr(self.peek()[:40]) if self.peek() else "the end of the line"
        if self.peek() == self.peek(1) == "/":
            hint = "a comment starts with #"
        self.fail(f"expected {what}, found {found}" + (f"; {hint}" if hint else ""))

    def peek(self, ahead: int = 0) -> str:
        """A coming token, or an empty string past the end of the line."""
        return self._rest[-1 - ahead] if ahead < len(self._rest) else ""

    def holds(self, token: str) -> bool:
        return token in self._rest

    def take(self) -> str:
        return self._rest.pop() if self._rest else ""

    def accept(self, token: str) -> bool:
        found = bool(self._rest) and self._rest[-1] == token
        if found:
            self._rest.pop()
        return found

    def require(self, token: str) -> None:
        if not self.accept(token):
            self.expected(repr(token))

    def finish(self) -> None:
        if self._rest:
            self.expected("the end of the line")

    def at_integer(self) -> bool:
        digit = self.peek().removeprefix("-")[:1]
        return digit.isascii() and digit.isdigit()

    def integer(self) -> int:
        if not self.at_integer():
            self.expected("a number")
        token = self.take()
        return int(token, 16 if "x" in token else 10)

    def number(self, what: str, low: int = 0, high: int = 1 << 40) -> int:
        number = self.integer()
        if not low <= number <= high:
            self.fail(f"{what} must be between {low} and {high}")
        return number

    def name(self, what: str) -> str:
        """A word or a quoted string."""
        if self.peek().startswith('"'):
            return self.decode(self.take(), str)
        if not WORD.fullmatch(self.peek()):
            self.expected(what)
        return self.take()

    def value_name(self) -> str:
        if not self.peek().startswith("%"):
            self.expected("a value such as %x")
        return self.take()[1:] or self.name("a value's name")

    def record(self, kind: type[T]) -> T:
        """The rest of the line, from its first brace, as JSON."""
        if self.peek() != "{":
            self.expected("a JSON object")
        self._rest.clear()
        return self.decode(self.text[self.text.index("{") :], kind)

    def decode(self, json: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(json, type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            self.fail(str(error))
