"""What the tests of Mesa's three importers share."""

from pathlib import Path

from ra_engine.importers.registry import IMPORTERS
from ra_engine.sources import decided
from ra_engine.validate.rules.gaps import first_gap
from ra_engine.validate.validator import validate_function
from tests.importing import log_text


def fixture(compiler, name):
    folder = Path(__file__).parent / "fixtures" / compiler
    return log_text(folder, min(folder.glob(f"{name}*.log.xz")).name.removesuffix(".log.xz"))


def functions_in(compiler, text):
    return list(map(decided, IMPORTERS[compiler].read_functions(enumerate(text.splitlines(), 1))))


def outcome(compiler, text):
    """The kind of the first failure, or else `unchecked` or `clean`."""
    is_proven = True
    for function in functions_in(compiler, text):
        verdicts = validate_function(function)
        for verdict in verdicts:
            if verdict.failures:
                return str(verdict.failures[0].kind)
        is_proven &= not function.unchecked and not first_gap(verdicts)
    return "clean" if is_proven else "unchecked"


def edited(text, after, old, new):
    """Replace the first `old` that follows the last `after`."""
    start = text.index(old, text.rindex(after))
    return text[:start] + new + text[start + len(old) :]
