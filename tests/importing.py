"""What the importers' tests share."""

import lzma
import re
from functools import cache

from tests.validating import explained_verdicts


@cache
def log_text(folder, name):
    return re.sub(r"\x1b\[[\d;]*m", "", lzma.decompress((folder / f"{name}.log.xz").read_bytes()).decode())


def failures(function):
    return [failure for verdict in explained_verdicts(function) for failure in verdict.failures]


def is_clean(function):
    return function.unchecked is None and not failures(function)
