"""What a value is a copy of. This only guides pairing and addresses: the validator believes none of it."""

from collections.abc import Container

from ra_engine.importers.aco.syntax import RawBlock
from ra_engine.ir.code import Operand

PHIS = ("p_phi", "p_boolean_phi", "p_linear_phi")
_COPIES = ("p_parallelcopy", "s_mov_b32", "v_mov_b32")


class Copies:
    def __init__(self, blocks: list[RawBlock], originals: Container[str] = ()) -> None:
        """Values named in `originals` are not looked through."""
        self._sources: dict[str, Operand] = {}
        for block in blocks:
            for statement in block.statements:
                if statement.opcode in _COPIES:
                    pairs = list(zip(statement.defs, statement.uses, strict=False))
                elif statement.opcode in PHIS:
                    defined = [use for use in statement.uses if not use.undefined]
                    pairs = list(zip(statement.defs[:1], defined, strict=False))
                else:
                    continue
                for definition, source in pairs:
                    if definition.value and definition.value.name not in originals:
                        self._sources[definition.value.name] = source

    def original(self, operand: Operand) -> Operand:
        """A phi is taken for its first source, which comes from before any loop."""
        passed = set()
        while operand.value and operand.value.name in self._sources and operand.value.name not in passed:
            passed.add(operand.value.name)
            operand = self._sources[operand.value.name]
        self._sources.update(dict.fromkeys(passed, operand))
        return operand
