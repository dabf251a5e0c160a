"""One instruction as an action on cells: read, compute, lose, write."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise

from ra_engine.ir.code import Instruction, Operand, Role, Transfer, transfers
from ra_engine.ir.constructs import VARIABLE_USES, Construct, construct_of
from ra_engine.ir.target import Location
from ra_engine.oracle.storage import Data, Storage, length, part
from ra_engine.oracle.world import Compute, World


class Action:
    __slots__ = ("compute", "lost", "reads", "shared", "size", "writes")

    def __init__(self) -> None:
        self.reads: list[slice] = []
        self.size = 0  # of all that it reads
        self.compute: Compute | None = None  # a move's result is what it read
        self.lost: list[tuple[slice, Data]] = []
        self.writes: list[tuple[slice, slice]] = []  # cells, and the part of the result that they get
        self.shared: list[slice] = []  # the definitions' cells that belong to the whole wave

    def read(self, cells: slice) -> slice:
        """Where in the data those cells will be."""
        self.reads.append(cells)
        start = self.size
        self.size += cells.stop - cells.start
        return slice(start, self.size)

    def lose(self, cells: slice) -> None:
        self.lost.append((cells, (None,) * length(cells)))

    def copy(self, source: slice, destination: slice) -> None:
        self.writes.append((destination, self.read(source)))


def perform(actions: Iterable[Action], cells: list[int | None]) -> None:
    for action in actions:
        data: list[int | None] = []
        for source in action.reads:
            data += cells[source]
        result = action.compute(data) if action.compute else data
        for destination, nothing in action.lost:
            cells[destination] = nothing
        for destination, piece in action.writes:
            cells[destination] = result[piece]


class Translator:
    """`models` are the first program's operations, and `twins` the second's, by id.

    Both runs take an operation's meaning and sizes from its model, and leave out the uses that either
    cannot tell, for a compiler may change opcodes, widen registers and add operands as it allocates.
    """

    def __init__(
        self,
        storage: Storage,
        world: World,
        models: Mapping[int, Instruction],
        twins: Mapping[int, Instruction],
    ) -> None:
        self._storage = storage
        self._world = world
        self._models = models
        self._twins = twins
        self._variables = {m.defs[0].value for m in models.values() if construct_of(m) is Construct.DECLARE}

    def instruction(self, instruction: Instruction, active: bool) -> Action:
        if instruction.role is Role.PHI:
            return Action()
        if instruction.is_move:
            action = self.moves(transfers(instruction), active, instruction.role is Role.COLLECT)
        else:
            action = self._operation(instruction, active)
        for location in instruction.clobbers:
            for plane in self._storage.planes(location.file):
                if plane or active:
                    for _, cells in self._storage.within(location, plane):
                        action.lose(cells)
            for _, lanes in self._storage.lanes_of(location):
                action.lose(lanes)
        return action

    def moves(self, moved: Iterable[Transfer], active: bool, in_parts: bool = False) -> Action:
        """All at once. Unless they fill it `in_parts`, a definition loses what its source does not fill."""
        storage, action = self._storage, Action()
        for transfer in moved:
            source, definition = transfer.source, transfer.definition
            if _is_nothing(source) and not storage.by_name:
                continue
            cells = part(self._source(source, active), transfer.source_offset, transfer.size)
            destination = storage.of_operand(definition)
            if in_parts:
                destination = part(destination, transfer.definition_offset, transfer.size)
            if cells != destination:
                self._write(action, definition, destination, action.read(cells), active)
                self._take_lanes_along(action, transfer)
        return action

    def _take_lanes_along(self, action: Action, transfer: Transfer) -> None:
        source = self._storage.location_of(transfer.source)
        destination = self._storage.location_of(transfer.definition)
        if source and destination and source.file == destination.file:
            held = dict(self._storage.lanes_of(source.part(transfer.source_offset, transfer.size)))
            if held:
                moved = destination.part(transfer.definition_offset, transfer.size)
                for offset, lanes in self._storage.lanes_of(moved):
                    if offset in held:
                        action.copy(held[offset], lanes)

    def _source(self, use: Operand, active: bool) -> slice:
        if use.undefined or not (active or self._storage.is_physical(use)):
            return self._storage.constant(None, use.size)
        return self._storage.of_operand(use)

    def _write(self, action: Action, definition: Operand, cells: slice, piece: slice, active: bool) -> None:
        """`cells` are the definition's or some of them. Those beyond the piece become undefined."""
        storage = self._storage
        physical = storage.is_physical(definition)
        places = [cells] if active or physical else []
        if physical:
            action.shared.append(cells)
        location = storage.location_of(definition)
        if location and length(cells):
            offset = cells.start - storage.of_location(location, physical).start
            location = location.part(offset, length(cells))
            if len(storage.planes(location.file)) == 2:
                other = storage.of_location(location, not physical)
                if places:
                    places.append(other)
                else:
                    action.lose(other)
            for _, lanes in storage.lanes_of(location):
                action.lose(lanes)
            for holder in storage.holders_of(location):
                action.lose(holder)
        elif places and definition.undefined and definition.value and storage.by_name:
            action.lose(storage.of_value(definition.value))
        size = min(length(piece), length(cells))
        for place in places:
            if size < length(place):
                action.lose(place)
            action.writes.append((part(place, 0, size), part(piece, 0, size)))

    def _operation(self, instruction: Instruction, active: bool) -> Action:
        number = instruction.id if instruction.origin is None else instruction.origin
        model = self._models.get(number, instruction)
        construct = self._construct(model)
        if construct and (rewritten := construct_of(instruction)) and rewritten is not construct:
            model, construct = instruction, rewritten
        twin = self._twins.get(number, instruction)
        action = Action()
        sizes = []
        for index, (use, expected) in enumerate(zip(instruction.uses, model.uses, strict=False)):
            other = twin.uses[index] if index < len(twin.uses) else use
            if construct or not self._is_left_out(expected, other, index in twin.commutes, active):
                size = use.size if index in twin.commutes else expected.size
                if construct is Construct.ADD and use.constant is not None:
                    size = model.defs[0].size  # so that a negative number stays one
                sizes.append(length(action.read(self._input(instruction, use, size, active))))
            else:
                sizes.append(0)
        results = [result.size for result in model.defs]
        if construct and len(sizes) == len(model.uses):
            action.compute = self._world.known(construct, model, sizes, active)
        else:
            action.compute = self._world.hashing(number, sum(results), _is_observed(model))
            if twin.commutes and len(sizes) > max(twin.commutes):
                action.compute = _in_any_order(action.compute, sizes, twin.commutes)
        pieces = [slice(low, high) for low, high in pairwise(accumulate(results, initial=0))]
        for index, definition in enumerate(instruction.defs):
            piece = pieces[index] if index < len(pieces) else slice(0, 0)
            placed = self._as_wired(definition, definition.fixed)
            self._write(action, placed, self._storage.of_operand(placed), piece, active)
        return action

    def _construct(self, model: Instruction) -> Construct | None:
        construct = construct_of(model)
        if construct in VARIABLE_USES and model.uses[0].value not in self._variables:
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
