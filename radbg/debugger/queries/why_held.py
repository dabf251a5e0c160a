"""Sentences on what does not fail: what a place holds, who wrote it, on which path, and where else it is."""

from collections.abc import Iterator

from ra_engine.explain.wording import listed, operand_name, path_text
from ra_engine.ir.code import Operand, Role
from ra_engine.ir.target import Location, Target
from ra_engine.reaching.state import Held
from ra_engine.trace.read_snapshot import TracedSnapshot
from ra_engine.trace.read_state import Content
from radbg.debugger import addresses, words
from radbg.debugger.answers import Labelled
from radbg.debugger.queries.contents import all_contents, holders_of
from radbg.debugger.queries.here import contents_text
from radbg.debugger.queries.positions import nearest
from radbg.debugger.queries.provenance import Write, holder_of, writes_behind
from radbg.debugger.queries.renames import family, named
from radbg.debugger.state import Debugger, Subject

Account = tuple[str, list[Labelled]]  # a headline and its steps

_PARTS_SHOWN = 4
_ARRIVALS_SHOWN = 6
_VERBS = {Role.RELOAD: "reloaded", Role.SPILL: "stored", Role.REMAT: "rematerialized"}
_STATES = {
    Held.UNDEF: "is undef: no path from the entry writes it",
    Held.UNKNOWN: "is unknown: no path reaches this block",
    Held.ENTRY: "still holds what it did when the function began",
}


def _at(snapshot: TracedSnapshot, position: int, text: str) -> Labelled:
    return str(addresses.site_at(snapshot, position)), text, addresses.link_at(snapshot, position)


def explain_use(debugger: Debugger, use: Operand) -> Account:
    snapshot, target = debugger.snapshot, debugger.target
    reader = f"{debugger.instruction.opcode} at {addresses.site_at(snapshot, debugger.position)}"
    if use.location is None:
        steps = list(_chain(snapshot, debugger.position, holder_of(use)))
        return f"{reader} reads {operand_name(use, target)}, which has no register in this pass.", steps
    held, steps = explain_location(debugger, use.location)
    what = f"{operand_name(use, target)} from " if use.value else ""
    unchecked = " The validator cannot check this use." if use.unchecked else ""
    return f"{reader} reads {what}{target.describe(use.location)}. {held}{unchecked}", steps


def source_step(debugger: Debugger, use: Operand) -> Labelled:
    """In one sentence."""
    snapshot, place = debugger.snapshot, holder_of(use)
    name = words.subject_name(place, debugger.target)
    held = (
        contents_text(snapshot.state_before(debugger.position).read(use.location)) if use.location else None
    )
    reads = f"It reads {name}" + (f", which holds {held}" if held else "")
    for write in writes_behind(snapshot, debugger.position, place):
        opcode = snapshot.instructions[write.position].opcode
        return _at(snapshot, write.position, f"{reads}, written by {opcode}.")
    return "", f"{reads}; nothing before writes it.", None


def explain_location(debugger: Debugger, location: Location) -> Account:
    snapshot, target = debugger.snapshot, debugger.target
    contents = snapshot.state_before(debugger.position).read(location)
    steps = [step for content in contents[:_PARTS_SHOWN] for step in _history(debugger, content)]
    name, first = target.describe(location), contents[0]
    if target.files[location.file].is_memory and not any(map(location.overlaps, snapshot.registers)):
        return f"Pass {snapshot.name} does not use {name}.", []
    if len(contents) == 1 and first.origin.kind is Held.ENTRY and steps:
        headline = f"{name} holds what {first.label} did when the function began."
    elif len(contents) == 1 and first.origin.kind in _STATES:
        headline = f"{name} {_STATES[first.origin.kind]}."
    elif len(contents) == 1 and first.origin.kind is Held.OVERDEFINED:
        headline = f"{name} is overdefined: the paths into {first.origin.block} bring different things."
    elif len(contents) == 1 and first.origin.kind is Held.CLOBBERED:
        headline = f"{name} is clobbered."
    else:
        headline = f"{name} holds {contents_text(contents)}."
    if not any(content.live for content in contents):
        headline += " It is dead: nothing reads it before it is written again."
    return headline, list(dict.fromkeys(steps))


def _history(debugger: Debugger, content: Content) -> Iterator[Labelled]:
    snapshot, origin = debugger.snapshot, content.origin
    if origin.kind in _STATES and origin.kind is not Held.ENTRY:
        return
    writes = list(writes_behind(snapshot, debugger.position, Subject(location=content.location)))
    if origin.kind in (Held.OVERDEFINED, Held.MERGED) and origin.block:
        writes = _since_entering(snapshot, writes, origin.block)
        yield from (_written(snapshot, write) for write in writes)
        source = writes[-1].source if writes else None
        yield from _arrivals(snapshot, origin.block, (source and source.operand.location) or content.location)
        return
    if origin.kind is Held.ENTRY and not writes:
        return
    yield from _steps(snapshot, writes)
    others = [
        debugger.target.describe(other.location)
        for other in all_contents(snapshot, debugger.position)
        if other.origin == origin
        and other.label == content.label
        and not other.location.overlaps(content.location)
    ]
    if others and origin.kind is not Held.CLOBBERED:
        yield "copies", f"{content.label} is also in {listed(others)}.", None


def _since_entering(snapshot: TracedSnapshot, writes: list[Write], block: str) -> list[Write]:
    """The moves after the block where paths met."""
    for count, write in enumerate(writes):
        if block in write.blocks[1:] or write.source is None:
            return writes[:count]
    return writes


def _arrivals(snapshot: TracedSnapshot, block: str, location: Location) -> Iterator[Labelled]:
    name = snapshot.target.describe(location)
    for arrival in snapshot.arrivals(block, location)[:_ARRIVALS_SHOWN]:
        origin = arrival.contents[0].origin
        text = f"On the path {arrival.block} → {block}, {name} is {contents_text(arrival.contents)}"
        position = None if origin.instruction is None else snapshot.ids.get(origin.instruction)
        if position is None:
            yield (
                arrival.block,
                f"{text}.",
                f"goto {words.quote(arrival.block)} in {addresses.pass_word(snapshot)}",
            )
        else:
            yield _at(snapshot, position, f"{text}, from {origin.opcode}.")


def _chain(snapshot: TracedSnapshot, position: int, about: Subject) -> Iterator[Labelled]:
    return _steps(snapshot, list(writes_behind(snapshot, position, about)))


def _steps(snapshot: TracedSnapshot, writes: list[Write]) -> Iterator[Labelled]:
    yield from (_written(snapshot, write) for write in writes)
    path = [block for write in reversed(writes) for block in write.blocks[:-1]]
    if path and writes[0].blocks:
        yield "path", f"One way from there to here is {path_text([*path, writes[0].blocks[-1]])}.", None


def _written(snapshot: TracedSnapshot, write: Write) -> Labelled:
    instruction, target = snapshot.instructions[write.position], snapshot.target
    place, by = words.subject_name(write.written, target), instruction.opcode
    result = next((result for result in instruction.defs if write.written.is_in(result)), None)
    if write.source is not None:
        moved = write.source.operand
        source = target.describe(moved.location) if moved.location else operand_name(moved, target)
        text = f"{place} is {_VERBS.get(instruction.role, 'copied')} from {source} by {by}."
        if source == place and result:
            text = f"{by} leaves {place} as it is, and calls it {operand_name(result, target)}."
    elif result is None:
        text = f"{by} clobbers {place}."
    elif instruction.role is Role.PHI:
        pairs = zip(instruction.uses, instruction.sources, strict=False)
        sources = [f"{operand_name(use, target)} from {block}" for use, block in pairs]
        text = f"{by} merges {', '.join(sources[:_ARRIVALS_SHOWN])} into {operand_name(result, target)}."
    else:
        text = f"{by} {'defines' if result.value else 'writes'} {_result_text(result, target)}."
    return _at(snapshot, write.position, text)


def _result_text(result: Operand, target: Target) -> str:
    where = f" in {target.describe(result.location)}" if result.value and result.location else ""
    return operand_name(result, target) + where


def explain_result(debugger: Debugger, result: Operand) -> Account:
    snapshot, target = debugger.snapshot, debugger.target
    name = operand_name(result, target)
    headline = f"{debugger.instruction.opcode} defines {_result_text(result, target)}."
    unread: Account = headline, [("", f"Nothing reads {name} afterwards.", None)]
    if result.location and not snapshot.state_after(debugger.position).is_live(result.location):
        return unread
    sites = snapshot.values.get(result.value.name) if result.value else None
    if not (sites and sites.uses) and result.location:
        sites = snapshot.location_sites(result.location)
    if not (sites and sites.uses):
        return unread
    position = nearest(sites.uses, debugger.position + 1) or sites.uses[0]
    return headline, [
        _at(snapshot, position, f"{name} is next read by {snapshot.instructions[position].opcode}.")
    ]


def explain_value(debugger: Debugger, name: str) -> Account:
    """One that the cursor's instruction does not mention."""
    snapshot, target = debugger.snapshot, debugger.target
    names = family(debugger.function, snapshot, named(debugger, name))
    if not names:
        link = f"print {words.quote(f'%{name}')}"
        made = _constant_behind(debugger, name)
        remade = f": it is {made}, which is made again or folded where it is read" if made else ""
        return f"Pass {snapshot.name} has no %{name}{remade}.", [("passes", "See what became of it.", link)]
    state, holders = snapshot.state_before(debugger.position), holders_of(snapshot, debugger.position, names)
    if holders:
        steps = list(_chain(snapshot, debugger.position, Subject(location=holders[0])))
        return f"Here %{name} is in {listed([target.describe(holder) for holder in holders])}.", steps
    live = [alias for alias in names if state.is_value_live(alias)]
    steps = list(_ends(snapshot, names[0]))
    if live:
        alias = "" if live == [name] else f" as %{live[0]}"
        return f"%{name} is live here{alias}, with no register yet.", steps
    return f"No register or slot holds %{name} here.", steps


def _constant_behind(debugger: Debugger, name: str) -> str | None:
    reference = debugger.function.reference_of(debugger.snapshot)
    sites = reference.values.get(name)
    if not sites or len(sites.definitions) != 1:
        return None
    maker = reference.instructions[sites.definitions[0]]
    is_constant = maker.is_move and maker.uses[0].constant is not None
    return operand_name(maker.uses[0], debugger.target) if is_constant else None


def _ends(snapshot: TracedSnapshot, name: str) -> Iterator[Labelled]:
    """Where a value is defined, and where it is last read."""
    if sites := snapshot.values.get(name):
        for positions, verb in ((sites.definitions[:2], "defines"), (sites.uses[-1:], "is the last to read")):
            for at in positions:
                yield _at(snapshot, at, f"{snapshot.instructions[at].opcode} {verb} %{name}.")
