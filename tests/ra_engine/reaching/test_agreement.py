"""The registers pane runs forwards and the validator backwards. They must agree at every use."""

from dataclasses import replace
from itertools import islice
from random import Random
from tempfile import TemporaryFile

from hypothesis import given, settings
from hypothesis import strategies as st

from ra_engine.ir.cfg import incoming_edges
from ra_engine.ir.code import Role, transfers
from ra_engine.ir.run import Run
from ra_engine.ir.text.parse import parse_function
from ra_engine.reaching.state import Held
from ra_engine.trace.reader import Trace
from ra_engine.trace.writer import write_run
from ra_engine.validate.failures import WrongRead
from ra_engine.validate.validator import Validator
from tests.benchmarks.mutations import MUTATIONS, allocated, mutants

ANY = "undefined"


class Reference:
    """What each byte of an SSA value is, by the reference alone."""

    def __init__(self, snapshot, target):
        self.instructions = {instruction.id: instruction for instruction in snapshot.instructions()}
        self.blocks = {code.id: block.name for block in snapshot.blocks for code in block.instructions}
        self._incoming, self._classes = incoming_edges(snapshot.blocks), target.classes
        self._sources, self._definitions = {}, {}
        for instruction in snapshot.instructions():
            for transfer in transfers(instruction) if instruction.is_move else ():
                result = transfer.definition
                for byte in range(transfer.size if result.value else 0):
                    key = result.value.name, result.offset + transfer.definition_offset + byte
                    self._sources[key] = transfer.source, transfer.source_offset + byte
            self._definitions |= {d.value.name: (instruction, d.value) for d in instruction.defs if d.value}

    def of_operand(self, operand, byte):
        if operand.constant is not None:
            return constant_byte(operand.constant, byte)
        if operand.undefined or not operand.value:
            return ANY
        return self.of_value(operand.value.name, operand.offset + byte)

    def of_value(self, name, byte):
        return self.of_operand(*self._sources[name, byte]) if (name, byte) in self._sources else (name, byte)

    def is_expected(self, shown, wanted, block):
        """Whether on every path to the block the two are one byte, or the wanted one is undefined."""
        seen, work = set(), [(shown, wanted, block)]
        while work:
            shown, wanted, block = question = work.pop()
            if wanted in (ANY, shown) or question in seen:
                continue
            seen.add(question)
            _, value = self._definitions.get(wanted[0], (None, None))
            is_physical = bool(value) and self._classes[value.cls].physical
            sources = [source for source, edge in self._incoming[block] if edge.is_followed(is_physical)]
            before = [(self._before(shown, block, s), self._before(wanted, block, s), s) for s in sources]
            if not before or any(earlier is None for _, earlier, _ in before):
                return False
            work += before
        return True

    def _before(self, byte, block, source):
        """What it is at the end of a predecessor. None if this block makes it."""
        instruction, _ = self._definitions.get(byte and byte[0], (None, None))
        if instruction is None or self.blocks[instruction.id] != block:
            return byte
        if source not in instruction.sources:
            return ANY if instruction.role is Role.PHI else None
        return self.of_operand(instruction.uses[instruction.sources.index(source)], byte[1])


def constant_byte(constant, byte):
    return ("constant", constant >> 8 * byte & 255) if isinstance(constant, int) else (constant, byte)


def shown_bytes(contents, snapshot, reference):
    """The names that the pane gives each byte, in the reference's terms."""
    for content in contents:
        origin = content.origin
        for byte in range(content.offset, content.offset + content.location.size):
            if origin.kind is Held.CONSTANT:
                is_number = origin.name.lstrip("-").isdigit()
                yield [constant_byte(int(origin.name) if is_number else origin.name, byte)]
            elif origin.kind is Held.MERGED:
                aliases = [reference.of_value(alias.name[1:], byte + alias.shift) for alias in origin.aliases]
                yield [reference.of_value(origin.name[1:], byte), *aliases]
            elif origin.kind is Held.DEFINITION and origin.instruction in reference.instructions:
                names = [
                    result.value and f"%{result.value.name}"
                    for result in snapshot.instruction(origin.instruction).defs
                ]
                original = reference.instructions[origin.instruction].defs[names.index(origin.name)]
                yield [reference.of_value(original.value.name, byte)]
            else:
                yield [None]


def judged_uses(function, snapshot):
    """Each use that the reference has too: whether the pane shows its value, and whether it is accepted."""
    original = function.reference_of(snapshot)
    failures = Validator(function.target).check(snapshot, original).failures
    rejected = {(f.site.instruction, f.operand) for f in failures if isinstance(f, WrongRead)}
    reference = Reference(original, function.target)
    with TemporaryFile() as file:
        write_run(Run("test", [replace(function, snapshots=(original, snapshot))]), file)
        traced = Trace(file, "test").function(0).snapshot(-1)
        for position, instruction in enumerate(traced.instructions):
            partner = reference.instructions.get(instruction.id)
            if instruction.role is not Role.OPERATION or partner is None:
                continue
            block = reference.blocks[partner.id]
            for index, (use, expected) in enumerate(zip(instruction.uses, partner.uses, strict=False)):
                if use.location and expected.value and not expected.undefined:
                    shown = shown_bytes(traced.state_before(position).read(use.location), traced, reference)
                    is_shown = all(
                        any(
                            reference.is_expected(name, reference.of_operand(expected, byte), block)
                            for name in names
                        )
                        for byte, names in enumerate(shown)
                    )
                    yield (instruction.id, index), is_shown, (instruction.id, index) not in rejected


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
    assert [use for use, is_shown, is_accepted in judged if is_shown != is_accepted] == []
    assert {True, False} <= {is_shown for _, is_shown, _ in judged}


def test_phis_that_share_a_register_where_the_other_is_undefined_are_both_shown():
    function = parse_function("""
        target plain
        function f
        pass input
        b0:
          branch -> b1, b2
        b1:
          %x = load
          jump -> b3
        b2:
          %y = load
          jump -> b3
        b3:
          %p = phi %x from b1, undef from b2
          %q = phi undef from b1, %y from b2
          %r = phi %y from b2, 7 from b1
          emit %p, %q, %r ; effect
        pass allocate
        b0:
          branch -> b1, b2
        b1:
          %x@r0 = load
          jump -> b3
        b2:
          %y@r0 = load
          jump -> b3
        b3:
          emit %p@r0, %q@r0, %r@r0 ; effect
    """)
    judged = [use[1:] for use in judged_uses(function, function.snapshots[-1])]
    assert judged == [(True, True), (True, True), (False, False)]
