"""Places and values as the program's author knows them, where the compiler was given -g."""

from collections.abc import Iterator
from pathlib import PurePath

from ra_engine.explain.records import Explanation
from ra_engine.ir.source import SourceLine, SourceMap
from ra_engine.ir.text.write import value_text
from ra_engine.validate.failures import Site


def callers(line: SourceLine) -> Iterator[SourceLine]:
    """The calls that its code was inlined through, the innermost first."""
    while line.inlined_at:
        yield (line := line.inlined_at)


def short_line_text(line: SourceLine) -> str:
    """A log may give a line without its file."""
    return f"{PurePath(line.file).name}:{line.line}" if line.file else f"line {line.line}"


def line_text(line: SourceLine, home: SourceLine | None = None) -> str:
    """`f.c:3`, or `line 3` within the file of `home`. Inlined code names the outermost call too."""
    text = f"line {line.line}" if home and home.file == line.file else short_line_text(line)
    *_, caller = line, *callers(line)
    is_told = caller is line or (home is not None and home.inlined_at == line.inlined_at)
    return text if is_told else f"{text}, inlined at {line_text(caller, line)}"


def line_json(line: SourceLine | None) -> dict[str, object] | None:
    return {"file": line.file, "line": line.line} if line else None


def line_at(site: Site | None, source: SourceMap) -> SourceLine | None:
    return source.lines.get(site.instruction) if site else None


def variable_of(name: str, source: SourceMap) -> str | None:
    return next(iter(source.variables.get(name, ())), None)


def expected_variable(failure: Explanation, source: SourceMap) -> str | None:
    value = failure.expected and failure.expected.value
    return variable_of(value.name, source) if value else None


def failure_in_source(failure: Explanation, source: SourceMap) -> str | None:
    """One sentence, or None where the log tells nothing of the source."""
    line, cause = line_at(failure.site, source), line_at(failure.cause, source)
    parts = [f"it fails at {line_text(line)}"] if line else []
    if cause and cause != line:
        parts.append(f"the cause is at {line_text(cause, line)}")
    operands = (failure.expected, failure.actual and failure.actual.name)
    for name in dict.fromkeys(operand.value.name for operand in operands if operand and operand.value):
        if variable := variable_of(name, source):
            parts.append(f"{value_text(name)} is the variable {variable}")
    return f"In the source, {'; '.join(parts)}." if parts else None
