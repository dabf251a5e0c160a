"""What an instruction computes, as a number that depends on no value's name and on no register.

An operation's fingerprint hashes its opcode with those of its sources. Moves are looked through, so spill
code changes nothing. An instruction of the reference keeps the fingerprint that it has there, whatever
the allocator did to it.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from ra_engine.ir.code import Instruction, Operand, Role, transfers
from ra_engine.ir.run import Snapshot


class Fingerprint(NamedTuple):
    deep: int  # of all that it is computed from
    shallow: int  # of its sources' opcodes only, so that a change far upstream does not reach it
    opcode: str  # for a move or phi, the role


def fingerprints(snapshot: Snapshot, reference: Snapshot) -> dict[int, Fingerprint]:
    """By instruction id."""
    return _fingerprints(snapshot, {} if reference is snapshot else _fingerprints(reference, {}))


def _fingerprints(snapshot: Snapshot, known: Mapping[int, Fingerprint]) -> dict[int, Fingerprint]:
    found = {}
    held: dict[Hashable, tuple[int, str]] = {}  # going by listing order, which is near enough

    def content(use: Operand) -> tuple[int, str]:
        return held.get(_storage(use), (0, "")) if use.constant is None else (hash(use.constant), "constant")

    for instruction in snapshot.instructions():
        sources = sorted(content(use) for use in instruction.uses if not use.address)
        if instruction.role is Role.PHI:
            sources = sorted(set(sources) - {(0, "")})  # what comes round a loop is not known yet
        own = found[instruction.id] = known.get(instruction.id) or _fingerprint(instruction, sources)
        if instruction.is_move:
            held.update(
                {
                    _storage(transfer.definition): content(transfer.source)
                    for transfer in transfers(instruction)
                }
            )
        elif instruction.role is Role.PHI and len(sources) == 1:
            held[_storage(instruction.defs[0])] = sources[0]
        else:
            for index, definition in enumerate(instruction.defs):
                held[_storage(definition)] = own.deep + index, own.opcode
    return found


def _storage(operand: Operand) -> Hashable:
    return operand.value.name if operand.value else operand.location


def _fingerprint(instruction: Instruction, sources: list[tuple[int, str]]) -> Fingerprint:
    opcode = instruction.opcode if instruction.role is Role.OPERATION else instruction.role.value
    own = opcode, instruction.attributes, *(use.offset for use in instruction.uses if use.offset)
    constants = (use.constant for use in instruction.uses if use.constant is not None)
    shallow = hash((own, *constants, *sorted(opcode for _, opcode in sources)))
    return Fingerprint(hash((own, *sources)), shallow, opcode)
