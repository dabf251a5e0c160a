"""The control flow of generated programs.

Each construct is a coroutine that yields wherever a body goes, so that nesting needs no recursion.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from ra_engine.ir.code import Edge, Operand, Role, Value
from ra_engine.oracle.builder import Builder, Definitions, OpenBlock, whole


@dataclass(frozen=True)
class PendingEdge:
    """The end of a block, and the kinds of an edge that is still to be drawn from it."""

    block: OpenBlock
    current: Definitions
    logical: bool = True
    physical: bool = True

    def for_lanes(self) -> "PendingEdge":
        return PendingEdge(self.block, self.current, physical=False)

    def for_the_wave(self) -> "PendingEdge":
        return PendingEdge(self.block, self.current, logical=False)


@dataclass
class ControlFlowBuilder:
    builder: Builder
    divergent: bool  # whether lanes may go different ways
    exits: list[list[PendingEdge]] = field(default_factory=list)  # of each open loop

    def leave(self, conditional: bool) -> PendingEdge:
        builder = self.builder
        condition = builder.any_value() if conditional else None
        uses = [whole(condition)] if condition else []
        builder.add("branch" if conditional else "jump", uses=uses, effect=True, branch=True)
        return PendingEdge(builder.block, builder.current.copy())

    def enter(self, *incoming: PendingEdge) -> None:
        builder = self.builder
        block = builder.open_block()
        for edge in incoming:
            edge.block.successors.append(Edge(block.name, edge.logical, edge.physical))
        of_kind = {False: [e for e in incoming if e.logical], True: [e for e in incoming if e.physical]}
        builder.current = [
            self._merge(n, of_kind[local.cls.physical]) for n, local in enumerate(builder.locals)
        ]

    def _merge(self, index: int, incoming: Sequence[PendingEdge]) -> Value | None:
        builder, local = self.builder, self.builder.locals[index]
        values = [edge.current[index] for edge in incoming]
        if local.mutable:
            return builder.current[index]
        if len(set(values)) <= 1:
            return values[0] if values else None
        if builder.chance(0.15):
            return None
        result = builder.value(local.cls, local.size)
        sources = tuple(edge.block.name for edge in incoming)
        builder.add(
            "phi", [whole(result)], [self._source(index, v) for v in values], Role.PHI, sources=sources
        )
        return result

    def _source(self, index: int, value: Value | None) -> Operand:
        local = self.builder.locals[index]
        if value:
            return whole(value)
        if local.may_be_undefined:
            return Operand(local.size, undefined=True)
        return self.builder.constant(local.size)

    def any_construct(self) -> Iterator[None]:
        choices = [self.one_leg, self.two_legs, self.two_legs, self.loop, self.loop]
        if self.divergent:
            choices += [self.legs_in_turn, self.skippable_legs]
        if self.exits:
            choices.append(self.loop_exit)
        return self.builder.random.choice(choices)()

    def one_leg(self) -> Iterator[None]:
        """The edge round the leg is critical."""
        fork = self.leave(True)
        self.enter(fork)
        yield
        self.enter(fork, self.leave(False))

    def two_legs(self) -> Iterator[None]:
        fork = self.leave(True)
        self.enter(fork)
        yield
        first = self.leave(False)
        self.enter(fork)
        yield
        self.enter(first, self.leave(False))

    def legs_in_turn(self) -> Iterator[None]:
        """A divergent branch as ir3 has it: the wave falls from the first leg into the second."""
        fork = self.leave(True)
        self.enter(fork)
        yield
        first = self.leave(False)
        self.enter(fork, first.for_the_wave())
        yield
        self.enter(first.for_lanes(), self.leave(False))

    def skippable_legs(self) -> Iterator[None]:
        """A divergent branch as ACO has it: beside each leg is an empty block for the wave alone."""
        fork = self.leave(True)
        self.enter(fork)
        yield
        first = self.leave(False)
        self.enter(fork.for_the_wave())
        self.enter(first.for_the_wave(), self.leave(False).for_the_wave())
        invert = self.leave(True).for_the_wave()
        self.enter(fork.for_lanes(), invert)
        yield
        second = self.leave(False)
        self.enter(invert)
        self.enter(first.for_lanes(), second, self.leave(False).for_the_wave())

    def loop_exit(self) -> Iterator[None]:
        """Where it diverges, the wave may stay in the loop after some lanes have left."""
        fork = self.leave(True)
        self.enter(fork)
        exits = self.exits[-1]
        yield
        diverges = self.divergent and self.builder.chance(0.5)
        leaving = self.leave(diverges)
        exits.append(leaving)
        self.enter(fork, *([leaving.for_the_wave()] if diverges else []))

    def loop(self) -> Iterator[None]:
        """Tested at the top, or at the bottom, where the back edge is critical."""
        builder = self.builder
        before, outer = self.leave(False), builder.writable
        self.enter(before)
        header = builder.block
        carried = self._open_loop(before)
        self.exits.append([])
        tested_at_top = builder.chance(0.4)
        if tested_at_top:
            test = self.leave(True)
            self.exits[-1].append(test)
            self.enter(test)
        yield
        latch = self.leave(not tested_at_top)
        latch.block.successors.append(Edge(header.name))
        for position, index in enumerate(carried):
            phi = header.instructions[position]
            uses = (*phi.uses, self._source(index, latch.current[index]))
            header.instructions[position] = structs.replace(
                phi, uses=uses, sources=(*phi.sources, latch.block.name)
            )
        builder.writable = outer
        self.enter(*self.exits.pop(), *([] if tested_at_top else [latch]))

    def _open_loop(self, before: PendingEdge) -> list[int]:
        """Each local keeps its value throughout, starts dead, or gets a phi. Returns those with a phi."""
        builder = self.builder
        carried: list[int] = []
        writable: list[int] = []
        for index in builder.writable:
            local, value = builder.locals[index], builder.current[index]
            if value and not local.mutable and len(writable) >= 3 and builder.chance(0.35):
                continue
            writable.append(index)
            if local.mutable:
                continue
            builder.current[index] = (
                builder.value(local.cls, local.size) if value and builder.chance(0.7) else None
            )
            if (result := builder.current[index]) and value:
                carried.append(index)
                builder.add("phi", [whole(result)], [whole(value)], Role.PHI, sources=(before.block.name,))
        builder.writable = writable
        return carried
