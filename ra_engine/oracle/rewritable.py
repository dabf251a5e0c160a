"""Generated code for the rewriting passes: address arithmetic, variables, and parts of mutable values."""

from ra_engine.ir.code import Operand, Role, Value
from ra_engine.ir.constructs import Construct
from ra_engine.oracle.builder import Builder, whole
from ra_engine.oracle.statements import Statement

POINTER_SIZE = 8
MOST_VARIABLES = 6  # in scope at once


def _temporary(builder: Builder, size: int) -> Operand:
    return whole(builder.value(builder.locals[0].cls, size))


def _number(builder: Builder, size: int, depth: int) -> Operand:
    """A value, or a little tree of arithmetic of which some fits an addressing mode and some does not."""
    random = builder.random
    if depth == 0 or builder.chance(0.2):
        return whole(builder.value_of(builder.locals[0].cls, size))
    result = _temporary(builder, size)
    opcode = random.choice(("add", "add", "bias", "bias", "shl", "shl", "zext", "zext", "copy", "remat"))
    small = Operand(size, constant=random.choice((4, 16, -8, 1000, 100_000, 1 << 20)))
    if opcode == "remat":
        builder.add(opcode, [result], [small], Role.REMAT)
    elif opcode == "copy":
        builder.add(opcode, [result], [_number(builder, size, depth - 1)], Role.COPY)
    elif opcode == "zext" and size == POINTER_SIZE:
        builder.add(opcode, [result], [_number(builder, size // 2, depth - 1)])
    elif opcode == "shl":
        builder.add(
            opcode, [result], [_number(builder, size, depth - 1), Operand(4, constant=random.randrange(9))]
        )
    else:
        terms = [
            _number(builder, size, depth - 1),
            _number(builder, size, depth - 1) if opcode == "add" else small,
        ]
        random.shuffle(terms)
        builder.add("add", [result], terms)
    return result


def _access(builder: Builder, address: Operand) -> None:
    cls = builder.locals[0].cls
    index = builder.local_for(cls, cls.size)
    if index is not None and builder.chance(0.6):
        builder.add(Construct.LOAD.value, [whole(builder.define(index, [address]))], [address])
    else:
        builder.add(
            Construct.STORE.value, uses=[address, whole(builder.value_of(cls, cls.size))], effect=True
        )


def access(builder: Builder) -> None:
    """Now and then a mutable value changes between the arithmetic and the access."""
    size = POINTER_SIZE if builder.chance(0.8) else POINTER_SIZE // 2
    address = _number(builder, size, 3)
    for index in builder.writable:
        if builder.locals[index].mutable and builder.chance(0.3):
            builder.add("input", [whole(builder.define(index))], effect=True)
    _access(builder, address)


def pointer(builder: Builder) -> None:
    """Arithmetic whose result goes into a local, so that accesses in other blocks may fold it."""
    index = builder.local_for(builder.locals[0].cls, POINTER_SIZE)
    if index is not None:
        uses = [_number(builder, POINTER_SIZE, 0), _number(builder, POINTER_SIZE, 1)]
        builder.add(Construct.ADD.value, [whole(builder.define(index, uses))], uses)


def _assign(builder: Builder, variable: Value) -> None:
    is_constant = builder.chance(0.2)
    size = variable.size
    source = builder.constant(size) if is_constant else whole(builder.value_of(builder.locals[0].cls, size))
    builder.add(Construct.ASSIGN.value, uses=[whole(variable), source], effect=True)


def _declare(builder: Builder) -> Value:
    cls = builder.locals[0].cls
    variable = builder.value(cls, cls.size * builder.random.randint(1, 2))
    builder.add(Construct.DECLARE.value, [whole(variable)])
    _assign(builder, variable)
    builder.variables.append((builder.depth, variable))
    return variable


def variable(builder: Builder) -> None:
    if not builder.variables or (len(builder.variables) < MOST_VARIABLES and builder.chance(0.25)):
        _declare(builder)
    _, chosen = builder.random.choice(builder.variables[-3:])
    action = builder.random.random()
    if action < 0.25:
        _assign(builder, chosen)
    elif action < 0.4:
        address = _temporary(builder, POINTER_SIZE)
        builder.add(Construct.ADDRESS_OF.value, [address], [whole(chosen)])
        _access(builder, address)
    elif (index := builder.local_for(builder.locals[0].cls, chosen.size)) is not None:
        builder.add(Construct.READ.value, [whole(builder.define(index))], [whole(chosen)])
    if builder.variables[-1][0] == builder.depth and builder.chance(0.2):
        _end_scope(builder)


def _end_scope(builder: Builder) -> None:
    builder.add(Construct.END_SCOPE.value, uses=[whole(builder.variables.pop()[1])], effect=True)


def end_scopes(builder: Builder) -> None:
    """Of the variables that were declared in the innermost body."""
    while builder.variables and builder.variables[-1][0] == builder.depth:
        _end_scope(builder)


def element(builder: Builder) -> None:
    """Defines one element of a mutable tuple."""
    index = builder.any_local()
    local, source = builder.locals[index], builder.any_value()
    if local.mutable and local.size > local.cls.size and source:
        offset = builder.random.randrange(0, local.size, local.cls.size)
        builder.add("op", [Operand(local.cls.size, builder.define(index), offset=offset)], [whole(source)])


WEIGHTS: dict[Statement, float] = {access: 4, pointer: 2, variable: 9, element: 15}
