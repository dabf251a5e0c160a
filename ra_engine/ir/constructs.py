"""The operations whose meaning is known, so that passes may rewrite them (docs/internals/rewriting.md)."""

from enum import StrEnum

from ra_engine.ir.code import Instruction, Role

ADDRESS_CLASS = "address"  # a target with this class has indexed loads and stores, which read it


class Construct(StrEnum):
    ADD = "add"
    SHL = "shl"
    ZEXT = "zext"
    LOAD = "load"
    STORE = "store"
    LOAD_INDEXED = "load-indexed"
    STORE_INDEXED = "store-indexed"
    DECLARE = "declare"
    ASSIGN = "assign"
    READ = "read"
    ADDRESS_OF = "address-of"
    END_SCOPE = "end-scope"
    FRAME_LOAD = "frame-load"
    FRAME_STORE = "frame-store"
    FRAME_ADDRESS = "frame-address"


_BY_DEFS_AND_USES = {
    (0, 1): (Construct.END_SCOPE,),
    (0, 2): (Construct.STORE, Construct.ASSIGN, Construct.FRAME_STORE),
    (0, 5): (Construct.STORE_INDEXED,),
    (1, 0): (Construct.DECLARE,),
    (1, 1): (Construct.ZEXT, Construct.LOAD, Construct.READ, Construct.ADDRESS_OF, Construct.FRAME_LOAD),
    (1, 2): (Construct.ADD, Construct.SHL, Construct.FRAME_ADDRESS),
    (1, 4): (Construct.LOAD_INDEXED,),
}
_FORMS = {form.value: (form, counts) for counts, forms in _BY_DEFS_AND_USES.items() for form in forms}
VARIABLE_USES = frozenset({Construct.ASSIGN, Construct.READ, Construct.ADDRESS_OF, Construct.END_SCOPE})


def construct_of(instruction: Instruction) -> Construct | None:
    """None for every other operation, also for a compiler's own that merely has such an opcode."""
    if instruction.opcode not in _FORMS or instruction.role is not Role.OPERATION:
        return None
    construct, counts = _FORMS[instruction.opcode]
    if counts != (len(instruction.defs), len(instruction.uses)) or instruction.branch:
        return None
    if instruction.attributes and construct is not Construct.FRAME_ADDRESS:
        return None
    if construct is Construct.DECLARE and instruction.defs[0].value is None:
        return None
    return None if construct in VARIABLE_USES and instruction.uses[0].value is None else construct
