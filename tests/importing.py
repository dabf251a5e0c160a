"""What the importers' tests share."""

import lzma
import re
from functools import cache

from ra_engine.validate.validator import validate_function


@cache
def log_text(folder, name):
    return re.sub(r"\x1b\[[\d;]*m", "", lzma.decompress((folder / f"{name}.log.xz").read_bytes()).decode())


def failures(function):
    return [failure for verdict in validate_function(function) for failure in verdict.failures]


def is_clean(function):
    return function.unchecked is None and not failures(function)
