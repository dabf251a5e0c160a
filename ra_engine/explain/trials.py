"""What the validator would say of a listing with a small edit, found by re-checking only what it can touch.

Each instruction is a fixed map from the cells before it to those after it. So an edit is followed forwards
through its block as a set of cells that differ, from one instruction that touches them to the next:

    @r3 = reload @slot1   (was @slot0)      r3 differs
    @r4 = copy @r3                          r3 and r4 differ
    @r3 = add @r4, 1                        its read is checked again; r4 differs, up to the block's exits

An obligation that held before is taken to hold still, which is sound once each of those that cross a changed
exit has been shown to. Only the others are carried backwards, as obligations.py would carry them.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from ra_engine.explain.identity import failure_key
from ra_engine.explain.records import Edit
from ra_engine.ir.code import PHI, Instruction
from ra_engine.ir.run import Snapshot
from ra_engine.ir.target import Location
from ra_engine.validate.allocated_state import Read
from ra_engine.validate.cells import PHYSICAL
from ra_engine.validate.failures import AlteredOperation, Failure, MissingOperation, Site, WrongRead
from ra_engine.validate.flow import EdgeState
from ra_engine.validate.machine import State
from ra_engine.validate.obligations import Pair, can_cross
from ra_engine.validate.rules.constraints import Constraints
from ra_engine.validate.rules.inactive_lanes import wave_writers
from ra_engine.validate.terms import is_remat
from ra_engine.validate.validator import Validation, Validator

_QUICKLY_VALIDATED = 3000  # instructions
_MOST_VALIDATED = 500  # instructions, for an edit that names a register which the listing does not

Use = tuple[int, int]  # an instruction's id and an operand's index
_Choices = list[list[list[Read]]]  # of each list of operand orders, the reads of one must all be right


class SlowTrial(Exception):
    pass


def edited(snapshot: Snapshot, edits: Sequence[Edit]) -> Snapshot:
    blocks = []
    for block in snapshot.blocks:
        if changes := {edit.instruction: edit.replacement for edit in edits if edit.block == block.name}:
            code = [new for old in block.instructions for new in changes.get(old.id, (old,))]
            block = structs.replace(block, instructions=(*code, *changes.get(None, ())))
        blocks.append(block)
    return replace(snapshot, blocks=tuple(blocks))


class _Effect(NamedTuple):
    """Of an instruction or of phis' copies, in terms of the cells just before."""

    writes: State
    choices: _Choices


class _History:
    """A block as it is, indexed by cell. An instruction's time is its index."""

    def __init__(self, trials: "Trials", name: str) -> None:
        self.block = block = trials.validation.flow.blocks[name]
        self.inline_copies = trials.allocated.inline_copies(block)
        self.times: dict[int | None, int] = {
            instruction.id: time for time, instruction in enumerate(block.instructions)
        }
        self.times[None] = len(block.instructions)
        self.written: list[State] = []
        self.touches: dict[int, list[int]] = defaultdict(list)
        self._writes: dict[int, list[int]] = defaultdict(list)
        state: State = {}
        for time, instruction in enumerate(block.instructions):
            written: State = {}
            touched: set[int] = set()
            for effect in trials.effects(instruction, self):
                touched.update(trials.cells_in(effect.writes.values()))
                for read in chain.from_iterable(chain.from_iterable(effect.choices)):
                    touched.update(read.places)
                results = {cell: trials.resolved(term, state.get) for cell, term in effect.writes.items()}
                state |= results
                written |= results
            self.written.append(written)
            for cell in written:
                self._writes[cell].append(time)
            for cell in touched.union(written):
                self.touches[cell].append(time)
        self.written.append({})

    def before(self, cell: int, time: int) -> int:
        times = self._writes.get(cell, ())
        index = bisect_left(times, time)
        return self.written[times[index - 1]][cell] if index else cell


class Trials:
    def __init__(self, validation: Validation, failures: Sequence[Failure]) -> None:
        """`failures` are those to tell the fate of."""
        self.validation, self.allocated = validation, validation.allocated
        self.work = 0  # roughly, in instructions looked at
        self._failures = failures
        self._altered = {
            found.site.instruction for found in failures if isinstance(found, AlteredOperation) and found.site
        }
        self._constraints = Constraints(self.allocated)
        self._checker = copy(self.allocated)  # which collects reads, and leaves the verdict's counts alone
        self._checker.checking, self._checker.renamed, self._checker.unchecked = True, [], []
        self._histories: dict[str, _History] = {}
        self._refuting_blocks: dict[Use, set[str]] = {}

    def cured_by(self, edits: Sequence[Edit], is_quick: bool = False) -> list[int] | None:
        """The indexes of the failures that are gone. None if the edits break anything.

        With `is_quick`, it raises SlowTrial rather than validate all of a large function.
        """
        code = [instruction for edit in edits for instruction in edit.replacement]
        operands = [operand for instruction in code for operand in instruction.defs + instruction.uses]
        places = [operand.location for operand in operands if operand.location]
        if any(place.start < 0 for place in places):
            return None
        if not all(map(self._can_follow, places)):
            is_small = len(self.allocated.survey.instructions) <= _MOST_VALIDATED
            return self._validated_in_full(edits, is_quick) if is_small else None
        if any(instruction.role is PHI or instruction.id in self._altered for instruction in code):
            return self._validated_in_full(edits, is_quick)
        mended = self._mended_constraints(edits)
        trial = _Trial(self)
        if mended is None or not trial.run(edits):
            return None
        # An operand that broke a tie and read the wrong value is mended only if it does neither.
        left = {
            failure_key(failure)
            for failure in self._failures
            if not (trial.cures(failure) if isinstance(failure, WrongRead) else _rule_key(failure) in mended)
        }
        cured = [index for index, failure in enumerate(self._failures) if failure_key(failure) not in left]
        return (
            self._validated_in_full(edits, is_quick)
            if cured and self._risks_inactive_lanes(edits, trial)
            else cured
        )

    @cached_property
    def _wave_writers(self) -> dict[int, dict[str, Instruction]]:
        return wave_writers(self.allocated, self.validation.flow)

    @cached_property
    def _waiting_cells(self) -> set[int]:
        """Those that a lane needs where it may have had to wait for the wave."""
        entering, needed = self.validation.flow.entering, self.validation.obligations.at_entry
        joins = (name for name in needed if any(edge.logical != edge.physical for edge in entering[name]))
        return {cell for name in joins for _, cell in needed[name]}

    def _risks_inactive_lanes(self, edits: Sequence[Edit], trial: "_Trial") -> bool:
        """The wave writes what a lane may be keeping, and either the write or the keeping is new."""
        if not self.allocated.side_effects.possible:
            return False
        kept, writers = trial.new_live_cells(), self._wave_writers
        written = {
            cell
            for edit in edits
            for instruction in edit.replacement
            for result in instruction.defs
            for cell in self.allocated.lane_cells_lost_to(result)
            if edit.block not in writers.get(cell, ())
        }
        return not (kept.isdisjoint(writers) and written.isdisjoint(kept | self._waiting_cells))

    def _can_follow(self, location: Location) -> bool:
        """What calls and writes to lanes destroy was worked out for the cells that existed then."""
        cells, target = self.allocated.cells, self.allocated.reference.target
        file = target.files[location.file]
        if location.start % cells.grain or location.size % cells.grain:
            return False
        if len(cells.within(location)) * cells.grain < location.size:
            has_lanes = file.holder or any(other.holder == file.name for other in target.files.values())
            if has_lanes or any(map(location.overlaps, self.allocated.survey.clobbered)):
                return False
        cells.of_location(location)
        return True

    def _validated_in_full(self, edits: Sequence[Edit], is_quick: bool) -> list[int] | None:
        """For what a trial does not follow: a phi decides which obligations there are."""
        if is_quick and len(self.allocated.survey.instructions) > _QUICKLY_VALIDATED:
            raise SlowTrial
        reference = self.allocated.reference
        self.work += 3 * len(self.allocated.survey.instructions)
        verdict = Validator(reference.target).check(
            edited(self.validation.snapshot, edits), reference.snapshot
        )
        left = set(map(failure_key, verdict.failures))
        if not left <= set(map(failure_key, self.validation.failures)):
            return None
        return [index for index, failure in enumerate(self._failures) if failure_key(failure) not in left]

    def _mended_constraints(self, edits: Sequence[Edit]) -> set[Hashable] | None:
        def broken(code: Iterable[Instruction], block: str) -> set[Hashable]:
            return {
                _rule_key(structs.replace(failure, site=Site.of(instruction, block)))
                for instruction in code
                for failure in self._constraints.broken_by(instruction, block)
            }

        before: set[Hashable] = set()
        after: set[Hashable] = set()
        for edit in edits:
            history = self.history(edit.block)
            before |= broken(history.block.instructions[history.times[edit.instruction] :][:1], edit.block)
            after |= broken(edit.replacement, edit.block)
            restored = (new for new in edit.replacement if new.id not in self.allocated.survey.positions)
            before |= {_rule_key(MissingOperation(site=Site.of(new, edit.block))) for new in restored}
        return before - after if after <= before else None

    def history(self, block: str) -> _History:
        if block not in self._histories:
            self._histories[block] = _History(self, block)
        return self._histories[block]

    def effects(self, instruction: Instruction, history: _History) -> list[_Effect]:
        """Those of the phis that are copied just before it, and its own."""
        copied: State = {}
        self.allocated.copy_phis(history.inline_copies.get(instruction.id, ()), copied)
        writes: State = {}
        checker = self._checker
        checker.reads, checker.alternatives = [], []
        checker.step(instruction, history.block.name, writes)
        return [
            _Effect(copied, []),
            _Effect(writes, [*([[read]] for read in checker.reads), *checker.alternatives]),
        ]

    def cells_in(self, terms: Iterable[int]) -> Iterator[int]:
        for term in terms:
            if term >= 0:
                yield term
            elif is_remat(term):
                yield from self.cells_in(self.allocated.terms.remats[term][2])

    def resolved(self, term: int, content: Callable[[int, int], int]) -> int:
        if term >= 0:
            return content(term, term)
        if not is_remat(term):
            return term
        origin, result, inputs = self.allocated.terms.remats[term]
        return self.allocated.terms.remat(
            origin, result, tuple(self.resolved(source, content) for source in inputs)
        )

    def refuting_blocks(self, use: Use) -> set[str]:
        """Those of the path on which a read was refuted. Only an edit to one of them can cure it."""
        if use not in self._refuting_blocks:
            read, _, pair = self.validation.refutations[use]
            blocks = self._refuting_blocks[use] = {block := read.start}
            while pair is not None:
                edge, pair = self.validation.obligations.step_back(block, pair)
                blocks.add(block := edge.source if edge else block)
        return self._refuting_blocks[use]


def _rule_key(failure: Failure) -> Hashable:
    return failure_key(failure), failure.kind


class _Trial:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._validation = trials, trials.validation
        self._obligations = trials.validation.obligations
        self._edited_blocks: set[str] = set()
        self._exits: dict[
            EdgeState, tuple[EdgeState, set[int]]
        ] = {}  # as it is now, and the cells that differ
        self._choices: _Choices = []
        self._revisited: set[int] = set()
        self._wrong: set[Use] = set()
        self._known: dict[tuple[str, Pair], bool] = {}

    def run(self, edits: Sequence[Edit]) -> bool:
        """Whether all that was right still is."""
        self._edited_blocks = {edit.block for edit in edits}
        for block in self._edited_blocks:
            self._follow(self._trials.history(block), [edit for edit in edits if edit.block == block])
        self._wrong = self._wrong_uses(self._choices)
        if not self._wrong <= self._validation.refutations.keys():
            return False
        return all(self._keeps_obligations(old, *now) for old, now in self._exits.items())

    def new_live_cells(self) -> set[int]:
        """Those that the edits make live into a block."""
        needed = self._obligations.at_entry
        return {
            pair[1] for (block, pair), holds in self._known.items() if holds and pair not in needed[block]
        }

    def cures(self, failure: WrongRead) -> bool:
        assert failure.site and failure.operand is not None
        use = failure.site.instruction, failure.operand
        read = self._validation.refutations[use].read
        if read.source is None and use[0] in self._revisited:
            return use not in self._wrong
        if self._edited_blocks.isdisjoint(self._trials.refuting_blocks(use)):
            return False
        if read.source is None:  # an operand may be several reads: of a slot's name and of its marks
            history = self._trials.history(read.block)
            time = history.times[use[0]]
            choices = self._trials.effects(read.instruction, history)[-1].choices
            return use not in self._wrong_uses(
                self._as_now(choices, lambda cell, _: history.before(cell, time))
            )
        for old, (edge, _) in self._exits.items():
            if (old.source, old.target) == (read.source, read.block):
                cells = self._trials.allocated.cells_of(read.instruction.defs[0])[: len(read.names)]
                read = structs.replace(read, places=[edge.places.get(cell, cell) for cell in cells])
        return self._is_right(read)

    def _follow(self, history: _History, edits: Sequence[Edit]) -> None:
        trials, code = self._trials, history.block.instructions
        replacements = {history.times[edit.instruction]: edit.replacement for edit in edits}
        leaving: dict[int | None, list[EdgeState]] = defaultdict(list)
        for edge in self._validation.flow.leaving[history.block.name]:
            leaving[edge.edge.after].append(edge)
        queue = sorted({*replacements, *map(history.times.__getitem__, leaving)})
        differing: State = {}
        time = -1

        def content(cell: int, _: int = 0) -> int:
            return differing[cell] if cell in differing else history.before(cell, time)

        while queue:
            if (following := heappop(queue)) == time:
                continue
            time, trials.work = following, trials.work + 1
            differing |= {cell: content(cell) for cell in history.written[time]}
            for instruction in replacements.get(time, code[time : time + 1]):
                self._revisited.add(instruction.id)
                for effect in trials.effects(instruction, history):
                    self._choices += self._as_now(effect.choices, content)
                    differing |= {
                        cell: trials.resolved(term, content) for cell, term in effect.writes.items()
                    }
                for edge in leaving.get(instruction.id, ()):
                    self._leave(edge, differing, content)
            for edge in leaving[None] if time == len(code) else ():
                self._leave(edge, differing, content)
            for cell in list(differing):
                touches = history.touches.get(cell, ())
                if differing[cell] == history.before(cell, time + 1):
                    del differing[cell]
                elif (index := bisect_right(touches, time)) < len(touches):
                    heappush(queue, touches[index])

    def _as_now(self, choices: _Choices, content: Callable[[int, int], int]) -> _Choices:
        def resolved(read: Read) -> Read:
            return structs.replace(
                read, places=[self._trials.resolved(term, content) for term in read.places]
            )

        return [[list(map(resolved, reads)) for reads in orders] for orders in choices]

    def _wrong_uses(self, choices: _Choices) -> set[Use]:
        def wrong(reads: list[Read]) -> set[Use]:
            return {(read.instruction.id, read.use) for read in reads if not self._is_right(read)}

        return {use for orders in choices for use in min(map(wrong, orders), key=len)}

    def _leave(self, edge: EdgeState, differing: State, content: Callable[[int, int], int]) -> None:
        allocated = self._trials.allocated
        copied: State = {}
        if not allocated.is_inline(edge.edge):
            allocated.copy_phis(allocated.edge_copies(edge.source, edge.edge), copied)
        now = differing | {cell: self._trials.resolved(term, content) for cell, term in copied.items()}
        if changed := {cell: term for cell, term in now.items() if term != edge.places.get(cell, cell)}:
            self._exits[edge] = replace(edge, places=edge.places | changed), set(changed)

    def _keeps_obligations(self, old: EdgeState, edge: EdgeState, changed: set[int]) -> bool:
        """A phi answers for its own result, so it is asked edge by edge."""
        obligations, of_phis = self._obligations, self._validation.phi_pairs.get(edge.target, set())
        for pair in obligations.at_entry[edge.target].union(
            of_phis, obligations.passing(edge.target, changed)
        ):
            is_touched = pair[1] in changed or is_remat(pair[1])
            if not is_touched or obligations.is_refuted(edge.target, pair) or not can_cross(edge, pair):
                continue
            if not self._all_hold(edge.source, self._obligations.before(edge, pair)):
                needs = self._obligations.before(old, pair)
                was_wrong = needs is None or any(obligations.is_refuted(edge.source, need) for need in needs)
                if not (pair in of_phis and was_wrong):
                    return False
        return True

    def _is_right(self, read: Read) -> bool:
        pairs = zip(read.names, read.places, strict=True)
        return all(self._all_hold(read.start, self._obligations.reduce(*pair)) for pair in pairs)

    def _all_hold(self, block: str, needs: list[Pair] | None) -> bool:
        return needs is not None and all(self._holds(block, pair) for pair in needs)

    def _holds(self, start: str, wanted: Pair) -> bool:
        """At a block's entry, on every path."""
        obligations, flow = self._obligations, self._validation.flow
        seen, work = {(start, wanted)}, [(start, wanted)]
        while work:
            block, pair = at = work.pop()
            self._trials.work += 1
            held = pair in obligations.at_entry[block] and not obligations.is_refuted(block, pair)
            if held or self._known.get(at) or pair in self._validation.phi_pairs.get(block, ()):
                continue
            edges = (self._exits[edge][0] if edge in self._exits else edge for edge in flow.entering[block])
            needs = [(edge.source, obligations.before(edge, pair)) for edge in edges if can_cross(edge, pair)]
            if (
                at in self._known
                or self._fails_at_once(block, pair)
                or any(need is None for _, need in needs)
            ):
                self._known[start, wanted] = False
                return False
            unseen = {(source, need) for source, some in needs for need in some or ()} - seen
            seen |= unseen
            work += unseen
        self._known |= dict.fromkeys(seen, True)
        return True

    def _fails_at_once(self, block: str, pair: Pair) -> bool:
        flow, (name, place) = self._validation.flow, pair
        if block == flow.entry:
            return not self._obligations.holds_at_start(pair)
        is_lanes_for_the_wave = place >= 0 and not place & PHYSICAL and (name < 0 or bool(name & PHYSICAL))
        return is_lanes_for_the_wave and block not in flow.reached[False]
