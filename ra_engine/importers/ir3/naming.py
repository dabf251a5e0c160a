"""Give a listing's operands the same names in every pass.

What a listing leaves out comes from the one before it: the names of values that have registers, and
the extent of an array, of which the last listing shows one element.

    before  mov.u32u32 ssa_71:40, ssa_82:37:arr[id=1, offset=1, size=6]
    after   mov.u32u32 r2.w, r1.y              =>  it reads ssa_82, which lies in r1.x..r2.y
"""

from collections.abc import Mapping, Sequence

from msgspec import structs

from ra_engine.importers.ir3.pairing import Paired
from ra_engine.importers.ir3.syntax import Kind, Token
from ra_engine.importers.ir3.target import ALLOCATED, FULL, HALF, PREDICATE
from ra_engine.ir.code import Value


class Naming:
    """`earlier` is None for the allocator's input."""

    def __init__(self, code: Sequence[Paired], earlier: "Naming | None") -> None:
        self._is_input = earlier is None
        self._earlier: Mapping[int, tuple[Token, ...]] = earlier.tokens if earlier else {}
        # In these classes a register beside a name is only where it has to go, or junk on an array.
        self.unallocated: tuple[str, ...] = ALLOCATED if earlier is None else _unallocated(code)
        self.names: dict[str, str] = {}  # from the printed ssa_12:5, whose number changes between listings
        self._predicates: dict[tuple[str, str], str] = {}
        for paired in code:
            self._name_results(paired)
        self.tokens: dict[int, tuple[Token, ...]] = {paired.id: self._completed(paired) for paired in code}
        self.values: dict[str, Value] = {}
        for paired in code:
            for token in self.tokens[paired.id][: paired.results]:
                if token.name:
                    is_cloned = token.cls == PREDICATE and token.name in self.values
                    self.values[token.name] = Value(token.name, token.cls, token.size, is_cloned)

    def _name_results(self, paired: Paired) -> None:
        statement, earlier = paired.printed.statement, self._earlier.get(paired.id, ())
        for index, token in enumerate(statement.tokens[: paired.results]):
            if token.name is None:
                continue
            name = f"ssa_{token.serial}" if paired.results == 1 else token.name.replace(":", ".")
            if token.cls == PREDICATE and (number := token.name.partition(":")[2]):
                # A comparison is cloned to refill a predicate. Clones keep its number, and are one value.
                name = self._predicates.setdefault((statement.opcode, number), name)
            self.names[token.name] = (earlier[index].name if index < len(earlier) else None) or name

    def _completed(self, paired: Paired) -> tuple[Token, ...]:
        statement = paired.printed.statement
        earlier: Sequence[Token | None] = self._earlier.get(paired.id, ())
        if len(earlier) != len(statement.tokens):
            earlier = [None] * len(statement.tokens)
        elif "mad." in statement.opcode and any(
            then and then.cls != now.cls for now, then in zip(statement.tokens, earlier, strict=True)
        ):
            earlier = [None if index in (1, 2) else token for index, token in enumerate(earlier)]  # swapped?
        return tuple(map(self._complete, statement.tokens, earlier))

    def _complete(self, token: Token, earlier: Token | None) -> Token:
        if token.kind is not Kind.STORED:
            return token
        if token.name:
            name = self.names.get(token.name, token.name)
            if token.array_offset is not None and token.cls in self.unallocated:
                return structs.replace(token, name=name, register=None)
            return structs.replace(token, name=name)
        if self._is_input or (earlier and earlier.kind is Kind.UNDEFINED):
            return structs.replace(
                token, kind=Kind.UNDEFINED, register=None
            )  # such as a prefetch's dummy result
        if earlier is None or earlier.cls != token.cls:
            return token
        if earlier.array_offset is None or token.array_offset is not None or token.register is None:
            return structs.replace(token, name=earlier.name)
        register, elements = token.register - earlier.array_offset, token.extent or earlier.elements
        return structs.replace(
            earlier, register=register, elements=elements, modifier=token.modifier, mask=token.mask
        )


def _unallocated(code: Sequence[Paired]) -> tuple[str, ...]:
    """Shared values get their registers first, and all the others at once."""
    tokens = (token for paired in code for token in paired.printed.statement.tokens)
    is_waiting = any(token.name and token.register is None and token.cls in (FULL, HALF) for token in tokens)
    return (FULL, HALF) if is_waiting else ()
