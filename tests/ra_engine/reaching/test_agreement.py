"""The registers pane runs forwards and the validator backwards. They must agree at every use."""

from dataclasses import replace
from itertools import islice
from random import Random
from tempfile import TemporaryFile

from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.ir.code import Role, transfers
from ra_engine.ir.run import Run
from ra_engine.reaching.state import Held
from ra_engine.trace.reader import Trace
from ra_engine.trace.writer import write_run
from ra_engine.validate.failures import WrongRead
from ra_engine.validate.validator import Validator
from tests.benchmarks.mutations import MUTATIONS, allocated, mutants

ANY = "undefined"


class Reference:
    """What each byte of an SSA value is, through moves and through phis that join one thing only."""

    def __init__(self, snapshot):
        self.instructions = {instruction.id: instruction for instruction in snapshot.instructions()}
        self._sources, self._phis = {}, {}
        for instruction in snapshot.instructions():
            for transfer in transfers(instruction) if instruction.is_move else ():
                result = transfer.definition
                for byte in range(transfer.size if result.value else 0):
                    key = result.value.name, result.offset + transfer.definition_offset + byte
                    self._sources[key] = transfer.source, transfer.source_offset + byte
            if instruction.role is Role.PHI and instruction.defs[0].value:
                self._phis[instruction.defs[0].value.name] = instruction

    def of_operand(self, operand, byte):
        if operand.constant is not None:
            return constant_byte(operand.constant, byte)
        if operand.undefined or not operand.value:
            return ANY
        return self.of_value(operand.value.name, operand.offset + byte)

    def of_value(self, name, byte):
        return self.of_operand(*self._sources[name, byte]) if (name, byte) in self._sources else (name, byte)

    def names_of(self, wanted):
        """The names that surely are this byte, and those that may be. None if any content will do.

        A phi of one source is that source. A phi that only passes one value on, or none where that is
        undefined, may share its register, and the pane then gives one of the two names.
        """
        found, work = set(), [wanted]
        while work:
            if (byte := work.pop()) not in found:
                found.add(byte)
                phi = self._phis.get(byte[0])
                work += [self.of_operand(use, byte[1]) for use in phi.uses] if phi else []
        leaves = {byte for byte in found if byte[0] not in self._phis}
        if leaves <= {ANY}:
            return None
        if len(leaves) == 1:
            return found, found
        return {wanted}, found if len(leaves - {ANY}) == 1 else found - leaves


def constant_byte(constant, byte):
    return ("constant", constant >> 8 * byte & 255) if isinstance(constant, int) else (constant, byte)


def shown_bytes(contents, snapshot, reference):
    """What the pane says of each byte, in the reference's terms."""
    for content in contents:
        origin = content.origin
        for byte in range(content.offset, content.offset + content.location.size):
            if origin.kind is Held.CONSTANT:
                yield constant_byte(
                    int(origin.name) if origin.name.lstrip("-").isdigit() else origin.name, byte
                )
            elif origin.kind is Held.MERGED:
                yield reference.of_value(origin.name[1:], byte)
            elif origin.kind is Held.DEFINITION and origin.instruction in reference.instructions:
                names = [
                    result.value and f"%{result.value.name}"
                    for result in snapshot.instruction(origin.instruction).defs
                ]
                original = reference.instructions[origin.instruction].defs[names.index(origin.name)]
                yield reference.of_value(original.value.name, byte)
            else:
                yield None


def judged_uses(function, snapshot):
    """Each use of an operation: whether the pane shows its value, if sure, and whether it is accepted."""
    original = function.reference_of(snapshot)
    failures = Validator(function.target).check(snapshot, original).failures
    rejected = {(f.site.instruction, f.operand) for f in failures if isinstance(f, WrongRead)}
    reference = Reference(original)
    with TemporaryFile() as file:
        write_run(Run("test", [replace(function, snapshots=(original, snapshot))]), file)
        traced = Trace(file, "test").function(0).snapshot(-1)
        for position, instruction in enumerate(traced.instructions):
            partner = reference.instructions.get(instruction.id)
            if instruction.role is not Role.OPERATION or partner is None or instruction.commutes:
                continue
            for index, (use, expected) in enumerate(zip(instruction.uses, partner.uses, strict=False)):
                if use.location and expected.value and not expected.undefined:
                    shown = shown_bytes(traced.state_before(position).read(use.location), traced, reference)
                    wanted = [
                        reference.names_of(reference.of_operand(expected, byte)) for byte in range(use.size)
                    ]
                    pairs = [(byte, names) for byte, names in zip(shown, wanted, strict=False) if names]
                    surely, maybe = (all(byte in names[side] for byte, names in pairs) for side in (0, 1))
                    key = instruction.id, index
                    yield key, surely if surely == maybe else None, key not in rejected


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1 << 20))
def test_the_pane_shows_the_expected_value_exactly_when_the_validator_accepts_the_read(seed):
    function, random = allocated(seed), Random(seed)
    final = function.snapshots[-1]
    changed = [
        mutant
        for mutate in MUTATIONS.values()
        for _, mutant in islice(mutants(final, function.target, mutate, random), 1)
    ]
    judged = [use for snapshot in (final, *changed) for use in judged_uses(function, snapshot)]
    assert [use for use, is_shown, is_accepted in judged if is_shown is (not is_accepted)] == []
    assert {True, False} <= {is_shown for _, is_shown, _ in judged}
