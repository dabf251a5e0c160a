"""A run from `.ra` text, one function at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ra_engine.ir.errors import InputError
from ra_engine.ir.limits import MAX_REGISTERS
from ra_engine.ir.run import Excerpt, Function, Run, Snapshot
from ra_engine.ir.target import Target
from ra_engine.ir.text.parse_pass import Dialect, PassParser
from ra_engine.ir.text.parse_target import TARGET_KEYWORDS, parse_target
from ra_engine.ir.text.tokens import Tokens

FORMAT_VERSION = 2
HEADER_KEYWORDS = ("ra", "producer", "source", "option", "engine")


def parse_ra(lines: str | Iterable[str]) -> Run:
    """Errors in a function are raised when `functions` reaches it."""
    numbered = enumerate(lines.split("\n") if isinstance(lines, str) else lines, 1)
    rest = (tokens for number, line in numbered if (tokens := Tokens(line, number)).peek())
    producer, source, version, engine = "ra", None, FORMAT_VERSION, None
    options: dict[str, str] = {}
    for tokens in rest:
        if tokens.peek() not in HEADER_KEYWORDS:
            functions = _functions(chain([tokens], rest), Dialect(source is None, version))
            return Run(producer, functions, source, options, engine or (1 if producer == "engine" else None))
        keyword = tokens.take()
        if keyword == "ra":
            version = tokens.number("the format's version", 1)
            if version > FORMAT_VERSION:
                tokens.fail(f"this is .ra version {version}, which needs a newer radbg")
        elif keyword == "producer":
            producer = tokens.name("the producer's name")
        elif keyword == "engine":
            engine = tokens.number("the engine's version", 1)
        elif keyword == "source":
            source = tokens.name("a file's name")
        elif keyword == "option":
            key = tokens.name("an option's name")
            options[key] = tokens.name("the option's value")
        tokens.finish()
    raise InputError("there is no function in it")


def parse_function(text: str) -> Function:
    """The first function of `.ra` text."""
    return next(iter(parse_ra(text).functions))


def _sections(lines: Iterable[Tokens]) -> Iterator[list[Tokens]]:
    """Lines in groups, each from one `target` or `function` line to the next."""
    section: list[Tokens] = []
    for tokens in lines:
        if section and (_starts(tokens, "target") or _starts(tokens, "function")):
            yield section
            section = []
        section.append(tokens)
    yield section


def _starts(tokens: Tokens, keyword: str) -> bool:
    return tokens.peek() == keyword and tokens.peek(1) != ":"


def _functions(lines: Iterable[Tokens], dialect: Dialect) -> Iterator[Function]:
    target = None
    found = False
    for header, *body in _sections(lines):
        if header.accept("target"):
            target = _target(header, body)
        elif target is None:
            header.expected("a target, such as `target plain`")
        else:
            header.require("function")
            found = True
            yield _function(header, body, target, dialect)
    if not found:
        raise InputError("there is no function in it")


def _target(header: Tokens, body: list[Tokens]) -> Target:
    name = header.name("a target's name")
    header.finish()
    for tokens in body:
        if tokens.peek() not in TARGET_KEYWORDS:
            tokens.expected(f"{', '.join(TARGET_KEYWORDS)} or function")
    try:
        return parse_target(name, body)
    except InputError as error:
        raise InputError(error.message, error.line or header.line) from None


def _function(header: Tokens, body: list[Tokens], target: Target, dialect: Dialect) -> Function:
    name = header.name("a function's name")
    header.finish()
    snapshots: list[Snapshot] = []
    notes, registers, excerpt = [], {}, []
    skipped: dict[str, str] = {}
    unchecked, first_line = None, 1
    parser = None
    for tokens in body:
        if _starts(tokens, "pass"):
            if parser:
                snapshots.append(parser.finish())
            tokens.take()
            parser = PassParser(tokens, target, snapshots, dialect)
        elif parser:
            parser.add(tokens)
        elif tokens.accept("note"):
            notes.append(tokens.name("a quoted text"))
        elif tokens.accept("unchecked"):
            unchecked = tokens.name("a quoted reason")
        elif tokens.accept("skipped"):
            skipped_pass = tokens.name("a pass's name")
            skipped[skipped_pass] = tokens.name("a quoted reason")
        elif tokens.accept("registers"):
            file = tokens.name("a file's name")
            registers[file] = tokens.number("the count of registers", 0, MAX_REGISTERS)
        elif tokens.accept("excerpt"):
            first_line = tokens.number("line", 1)
        elif tokens.accept("|"):
            excerpt.append(tokens.name("a quoted line"))
        else:
            parser = PassParser(Tokens("input", tokens.line), target, snapshots, dialect)
            parser.add(tokens)
        tokens.finish()
    if parser:
        snapshots.append(parser.finish())
    elif unchecked is None:
        header.fail(f"function {name!r} has no code")
    source = Excerpt(first_line, tuple(excerpt)) if excerpt else None
    return Function(
        name, target, tuple(snapshots), tuple(notes), unchecked, registers, source, passes_not_checked=skipped
    )
