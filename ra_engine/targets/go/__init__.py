"""Go's machines as data: a table that tools/go_tables generates from the toolchains' own sources.

A log names neither its architecture nor its release. Each pair of the two is a *candidate*, a set of
candidates is a bit mask, and whatever a log shows rules some out.
"""

import gzip
from collections.abc import Callable
from functools import cache
from pathlib import Path

from msgspec import msgpack

from ra_engine.targets.go.storage import VARIADIC, Form, Registers, Table

TABLE = Path(__file__).with_name("table.msgpack.gz")


@cache
def table() -> Table:
    return msgpack.decode(gzip.decompress(TABLE.read_bytes()), type=Table)


@cache
def forms(opcode: str) -> list[tuple[int, Form]]:
    """Each with the candidates that have it."""
    stored = table().opcodes.get(opcode)
    found = msgpack.decode(stored, type=list[Form]) if stored else []
    return [(_having(form.architecture, form.releases), form) for form in found]


def candidates_where(holds: Callable[[Registers], object]) -> int:
    return sum(1 << number for number, machine in enumerate(table().machines) if holds(machine))


def members(candidates: int) -> list[Registers]:
    return [machine for number, machine in enumerate(table().machines) if candidates >> number & 1]


@cache
def _having(architecture: str, releases: tuple[str, ...]) -> int:
    return candidates_where(
        lambda machine: machine.architecture == architecture and machine.release in releases
    )


@cache
def all_candidates() -> int:
    return (1 << len(table().machines)) - 1


@cache
def with_release(release: str | None) -> int:
    return candidates_where(lambda machine: machine.release == release)


@cache
def since_release(release: str) -> int:
    return candidates_where(lambda machine: machine.release >= release)


@cache
def with_architecture(name: str | None) -> int:
    return candidates_where(lambda machine: machine.architecture == name)


@cache
def with_opcode(opcode: str, operands: int) -> int:
    return sum(candidates for candidates, form in forms(opcode) if form.operands in (operands, VARIADIC))


@cache
def with_trait(opcode: str, trait: str) -> int:
    return sum(candidates for candidates, form in forms(opcode) if trait in form.traits)


@cache
def fixed_inputs(opcode: str) -> list[tuple[int, dict[int, str]]]:
    """Candidates, each with the one register that it allows at some positions. Empty if none has any."""
    sets = table().sets
    found = [
        (candidates, {at: sets[allowed] for at, allowed in form.inputs if " " not in sets[allowed]})
        for candidates, form in forms(opcode)
    ]
    return found if any(fixed for _, fixed in found) else []


@cache
def with_output(opcode: str) -> int:
    return sum(candidates for candidates, form in forms(opcode) if form.outputs)


@cache
def with_register(name: str) -> int:
    return candidates_where(
        lambda machine: name in f"{machine.integers} {machine.floats} {machine.special}".split()
    )


@cache
def with_argument(register: str, index: int) -> int:
    """Those that pass that integer argument, or that float, in the register."""
    return candidates_where(
        lambda machine: (
            [register]
            in (
                machine.integer_arguments.split()[index : index + 1],
                machine.float_arguments.split()[index : index + 1],
            )
        )
    )
