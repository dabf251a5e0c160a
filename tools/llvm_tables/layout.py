"""Give every register its bytes, so that two registers overlap exactly where LLVM says that they alias.

LLVM has a graph of sub-registers and no addresses. Each register is taken apart into pieces: its smallest
sub-registers, and what it has besides. Pieces are then chained so that most registers are one run:

    ax = al, ah      rax = al, ah, hax, the rest of rax      d0_d1 = two runs, within q0 and q1
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate, chain, pairwise

from ra_engine.ir.target import Location, RegisterFile
from ra_engine.targets.llvm.records import ByteRange, MachineClass, RegisterSet, Subregisters
from tools.llvm_tables.asking import Class, Register

# LLVM gives a scalable register its least size. A call may keep q8 and not z8, so z8 needs bytes of its own.
_SCALABLE = {"zpr": 32}
_HALF_FLOATS = {"fr16": 2, "fr16x": 2}  # they claim 4 bytes, of which a spill may save only these
_OTHER = "other"  # the file of the registers that no allocator hands out


class Layout:
    def __init__(
        self,
        registers: Mapping[str, Register],
        indexes: Mapping[str, tuple[int, int]],
        classes: Mapping[str, Class],
    ) -> None:
        self._registers, self._indexes, self._classes = registers, indexes, classes
        self._declared = self._declared_sizes()
        self._piece_sizes: dict[str, int] = {}  # a piece is named after the register whose own it is
        self.pieces = cache(self._pieces)
        for name in registers:
            self.pieces(name)
        self._class_counts = Counter(
            name for cls in classes.values() if cls.allocatable for name in cls.members
        )
        self._tuples = set(filter(self._is_tuple, registers))
        self._starts: dict[str, tuple[str, int]] = {}
        self.files = tuple(self._place(self._chains()))
        self._cuts = self._find_cuts()
        self.locations = cache(self._locations)
        self._ranges = cache(self._subregister_ranges)

    def size(self, register: str) -> int:
        return sum(self._piece_sizes[piece] for piece in self.pieces(register))

    def machine_class(self, name: str) -> MachineClass:
        cls = self._classes[name]
        members = self._typical(cls)
        first = members[0]
        size, sizes = self.size(first), [run.size for run in self.locations(first)]
        if len(sizes) == 1 and 0 < _bytes(cls.bits) < self._declared[first]:
            size = sizes[0] = _HALF_FLOATS.get(name, min(size, _bytes(cls.bits)))
        subregisters = Subregisters()
        for member in {tuple(self._registers[member].subregisters): member for member in members}.values():
            subregisters = Subregisters(self._ranges(member) | subregisters)
        file = Counter(self.locations(member)[0].file for member in members).most_common(1)[0][0]
        elements = tuple(zip(accumulate(sizes, initial=0), sizes, strict=False))
        return MachineClass(
            name, file, size, cls.slot_size, elements, subregisters, RegisterSet(cls.members), cls.allocatable
        )

    def _typical(self, cls: Class) -> list[str]:
        """A few classes have a stray member of another size, as x86's rip among 32-bit addresses."""
        size = Counter(map(self.size, cls.members)).most_common(1)[0][0]
        return [member for member in cls.members if self.size(member) == size]

    def _declared_sizes(self) -> dict[str, int]:
        """As a sub-register where its index has a size, or else by its widest class."""
        sizes = dict.fromkeys(self._registers, 0)
        for cls in self._classes.values():
            for member in cls.members:
                sizes[member] = max(sizes[member], _bytes(cls.bits))
        for register in self._registers.values():
            for index, name in register.subregisters.items():
                if self._indexes[index][1] > 0 and not self._registers[name].subregisters:
                    sizes[name] = _bytes(self._indexes[index][1])
        return sizes

    def _parts(self, name: str) -> list[str]:
        """The largest disjoint sub-registers, low first. TableGen's own compositions of indexes come last."""
        subregisters = self._registers[name].subregisters
        chosen: list[str] = []
        taken: set[str] = set()
        for index in sorted(subregisters, key=lambda i: (self._is_composed(i), -self.size(subregisters[i]))):
            pieces = self.pieces(subregisters[index])
            if taken.isdisjoint(pieces):
                taken.update(pieces)
                chosen.append(index)
        chosen.sort(key=_natural)
        if all(self._indexes[index][0] >= 0 for index in chosen):
            chosen.sort(key=lambda index: self._indexes[index][0])
        return [subregisters[index] for index in chosen]

    def _is_composed(self, index: str) -> bool:
        cuts = (found.start() for found in re.finditer("_", index))
        return "_then_" in index or any(
            index[:at] in self._indexes and index[at + 1 :] in self._indexes for at in cuts
        )

    def _pieces(self, name: str) -> tuple[str, ...]:
        parts = self._parts(name)
        pieces = tuple(chain.from_iterable(map(self.pieces, parts)))
        scaled = [
            size
            for cls, size in _SCALABLE.items()
            if cls in self._classes and name in self._classes[cls].members
        ]
        rest = max([self._declared[name], *scaled]) - sum(map(self.size, parts))
        # Several parts are the whole of a register, whatever its class says: a condition register's bits.
        if (rest <= 0 or len(parts) > 1) and parts and not scaled:
            return pieces
        self._piece_sizes[name] = rest if rest > 0 else 4
        return (*pieces, name)

    def _is_tuple(self, name: str) -> bool:
        parts = [part for part in self._parts(name) if not part.startswith(f"{name}_")]
        return sum(map(self._class_counts.__contains__, parts)) > 1

    def _claim_to_one_run(self, name: str) -> tuple[object, ...]:
        """Lower wins: x0 over w0_w1, and ARM's q0 over d0_d2."""
        pieces = self.pieces(name)
        return name in self._tuples, name not in pieces, "_" in name, len(pieces), _natural(name)

    def _chains(self) -> list[list[str]]:
        chain_of = {piece: [piece] for piece in self._piece_sizes}
        for name in sorted(self._registers, key=self._claim_to_one_run):
            for low, high in pairwise(self.pieces(name)):
                first, second = chain_of[low], chain_of[high]
                if first is not second and first[-1] == low and second[0] == high:
                    first += second
                    chain_of.update(dict.fromkeys(second, first))
        return list({pieces[0]: pieces for pieces in chain_of.values()}.values())

    def _banks(self, chains: list[list[str]]) -> list[set[str]]:
        """The pieces that allocatable classes tie together, and then the rest."""
        groups = [
            {piece for member in self._typical(cls) for piece in self.pieces(member)}
            for cls in self._classes.values()
            if cls.allocatable and cls.members
        ]
        usable = set().union(*groups)
        banks: list[set[str]] = []
        for group in groups + [set(pieces) for pieces in chains if usable.intersection(pieces)]:
            touched = [bank for bank in banks if not bank.isdisjoint(group)]
            banks = [bank for bank in banks if bank.isdisjoint(group)] + [group.union(*touched)]
        return sorted(banks, key=lambda bank: (-len(bank), min(bank)))

    def _place(self, chains: list[list[str]]) -> Iterator[RegisterFile]:
        banks = self._banks(chains)
        rest = set(self._piece_sizes).difference(*banks)
        names = {_OTHER}
        for bank in filter(None, (*banks, rest)):
            singles = [
                name for name in self._registers if name not in self._tuples and self.pieces(name)[0] in bank
            ]
            widest = {piece: name for name in sorted(singles, key=self.size) for piece in self.pieces(name)}
            whole = sorted(set(widest.values()))
            stem, size = Counter((re.sub(r"\d.*", "", name), self.size(name)) for name in whole).most_common(
                1
            )[0][0]
            name = (
                _OTHER
                if bank is rest
                else next(stem + "_" * n for n in range(9) if stem + "_" * n not in names)
            )
            names.add(name)
            end = 0
            for pieces in self._in_order(
                {widest[pieces[0]]: pieces for pieces in chains if pieces[0] in bank}
            ):
                for piece in pieces:
                    self._starts[piece] = name, end
                    end += self._piece_sizes[piece]
                end += -end % size
            yield RegisterFile(name, end // size, size, 0 if bank is rest else None)

    def _in_order(self, chains: dict[str, list[str]]) -> list[list[str]]:
        """The longest first, and then by encoding. Of those that share one, the most used comes first."""
        seen: Counter[int] = Counter()
        places = {}
        for name in sorted(
            chains, key=lambda name: (-self.size(name), -self._class_counts[name], _natural(name))
        ):
            encoding = self._registers[name].encoding
            places[name] = -sum(map(self._piece_sizes.__getitem__, chains[name])), seen[encoding], encoding
            seen[encoding] += 1
        return [chains[name] for name in sorted(chains, key=places.__getitem__)]

    def _find_cuts(self) -> dict[str, set[int]]:
        """Where each register is cut into runs: all of a class alike, so that operands pair up run by run."""
        cuts: dict[str, set[int]] = {}
        for name in self._registers:
            cuts[name], offset = set(), 0
            for low, high in pairwise(self.pieces(name)):
                offset += self._piece_sizes[low]
                file, start = self._starts[low]
                if self._starts[high] != (file, start + self._piece_sizes[low]):
                    cuts[name].add(offset)
        groups = [self._typical(cls) for cls in self._classes.values() if cls.allocatable and cls.members]
        while uneven := [group for group in groups if any(cuts[name] != cuts[group[0]] for name in group)]:
            for group in uneven:
                cuts |= dict.fromkeys(group, set().union(*(cuts[name] for name in group)))
        return cuts

    def _offsets(self, name: str) -> dict[str, int]:
        pieces = self.pieces(name)
        return dict(
            zip(pieces, accumulate(map(self._piece_sizes.__getitem__, pieces), initial=0), strict=False)
        )

    def _runs(self, name: str) -> list[tuple[str, int]]:
        """The first piece and the size of each."""
        piece_at = {offset: piece for piece, offset in self._offsets(name).items()}
        bounds = [0, *sorted(self._cuts[name] & piece_at.keys()), self.size(name)]
        return [(piece_at[start], end - start) for start, end in pairwise(bounds)]

    def _locations(self, name: str) -> tuple[Location, ...]:
        return tuple(Location(*self._starts[piece], size) for piece, size in self._runs(name))

    def _subregister_ranges(self, name: str) -> dict[str, tuple[ByteRange, ...]]:
        offsets = self._offsets(name)
        return {
            index: tuple((offsets[piece], size) for piece, size in self._runs(subregister))
            for index, subregister in self._registers[name].subregisters.items()
            if offsets.keys() >= set(self.pieces(subregister))
        }


def _bytes(bits: int) -> int:
    return (bits + 7) // 8


def _natural(name: str) -> list[str]:
    return [word.zfill(4) if word.isdigit() else word for word in re.split(r"(\d+)", name)]
