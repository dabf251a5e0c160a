"""Tables of merged definitions, which a log never prints but its listings imply.

Before allocation, a register with several definitions is a former phi web or two-address chain, and
the listings around the coalescer name the registers that went into it. Afterwards, its members are
the pieces that the allocator split it into.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain

from msgspec import structs

from ra_engine.importers.llvm.forms import Form
from ra_engine.importers.llvm.listing import ListedBlock
from ra_engine.importers.llvm.pairing.following import take_ids
from ra_engine.importers.llvm.pairing.origins import Origins
from ra_engine.ir.code import Operand
from ra_engine.ir.tables import Member, MergedGroup

Groups = tuple[MergedGroup, ...]
Coalescing = tuple[list[ListedBlock], list[ListedBlock]]  # the listings before and after


def before_allocation(blocks: list[ListedBlock], coalescing: Coalescing | None) -> Groups:
    members: dict[str, list[Member]] = defaultdict(list)
    definitions = _definitions(blocks)
    if coalescing:
        for representative, member in _coalesced(*coalescing, blocks):
            if representative in definitions:
                members[representative].append(member)
    brought = {name: {id_ for member in members[name] for id_ in member.definitions} for name in members}
    own = {
        name: [id_ for id_ in ids if id_ not in brought.get(name, ())] for name, ids in definitions.items()
    }
    return _groups(own, members)


def after_splitting(blocks: list[ListedBlock], origins: Origins) -> Groups:
    own: dict[str, list[int]] = {}
    members: dict[str, list[Member]] = defaultdict(list)
    for name, ids in _definitions(blocks).items():
        origin = origins.of_name(name)
        if origin is None or origin.name == name:
            own[name] = ids
        else:
            own.setdefault(origin.name, [])
            members[origin.name].append(Member(name, 0, tuple(ids)))
    return _groups(own, members)


def still_present(groups: Groups, ids: Mapping[int, object]) -> Groups:
    """Without the definitions that a pass deleted."""
    is_present = ids.__contains__

    def pruned(group: MergedGroup) -> MergedGroup:
        if all(map(is_present, chain(group.own, *(member.definitions for member in group.members)))):
            return group
        members = [Member(m.value, m.offset, tuple(filter(is_present, m.definitions))) for m in group.members]
        return structs.replace(group, own=tuple(filter(is_present, group.own)), members=tuple(members))

    return tuple(map(pruned, groups))


def _groups(own: dict[str, list[int]], members: dict[str, list[Member]]) -> Groups:
    return tuple(
        MergedGroup(name, tuple(ids), tuple(members.get(name, ())), "committed")
        for name, ids in own.items()
        if len(ids) > 1 or name in members
    )


def _definitions(blocks: list[ListedBlock]) -> dict[str, list[int]]:
    definitions: dict[str, list[int]] = defaultdict(list)
    for block in blocks:
        for line in block.lines:
            for result in line.form.defs:
                if result.location is None and result.value:
                    ids = definitions[result.value.name]
                    if not ids or ids[-1] != line.id:
                        ids.append(line.id)
    return definitions


def _coalesced(
    before: list[ListedBlock], after: list[ListedBlock], reference: list[ListedBlock]
) -> Iterator[tuple[str, Member]]:
    """Across the coalescer, slot indexes are stable: equal index and position give old name and new."""
    later = {line.index: line for block in after for line in block.lines if line.index}
    take_ids(reference, after, _match_key)
    homes: dict[str, tuple[str, int]] = {}
    definitions: dict[str, list[int]] = defaultdict(list)
    deleted: list[Form] = []
    for line in (line for block in before for line in block.lines):
        now = later.get(line.index)
        if now is None or now.form.opcode != line.form.opcode:
            if now is None and line.form.opcode == "COPY":
                deleted.append(line.form)
            continue
        for old, new in zip(line.form.defs + line.form.uses, now.form.defs + now.form.uses, strict=False):
            if old.value and new.value and not old.undefined:
                homes.setdefault(old.value.name, (new.value.name, new.offset - old.offset))
        for result in line.form.defs:
            if result.value and now.id >= 0:
                definitions[result.value.name].append(now.id)
    for copy in (*deleted, *reversed(deleted)):
        for result, source in zip(copy.defs, copy.uses, strict=False):
            _join(result, source, homes)
            _join(source, result, homes)
    for name, (representative, offset) in homes.items():
        if name != representative:
            yield representative, Member(name, offset, tuple(definitions[name]))


def _join(one: Operand, other: Operand, homes: dict[str, tuple[str, int]]) -> None:
    """A register that only deleted copies mention went where their other side did."""
    if one.value and other.value and other.value.name in homes:
        representative, offset = homes[other.value.name]
        homes.setdefault(one.value.name, (representative, offset + other.offset - one.offset))


def _match_key(form: Form) -> Hashable:
    """The scheduler runs between coalescer and allocator, so instructions are found by what they say."""
    return form.opcode, *(operand.value.name for operand in form.defs + form.uses if operand.value)
