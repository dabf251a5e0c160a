"""What a fault is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Fault:
    """A known bug. A pass that asks `Context.piece` for `piece` gets `replacement` instead."""

    name: str
    bug: str
    first_fails_in: str | None  # a pass; None where no single run fails
    piece: Callable[..., Any]
    replacement: Callable[..., Any]


def fault(
    name: str, bug: str, first_fails_in: str | None, replaces: Callable[..., Any]
) -> Callable[[Callable[..., Any]], Fault]:
    """Makes a fault of the function that it decorates."""
    return partial(Fault, name, bug, first_fails_in, replaces)
