"""Control flow that leaves a block before its end."""

import re
from collections.abc import Mapping

from msgspec import structs

from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.importers.llvm.storage import Storage
from ra_engine.importers.llvm.syntax import Register, Unsupported
from ra_engine.ir.code import Edge

_LABEL = re.compile(r"%[^\s,)]+")


def edges_of(block: ListedBlock, blocks: Mapping[str, ListedBlock]) -> tuple[Edge, ...]:
    """A call throws, and an asm goto jumps, before the spills and copies that follow it."""
    edges = []
    for name in block.successors:
        if name not in blocks:
            raise Unsupported(f"there is no block {name}", block.number)
        attributes, after = blocks[name].attributes, None
        if "landing-pad" in attributes:
            after = next((line.id for line in reversed(block.lines) if line.form.is_call), None)
        elif any("address-taken" in word or "inlineasm-br" in word for word in attributes):
            labels = {f"%{name}", attributes[0]}
            for line in block.lines:
                if line.form.opcode == "INLINEASM_BR" and labels.intersection(_LABEL.findall(line.form.text)):
                    after = line.id
        edges.append(Edge(name, after=after))
    return tuple(edges)


def define_exception_registers(blocks: list[ListedBlock], storage: Storage) -> None:
    """The unwinder sets them, so a landing pad's label stands for their definition."""
    for block in blocks:
        if "landing-pad" in block.attributes and block.lines and block.lines[0].form.opcode == "EH_LABEL":
            defs = tuple(
                operand
                for name in storage.exception_registers
                for operand in storage.operands(Register(f"${name}"))
            )
            block.lines[0].form = structs.replace(block.lines[0].form, defs=defs, side_defs=defs)
