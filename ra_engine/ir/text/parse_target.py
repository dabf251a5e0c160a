"""Targets and locations from `.ra` text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from msgspec import structs

from ra_engine.ir.errors import InputError
from ra_engine.ir.limits import MAX_ADDRESS, MAX_OPERAND_BYTES, MAX_REGISTERS
from ra_engine.ir.target import Convention, Location, RegisterClass, RegisterFile, Target
from ra_engine.ir.text.tokens import Tokens

TARGET_KEYWORDS = ("file", "class", "name", *Convention.__struct_fields__)
_LANES = re.compile(r"(\D+)(\d{1,12})\.(\D+)")
_SPAN = re.compile(r"([A-Za-z_]+)(\d+)-\1?(\d+)")
_NUMBERED = re.compile(r"(.*\D)(\d{1,12})")


def shipped_targets() -> list[str]:
    return sorted(
        path.name.removesuffix(".ra")
        for path in files("ra_engine.targets").iterdir()
        if path.name.endswith(".ra")
    )


@cache
def shipped_target(name: str) -> Target:
    if name not in shipped_targets():
        raise InputError(f"no target {name!r} is shipped; there are {', '.join(shipped_targets())}")
    text = files("ra_engine.targets").joinpath(f"{name}.ra").read_text(encoding="utf-8")
    lines = [Tokens(line, number) for number, line in enumerate(text.splitlines(), 1)]
    return parse_target(name, [line for line in lines if line.peek() in TARGET_KEYWORDS])


def parse_target(name: str, lines: Sequence[Tokens]) -> Target:
    """Every file is also a class of its own name, unless a class is declared under that name.

    Lines that give a convention and nothing else change that of the shipped target.
    """
    if all(tokens.peek() in Convention.__struct_fields__ for tokens in lines):
        return with_convention(shipped_target(name), lines)
    register_files: dict[str, RegisterFile] = {}
    classes: dict[str, RegisterClass] = {}
    names: dict[str, Location] = {}
    target = Target(name, register_files, classes, names)
    conventions = [tokens for tokens in lines if tokens.peek() in Convention.__struct_fields__]
    for tokens in (tokens for tokens in lines if tokens not in conventions):
        keyword = tokens.take()
        if keyword == "file":
            file = _file(tokens, target)
            register_files[file.name] = file
            classes.setdefault(
                file.name, RegisterClass(file.name, file.name, file.size, file.size, file.physical)
            )
        elif keyword == "class":
            cls = _class(tokens, target)
            classes[cls.name] = cls
        else:
            alias = tokens.name("a register's name")
            names[alias] = parse_location(tokens, target)
        tokens.finish()
    return with_convention(target, conventions)


def with_convention(target: Target, lines: Iterable[Tokens]) -> Target:
    lists: dict[str, tuple[Location, ...]] = {}
    for tokens in lines:
        keyword = tokens.take()
        lists[keyword] = lists.get(keyword, ()) + (parse_locations(tokens, target) if tokens.peek() else ())
        tokens.finish()
    return replace(target, convention=structs.replace(target.convention, **lists)) if lists else target


def _file(tokens: Tokens, target: Target) -> RegisterFile:
    name = _prefix(tokens)
    count = None if tokens.accept("memory") else tokens.number("the count of registers", 1, MAX_REGISTERS)
    options: dict[str, Any] = {}
    while tokens.peek():
        if tokens.accept("size"):
            options["size"] = tokens.number("size", 1, MAX_OPERAND_BYTES)
        elif count and tokens.accept("allocatable"):
            options["allocatable"] = tokens.number("allocatable", 0, count)
        elif tokens.accept("physical"):
            options["physical"] = True
        elif tokens.accept("halves"):
            options["halves"] = _prefix(tokens)
        elif not count and tokens.accept("lanes"):
            options["lanes"] = tokens.number("lanes", 1, 1024)
            tokens.require("holder")
            options["holder"] = _known_file(tokens, target).name
        else:
            tokens.expected("size, allocatable, physical, halves or lanes")
    file = RegisterFile(name, count, **options)
    if file.halves and file.size % 2:
        tokens.fail("registers of an odd size have no halves")
    return file


def _prefix(tokens: Tokens) -> str:
    name = tokens.name("a file's name")
    if not re.fullmatch("[A-Za-z_]+", name):
        tokens.fail(f"a file's name is made of letters, as numbers follow it: {name!r}")
    return name


def _known_file(tokens: Tokens, target: Target) -> RegisterFile:
    if tokens.peek() not in target.files:
        tokens.expected(f"a file declared above ({', '.join(target.files)})")
    return target.files[tokens.take()]


def _class(tokens: Tokens, target: Target) -> RegisterClass:
    name = tokens.name("a class's name")
    tokens.require("file")
    file = _known_file(tokens, target)
    options: dict[str, Any] = {"size": file.size, "physical": file.physical}
    while tokens.peek():
        if tokens.peek() in ("size", "align"):
            option = tokens.take()
            options[option] = tokens.number(option, 1, MAX_OPERAND_BYTES)
        elif tokens.peek() in ("physical", "logical"):
            options["physical"] = tokens.take() == "physical"
        elif tokens.accept("allowed"):
            options["allowed"] = _register_numbers(tokens)
        elif tokens.accept("members"):
            options["members"] = () if tokens.accept("-") else parse_locations(tokens, target)
        elif tokens.accept("advisory"):
            options["binding"] = False
        elif tokens.accept("spill"):
            options["spill"] = tokens.name("a class of spill slots")
            if options["spill"] not in target.classes:
                tokens.fail(f"no class {options['spill']!r} is declared above")
        else:
            tokens.expected("size, align, physical, logical, allowed, members, advisory or spill")
    options.setdefault("align", min(options["size"], file.size))
    return RegisterClass(name, file.name, **options)


def _register_numbers(tokens: Tokens) -> tuple[int, ...]:
    numbers: set[int] = set()
    while not numbers or tokens.accept(","):
        first = tokens.number("a register number", 0, MAX_REGISTERS)
        last = tokens.number("a range's end", first, MAX_REGISTERS) if tokens.accept("-") else first
        numbers.update(range(first, last + 1))
    return tuple(sorted(numbers))


def parse_locations(tokens: Tokens, target: Target) -> tuple[Location, ...]:
    locations = [parse_location(tokens, target)]
    while tokens.accept(","):
        locations.append(parse_location(tokens, target))
    return tuple(locations)


def parse_location(tokens: Tokens, target: Target) -> Location:
    """A location may lie past its file's end: that is for the validator to report."""
    name = tokens.name("a register or slot")
    if name in target.names:
        return target.names[name]
    numbered = _NUMBERED.fullmatch(name)
    prefix = numbered[1] if numbered else name
    lanes = _LANES.fullmatch(prefix)
    if lanes and lanes[3] in target.files and target.files[lanes[3]].holder == lanes[1]:
        prefix = lanes[3]
    file = target.files.get(prefix) or next((f for f in target.files.values() if f.halves == prefix), None)
    if file is None:
        message = (
            f"{name!r} is no register or slot of target {target.name} (files: {', '.join(target.files)})"
        )
        if span := _SPAN.fullmatch(name):
            message += f"; a range is written {span[1]}[{span[2]}-{span[3]}]"
        tokens.fail(message)
    stride = file.size if prefix == file.name else file.size // 2
    if numbered:
        location = Location(file.name, int(numbered[2]) * stride, stride)
        if tokens.accept("["):
            location = location.part(*parse_byte_range(tokens))
    else:
        tokens.require("[")
        first = tokens.number("a register number")
        last = tokens.number("a range's end", first) if tokens.accept("-") else first
        tokens.require("]")
        location = Location(file.name, first * stride, (last - first + 1) * stride)
    if lanes:
        location = location.part(int(lanes[2]) * file.lanes * file.size, location.size)
    if location.end > MAX_ADDRESS:
        tokens.fail(f"{name} lies past the limit of {MAX_ADDRESS} bytes in a file")
    return location


def parse_byte_range(tokens: Tokens) -> tuple[int, int]:
    """The offset and size that `[start:end]` stands for, from after its bracket."""
    start = tokens.number("a byte offset", 0, MAX_OPERAND_BYTES)
    tokens.require(":")
    end = tokens.number("a byte range's end", start + 1, 2 * MAX_OPERAND_BYTES)
    tokens.require("]")
    return start, end - start


def location_from_text(text: str, target: Target) -> Location:
    """A location as a user types it: by the compiler's name for it, or by number."""
    if text in target.names:
        return target.names[text]
    tokens = Tokens(text, 0)
    location = parse_location(tokens, target)
    tokens.finish()
    return location
