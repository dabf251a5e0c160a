"""The GCC fixtures, whole or with one instruction edited."""

import re
from pathlib import Path

from ra_engine.importers.gcc import read_functions
from ra_engine.validate.validator import validate_function
from tests.importing import log_text

FIXTURES = Path(__file__).parents[3] / "fixtures" / "gcc"
IRA, LRA = -3, -2  # among a function's dumps, of which the last is `final`


def text_of(name):
    return log_text(FIXTURES, name)


def functions_in(text):
    return {function.name: function for function in read_functions(enumerate(text.split("\n"), 1))}


def dumps_of(name, function):
    dumps = re.split(r"(?m)^(?=;; Function )", text_of(name))
    return [dump for dump in dumps if f"({function}, funcdef_no" in dump.partition("\n")[0]]


def edited(name, function, old, new, dump=LRA):
    """That function alone, with each match of a pattern replaced in the listing of one dump."""
    dumps = dumps_of(name, function)
    remarks, title, code = dumps[dump].rpartition("Dataflow summary:")
    code, count = re.subn(old, new, code)
    assert count
    dumps[dump] = remarks + title + code
    return functions_in("".join(dumps))[function]


def kinds(function):
    return {str(failure.kind) for verdict in validate_function(function) for failure in verdict.failures}


def unchecked_uses(function):
    return sum(verdict.unchecked for verdict in validate_function(function))
