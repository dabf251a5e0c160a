"""The rules about a snapshot as a whole: its likeness to the reference, its names, and its tables."""

from collections.abc import Iterator

from ra_engine.ir.code import OPERATION, PHI, Instruction, transfers
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Target
from ra_engine.ir.text.write import value_text
from ra_engine.validate.allocated_state import Places
from ra_engine.validate.cells import PHYSICAL
from ra_engine.validate.flow import Flow
from ra_engine.validate.verdict import Failure, Kind, Site, Step


def structure_failures(places: Places, flow: Flow) -> Iterator[Failure]:
    snapshot = places.snapshot
    for error in snapshot.errors:
        yield Failure(error.kind, error.message, _site_of(snapshot, error.instruction))
    yield from _phis_without_sources(places, flow)
    yield from _table_failures(snapshot, places.names.target)
    if places.is_own_reference:
        yield from _redefinitions(snapshot)
        return
    for block, difference in flow.differences():
        site = Site.of(block.instructions[-1], block.name) if block.instructions else None
        yield Failure(Kind.CONTROL_FLOW, f"The control flow changed: {difference}.", site, cause=site)
    yield from _changed_operations(places, flow)


def _site_of(snapshot: Snapshot, number: int | None) -> Site | None:
    sites = (
        Site.of(each, block.name)
        for block in snapshot.blocks
        for each in block.instructions
        if each.id == number
    )
    return next(sites, None)


def _changed_operations(places: Places, flow: Flow) -> Iterator[Failure]:
    present = {each.id: (each, block.name) for block in places.snapshot.blocks for each in block.instructions}
    for known in places.names.expectations.values():
        original, block = known.instruction, known.block
        if original.role is not OPERATION or block not in flow.order:
            continue
        now, now_block = present.get(original.id, (None, block))
        if now is None or now.role is not OPERATION:
            if original.effect:
                site = Site.of(original, block, in_reference=True)
                message = f"{original.opcode} at {site} of the reference has an effect, but is gone."
                yield Failure(Kind.MISSING_OPERATION, message, site, cause=site)
        elif now_block != block or len(now.uses) < len(original.uses):
            site = Site.of(now, now_block)
            change = f"was in {block}" if now_block != block else f"had {len(original.uses)} operands"
            yield Failure(
                Kind.CHANGED_OPERATION, f"{now.opcode} at {site} {change} in the reference.", site, cause=site
            )
    for number, (now, block) in present.items():
        if (
            now.effect
            and not now.branch
            and now.role is OPERATION
            and number not in places.names.expectations
        ):
            site = Site.of(now, block)
            message = f"{now.opcode} at {site} has an effect, but is not in the reference."
            yield Failure(Kind.CHANGED_OPERATION, message, site, cause=site)


def misnamed_operands(places: Places) -> Iterator[Failure]:
    """A use may go by a copy's name, but not by another original's, even if the register happens to be right.

    Later passes of a compiler believe the names.
    """
    known = places.names.cells.values
    suspects = [
        read
        for read in places.renamed
        if (ours := read.instruction.uses[read.use].value) and ours.name in known
    ]
    if not suspects:
        return
    originals = {
        ours.value.name
        for block in places.snapshot.blocks
        for instruction in block.instructions
        if not instruction.is_move and (partner := places.partner(instruction, block.name))
        for ours, theirs in zip(instruction.defs, partner.instruction.defs, strict=False)
        if ours.value and ours.value == theirs.value and not ours.value.mutable
    }
    for read in suspects:
        use = read.instruction.uses[read.use]
        if use.value and read.expected.value and {use.value.name, read.expected.value.name} <= originals:
            site = Site.of(read.instruction, read.block)
            found, wanted = value_text(use.value.name), value_text(read.expected.value.name)
            message = f"{read.instruction.opcode} at {site} names {found} where the reference has {wanted}."
            where = places.names.target.describe(use.location) if use.location else found
            steps = (Step(f"{where} does hold {wanted}, but the listing says otherwise.", site),)
            kind = Kind.MISNAMED_OPERAND
            yield Failure(kind, message, site, read.use, use.location, where, wanted, found, site, (), steps)


def _phis_without_sources(places: Places, flow: Flow) -> Iterator[Failure]:
    for block in reversed(flow.order):
        for phi in flow.blocks[block].instructions:
            if phi.role is not PHI:
                continue
            physical = places.cells_of(phi.defs[0])[0] & PHYSICAL
            for crossing in flow.entering[block]:
                if (
                    crossing.logical
                    and (crossing.physical or not physical)
                    and crossing.source not in phi.sources
                ):
                    site = Site.of(phi, block)
                    message = f"{phi.opcode} at {site} has no source for the edge from {crossing.source}."
                    yield Failure(Kind.PHI_SOURCES, message, site, cause=site)


def _redefinitions(snapshot: Snapshot) -> Iterator[Failure]:
    """A move may keep its value's name, as in `%x@slot0 = spill %x@r1`. Nothing else defines it twice."""
    defined: dict[str, tuple[Instruction, str]] = {}
    for block in snapshot.blocks:
        for instruction in block.instructions:
            for definition in instruction.defs:
                value = definition.value
                if value is None or value.mutable:
                    continue
                if value.name not in defined:
                    defined[value.name] = instruction, block.name
                elif not _keeps_name(instruction, value.name):
                    if not _keeps_name(defined[value.name][0], value.name):
                        site, first = Site.of(instruction, block.name), Site.of(*defined[value.name])
                        name = value_text(value.name)
                        message = (
                            f"{instruction.opcode} at {site} defines {name} again, but it is not mutable."
                        )
                        steps = (Step(f"{name} is first defined here.", first),)
                        yield Failure(
                            Kind.REDEFINED_VALUE, message, site, where=name, cause=site, steps=steps
                        )
                    defined[value.name] = instruction, block.name


def _keeps_name(instruction: Instruction, name: str) -> bool:
    if instruction.role is PHI:
        sources = list(instruction.uses)
    elif instruction.is_move:
        moved = transfers(instruction)
        sources = [
            each.source for each in moved if each.definition.value and each.definition.value.name == name
        ]
    else:
        return False
    return all(source.value is not None and source.value.name == name for source in sources)


def unreached_uses(snapshot: Snapshot, flow: Flow, suspects: set[str]) -> Iterator[Failure]:
    """A mutable value may be undefined on some paths to a use, but not on all of them."""
    if not suspects:
        return
    defined_before: dict[str, set[str]] = {name: set() for name in flow.order}
    work = set(flow.order)
    while work:
        for block in sorted(work, key=flow.order.__getitem__, reverse=True):
            work.discard(block)
            results = {
                each.value.name for i in flow.blocks[block].instructions for each in i.defs if each.value
            }
            defined = defined_before[block] | results & suspects
            for edge in flow.blocks[block].successors:
                if not defined <= defined_before[edge.target]:
                    defined_before[edge.target] |= defined
                    work.add(edge.target)
    for block, defined in defined_before.items():
        for instruction in flow.blocks[block].instructions:
            for index, use in enumerate(instruction.uses):
                if (
                    use.value
                    and not use.undefined
                    and use.value.name in suspects
                    and use.value.name not in defined
                ):
                    site, name = Site.of(instruction, block), value_text(use.value.name)
                    message = f"{instruction.opcode} at {site} reads {name}, which no definition reaches."
                    yield Failure(
                        Kind.UNDEFINED_VALUE, message, site, index, use.location, name, name, "undef", site
                    )
            defined.update(each.value.name for each in instruction.defs if each.value)


def _table_failures(snapshot: Snapshot, target: Target) -> Iterator[Failure]:
    tables = snapshot.tables
    if tables.merged:
        present = {instruction.id for instruction in snapshot.instructions()}
        for group in tables.merged:
            entries = [(group.representative, group.own), *((m.value, m.definitions) for m in group.members)]
            for value, definitions in entries:
                for number in (number for number in definitions if number not in present):
                    message = (
                        f"The merged definitions of {value_text(group.representative)} still hold that of "
                        f"{value_text(value)} by instruction {number}, which was deleted."
                    )
                    site = _first_mention(snapshot, {name for name, _ in entries})
                    cause = Site(number, site.block if site else snapshot.blocks[0].name, None, True)
                    steps = (
                        Step(f"Instruction {number} was deleted, but not taken out of the table.", cause),
                    )
                    where = value_text(group.representative)
                    yield Failure(
                        Kind.STALE_MERGED_DEFINITION, message, site, where=where, cause=cause, steps=steps
                    )
    for affinity in tables.affinities or ():
        placed = [(name, slot) for name, slot in affinity.slots.items() if slot]
        for name, slot in placed[1:]:
            if (slot.file, slot.start) != (placed[0][1].file, placed[0][1].start):
                found, wanted = target.describe(slot), target.describe(placed[0][1])
                site = _first_mention(snapshot, {name}) or _first_mention(snapshot, set(affinity.slots))
                message = (
                    f"{value_text(name)} has {found}, although {value_text(placed[0][0])} "
                    f"of the same affinity group has {wanted}."
                )
                yield Failure(Kind.SPLIT_AFFINITY, message, site, None, slot, found, wanted, found, site)
                break


def _first_mention(snapshot: Snapshot, names: set[str]) -> Site | None:
    for block in snapshot.blocks:
        for instruction in block.instructions:
            if any(each.value and each.value.name in names for each in instruction.defs):
                return Site.of(instruction, block.name)
    return None
