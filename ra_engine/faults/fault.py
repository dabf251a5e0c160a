"""What a fault is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Piece = Callable[..., Any]


@dataclass(frozen=True)
class Fault:
    """A known bug. A pass that asks `Context.piece` for `piece` gets `replacement` instead."""

    name: str
    bug: str
    first_fails_in: str | None  # a pass; None where no single run fails
    piece: Piece
    replacement: Piece


def fault(piece: Piece, bug: str, fails_in: str | None) -> Callable[[Piece], Fault]:
    """Makes a fault of the replacement that it decorates, whose name it takes."""
    return lambda replacement: Fault(
        replacement.__name__.replace("_", "-"), bug, fails_in, piece, replacement
    )
