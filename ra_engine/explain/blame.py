"""The cause of a wrong read: a clobber, a read of the wrong place, or a store or operation that is missing.

The wrong data came to the read through a chain of moves. Follow it back as long as each move was
meant to bring the right value. The reader where that ends either reads a place that had the value and
lost it, or one that never had it.
"""

from ra_engine.explain.counterexample import Reader, Scene
from ra_engine.explain.replay import Write
from ra_engine.explain.wording import listed, operand_name
from ra_engine.ir.code import Instruction, Role
from ra_engine.validate.cells import MARK
from ra_engine.validate.terms import is_constant, is_result
from ra_engine.validate.verdict import Site, Step


def blame(scene: Scene, value: str) -> Step:
    """A sentence, and the cause as its site. `value` names the right value."""
    if not scene.readers:
        site = Site.of(scene.read.instruction, scene.read.block)
        return Step(f"The operand of {scene.read.instruction.opcode} itself was changed.", site)
    if scene.read.of_marks:
        return _bad_store(scene)
    if scene.origin and is_result(scene.right_term) and not scene.timeline.gains:
        return _never_computed(scene, scene.origin, value)
    depth = 0
    while depth + 1 < len(scene.readers) and _was_meant_to_bring_it(scene, depth):
        depth += 1
    reader = scene.readers[depth]
    loss = scene.timeline.last_loss(reader.cell, reader.time)
    if depth < len(scene.chain) and _is_wrong_constant(scene, reader, scene.chain[depth], loss):
        write = scene.chain[depth]
        made = operand_name(write.source, scene.stage.target) if write.source else "another constant"
        return Step(
            f"{write.instruction.opcode} at {write.site} makes {made} where {value} is needed.", write.site
        )
    if depth < len(scene.chain) and _is_unknown_move(scene, reader, scene.chain[depth]):
        write = scene.chain[depth]
        new = f"{write.instruction.opcode} at {write.site} is an operation that the reference lacks"
        return Step(
            f"{new}, so its result is not {value}. If it is a move, give it the role of one.", write.site
        )
    if loss is not None and not _reads_where_it_no_longer_lives(scene, reader, loss):
        return _clobber(scene, scene.write_at(loss, reader.cell), reader, value)
    if scene.stage.is_memory(reader.cell):
        return _never_stored(scene, reader, value)
    return _wrong_place(scene, reader, value)


def _was_meant_to_bring_it(scene: Scene, depth: int) -> bool:
    reader, move, source = scene.readers[depth], scene.chain[depth], scene.readers[depth + 1]
    timeline = scene.timeline
    if move.instruction is reader.instruction:
        return True  # a phi's own copy
    if not timeline.gains or move.time <= timeline.gains[0][0]:
        return False
    wanted, written = reader.operand and reader.operand.value, move.definition and move.definition.value
    if wanted and written and wanted.name == written.name:
        return True
    if scene.stage.is_memory(source.cell) and depth + 1 == len(scene.chain):
        return True  # a reload that nothing has stored for is never a bystander
    own_loss = timeline.last_loss(reader.cell, reader.time)
    source_loss = timeline.last_loss(source.cell, source.time)
    if own_loss == move.time and (source_loss is None or not scene.stage.is_memory(source.cell)):
        return False  # it is the move that overwrites the value
    if scene.is_shared_with_a_right_path(move.time):
        return True
    makers = [each.instruction for each in scene.stage.definitions_of(reader.operand)]
    if written and makers and not any(each.role is Role.PHI and not _is_copy(scene, each) for each in makers):
        return False
    if source_loss is not None:
        return own_loss is None or source_loss > own_loss or scene.stage.is_memory(source.cell)
    if scene.stage.is_memory(reader.cell):
        return own_loss is None and not _survivors(scene, reader, in_memory=True)
    if _survivors(scene, reader, in_memory=False):
        return False
    if move.instruction.role is Role.RELOAD:
        return own_loss is None or bool(_survivors(scene, source, in_memory=True))
    return own_loss is None


def _is_wrong_constant(scene: Scene, reader: Reader, write: Write, loss: int | None) -> bool:
    """A constant is wanted, and another one was made for this reader."""
    if not (is_constant(scene.right_term) and is_constant(write.term)) or write.time == loss:
        return False
    wanted, written = reader.operand and reader.operand.value, write.definition and write.definition.value
    if wanted and written:
        return wanted.name == written.name
    return not _survivors(scene, reader, in_memory=False)


def _is_unknown_move(scene: Scene, reader: Reader, write: Write) -> bool:
    """An unpaired operation claims to define the very value that the reader names."""
    if write.instruction.role is not Role.OPERATION or scene.stage.places.partner(
        write.instruction, write.site.block
    ):
        return False
    claimed = write.definition and write.definition.value
    return bool(claimed and reader.operand and reader.operand.value == claimed)


def _is_copy(scene: Scene, phi: Instruction) -> bool:
    return scene.stage.places.snapshot.is_copy(phi)


def _survivors(scene: Scene, reader: Reader, in_memory: bool) -> dict[int, int]:
    held = scene.timeline.holders(reader.time)
    return {cell: since for cell, since in held.items() if scene.stage.is_memory(cell) == in_memory}


def _reads_where_it_no_longer_lives(scene: Scene, reader: Reader, loss: int) -> bool:
    """The listing itself says that the operand's value is elsewhere, and it is still there."""
    stage = scene.stage
    homes = [set(stage.places.cells_of(each.operand)) for each in stage.definitions_of(reader.operand)]
    if any(reader.cell in home for home in homes):
        return False
    return any(not home.isdisjoint(scene.timeline.holders(reader.time)) for home in homes)


def _never_computed(scene: Scene, origin: Write, value: str) -> Step:
    number, opcode = origin.instruction.id, origin.instruction.opcode
    site = next((site for _, _, site in scene.stage.definitions if site.instruction == number), None)
    if site and any(event.instruction and event.instruction.id == number for event in scene.events):
        return Step(f"{opcode} at {site} computes {value}, but writes another result over it.", site)
    if site is None and number in scene.stage.positions:
        now = next(each for each in scene.stage.places.snapshot.instructions() if each.id == number)
        site = Site(number, origin.site.block, now.line)
        return Step(f"{opcode} at {site} should compute {value}, but has no result.", site)
    if site:
        return Step(f"{opcode} at {site} computes {value} only after it is read.", site)
    return Step(f"{opcode} at {origin.site} of the reference computes {value}, but was deleted.", origin.site)


def _clobber(scene: Scene, write: Write, reader: Reader, value: str) -> Step:
    where, name = scene.stage.where(reader.operand, reader.cell), scene.written_name(write)
    does = f"overwrites {where} with {name}" if name else f"overwrites {where}"
    if write.definition is None:
        since = scene.timeline.holders(write.time)[write.cell]
        if write.instruction.effect and since >= 0:  # a call clobbers what it must
            placed = scene.write_at(since, write.cell)
            puts = f"{placed.instruction.opcode} at {placed.site} puts {value} in {where}"
            return Step(f"{puts}, which {write.instruction.opcode} at {write.site} clobbers.", placed.site)
        does = f"clobbers {where}"
    elif write.definition.location and scene.stage.where(write.definition, write.cell) != where:
        written = scene.stage.where(write.definition, write.cell)
        does = f"writes {name + ' to ' if name else ''}{written}, over {where},"
    return Step(
        f"{write.instruction.opcode} at {write.site} {does} while {value} is still needed there.", write.site
    )


def _holder_names(scene: Scene, held: dict[int, int]) -> str:
    return listed(list(dict.fromkeys(scene.holder_name(cell, since) for cell, since in held.items())))


def _wrong_place(scene: Scene, reader: Reader, value: str) -> Step:
    where = scene.stage.where(reader.operand, reader.cell)
    reads = f"{reader.instruction.opcode} at {reader.site} reads {where}"
    unplaced = [each for each in scene.stage.definitions_of(reader.operand) if each.operand.location is None]
    if reader.operand and reader.operand.location and unplaced and scene.stage.places.snapshot.joins is None:
        maker, _, site = unplaced[0]
        return Step(f"{maker.opcode} at {site} gives {value} no location, but it is read from {where}.", site)
    if (
        reader.operand
        and reader.operand.location is None
        and not unplaced
        and scene.stage.definitions_of(reader.operand)
    ):
        return Step(
            f"{reader.instruction.opcode} at {reader.site} gives no location for {value}.", reader.site
        )
    phi = reader.instruction
    if phi.role is Role.PHI and not _is_copy(scene, phi):  # it emits no code, so it is not to blame
        for maker, result, site in scene.stage.definitions_of(phi.uses[scene.read.use])[-1:]:
            cells = scene.stage.places.cells_of(result)
            if reader.cell not in cells:
                there = scene.stage.where(result, cells[0])
                return Step(
                    f"{maker.opcode} at {site} puts {value} in {there}, but the phi needs it in {where}.",
                    site,
                )
    if registers := _survivors(scene, reader, in_memory=False):
        missing = (
            ": no copy on this path brings it over" if scene.is_shared_with_a_right_path(reader.time) else ""
        )
        return Step(f"{reads}, but {value} is in {_holder_names(scene, registers)}{missing}.", reader.site)
    if slots := _survivors(scene, reader, in_memory=True):
        return Step(
            f"{reads}, but {value} is in {_holder_names(scene, slots)} and is not reloaded.", reader.site
        )
    return Step(f"{reads}, but nothing on this path puts {value} there.", reader.site)


def _never_stored(scene: Scene, reader: Reader, value: str) -> Step:
    where = scene.stage.where(reader.operand, reader.cell)
    stores = [(time, cell) for time, cell in scene.timeline.gains if 0 <= time < reader.time]
    stores = [(time, cell) for time, cell in stores if scene.stage.is_memory(cell)]
    if not stores:
        return _missing_store(scene, reader, f"of {value} ")
    store = scene.write_at(*stores[-1])
    other = scene.stage.where(store.definition, store.cell)
    if _is_the_store_astray(scene, reader):
        elsewhere = (
            "other paths store it in"
            if scene.is_shared_with_a_right_path(reader.time)
            else "it is reloaded from"
        )
        text = (
            f"{store.instruction.opcode} at {store.site} stores {value} in {other}, but {elsewhere} {where}."
        )
        return Step(text, store.site)
    reads = f"{reader.instruction.opcode} at {reader.site} reads {where}"
    return Step(f"{reads}, but {value} was stored in {other}, at {store.site}.", reader.site)


def _is_the_store_astray(scene: Scene, reader: Reader) -> bool:
    """A store and its reload disagree about the slot. A reference that has slots tells who strayed."""
    theirs, ours = scene.read.expected.location, reader.operand and reader.operand.location
    if reader is scene.readers[0] and theirs and ours and theirs.file == ours.file:
        file = scene.stage.target.files[ours.file]
        moved = ours.start - theirs.start
        return (moved % (file.lanes * file.size) if file.holder else moved) == 0
    return scene.is_shared_with_a_right_path(reader.time) or not _stores_to(scene, reader)


def _bad_store(scene: Scene) -> Step:
    reader = scene.readers[0]
    if not scene.chain or scene.chain[-1].term >= 0:
        return _missing_store(scene, reader, "")
    write, where = scene.chain[-1], scene.stage.where(reader.operand, reader.cell)
    if write.definition is None:
        return Step(f"{write.instruction.opcode} at {write.site} destroys what {where} held.", write.site)
    stored = scene.stage.where(write.definition, write.cell)
    return Step(f"{write.instruction.opcode} at {write.site} stores {stored}, across {where}.", write.site)


def _stores_to(scene: Scene, reader: Reader) -> list[Site]:
    cells_of = scene.stage.places.cells_of
    return [
        site
        for instruction, definition, site in scene.stage.definitions
        if instruction.role is not Role.PHI and reader.cell & ~MARK in cells_of(definition)
    ]


def _missing_store(scene: Scene, reader: Reader, of_value: str) -> Step:
    """Look ahead for a store that comes too late, and aside for one that this path does not pass."""
    where, positions = scene.stage.where(reader.operand, reader.cell), scene.stage.positions
    here = positions[reader.site.instruction]
    passed = {event.instruction.id for event in scene.events[: reader.time] if event.instruction}
    every_store = _stores_to(scene, reader)
    stores = [site for site in every_store if site.instruction not in passed]
    earlier = [site for site in stores if positions[site.instruction] < here]
    later = [site for site in stores if positions[site.instruction] > here]
    if (
        later
        and (later[0].block == reader.site.block or not earlier)
        and (scene.read.of_marks or not scene.chain[len(scene.readers) - 1 :])
    ):
        late = later[0]
        lines = late.line and reader.site.line and late.line - reader.site.line
        distance = (
            _count(lines, "line")
            if lines and lines > 0
            else _count(positions[late.instruction] - here, "instruction")
        )
        return Step(
            f"The store {_of_stored(scene, late)}to {where} is at {late}: it comes {distance} too late.", late
        )
    if earlier and scene.is_shared_with_a_right_path(reader.time):
        aside = earlier[-1]
        return Step(
            f"The store to {where} at {aside} is in {aside.block}, which this path does not pass.", aside
        )
    since = (
        f" after {scene.origin.instruction.opcode} has made it"
        if scene.origin and len(stores) < len(every_store)
        else ""
    )
    reload = f"{reader.instruction.opcode} at {reader.site}"
    return Step(
        f"No store {of_value}to {where} comes{since}{' and' if since else ''} before {reload}.", reader.site
    )


def _of_stored(scene: Scene, site: Site) -> str:
    store = next(instruction for instruction, _, each in scene.stage.definitions if each == site)
    stored = [use for use in store.uses if use.value and not use.address] if store.is_move else []
    return f"of {operand_name(stored[0], scene.stage.target)} " if stored else ""


def _count(number: int, noun: str) -> str:
    words = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    return f"{words[number - 1] if number <= len(words) else number} {noun}{'s' * (number != 1)}"
