"""The straight-line code of generated programs: each function adds one kind of instruction."""

from collections.abc import Callable

from msgspec import structs

from ra_engine.ir.code import Operand, Role, Value
from ra_engine.ir.target import Location
from ra_engine.oracle.draft import Draft, whole

MOST_BYTES_READ = 24  # by one operation, so that every shipped target has room for it
SPECIAL_REGISTERS = ("scc", "m0", "vcc")  # never allocated, but some operands are fixed to them

Statement = Callable[[Draft], None]


def _inputs(draft: Draft, most: int, room: int = MOST_BYTES_READ) -> list[Operand]:
    uses = []
    for _ in range(draft.random.randint(1, most)):
        value = draft.any_value()
        if value is None or value.size > room:
            continue
        room -= value.size
        element = draft.target.classes[value.cls].size
        if value.size > element and draft.chance(0.2):
            uses.append(Operand(element, value, offset=draft.random.randrange(0, value.size, element)))
        else:
            uses.append(whole(value))
    return uses


def operation(draft: Draft) -> None:
    uses = _inputs(draft, 3)
    if draft.chance(0.15):
        uses.append(draft.constant(4) if draft.chance(0.8) else Operand(4, undefined=True))
    draft.add("op", [whole(draft.take_seat(draft.any_seat(), uses))], uses)


def two_results(draft: Draft) -> None:
    uses = _inputs(draft, 2)
    seats = sorted({draft.any_seat(), draft.any_seat()})
    draft.add("op2", [whole(draft.take_seat(seat, uses)) for seat in seats], uses)


def emit(draft: Draft) -> None:
    if value := draft.random.choice(draft.seated):
        draft.emit(value)


def constant(draft: Draft) -> None:
    value = draft.take_seat(draft.any_seat())
    draft.add("remat", [whole(value)], [draft.constant(value.size)], Role.REMAT)


def copy(draft: Draft) -> None:
    index = draft.any_seat()
    source = whole(draft.value_of(draft.seats[index].cls, draft.seats[index].size))
    draft.add("copy", [whole(draft.take_seat(index, [source]))], [source], Role.COPY)


def change_seats(draft: Draft) -> None:
    """Adds no code, but makes the phis that follow swap their values or share a source."""
    one = draft.any_seat()
    seat = draft.seats[one]
    other = draft.seat_for(seat.cls, seat.size, seat.loose)
    if other is not None and draft.seats[other] == seat and not seat.mutable:
        seated = draft.seated
        seated[one], seated[other] = seated[other], seated[one if draft.chance(0.8) else other]


def collect(draft: Draft) -> None:
    index = draft.any_seat()
    seat = draft.seats[index]
    if seat.size <= seat.cls.size:
        return
    parts = []
    for _ in range(seat.size // seat.cls.size):
        if seat.loose and draft.chance(0.3):
            parts.append(Operand(seat.cls.size, undefined=True))
        elif draft.chance(0.15):
            parts.append(draft.constant(seat.cls.size))
        else:
            parts.append(whole(draft.value_of(seat.cls, seat.cls.size)))
    draft.add("collect", [whole(draft.take_seat(index, parts))], parts, Role.COLLECT)


def split(draft: Draft) -> None:
    source = draft.any_value()
    if source is None or source.size <= (cls := draft.target.classes[source.cls]).size:
        return
    parts, taken = [], set()
    for _ in range(source.size // cls.size):
        index = draft.seat_for(cls, cls.size)
        if index is None or index in taken:
            parts.append(draft.value(cls, cls.size))
        else:
            taken.add(index)
            parts.append(draft.take_seat(index))
    draft.add("split", map(whole, parts), [whole(source)], Role.SPLIT)


def tied(draft: Draft) -> None:
    index = draft.any_seat()
    accumulator = draft.value_of(draft.seats[index].cls, draft.seats[index].size)
    uses = [*_inputs(draft, 2, MOST_BYTES_READ - accumulator.size), whole(accumulator, tied=0)]
    draft.add("accumulate", [whole(draft.take_seat(index, uses))], uses)


def early_or_late(draft: Draft) -> None:
    index = draft.any_seat()
    if draft.seats[index].mutable:
        return
    uses = _inputs(draft, 2, MOST_BYTES_READ - draft.seats[index].size)
    early = draft.chance(0.7)
    if uses and not early:
        uses[0] = structs.replace(uses[0], late=True)
    draft.add("op", [whole(draft.take_seat(index, uses), early=early)], uses)


def _in_register(draft: Draft, value: Value, start: int) -> Operand:
    return whole(value, fixed=Location(draft.target.classes[value.cls].file, start, value.size))


def fixed(draft: Draft) -> None:
    """One operand in the first registers of its file, like a shift's count or a product."""
    index, source = draft.any_seat(), draft.any_value()
    if source and draft.chance(0.5):
        uses = [_in_register(draft, source, 0)]
        draft.add("op", [whole(draft.take_seat(index, uses))], uses)
    else:
        uses = _inputs(draft, 2)
        draft.add("op", [_in_register(draft, draft.take_seat(index, uses), 0)], uses)


def special_register(draft: Draft) -> None:
    register = draft.target.names.get(draft.random.choice(SPECIAL_REGISTERS))
    if register is None:
        return
    cls = draft.target.classes[register.file]
    index = draft.seat_for(cls, register.size)
    if index is not None and draft.chance(0.5):
        uses = _inputs(draft, 2)
        draft.add("compare", [whole(draft.take_seat(index, uses), fixed=register)], uses)
    else:
        uses = [whole(draft.value_of(cls, register.size), fixed=register)]
        draft.add("select", [whole(draft.take_seat(draft.any_seat(), uses))], uses)


def execution_mask(draft: Draft) -> None:
    """A register that is read and written under its own name."""
    if register := draft.target.names.get("exec"):
        mask, uses = Operand(register.size, location=register), _inputs(draft, 1)
        draft.add("mask", [whole(draft.take_seat(draft.any_seat(), uses)), mask], [*uses, mask])


def call(draft: Draft) -> None:
    cls = draft.seats[0].cls
    arguments = [draft.value_of(cls, cls.size) for _ in range(draft.random.randint(0, 3))]
    uses = [_in_register(draft, value, number * cls.size) for number, value in enumerate(arguments)]
    index = draft.seat_for(cls, cls.size)
    results = [] if index is None else [_in_register(draft, draft.take_seat(index, uses), 0)]
    files = sorted({seat.cls.file for seat in draft.seats})
    lost = tuple(draft.target.register(file, 0, draft.random.randint(1, 4)) for file in files)
    # Linear registers, such as the holders of spill lanes, outlive calls.
    holders = {file.holder for file in draft.target.files.values()}
    lost = tuple(location.part(0, cls.size) if location.file in holders else location for location in lost)
    draft.add("call", results, uses, clobbers=lost, effect=True)


def arguments(draft: Draft) -> None:
    """The first two seats arrive in the first two registers."""
    size = draft.seats[0].size
    draft.add("input", [_in_register(draft, draft.take_seat(n), n * size) for n in range(2)], effect=True)
    define_mutable_values(draft, loose=False)


def define_mutable_values(draft: Draft, loose: bool) -> None:
    for index, seat in enumerate(draft.seats):
        if seat.mutable and seat.loose == loose:
            draft.add("input", [whole(draft.take_seat(index))], effect=True)


WEIGHTS: dict[Statement, float] = {
    operation: 30,
    two_results: 3,
    emit: 6,
    constant: 5,
    copy: 5,
    change_seats: 8,
    collect: 14,
    split: 12,
    tied: 5,
    early_or_late: 4,
    fixed: 3,
    special_register: 3,
    execution_mask: 1,
    call: 2,
}
