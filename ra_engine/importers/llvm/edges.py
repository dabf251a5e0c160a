"""Control flow that leaves a block before its end, or enters it below its top."""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import structs

from ra_engine.importers.llvm.listing import Line, ListedBlock
from ra_engine.importers.llvm.machines import conventions_of
from ra_engine.importers.llvm.storage import Storage, lost_in_call
from ra_engine.importers.llvm.syntax import Register, Unsupported
from ra_engine.ir.code import PHI, Edge
from ra_engine.ir.target import Location
from ra_engine.targets.llvm.machine import Machine

_LABEL = re.compile(r"%[^\s,)]+")


def edges_of(block: ListedBlock, blocks: Mapping[str, ListedBlock]) -> tuple[Edge, ...]:
    """A call throws, and an asm goto jumps, before the spills and copies that follow it."""
    edges = []
    for name in block.successors:
        if name not in blocks:
            raise Unsupported(f"there is no block {name}", block.number)
        attributes, after, enters_at = blocks[name].attributes, None, None
        if "landing-pad" in attributes:
            # A funclet goes on to the next pad by returning.
            exits = (
                line for line in reversed(block.lines) if line.form.is_call or line.form.facts.has("return")
            )
            after = next((line.id for line in exits), None)
            label = _label_below_code(blocks[name])
            enters_at = label.id if label else None
        elif any("address-taken" in word or "inlineasm-br" in word for word in attributes):
            labels = {f"%{name}", attributes[0]}
            for line in block.lines:
                if line.form.opcode == "INLINEASM_BR" and labels.intersection(_LABEL.findall(line.form.text)):
                    after = line.id
        edges.append(Edge(name, after=after, enters_at=enters_at))
    return tuple(edges)


def _label_of(block: ListedBlock) -> Line | None:
    """Where the unwinder enters. Not all kinds of pad have such a label, and the others come in pairs."""
    labels = (
        [line for line in block.lines if line.form.opcode == "EH_LABEL"]
        if "landing-pad" in block.attributes
        else []
    )
    return labels[0] if len(labels) % 2 else None


def _label_below_code(block: ListedBlock) -> Line | None:
    first = next((line for line in block.lines if line.form.role is not PHI), None)
    return label if (label := _label_of(block)) is not first else None


def has_skipped_code(blocks: list[ListedBlock]) -> bool:
    return any(map(_label_below_code, blocks))


def enter_landing_pads(blocks: list[ListedBlock], storage: Storage) -> None:
    """A pad's label stands for the unwinder, which sets some registers and restores only C's."""
    for block in blocks:
        if (label := _label_of(block)) is None:
            continue
        for line in block.lines[: block.lines.index(label)]:
            if line.form.opcode == storage.conventions.drops_result:
                line.form = structs.replace(line.form, defs=(), side_defs=(), explicit_defs=0, effect=False)
        registers = (Register(f"${name}") for name in storage.exception_registers)
        defs = tuple(operand for register in registers for operand in storage.operands(register))
        label.form = structs.replace(
            label.form, defs=defs, side_defs=defs, clobbers=_lost_in_unwinding(storage.machine)
        )


@lru_cache(maxsize=16)
def _lost_in_unwinding(machine: Machine) -> tuple[Location, ...]:
    """Whatever the convention of the call that threw."""
    masks = [machine.mask(name) or frozenset() for name in conventions_of(machine).unwinder]
    kept = sorted(machine.always_reserved.union(*masks))
    return (lost_in_call(machine, f"<regmask {' '.join(kept)}>") if masks else None) or ()
