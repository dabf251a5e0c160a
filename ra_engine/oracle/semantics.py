"""What operations compute, and what they leave outside the registers: effects, memory and variables.

An operation that is no known construct hashes its id and its inputs; with an effect, also how often it
has run. An undefined input byte makes every result undefined.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from hashlib import shake_128
from itertools import accumulate, pairwise
from typing import NamedTuple

from ra_engine.ir.code import Instruction
from ra_engine.ir.constructs import VARIABLE_USES, Construct
from ra_engine.ir.limits import MAX_OPERAND_BYTES
from ra_engine.oracle.storage import Data, noise

Compute = Callable[[list[int | None]], Data]


class Effect(NamedTuple):
    visit: int  # its place in the path
    data: Data  # all that the operation read


class Semantics:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.visit = 0
        self.effects: dict[int, list[Effect]] = defaultdict(list)  # by instruction
        self._memory: dict[int, int | None] = {}  # the frame lies at negative addresses
        self._aliases: dict[int, int] = {}  # from a variable's own address to its place in the frame

    def reset(self) -> None:
        self.effects.clear()
        self._memory.clear()
        self._aliases.clear()

    def hashing(self, number: int, size: int, observed: bool) -> Compute:
        """An operation of unknown meaning, with `size` bytes of results."""
        salt = b"%d %d " % (self._seed, number)
        undefined = [None] * size

        def pure(data: list[int | None]) -> Data:
            return undefined if None in data else shake_128(salt + bytes(data)).digest(size)  # type: ignore[arg-type]

        def with_effect(data: list[int | None]) -> Data:
            effects = self.effects[number]
            effects.append(Effect(self.visit, data))
            return pure([*data, *len(effects).to_bytes(4, "little")]) if size else undefined

        return with_effect if observed else pure

    def known(self, construct: Construct, code: Instruction, sizes: Sequence[int], active: bool) -> Compute:
        """A construct whose uses have `sizes`. Memory is the lane's, so an inactive lane leaves it alone."""
        size = sum(result.size for result in code.defs)
        bounds = list(pairwise(accumulate(sizes, initial=0)))

        def compute(data: list[int | None]) -> Data:
            inputs = [data[low:high] for low, high in bounds]
            if construct in (Construct.ADD, Construct.SHL, Construct.ZEXT):
                return _bytes(_arithmetic(construct, inputs, size), size)
            if not active:
                return [None] * size
            if construct is Construct.DECLARE or construct in VARIABLE_USES:
                return self._variable(construct, code, inputs, size)
            if construct in (Construct.FRAME_LOAD, Construct.FRAME_STORE, Construct.FRAME_ADDRESS):
                return self._frame(construct, code, inputs, size)
            return self._access(code, inputs, size)

        return compute

    def _access(self, code: Instruction, inputs: list[list[int | None]], size: int) -> Data:
        stored = [] if code.defs else inputs.pop()
        address = _arithmetic(Construct.ADD, inputs, len(inputs[0]))
        if code.effect or stored:
            self.effects[code.id].append(Effect(self.visit, [*_bytes(address, len(inputs[0])), *stored]))
        if address is None:
            return [None] * size
        self._write(address, stored)
        return self._read(address, size)

    def _variable(
        self, construct: Construct, code: Instruction, inputs: list[list[int | None]], size: int
    ) -> Data:
        variable = (code.defs if construct is Construct.DECLARE else code.uses)[0].value
        assert variable is not None
        address = _address_of(variable.name)
        if construct is Construct.ADDRESS_OF:
            return _bytes(address, size)
        if construct is Construct.READ:
            return [*self._read(address, min(size, variable.size)), *[None] * (size - variable.size)]
        content = inputs[1] if construct is Construct.ASSIGN else []
        self._write(address, [*content, *[None] * variable.size][: variable.size])
        return [0] * size

    def _frame(
        self, construct: Construct, code: Instruction, inputs: list[list[int | None]], size: int
    ) -> Data:
        offset = _number(inputs[0])
        if offset is None:
            return [None] * size
        place = offset - (2 << 8 * len(inputs[0]))
        if construct is Construct.FRAME_ADDRESS:
            # A pointer is the same number wherever the frame puts its variable.
            address = _address_of(code.attributes)
            extent = min(_number(inputs[1]) or 0, MAX_OPERAND_BYTES)
            self._aliases.update({address + byte: place + byte for byte in range(extent)})
            return _bytes(address, size)
        if construct is Construct.FRAME_STORE:
            self._write(place, inputs[1])
        return self._read(place, size)

    def _write(self, address: int, data: Data) -> None:
        for place, byte in enumerate(data, address):
            self._memory[self._aliases.get(place, place)] = byte

    def _read(self, address: int, size: int) -> Data:
        places = [self._aliases.get(place, place) for place in range(address, address + size)]
        return [self._memory.get(place, None if place < 0 else self._unwritten(place)) for place in places]

    def _unwritten(self, place: int) -> int:
        return hash((self._seed, place)) >> 24 & 0xFF


def _address_of(variable: str) -> int:
    return int.from_bytes(noise(variable, 4), "little") >> 1


def _number(data: Data) -> int | None:
    return None if None in data else int.from_bytes(data, "little")  # type: ignore[arg-type]


def _bytes(number: int | None, size: int) -> Data:
    return [None] * size if number is None else (number % (1 << 8 * size)).to_bytes(size, "little")


def _arithmetic(construct: Construct, inputs: Sequence[Data], size: int) -> int | None:
    numbers = [number for data in inputs if (number := _number(data)) is not None]
    if len(numbers) < len(inputs):
        return None
    if len(numbers) == 4:  # an indexed address
        base, index, shift, bias = numbers
        return (base + (index << min(shift, 8 * size)) + bias) % (1 << 8 * size)
    return numbers[0] << min(numbers[1], 8 * size) if construct is Construct.SHL else sum(numbers)
