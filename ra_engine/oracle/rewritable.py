"""Generated code for the rewriting passes: address arithmetic, variables, and parts of mutable values."""

from ra_engine.ir.code import Operand, Role, Value
from ra_engine.ir.constructs import Construct
from ra_engine.oracle.draft import Draft, whole
from ra_engine.oracle.statements import Statement

POINTER_SIZE = 8
MOST_VARIABLES = 6  # in scope at once


def _temporary(draft: Draft, size: int) -> Operand:
    return whole(draft.value(draft.seats[0].cls, size))


def _number(draft: Draft, size: int, depth: int) -> Operand:
    """A value, or a little tree of arithmetic of which some fits an addressing mode and some does not."""
    random = draft.random
    if depth == 0 or draft.chance(0.2):
        return whole(draft.value_of(draft.seats[0].cls, size))
    result = _temporary(draft, size)
    opcode = random.choice(("add", "add", "bias", "bias", "shl", "shl", "zext", "zext", "copy", "remat"))
    small = Operand(size, constant=random.choice((4, 16, -8, 1000, 100_000, 1 << 20)))
    if opcode == "remat":
        draft.add(opcode, [result], [small], Role.REMAT)
    elif opcode == "copy":
        draft.add(opcode, [result], [_number(draft, size, depth - 1)], Role.COPY)
    elif opcode == "zext" and size == POINTER_SIZE:
        draft.add(opcode, [result], [_number(draft, size // 2, depth - 1)])
    elif opcode == "shl":
        draft.add(
            opcode, [result], [_number(draft, size, depth - 1), Operand(4, constant=random.randrange(9))]
        )
    else:
        terms = [
            _number(draft, size, depth - 1),
            _number(draft, size, depth - 1) if opcode == "add" else small,
        ]
        random.shuffle(terms)
        draft.add("add", [result], terms)
    return result


def _access(draft: Draft, address: Operand) -> None:
    cls = draft.seats[0].cls
    index = draft.seat_for(cls, cls.size)
    if index is not None and draft.chance(0.6):
        draft.add(Construct.LOAD.value, [whole(draft.take_seat(index, [address]))], [address])
    else:
        draft.add(Construct.STORE.value, uses=[address, whole(draft.value_of(cls, cls.size))], effect=True)


def access(draft: Draft) -> None:
    """Now and then a mutable value changes between the arithmetic and the access."""
    size = POINTER_SIZE if draft.chance(0.8) else POINTER_SIZE // 2
    address = _number(draft, size, 3)
    for index in draft.writable:
        if draft.seats[index].mutable and draft.chance(0.3):
            draft.add("input", [whole(draft.take_seat(index))], effect=True)
    _access(draft, address)


def pointer(draft: Draft) -> None:
    """Arithmetic whose result is seated, so that accesses in other blocks may fold it."""
    index = draft.seat_for(draft.seats[0].cls, POINTER_SIZE)
    if index is not None:
        uses = [_number(draft, POINTER_SIZE, 0), _number(draft, POINTER_SIZE, 1)]
        draft.add(Construct.ADD.value, [whole(draft.take_seat(index, uses))], uses)


def _assign(draft: Draft, variable: Value) -> None:
    is_constant = draft.chance(0.2)
    size = variable.size
    source = draft.constant(size) if is_constant else whole(draft.value_of(draft.seats[0].cls, size))
    draft.add(Construct.ASSIGN.value, uses=[whole(variable), source], effect=True)


def _declare(draft: Draft) -> Value:
    cls = draft.seats[0].cls
    variable = draft.value(cls, cls.size * draft.random.randint(1, 2))
    draft.add(Construct.DECLARE.value, [whole(variable)])
    _assign(draft, variable)
    draft.variables.append((draft.depth, variable))
    return variable


def variable(draft: Draft) -> None:
    if not draft.variables or (len(draft.variables) < MOST_VARIABLES and draft.chance(0.25)):
        _declare(draft)
    _, chosen = draft.random.choice(draft.variables[-3:])
    action = draft.random.random()
    if action < 0.25:
        _assign(draft, chosen)
    elif action < 0.4:
        address = _temporary(draft, POINTER_SIZE)
        draft.add(Construct.ADDRESS_OF.value, [address], [whole(chosen)])
        _access(draft, address)
    elif (index := draft.seat_for(draft.seats[0].cls, chosen.size)) is not None:
        draft.add(Construct.READ.value, [whole(draft.take_seat(index))], [whole(chosen)])
    if draft.variables[-1][0] == draft.depth and draft.chance(0.2):
        _end_scope(draft)


def _end_scope(draft: Draft) -> None:
    draft.add(Construct.END_SCOPE.value, uses=[whole(draft.variables.pop()[1])], effect=True)


def end_scopes(draft: Draft) -> None:
    """Of the variables that were declared in the innermost body."""
    while draft.variables and draft.variables[-1][0] == draft.depth:
        _end_scope(draft)


def element(draft: Draft) -> None:
    """Defines one element of a mutable tuple."""
    index = draft.any_seat()
    seat, source = draft.seats[index], draft.any_value()
    if seat.mutable and seat.size > seat.cls.size and source:
        offset = draft.random.randrange(0, seat.size, seat.cls.size)
        draft.add("op", [Operand(seat.cls.size, draft.take_seat(index), offset=offset)], [whole(source)])


WEIGHTS: dict[Statement, float] = {access: 4, pointer: 2, variable: 9, element: 15}
