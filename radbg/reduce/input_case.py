"""An engine run's input: it must stay valid, and give the same kind of failure in the same pass."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from ra_engine.ir.errors import InputError
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.well_formed import require_well_formed
from ra_engine.validate.validator import Validator
from radbg.bisect.passes import Failing, last_showing
from radbg.bisect.reruns import Symptom, rerun
from radbg.reduce.code_edits import DROP_OPERANDS, FORWARD, FUSE, MAKE_OPAQUE, UNCONSTRAIN, removal
from radbg.reduce.delta_debugging import Case, Phase, Program
from radbg.reduce.flow_edits import JOIN_BLOCKS, MAKE_UNIFORM, bypassing, cutting, is_runnable
from radbg.reduce.rewriting import map_instructions, with_undefined

_COARSE = (
    removal(keeps_branches=True),
    MAKE_UNIFORM,
    cutting(only_uniform=True),
    bypassing(only_uniform=True),
    JOIN_BLOCKS,
    FORWARD,
)
_FINE = (*_COARSE, UNCONSTRAIN, DROP_OPERANDS, MAKE_OPAQUE)
_FEW = 40  # instructions
_FAILURES_FOLLOWED = 3  # to their last pass, at the cost of a validation each


class InputCase(Case):
    """Two more rules keep an edit from asking for more registers than any allocator could find.

    A run that got to its end must still do so, and a failure that goes away without optimizing
    decisions must still go away.
    """

    # Fusing makes a program harder to read, so it comes early only where many values must stay live.
    phases = (
        Phase(_COARSE, max_chunks=16),
        Phase((FUSE, *_COARSE), max_chunks=64, above=_FEW),
        Phase(_COARSE),
        Phase(_FINE),
        Phase((*_FINE, FUSE)),
    )

    def __init__(self, failing: Failing, options: Mapping[str, str]) -> None:
        self.program = (_without_text(failing.function.snapshots[0]),)
        self.runs = 0
        self._function, self._options = failing.function, options
        followed = replace(failing, failure=failing.checked.failures[0])
        self._symptom = Symptom(failing.snapshot.name, [followed.failure])
        self.kind = last_showing(followed).failure.kind
        self.first = failing.snapshot.name, followed.failure.kind
        self._errors = _errors(failing.function)
        self._was_runnable = is_runnable(self.program[0].blocks)
        self.is_reproduced = bool(self._found(self.program[0]))
        self._needs_decisions = self.is_reproduced and not self._found(self.program[0], limit=0)

    def accepted(self, program: Program) -> Program | None:
        valid = self._valid(program[0])
        found = self._found(valid) if valid else []
        alike = next((failing for failing in found if last_showing(failing).failure.kind == self.kind), None)
        if valid is None or alike is None or (self._needs_decisions and self._found(valid, limit=0)):
            return None
        self.first = alike.snapshot.name, alike.failure.kind
        return (valid,)

    def _valid(self, snapshot: Snapshot) -> Snapshot | None:
        """A use that an edit has cut off from its definition becomes undefined."""
        if self._was_runnable and not is_runnable(snapshot.blocks):
            return None
        validator = Validator(self._function.target)
        try:
            require_well_formed(snapshot, self._function.target)
        except InputError:
            return None
        if failures := validator.check(snapshot, snapshot).failures:
            reads = {(f.site.instruction, f.operand) for f in failures if f.site and f.operand is not None}
            snapshot = with_undefined(snapshot, reads)
            failures = validator.check(snapshot, snapshot).failures
        return None if failures else snapshot

    def _found(self, snapshot: Snapshot, limit: int | None = None) -> list[Failing]:
        self.runs += 1
        function = Function(self._function.name, self._function.target, (snapshot,))
        try:
            result = rerun(function, self._options, limit)
        except InputError:  # such as a variable that is read out of its scope
            return []
        if limit is None and not _errors(result) <= self._errors:
            return []
        return self._symptom.found_in(result)[:_FAILURES_FOLLOWED]


def _errors(function: Function) -> set[str]:
    return {error.kind for error in function.snapshots[-1].errors}


def _without_text(snapshot: Snapshot) -> Snapshot:
    """A compiler's text and signature would no longer be true of an edited instruction."""
    blocks = map_instructions(snapshot.blocks, lambda old: structs.replace(old, text=None, signature=()))
    return replace(snapshot, blocks=blocks)
