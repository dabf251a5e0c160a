"""Changes that move no value wrongly, and yet leave an instruction that later passes would misread.

The flow of values cannot show them, so each gives the reason why its instruction is unchecked.
"""

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.operands import Operands, RegisterOperand
from ra_engine.importers.llvm.storage import Storage


def changed_move(earlier: Form, form: Form, storage: Storage) -> str | None:
    """`earlier` is the same move in the listing before."""
    old, new = earlier.move_operands, form.move_operands
    if old is None or new is None or earlier.opcode != form.opcode or len(old.explicit) != len(new.explicit):
        return None
    for was, now in zip(old.explicit, new.explicit, strict=True):
        if was is now or isinstance(was, str) or isinstance(now, str):
            continue
        if now.name[0] == "$" and not _is_as_wide(was, now, storage):
            return f"{now.name} is not as wide as the {was.name} whose place it takes"
    if old.ambient_uses and not set(old.ambient_uses) <= set(new.ambient_uses):
        return f"this {form.opcode} has lost an implicit operand"
    return None


def _is_as_wide(was: RegisterOperand, now: RegisterOperand, storage: Storage) -> bool:
    """A scalar may lie in a wider register, if that is a member of its class."""
    if sum([piece.size for piece in was.pieces]) == sum([piece.size for piece in now.pieces]):
        return True
    cls = storage.machine.register_class(was.cls or "")
    return cls is not None and storage.is_like_a_member(now.name[1:], cls)


def virtual_register_in(found: Operands | None) -> str | None:
    """Among operands that are not read or written. The validator finds any other that has no register."""
    for token in (*found.explicit, *found.implicit) if found else ():
        if (
            not isinstance(token, str)
            and token.name[0] == "%"
            and (token.implicit or token.pieces[0].undefined)
        ):
            return f"{token.name} still has no register"
    return None
