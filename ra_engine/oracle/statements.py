"""The straight-line code of generated programs: each function adds one kind of instruction."""

from collections.abc import Callable

from msgspec import structs

from ra_engine.ir.code import Operand, Role, Value
from ra_engine.ir.target import Location
from ra_engine.oracle.builder import Builder, whole

MOST_BYTES_READ = 24  # by one operation, so that every shipped target has room for it
SPECIAL_REGISTERS = ("scc", "m0", "vcc")  # never allocated, but some operands are fixed to them

Statement = Callable[[Builder], None]


def _inputs(builder: Builder, most: int, room: int = MOST_BYTES_READ) -> list[Operand]:
    uses = []
    for _ in range(builder.random.randint(1, most)):
        value = builder.any_value()
        if value is None or value.size > room:
            continue
        room -= value.size
        element = builder.target.classes[value.cls].size
        if value.size > element and builder.chance(0.2):
            uses.append(Operand(element, value, offset=builder.random.randrange(0, value.size, element)))
        else:
            uses.append(whole(value))
    return uses


def operation(builder: Builder) -> None:
    uses = _inputs(builder, 3)
    if builder.chance(0.15):
        uses.append(builder.constant(4) if builder.chance(0.8) else Operand(4, undefined=True))
    builder.add("op", [whole(builder.define(builder.any_local(), uses))], uses)


def two_results(builder: Builder) -> None:
    uses = _inputs(builder, 2)
    indexes = sorted({builder.any_local(), builder.any_local()})
    builder.add("op2", [whole(builder.define(index, uses)) for index in indexes], uses)


def emit(builder: Builder) -> None:
    if value := builder.random.choice(builder.current):
        builder.emit(value)


def constant(builder: Builder) -> None:
    value = builder.define(builder.any_local())
    builder.add("remat", [whole(value)], [builder.constant(value.size)], Role.REMAT)


def copy(builder: Builder) -> None:
    index = builder.any_local()
    source = whole(builder.value_of(builder.locals[index].cls, builder.locals[index].size))
    builder.add("copy", [whole(builder.define(index, [source]))], [source], Role.COPY)


def swap_locals(builder: Builder) -> None:
    """Adds no code, but makes the phis that follow swap their values or share a source."""
    one = builder.any_local()
    local = builder.locals[one]
    other = builder.local_for(local.cls, local.size, local.may_be_undefined)
    if other is not None and builder.locals[other] == local and not local.mutable:
        current = builder.current
        current[one], current[other] = current[other], current[one if builder.chance(0.8) else other]


def collect(builder: Builder) -> None:
    index = builder.any_local()
    local = builder.locals[index]
    if local.size <= local.cls.size:
        return
    parts = []
    for _ in range(local.size // local.cls.size):
        if local.may_be_undefined and builder.chance(0.3):
            parts.append(Operand(local.cls.size, undefined=True))
        elif builder.chance(0.15):
            parts.append(builder.constant(local.cls.size))
        else:
            parts.append(whole(builder.value_of(local.cls, local.cls.size)))
    builder.add("collect", [whole(builder.define(index, parts))], parts, Role.COLLECT)


def split(builder: Builder) -> None:
    source = builder.any_value()
    if source is None or source.size <= (cls := builder.target.classes[source.cls]).size:
        return
    parts, taken = [], set()
    for _ in range(source.size // cls.size):
        index = builder.local_for(cls, cls.size)
        if index is None or index in taken:
            parts.append(builder.value(cls, cls.size))
        else:
            taken.add(index)
            parts.append(builder.define(index))
    builder.add("split", map(whole, parts), [whole(source)], Role.SPLIT)


def tied(builder: Builder) -> None:
    index = builder.any_local()
    accumulator = builder.value_of(builder.locals[index].cls, builder.locals[index].size)
    uses = [*_inputs(builder, 2, MOST_BYTES_READ - accumulator.size), whole(accumulator, tied=0)]
    builder.add("accumulate", [whole(builder.define(index, uses))], uses)


def early_or_late(builder: Builder) -> None:
    index = builder.any_local()
    if builder.locals[index].mutable:
        return
    uses = _inputs(builder, 2, MOST_BYTES_READ - builder.locals[index].size)
    early = builder.chance(0.7)
    if uses and not early:
        uses[0] = structs.replace(uses[0], late=True)
    builder.add("op", [whole(builder.define(index, uses), early=early)], uses)


def _in_register(builder: Builder, value: Value, start: int) -> Operand:
    return whole(value, fixed=Location(builder.target.classes[value.cls].file, start, value.size))


def fixed(builder: Builder) -> None:
    """One operand in the first registers of its file, like a shift's count or a product."""
    index, source = builder.any_local(), builder.any_value()
    if source and builder.chance(0.5):
        uses = [_in_register(builder, source, 0)]
        builder.add("op", [whole(builder.define(index, uses))], uses)
    else:
        uses = _inputs(builder, 2)
        builder.add("op", [_in_register(builder, builder.define(index, uses), 0)], uses)


def special_register(builder: Builder) -> None:
    register = builder.target.names.get(builder.random.choice(SPECIAL_REGISTERS))
    if register is None:
        return
    cls = builder.target.classes[register.file]
    index = builder.local_for(cls, register.size)
    if index is not None and builder.chance(0.5):
        uses = _inputs(builder, 2)
        builder.add("compare", [whole(builder.define(index, uses), fixed=register)], uses)
    else:
        uses = [whole(builder.value_of(cls, register.size), fixed=register)]
        builder.add("select", [whole(builder.define(builder.any_local(), uses))], uses)


def execution_mask(builder: Builder) -> None:
    """A register that is read and written under its own name."""
    if register := builder.target.names.get("exec"):
        mask, uses = Operand(register.size, location=register), _inputs(builder, 1)
        builder.add("mask", [whole(builder.define(builder.any_local(), uses)), mask], [*uses, mask])


def call(builder: Builder) -> None:
    cls = builder.locals[0].cls
    arguments = [builder.value_of(cls, cls.size) for _ in range(builder.random.randint(0, 3))]
    uses = [_in_register(builder, value, number * cls.size) for number, value in enumerate(arguments)]
    index = builder.local_for(cls, cls.size)
    results = [] if index is None else [_in_register(builder, builder.define(index, uses), 0)]
    files = sorted({local.cls.file for local in builder.locals})
    lost = tuple(builder.target.register(file, 0, builder.random.randint(1, 4)) for file in files)
    # Linear registers, such as the holders of spill lanes, outlive calls.
    holders = {file.holder for file in builder.target.files.values()}
    lost = tuple(location.part(0, cls.size) if location.file in holders else location for location in lost)
    builder.add("call", results, uses, clobbers=lost, effect=True)


def arguments(builder: Builder) -> None:
    """The first two locals arrive in the first two registers."""
    size = builder.locals[0].size
    builder.add("input", [_in_register(builder, builder.define(n), n * size) for n in range(2)], effect=True)
    define_mutable_values(builder, may_be_undefined=False)


def define_mutable_values(builder: Builder, may_be_undefined: bool) -> None:
    for index, local in enumerate(builder.locals):
        if local.mutable and local.may_be_undefined == may_be_undefined:
            builder.add("input", [whole(builder.define(index))], effect=True)


WEIGHTS: dict[Statement, float] = {
    operation: 30,
    two_results: 3,
    emit: 6,
    constant: 5,
    copy: 5,
    swap_locals: 8,
    collect: 14,
    split: 12,
    tied: 5,
    early_or_late: 4,
    fixed: 3,
    special_register: 3,
    execution_mask: 1,
    call: 2,
}
