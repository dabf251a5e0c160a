"""What a value is a copy of. This only guides pairing and addresses: the validator believes none of it."""

from collections.abc import Container

from ra_engine.importers.aco.syntax import RawBlock
from ra_engine.ir.code import Operand, Value

PHIS = ("p_phi", "p_boolean_phi", "p_linear_phi")
_PASSING_ON = frozenset(("p_parallelcopy", "s_mov_b32", "v_mov_b32", *PHIS))


class Copies:
    def __init__(self, blocks: list[RawBlock], originals: Container[str] = ()) -> None:
        """Values named in `originals` are not looked through."""
        self._originals = originals
        self._found: dict[str, Operand] = {}
        self._makers = {
            definition.value.name: statement
            for block in blocks
            for statement in block.statements
            if statement.opcode in _PASSING_ON
            for definition in statement.defs
            if definition.value
        }

    def original(self, operand: Operand) -> Operand:
        passed = set()
        while operand.value and operand.value.name not in passed and (source := self._source(operand.value)):
            passed.add(operand.value.name)
            operand = source
        self._found.update(dict.fromkeys(passed, operand))
        return operand

    def _source(self, value: Value) -> Operand | None:
        """A phi is taken for its first source, which comes from before any loop."""
        if value.name in self._found:
            return self._found[value.name]
        maker = None if value.name in self._originals else self._makers.get(value.name)
        if maker is None:
            return None
        if maker.opcode in PHIS:
            return next((use for use in maker.uses if not use.undefined), None)
        return next(
            (use for each, use in zip(maker.defs, maker.uses, strict=False) if each.value == value), None
        )
