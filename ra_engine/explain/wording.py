"""Explanations in words. No other file has a sentence about a failure, and none reads one."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from ra_engine.explain.records import Change, Content, Explanation, Fact, Fate, Mistake, Place, Writer
from ra_engine.ir.code import Edge, Operand, Role
from ra_engine.ir.target import Location, Target
from ra_engine.ir.text.write import value_text
from ra_engine.plurals import counted
from ra_engine.validate import failures as f
from ra_engine.validate.failures import Kind, Site

_LONGEST_PATH = 8  # blocks that a sentence lists
_VALUES_SHOWN = 24
_NOTHING = "nothing"
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

# {value} is the right value. The other fields are the fact's: see `_Wording.sentence`.
_CONTENTS = {
    Content.VALUE: "{name}",
    Content.UNDEF: "undef",
    Content.ENTRY_VALUE: "what {place} had on entry",
    Content.LEFTOVER: "what {at} left",
    Content.UNPAIRED_RESULT: "what {at} computed",
    Content.EARLIER_ITERATION: "an earlier iteration's {name}",
    Content.OLDER_DEFINITION: "an older {name}",
    Content.LOW_PART: "only its bytes {part}",
    Content.OTHER_PART: "another part of {name}",
}
_WRITERS = {
    Writer.COPY: "{place} is copied from {others} {by}.",
    Writer.SPILL: "{place} is stored from {others} {by}.",
    Writer.RELOAD: "{place} is reloaded from {others} {by}.",
    Writer.DEFINITION: "{place} gets {name} from {at}.",
    Writer.NAMELESS_DEFINITION: "{place} is written by {at}.",
    Writer.CLOBBER: "{place} is clobbered by {at}.",
    Writer.NOTHING: "Nothing on this path writes {place} before that.",
    Writer.STORED_ON_OTHER_PATHS: (
        "Other paths do store it. This is harmless only if the value is undefined on this one."
    ),
}
_FATES = {
    Fate.DEFINED: "{value}{comes_from} is defined by {at}.",
    Fate.PLACED: "{value}{comes_from} is put in {place} by {at}.",
    Fate.INTACT: "At the read, {value} is intact.",
    Fate.SURVIVES: "At the read, a copy of {value} survives in {others}.",
    Fate.LOST: "No copy of {value} survives: the last was in {place}, until {site}.",
}
_MISTAKES = {
    Mistake.CHANGED_OPERAND: "The operand of {opcode} itself was changed.",
    Mistake.WRONG_CONSTANT: "{at} makes {name} where {value} is needed.",
    Mistake.PARTIAL_RESULT: "{at} writes only bytes {part} of {place}; the rest of {value} is in {others}.",
    Mistake.UNKNOWN_MOVE: (
        "{at} is an operation that the reference lacks, so its result is not {value}. "
        "If it is a move, give it the role of one."
    ),
    Mistake.OVERWRITES: "{at} overwrites {place}{with_name} while {value} is still needed there.",
    Mistake.OVERLAPS: "{at} writes {name_to}{others}, over {place}, while {value} is still needed there.",
    Mistake.CLOBBERS: "{at} clobbers {place} while {value} is still needed there.",
    Mistake.LIVE_ACROSS_CALL: "{at} puts {value} in {place}, which {other} clobbers.",
    Mistake.RESULTS_COLLIDE: "{at} computes {value}, but writes another result over it.",
    Mistake.NO_RESULT: "{at} should compute {value}, but has no result.",
    Mistake.LATE_DEFINITION: "{at} computes {value} only after it is read.",
    Mistake.DELETED_DEFINITION: "{at} of the reference computes {value}, but was deleted.",
    Mistake.DEFINITION_OFF_PATH: "{name} is defined at {site}, which this path has not passed by then.",
    Mistake.ABOVE_DEFINITION: "{at} stands above the definition of {name}, which is at {other_site}.",
    Mistake.NO_DEFINITION: "Nothing defines {name}.",
    Mistake.UNPLACED_DEFINITION: "{at} gives {value} no location, but it is read from {place}.",
    Mistake.UNPLACED_USE: "{at} gives no location for {value}.",
    Mistake.MISPLACED_PHI_SOURCE: "{at} puts {value} in {others}, but the phi needs it in {place}.",
    Mistake.WRONG_REGISTER: "{at} reads {place}, but {value} is in {others}.",
    Mistake.MISSING_COPY: (
        "{at} reads {place}, but {value} is in {others}: no copy on this path brings it over."
    ),
    Mistake.MISSING_RELOAD: "{at} reads {place}, but {value} is in {others} and is not reloaded.",
    Mistake.NEVER_PUT_THERE: "{at} reads {place}, but nothing on this path puts {value} there.",
    Mistake.WRONG_SLOT_STORED: "{at} stores {value} in {others}, but it is reloaded from {place}.",
    Mistake.WRONG_SLOT_ON_THIS_PATH: "{at} stores {value} in {others}, but other paths store it in {place}.",
    Mistake.WRONG_SLOT_RELOADED: "{at} reads {place}, but {value} was stored in {others}, at {other_site}.",
    Mistake.DESTROYS_SLOT: "{at} destroys what {place} held.",
    Mistake.TEARS_SLOT: "{at} stores {others}, across {place}.",
    Mistake.LATE_STORE: "The store {of_name}to {place} is at {site}: it comes {distance} too late.",
    Mistake.STORE_OFF_PATH: "The store to {place} at {site} is in {block}, which this path does not pass.",
    Mistake.STORE_BEFORE_DEFINITION: (
        "No store {of_name}to {place} comes after {other_opcode} has made it and before {at}."
    ),
    Mistake.MISSING_STORE: "No store {of_name}to {place} comes before {at}.",
    Mistake.PLACES_PHI_SOURCE: "{at} puts {name} in {place}.",
    Mistake.STALE_ENTRY: "Instruction {id} was deleted, but not taken out of the table.",
    Mistake.WRONG_DESTINATION: "{at} puts {value} in {others}, but it is read from {place}.",
    Mistake.NOT_STORED: "{value} is in {others} {point}, but is not stored to {place}, which {other} reads.",
    Mistake.NOT_RELOADED: "{value} is in {others} {point}, but is not reloaded into {place}{for_other}.",
    Mistake.NOT_COPIED: "{value} is in {others} {point}, but is not copied to {place}{for_other}.",
    Mistake.NOT_REMATERIALIZED: "{value} is not made again in {place} {point}{for_other}.",
    Mistake.DELETED_MOVE: "{at} took {value} on its way to {place}, but was deleted.",
    Mistake.TOO_NARROW: "{at} moves only {place}, and leaves out bytes {part} of {value}.",
    Mistake.TRUNCATES: "{at} moves only bytes {part} of {value} to {place}.",
    Mistake.NARROW_SOURCE: "{at} takes {value} from {place}, where {other} put only its bytes {part}.",
    Mistake.PLACES_OPERAND: "{at} puts {name} in {place}.",
    Mistake.PLACES_IN_WIDER_FILE: "{at} puts {name} in {place}, whose file has no store that narrow.",
    Mistake.BREAKS_RULE: "{at} breaks a rule by itself, on any path.",
}
_CHANGES = {
    Change.USE: "read {others} instead of {place}{name}",
    Change.RESULT: "write {others} instead of {place}",
    Change.REASSIGN: "write {others} instead of {place}{and_readers}",
    Change.STORE: "store {others} to {place} {point}",
    Change.RELOAD: "reload {place} from {others} {point}",
    Change.COPY: "copy {others} to {place} {point}",
    Change.REMATERIALIZE: "rematerialize the value in {place} {point}",
    Change.RESTORE: "put the reference's {other} back {point}",
    Change.WIDEN: "move all of {others}, not only {place}{and_moves}",
    Change.OWN_SLOT: "reload from {others}, not {place}, and store all of the value there before {other}",
    Change.CONSTANT: "make {value} instead of {name}",
    Change.MOVE: "move it {side} {other}",
    Change.AS_IN_REFERENCE: "make it do what the reference's {other} does",
    Change.EXCHANGE_USES: "exchange the sources {place} and {others}",
    Change.EXCHANGE_RESULTS: "exchange the results {place} and {others}",
}
# Before registers are assigned, a value is its own place, and that goes without saying.
_UNPLACED: dict[Any, str] = {
    Mistake.NOT_STORED: "{value} is not stored to {place} {point}, though {other} reads that.",
}
_INSERTIONS = (Change.STORE, Change.RELOAD, Change.COPY, Change.REMATERIALIZE, Change.RESTORE)
_SENTENCES: dict[type, dict[Any, str]] = {
    Content: _CONTENTS,
    Writer: _WRITERS,
    Fate: _FATES,
    Mistake: _MISTAKES,
    Change: _CHANGES,
}


class Step(NamedTuple):
    """One sentence of an explanation, and the place that it is about."""

    text: str
    site: Site | None = None


class Description(NamedTuple):
    message: str  # one sentence that stands alone
    where: str | None = None  # the location, or the value that stands for one, as users know it
    expected: str | None = None
    actual: str | None = None
    writers: Sequence[Step] = ()  # where the wrong data came from
    fate: Sequence[Step] = ()  # where the right value went
    mistake: Step | None = None
    repairs: Sequence[Step] = ()  # each a change to make at its site
    needed: str | None = None  # `expected` as the sentences have it

    @property
    def steps(self) -> list[Step]:
        return [*self.writers, *self.fate, *filter(None, [self.mistake])]


def describe(explanation: Explanation, target: Target) -> Description:
    wording = _Wording(explanation, target)
    failure, mistake = explanation.failure, explanation.mistake
    description = (
        wording.wrong_read(failure) if isinstance(failure, f.WrongRead) else wording.broken_rule(failure)
    )
    return description._replace(
        mistake=wording.step(mistake) if mistake else description.mistake,
        repairs=[wording.step(repair.change) for repair in explanation.repairs or ()],
    )


def repair_steps(explanation: Explanation, description: Description) -> list[Step]:
    """A sentence for each repair, or one that says that there is none."""
    if explanation.repairs == () and isinstance(explanation.failure, f.WrongRead):
        return [Step("No single change that radbg tried cures it.")]
    steps = []
    for repair, (change, site) in zip(explanation.repairs or (), description.repairs, strict=True):
        is_insertion = repair.change.what in _INSERTIONS
        text = f"{change[0].upper()}{change[1:]}" if is_insertion else f"At {site}, {change}"
        steps.append(Step(f"{text}{f' (cures {repair.cures} failures)' * (repair.cures > 1)}.", site))
    return steps


def operand_name(operand: Operand, target: Target) -> str:
    if operand.value:
        name = value_text(operand.value.name)
        is_whole = operand.size == operand.value.size
        return name if is_whole else f"{name}[{operand.offset}:{operand.offset + operand.size}]"
    if operand.constant is not None:
        return f"the constant {operand.constant}"
    return target.describe(operand.location) if operand.location else "undef"


def path_text(blocks: Sequence[str]) -> str:
    if len(blocks) > _LONGEST_PATH:
        blocks = [*blocks[:2], "…", *blocks[3 - _LONGEST_PATH :]]
    return " → ".join(blocks)


def listed(items: Sequence[str], most: int = 3, rest: str = "more places") -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} {rest}"]
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


class _Wording:
    def __init__(self, explanation: Explanation, target: Target) -> None:
        self._explanation, self._target = explanation, target
        failure = explanation.failure
        self._subject = f"{failure.site and failure.site.opcode} at {failure.site}"
        self._value = self._expected = ""
        if expected := explanation.expected:
            self._value = (
                f"the caller's {self._name(expected)}" if expected.preserved else self._name(expected)
            )
            if (
                expected.value is None
                and expected.location
                and target.files[expected.location.file].is_memory
            ):
                is_of_marks = failure.kind in (Kind.TORN_SLOT, Kind.UNWRITTEN_SLOT)
                self._value = "a stored value" if is_of_marks else "the spilled value"
            self._expected = self._value
            if self._is_slot(expected):
                self._value = "the spilled value"
            elif not (expected.value or expected.preserved) and self._is_register(expected.location):
                # The register is all the name that it has, and "expects $eax in $eax" says nothing.
                makers = (
                    fact.site for fact in explanation.fate if fact.what is Fate.PLACED and not fact.name
                )
                maker = next(filter(None, makers), None)
                self._value = f"{maker.opcode}'s result" if maker else f"the reference's {self._value}"

    def _is_register(self, location: Location | None) -> bool:
        return location is not None and not self._target.files[location.file].is_memory

    def _is_slot(self, operand: Operand) -> bool:
        """A value that stands for a whole slot of the reference, whatever is in it."""
        cls = self._target.classes.get(operand.value.cls) if operand.value and operand.value.mutable else None
        return bool(cls and self._target.names and self._target.files[cls.file].is_memory)

    def _name(self, operand: Operand) -> str:
        return operand_name(operand, self._target)

    def _location(self, location: Location | None) -> str:
        if location is None:
            return ""
        is_value = location.file not in self._target.files
        return value_text(location.file[1:]) if is_value else self._target.describe(location)

    def _place(self, place: Place) -> str:
        if place.location.file in self._target.files:
            return self._location(place.location)
        return f"{'the slot of' if place.is_spill_id else 'vreg'} {self._location(place.location)}"

    def _proposed(self, place: Place, fact: Fact[Any]) -> str:
        """A slot that the compiler has not made has no name of the compiler's."""
        target, old, new = self._target, fact.place and fact.place.location, place.location
        is_moved = (
            fact.what in (Change.REASSIGN, Change.RESULT) and old and old.file == new.file in target.files
        )
        if old and is_moved and not self._is_register(new) and target.named_around(old):
            return self._place(place) if target.named_around(new) else "a new slot"
        return self._place(place)

    def step(self, fact: Fact[Any]) -> Step:
        text = self.sentence(fact)
        return Step(
            f"The{text[3:]}" if text.startswith("the ") and type(fact.what) is not Change else text, fact.site
        )

    def sentence(self, fact: Fact[Any]) -> str:
        nothing = Site(0, "")
        at, other = fact.site or nothing, fact.other or nothing
        name = self._name(fact.name) if fact.name else ""
        name = "another value" if fact.name and self._is_slot(fact.name) else name
        side = "after" if fact.is_after else "before"
        lines = (at.line or 0) - (other.line or 0) if other.line else 0
        template = _SENTENCES[type(fact.what)][fact.what]
        if not any(at.is_spill_id or at.location.file in self._target.files for at in fact.other_places):
            template = _UNPLACED.get(fact.what, template)
        return template.format(
            value=self._name(fact.value) if fact.value else self._value,
            side=side,
            point=f"{side} {at.opcode} at {at}" if at.opcode else f"in {at.block}",
            for_other=f" for {other.opcode} at {other}" if other != at else "",
            and_readers=f", and read it there in its {counted(fact.count, 'reader')}" if fact.count else "",
            and_moves=f", here and in the {counted(fact.count, 'later move')}" if fact.count else "",
            part="{}:{}".format(*fact.part) if fact.part else "",
            at=f"{at.opcode} at {at}",
            by=f"at {at}" if at.opcode in tuple(Role) else f"by {at.opcode} at {at}",
            opcode=at.opcode,
            site=at,
            block=at.block,
            id=at.instruction,
            other=f"{other.opcode} at {other}",
            other_opcode=other.opcode,
            other_site=other,
            place=self._place(fact.place) if fact.place else "",
            others=listed(list(dict.fromkeys(self._proposed(place, fact) for place in fact.other_places))),
            name=name,
            with_name=name and f" with {name}",
            name_to=name and f"{name} to ",
            of_name=name and f"of {name} ",
            comes_from=name and f" comes from {name}, which",
            distance=_count(lines, "line") if lines > 0 else _count(fact.count, "instruction"),
        )

    def wrong_read(self, failure: f.WrongRead) -> Description:
        explanation, subject, expected = self._explanation, self._subject, self._value
        actual = self.sentence(explanation.actual) if explanation.actual else None
        where = self._place(explanation.place) if explanation.place else actual
        but = f"but on the path {path_text(explanation.path)}" if len(explanation.path) > 1 else "but"
        verb = "is" if explanation.actual and explanation.actual.what is Content.UNDEF else "holds"
        if explanation.place is None:
            message = f"{subject} expects {expected}, but has {actual}."
        elif failure.expected.preserved:
            ending = f"{but} it {verb} {actual}" if actual else "but may not"
            message = f"{subject} must return the callee-saved {where} as it was on entry, {ending}."
        elif explanation.actual is None:
            message = f"{subject} expects {expected} in {where}, but some path does not bring it there."
        elif failure.kind == Kind.UNDEFINED_VALUE:
            message = f"{subject} reads {expected}, {but} no definition reaches it."
        elif failure.kind in (Kind.TORN_SLOT, Kind.UNWRITTEN_SLOT):
            state = "part of a store of another extent" if failure.kind == Kind.TORN_SLOT else actual
            what = f"{self._name(explanation.reloaded)} from {where}" if explanation.reloaded else where
            message = f"{subject} reloads {what}, {but} that slot is {state}."
        else:
            message = f"{subject} expects {expected} in {where}, {but} {where} {verb} {actual}."
        writers, fate = list(map(self.step, explanation.writers)), list(map(self.step, explanation.fate))
        return Description(message, where, self._expected, actual, writers, fate, needed=expected)

    def broken_rule(self, failure: f.Failure) -> Description:
        subject, site, where = self._subject, failure.site, self._location(failure.location) or None
        match failure:
            case f.AllocatorError():
                names = [value_text(name) for name in failure.values]
                live = Step(f"Live there: {listed(names, _VALUES_SHOWN, 'more')}.", site)
                return Description(failure.text, fate=[live] if names else [])
            case f.AlteredOperation():
                before, now = _first_difference(failure.expected, failure.actual)
                mistake = Step("The instruction itself was changed, and no rule makes that harmless.", site)
                is_extra = len(failure.actual) > len(failure.expected) and before == _NOTHING
                contrast = ", unlike the reference" if is_extra else f" where the reference has {before}"
                return Description(
                    f"{subject} has {now.rstrip(',')}{contrast}.", None, before, now, mistake=mistake
                )
            case f.ReorderedEffect(passed=passed):
                message = (
                    f"{subject} comes after {passed.opcode} at {passed}, but before it in the reference."
                )
                return Description(
                    message, mistake=Step("Both have effects, so their order must stay.", site)
                )
            case f.SkippedCode(entry=entry, predecessor=predecessor):
                message = f"{subject} never runs on the way from {predecessor}, which lands below it."
                return Description(message, mistake=Step(f"That edge enters at this {entry.opcode}.", entry))
            case f.ShortInterval(use=use):
                value = value_text(failure.value)
                ranges = ", ".join(f"{start}-{end}" for start, end in failure.ranges) or "empty"
                live_at = f"{subject}, position {failure.position}"
                message = f"The interval of {value} is {ranges}, but it is live at {live_at}."
                return Description(
                    message, value, mistake=Step(f"{use.opcode} at {use} still needs {value}.", use)
                )
            case f.UnreachedUse():
                value = value_text(failure.value)
                return Description(
                    f"{subject} reads {value}, which no definition reaches.", value, value, "undef"
                )
            case f.Redefinition():
                value = value_text(failure.value)
                first = Step(f"{value} is first defined here.", failure.first)
                return Description(
                    f"{subject} defines {value} again, but it is not mutable.", value, mistake=first
                )
            case f.MisnamedOperand():
                expected, actual = value_text(failure.expected), value_text(failure.actual)
                message, where = (
                    f"{subject} names {actual} where the reference has {expected}.",
                    where or actual,
                )
                mistake = Step(f"{where} does hold {expected}, but the listing says otherwise.", site)
                return Description(message, where, expected, actual, mistake=mistake)
            case f.InactiveLaneClobber(edge=(source, destination)):
                victim = self._location(failure.victim)
                message = (
                    f"{subject} writes {where} for the whole wave, while some lanes keep {victim} there."
                )
                mistake = Step(f"Those lanes wait on their way from {source} to {destination}.", site)
                return Description(message, where, victim, mistake=mistake)
            case f.MissingPhiSource():
                return Description(f"{subject} has no source for the edge from {failure.predecessor}.")
            case f.MissingOperation():
                return Description(f"{subject} of the reference has an effect, but is gone.")
            case f.ChangedOperation(reference_block=None, reference_uses=None):
                return Description(f"{subject} has an effect, but is not in the reference.")
            case f.ChangedOperation(reference_block=block, reference_uses=uses):
                change = f"was in {block}" if block else f"had {uses} operands"
                return Description(f"{subject} {change} in the reference.")
            case f.ChangedControlFlow(block=None, actual=(entry,), expected=(wanted,)):
                change = f"the entry is {entry.target}, but the reference's is {wanted.target}"
                return Description(f"The control flow changed: {change}.")
            case f.ChangedControlFlow():
                now, before = _targets(failure.actual) or "no block", _targets(failure.expected) or "none"
                change = f"{failure.block} leads to {now}, but in the reference to {before}"
                return Description(f"The control flow changed: {change}.")
            case f.StaleMergedDefinition():
                group = value_text(failure.representative)
                entry_of = f"{value_text(failure.value)} by instruction {failure.deleted}"
                message = (
                    f"The merged definitions of {group} still hold that of {entry_of}, which was deleted."
                )
                return Description(message, group)
            case f.SplitAffinity(members=(member, other)):
                expected = self._location(failure.expected)
                although = f"although {value_text(other)} of the same affinity group has {expected}"
                return Description(f"{value_text(member)} has {where}, {although}.", where, expected, where)
        mistake = Step("The instruction breaks this rule by itself, on any path.", site)
        return Description(f"{subject} {self._broken_constraint(failure)}.", where, mistake=mistake)

    def _broken_constraint(self, failure: f.Failure) -> str:
        name, at = self._name, self._location
        match failure:
            case f.MisplacedOperand(kind=Kind.BOUNDS, location=Location() as location) if (
                slot := self._slot_under(location)
            ):
                does = "writes {} to" if failure.operand is None else "reads {} from"
                sizes = f"{does.format(counted(location.size, 'byte'))} {at(slot)}, which has {slot.size}"
                return f"{sizes}, and so reaches what lies beside it"
            case f.MisplacedOperand(actual=operand, location=Location() as location):
                has = (
                    f"{name(operand)} in {at(location)}" if operand.value else f"the operand {name(operand)}"
                )
                return f"has {has}, {self._misplacement(failure.kind, operand, location)}"
            case f.BrokenTie(use=use, result=result):
                to = f"{name(result)} to " if result.value else ""
                of = f"{name(use)} from " if use.value else ""
                does = f"writes {to}{at(result.location)} and reads {of}{at(use.location)}"
                return f"{does}, but the two are tied and must be one register"
            case f.EarlyClobber(use=use, result=result):
                return f"writes {at(result.location)} before it has read {name(use)} from {at(use.location)}"
            case f.OverlappingResults(results=(other, result), of_two_phis=True):
                return f"puts its result in {at(result.location)}, as does the phi of {name(other)}"
            case f.OverlappingResults(results=(one, other)):
                how = f"overlap in {at(other.location)}" if one.location else "are joined in one place"
                return f"writes {name(one)} and {name(other)}, which {how}"
            case f.MisplacedPhiSource(use=use, result=result):
                there = f" in {at(use.location)}" if use.location and use.value else ""
                must = f"the source must be in {at(result.location) or 'the place of its result'}"
                return f"takes {name(use)}{there} from {failure.predecessor}, but emits no copy: {must}"
        return f"breaks the rule {failure.kind}"

    def _slot_under(self, access: Location) -> Location | None:
        """The named slot that starts where a wider access does."""
        slots = self._target.names.values() if self._target.files[access.file].is_memory else ()
        return next(
            (slot for slot in slots if slot != access == slot.part(0, access.size) and access.contains(slot)),
            None,
        )

    def _misplacement(self, kind: str, operand: Operand, location: Location) -> str:
        if kind == Kind.FIXED and operand.fixed:
            return f"but needs it in {self._location(operand.fixed)}"
        file, name = self._target.files[location.file], operand.cls or (operand.value and operand.value.cls)
        if kind == Kind.BOUNDS and file.is_memory:
            return "which does not lie within any one spill slot"
        if kind == Kind.BOUNDS or not name:
            return f"past the {file.count} registers of file {location.file}"
        cls = self._target.classes[name]
        if kind == Kind.ALIGNMENT:
            size = operand.value.size if operand.value and not operand.cls else operand.size
            return f"but it must be aligned to {cls.alignment(size)} bytes"
        if location.size < operand.size:
            return f"which is too small for its {operand.size} bytes"
        return f"but it takes only class {name} there" if operand.cls else f"which class {name} may not use"


def _first_difference(expected: Sequence[str], actual: Sequence[str]) -> tuple[str, str]:
    """Of two signatures. Where one has an element more, the other has nothing in its place."""
    before, now = next(pair for pair in zip_longest(expected, actual) if pair[0] != pair[1])
    if len(expected) != len(actual) and expected[:1] == actual[:1]:
        before, now = (None, now) if len(expected) < len(actual) else (before, None)
    return before or _NOTHING, now or _NOTHING


def _targets(edges: tuple[Edge, ...]) -> str:
    logical = {edge.target for edge in edges if edge.logical}
    physical = {edge.target for edge in edges if edge.physical}
    return ", ".join(
        name + ("" if name in logical & physical else " (logical)" if name in logical else " (physical)")
        for name in sorted(logical | physical)
    )


def _count(number: int, noun: str) -> str:
    return f"{_NUMBERS[number - 1] if 0 < number <= len(_NUMBERS) else number} {noun}{'s' * (number != 1)}"
