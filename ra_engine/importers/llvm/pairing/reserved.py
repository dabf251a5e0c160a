"""A reserved register may be read after a call whose mask does not preserve it.

    CALL @f, <regmask $r28 $r29>
    %5 = COPY $r1                   AVR's zero register

Lost to the call, it would leave %5 undefined, which agrees with anything. So the call counts as writing it.
"""

from msgspec import structs

from ra_engine.importers.llvm.storage import Storage
from ra_engine.ir.code import OPERATION, Instruction, Operand
from ra_engine.ir.target import Location

CallResults = dict[int, tuple[int, tuple[Operand, ...]]]  # by id, the place among its definitions, and these


def call_results(reference: dict[int, Instruction], storage: Storage) -> CallResults:
    calls = [
        instruction
        for instruction in reference.values()
        if instruction.clobbers and instruction.role is OPERATION
    ]
    if not calls:
        return {}
    read: set[Location] = set()
    written: set[Location] = set()
    is_after_call = False  # arguments are read before any
    for instruction in reference.values():
        is_after_call |= instruction is calls[0]
        if is_after_call and instruction.role is not OPERATION:
            read.update([use.location for use in instruction.uses if use.location])
        written.update([result.location for result in instruction.defs if result.location])
    reserved = sorted(set(storage.reserved_among(read, written)))
    return {
        call.id: (len(call.defs), results)
        for call in (calls if reserved else ())
        if (results := tuple(Operand(at.size, None, at) for at in reserved if _is_lost(at, call)))
    }


def _is_lost(register: Location, call: Instruction) -> bool:
    is_result = any(result.location and result.location.overlaps(register) for result in call.defs)
    return not is_result and any(map(register.overlaps, call.clobbers))


def with_call_results(code: dict[int, Instruction], results: CallResults) -> dict[int, Instruction]:
    calls = {
        number: structs.replace(call, defs=(*call.defs[:at], *added, *call.defs[at:]))
        for number, (at, added) in results.items()
        if (call := code.get(number))
    }
    return code | calls if calls else code
