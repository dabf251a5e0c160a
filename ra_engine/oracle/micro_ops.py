"""One instruction as a micro-op on cells: read, compute, clobber, write."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise

from ra_engine.ir.code import Instruction, Operand, Role, Transfer, transfers
from ra_engine.ir.constructs import VARIABLE_USES, Construct, construct_of
from ra_engine.ir.target import Location
from ra_engine.oracle.semantics import Compute, Semantics
from ra_engine.oracle.storage import Data, Storage, length, part


class MicroOp:
    __slots__ = ("clobbered", "compute", "reads", "shared", "size", "writes")

    def __init__(self) -> None:
        self.reads: list[slice] = []
        self.size = 0  # of all that it reads
        self.compute: Compute | None = None  # a move's result is what it read
        self.clobbered: list[tuple[slice, Data]] = []
        self.writes: list[tuple[slice, slice]] = []  # cells, and the part of the result that they get
        self.shared: list[slice] = []  # the definitions' cells that belong to the whole wave

    def read(self, cells: slice) -> slice:
        """Where in the data those cells will be."""
        self.reads.append(cells)
        start = self.size
        self.size += cells.stop - cells.start
        return slice(start, self.size)

    def clobber(self, cells: slice) -> None:
        self.clobbered.append((cells, (None,) * length(cells)))

    def copy(self, source: slice, destination: slice) -> None:
        self.writes.append((destination, self.read(source)))


def perform(ops: Iterable[MicroOp], cells: list[int | None]) -> None:
    for op in ops:
        data: list[int | None] = []
        for source in op.reads:
            data += cells[source]
        result = op.compute(data) if op.compute else data
        for destination, nothing in op.clobbered:
            cells[destination] = nothing
        for destination, piece in op.writes:
            cells[destination] = result[piece]


class Translator:
    """`references` are the first program's operations, and `partners` the second's, by id.

    Both runs take an operation's meaning and sizes from its reference, and leave out the uses that either
    cannot tell, for a compiler may change opcodes, widen registers and add operands as it allocates.
    """

    def __init__(
        self,
        storage: Storage,
        semantics: Semantics,
        references: Mapping[int, Instruction],
        partners: Mapping[int, Instruction],
    ) -> None:
        self._storage = storage
        self._semantics = semantics
        self._references = references
        self._partners = partners
        self._variables = {
            m.defs[0].value for m in references.values() if construct_of(m) is Construct.DECLARE
        }

    def instruction(self, instruction: Instruction, active: bool) -> MicroOp:
        if instruction.role is Role.PHI:
            return MicroOp()
        if instruction.is_move:
            op = self.moves(transfers(instruction), active, instruction.role is Role.COLLECT)
        else:
            op = self._operation(instruction, active)
        for location in instruction.clobbers:
            for plane in self._storage.planes(location.file):
                if plane or active:
                    for _, cells in self._storage.within(location, plane):
                        op.clobber(cells)
            for _, lanes in self._storage.lanes_of(location):
                op.clobber(lanes)
        return op

    def moves(self, moved: Iterable[Transfer], active: bool, in_parts: bool = False) -> MicroOp:
        """All at once. Unless they fill it `in_parts`, a definition loses what its source does not fill."""
        storage, op = self._storage, MicroOp()
        for transfer in moved:
            source, definition = transfer.source, transfer.definition
            if _is_nothing(source) and not storage.by_name:
                continue
            cells = part(self._source(source, active), transfer.source_offset, transfer.size)
            destination = storage.of_operand(definition)
            if in_parts:
                destination = part(destination, transfer.definition_offset, transfer.size)
            if cells != destination:
                self._write(op, definition, destination, op.read(cells), active)
                self._take_lanes_along(op, transfer)
        return op

    def _take_lanes_along(self, op: MicroOp, transfer: Transfer) -> None:
        source = self._storage.location_of(transfer.source)
        destination = self._storage.location_of(transfer.definition)
        if source and destination and source.file == destination.file:
            held = dict(self._storage.lanes_of(source.part(transfer.source_offset, transfer.size)))
            if held:
                moved = destination.part(transfer.definition_offset, transfer.size)
                for offset, lanes in self._storage.lanes_of(moved):
                    if offset in held:
                        op.copy(held[offset], lanes)

    def _source(self, use: Operand, active: bool) -> slice:
        if use.undefined or not (active or self._storage.is_physical(use)):
            return self._storage.constant(None, use.size)
        return self._storage.of_operand(use)

    def _write(self, op: MicroOp, definition: Operand, cells: slice, piece: slice, active: bool) -> None:
        """`cells` are the definition's or some of them. Those beyond the piece become undefined."""
        storage = self._storage
        physical = storage.is_physical(definition)
        places = [cells] if active or physical else []
        if physical:
            op.shared.append(cells)
        location = storage.location_of(definition)
        if location and length(cells):
            offset = cells.start - storage.of_location(location, physical).start
            location = location.part(offset, length(cells))
            if len(storage.planes(location.file)) == 2:
                other = storage.of_location(location, not physical)
                if places:
                    places.append(other)
                else:
                    op.clobber(other)
            for _, lanes in storage.lanes_of(location):
                op.clobber(lanes)
            for holder in storage.holders_of(location):
                op.clobber(holder)
        elif places and definition.undefined and definition.value and storage.by_name:
            op.clobber(storage.of_value(definition.value))
        size = min(length(piece), length(cells))
        for place in places:
            if size < length(place):
                op.clobber(place)
            op.writes.append((part(place, 0, size), part(piece, 0, size)))

    def _operation(self, instruction: Instruction, active: bool) -> MicroOp:
        number = instruction.id if instruction.origin is None else instruction.origin
        reference = self._references.get(number, instruction)
        construct = self._construct(reference)
        if construct and (rewritten := construct_of(instruction)) and rewritten is not construct:
            reference, construct = instruction, rewritten
        partner = self._partners.get(number, instruction)
        op = MicroOp()
        sizes = []
        for index, (use, expected) in enumerate(zip(instruction.uses, reference.uses, strict=False)):
            other = partner.uses[index] if index < len(partner.uses) else use
            if construct or not self._is_left_out(expected, other, index in partner.commutes, active):
                size = use.size if index in partner.commutes else expected.size
                if construct is Construct.ADD and use.constant is not None:
                    size = reference.defs[0].size  # so that a negative number stays one
                sizes.append(length(op.read(self._input(instruction, use, size, active))))
            else:
                sizes.append(0)
        results = [result.size for result in reference.defs]
        if construct and len(sizes) == len(reference.uses):
            op.compute = self._semantics.known(construct, reference, sizes, active)
        else:
            op.compute = self._semantics.hashing(number, sum(results), _is_observed(reference))
            if partner.commutes and len(sizes) > max(partner.commutes):
                op.compute = _in_any_order(op.compute, sizes, partner.commutes)
        pieces = [slice(low, high) for low, high in pairwise(accumulate(results, initial=0))]
        for index, definition in enumerate(instruction.defs):
            piece = pieces[index] if index < len(pieces) else slice(0, 0)
            placed = self._as_wired(definition, definition.fixed)
            self._write(op, placed, self._storage.of_operand(placed), piece, active)
        return op

    def _construct(self, reference: Instruction) -> Construct | None:
        construct = construct_of(reference)
        if construct in VARIABLE_USES and reference.uses[0].value not in self._variables:
            return None
        return construct

    def _is_left_out(self, expected: Operand, other: Operand, commutes: bool, active: bool) -> bool:
        if expected.unchecked or other.unchecked or _is_nothing(expected):
            return True
        if active:
            return False
        return commutes or not (self._storage.is_physical(expected) and self._storage.is_physical(other))

    def _input(self, instruction: Instruction, use: Operand, size: int, active: bool) -> slice:
        storage = self._storage
        if use.constant is not None:
            return storage.constant(use.constant, size)
        if use.location and not storage.by_name:
            tied_to = None if use.tied is None else instruction.defs[use.tied].location
            use = self._as_wired(use, use.fixed or tied_to)
            if _is_overwritten_first(instruction, use):
                return storage.constant(None, size)
        return part(self._source(use, active), 0, size)

    def _as_wired(self, operand: Operand, required: Location | None) -> Operand:
        """The machine takes a fixed or tied operand from where it must be, wherever it is said to be."""
        location = operand.location
        if self._storage.by_name or not location or not required or required.overlaps(location):
            return operand
        return Operand(operand.size, operand.value, required, tied=operand.tied, late=operand.late)


def _is_observed(operation: Instruction) -> bool:
    """What a branch reads counts as an effect, since the path does not depend on it."""
    return operation.effect or (operation.branch and bool(operation.uses))


def _is_nothing(use: Operand) -> bool:
    return use.undefined or (use.value is None and use.location is None and use.constant is None)


def _is_overwritten_first(instruction: Instruction, use: Operand) -> bool:
    return any(
        (definition.early or use.late)
        and index != use.tied
        and definition.location
        and use.location
        and definition.location.overlaps(use.location)
        for index, definition in enumerate(instruction.defs)
    )


def _in_any_order(compute: Compute, sizes: list[int], commuting: tuple[int, ...]) -> Compute:
    bounds = list(pairwise(accumulate(sizes, initial=0)))

    def sorting(data: list[int | None]) -> Data:
        inputs = [data[low:high] for low, high in bounds]
        free = [inputs[index] for index in commuting]
        if any(None in piece for piece in free):
            free = [[None] * len(piece) for piece in free]
        rest = [piece for index, piece in enumerate(inputs) if index not in commuting]
        return compute([byte for piece in (*sorted(free), *rest) for byte in piece])

    return sorting
