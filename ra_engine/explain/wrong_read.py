"""A wrong read as a failure: what is there instead, who wrote it, and where the right value went."""

from collections.abc import Iterator

from ra_engine.explain.blame import blame
from ra_engine.explain.counterexample import Scene, Stage
from ra_engine.explain.replay import Write
from ra_engine.explain.rules import worded
from ra_engine.explain.wording import listed, operand_name, path_text
from ra_engine.ir.code import Role
from ra_engine.validate.allocated_state import Read
from ra_engine.validate.failures import WrongRead
from ra_engine.validate.obligations import Pair
from ra_engine.validate.terms import GARBAGE, is_constant
from ra_engine.validate.validator import Validation
from ra_engine.validate.verdict import Failure, Kind, Site, Step

# Each explanation replays a path, which may be as long as the function. Later failures are only listed.
MAX_EXPLAINED = 200
LONGEST_CHAIN = 6  # moves that an explanation lists


def explained_failures(validation: Validation) -> tuple[Failure, ...]:
    explainer, target = Explainer(validation), validation.allocated.reference.target
    return tuple(
        explainer.failure(
            failure.kind, *validation.refutations[failure.site.instruction, failure.operand or 0]
        )
        if isinstance(failure, WrongRead) and failure.site
        else worded(failure, validation.snapshot, target)
        for failure in validation.failures
    )


class Explainer:
    def __init__(self, validation: Validation) -> None:
        self._stage = Stage(validation.allocated, validation.flow, validation.obligations)
        self._explained = 0

    def failure(self, kind: str, read: Read, index: int, pair: Pair | None) -> Failure:
        stage, instruction = self._stage, read.instruction
        use = instruction.uses[read.use]
        site = Site.of(instruction, read.block)
        subject = f"{instruction.opcode} at {site}"
        cells = stage.places.cells_of(use)
        where = stage.where(use, cells[0]) if cells else operand_name(use, stage.target)
        expected = self._expected(read)
        self._explained += 1
        if self._explained > MAX_EXPLAINED:
            message = f"{subject} expects {expected} in {where}, but some path does not bring it there."
            return Failure(kind, message, site, read.use, use.location, where, expected)
        scene = Scene(stage, read, index, pair)
        if read.expected.value is None and scene.spilled and not read.source:
            expected = operand_name(scene.spilled, stage.target)
        on_path = f"on the path {path_text(scene.path)} " if len(scene.path) > 1 else ""
        actual = _actual(scene)
        if scene.is_undefined_name:
            actual = "undef"
            message = f"{subject} reads {expected}, but {on_path}no definition reaches it."
            steps = [_misplaced_definition(scene, expected, site)]
        elif read.of_marks:
            actual = actual if kind == Kind.TORN_SLOT or scene.chain else "undef"
            state = "part of a store of another extent" if kind == Kind.TORN_SLOT else actual
            results = [operand_name(each, stage.target) for each in instruction.defs if each.value]
            what = f"{results[0]} from {where}" if results else where
            message = f"{subject} reloads {what}, but {on_path}that slot is {state}."
            steps = [*_caution(scene), blame(scene, expected)]
        else:
            holds = f"{where} {'is' if actual == 'undef' else 'holds'} {actual}"
            message = f"{subject} expects {expected} in {where}, but {on_path}{holds}."
            if not cells:
                message = f"{subject} expects {expected}, but has {where}."
            steps = [*_writers(scene), *_whereabouts(scene, expected), blame(scene, expected)]
        gains = [] if read.of_marks or scene.is_undefined_name else scene.timeline.gains
        involved = [scene.write_at(time, cell).instruction.id for time, cell in gains if time >= 0]
        return Failure(
            kind,
            message,
            site,
            read.use,
            use.location,
            where,
            expected,
            actual,
            steps[-1].site,
            scene.path,
            tuple(steps),
            tuple(dict.fromkeys(involved)),
        )

    def _expected(self, read: Read) -> str:
        location = read.expected.location
        if read.expected.value is None and location and self._stage.target.files[location.file].is_memory:
            return "a stored value" if read.of_marks else "the spilled value"
        return operand_name(read.expected, self._stage.target)


def _is_torn(scene: Scene) -> bool:
    return bool(scene.chain) and is_constant(scene.chain[-1].term)


def _caution(scene: Scene) -> Iterator[Step]:
    if scene.is_shared_with_a_right_path(len(scene.events)) and not _is_torn(scene):
        yield Step("Other paths do store it. This is harmless only if the value is undefined on this one.")


def _actual(scene: Scene) -> str:
    """What the place holds, looking through moves as far as the last phi or operation."""
    if scene.cell is None:
        return operand_name(scene.read.instruction.uses[scene.read.use], scene.stage.target)
    for write in scene.chain:
        is_phi = write.instruction.role is Role.PHI and write.instruction is not scene.read.instruction
        if (
            is_phi
            and scene.stage.places.partner(write.instruction, write.site.block)
            and scene.chain[-1].term < 0
        ):
            return _content(scene, write)
    if scene.argument:
        return f"what {scene.argument} had on entry"
    last = scene.chain[-1] if scene.chain else None
    return _content(scene, last) if last and last.term < 0 else "undef"


def _content(scene: Scene, write: Write) -> str:
    if write.source and write.source.constant is not None and write.instruction.role is not Role.PHI:
        return operand_name(write.source, scene.stage.target)
    name = scene.written_name(write)
    if write.definition is None or name is None:
        return f"what {write.instruction.opcode} at {write.site} left"
    if write.term == GARBAGE and write.instruction.role is Role.OPERATION:
        return f"what {write.instruction.opcode} at {write.site} computed"
    if write.term == scene.right_term:
        return f"an earlier iteration's {name}"
    is_same_instruction = scene.origin and scene.origin.instruction.id == write.instruction.id
    if name == operand_name(scene.read.expected, scene.stage.target) and not is_same_instruction:
        return f"an older {name}"
    if is_same_instruction:
        return f"another part of {name}" if len(write.instruction.defs) == 1 else name
    return name


def _writers(scene: Scene) -> Iterator[Step]:
    """Back from the read through the moves that brought the wrong data."""
    stage = scene.stage
    for depth, write in enumerate(scene.chain):
        if LONGEST_CHAIN <= depth < len(scene.chain) - 1:
            continue
        where, by = stage.where(write.definition, write.cell), f"{write.instruction.opcode} at {write.site}"
        if write.term >= 0:
            source = stage.where(write.source, write.term)
            verb = {Role.RELOAD: "reloaded", Role.SPILL: "stored"}.get(write.instruction.role, "copied")
            if source != where:
                is_plain = write.instruction.opcode == write.instruction.role  # not "reloaded by reload"
                yield Step(
                    f"{where} is {verb} from {source} {f'at {write.site}' if is_plain else f'by {by}'}.",
                    write.site,
                )
        elif write.definition is None:
            yield Step(
                f"{stage.where(scene.readers[depth].operand, write.cell)} is clobbered by {by}.", write.site
            )
        elif (scene.written_name(write) and write.term != GARBAGE) or write.source:
            content = _content(scene, write).removeprefix("another part of ")
            yield Step(f"{where} gets {content} from {by}.", write.site)
        else:
            yield Step(f"{where} is written by {by}.", write.site)
    if len(scene.readers) > len(scene.chain) and not scene.argument:
        last = scene.readers[-1]
        yield Step(
            f"Nothing on this path writes {stage.where(last.operand, last.cell)} before that.", last.site
        )


def _whereabouts(scene: Scene, value: str) -> Iterator[Step]:
    timeline = scene.timeline
    if not timeline.gains:
        return
    time, cell = timeline.gains[0]
    if time >= 0:
        first = scene.write_at(time, cell)
        name = scene.written_name(first)
        subject = f"{value} comes from {name}, which" if name and name != value else value
        where = scene.holder_name(cell, time)
        made = "defined" if where == f"the place of {name}" else f"put in {where}"
        yield Step(f"{subject} is {made} by {first.instruction.opcode} at {first.site}.", first.site, True)
    if held := timeline.holders(len(scene.events)):
        places = listed(list(dict.fromkeys(scene.holder_name(cell, since) for cell, since in held.items())))
        cell, since = max(held.items(), key=lambda each: each[1])
        site = scene.write_at(since, cell).site if since >= 0 else None
        fate = (
            f"{value} is intact"
            if places == f"the place of {value}"
            else f"a copy of {value} survives in {places}"
        )
        yield Step(f"At the read, {fate}.", site, True)
    else:
        time, cell = timeline.losses[-1]
        where = scene.holder_name(cell, timeline.holders(time)[cell])
        site = scene.write_at(time, cell).site
        yield Step(f"No copy of {value} survives: the last was in {where}, until {site}.", site, True)


def _misplaced_definition(scene: Scene, value: str, reader: Site) -> Step:
    names = scene.stage.places.reference
    missing = names.cells.place(scene.right_term).file[1:]
    for known in names.expectations.values():
        instruction, block = known.instruction, known.block
        if any(each.value and each.value.name == missing for each in instruction.defs):
            site = Site.of(instruction, block, not scene.stage.places.is_own_reference)
            return Step(f"%{missing} is defined at {site}, which this path has not passed by then.", site)
    return Step(f"Nothing defines %{missing}.", reader)
