"""Holds the validator against the interpreter, on the engine's output and on mutants of it.

Both must accept what the engine makes. The validator must reject every mutant that the interpreter
shows to be wrong. It may reject more, since the interpreter sees only some paths, and only effects.

    python -m tests.benchmarks.mutations [--programs N]
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random

from msgspec import structs

from ra_engine.ir.code import Role
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.oracle.generator import fewest_registers, generate
from ra_engine.oracle.interpreter import disagreement
from ra_engine.pipeline import Options, allocate
from ra_engine.validate.validator import Validator

INSTRUCTIONS = 100
MUTANTS_OF_A_KIND = 2  # for each program


def moved(operand, target, random):
    """The operand in another register that its class allows, so that only dataflow can tell."""
    location = operand.location
    file = target.files[location.file]
    step = target.classes[operand.value.cls].alignment(location.size) if operand.value else file.size
    starts = range(location.start % step, file.limit * file.size - location.size + 1, step)
    others = [start for start in starts if start != location.start]
    return others and structs.replace(
        operand, location=structs.replace(location, start=random.choice(others))
    )


def is_in_register(operand, target):
    return operand.location and not target.files[operand.location.file].is_memory


def another_register(side):
    def mutate(code, target, snapshot, random):
        operands = list(getattr(code, side))
        free = [
            n for n, o in enumerate(operands) if is_in_register(o, target) and not o.fixed and o.tied is None
        ]
        if not free or code.role is Role.PHI:
            return None
        index = random.choice(free)
        operands[index] = moved(operands[index], target, random)
        return (structs.replace(code, **{side: tuple(operands)}),) if operands[index] else None

    return mutate


def dropped(*roles):
    return lambda code, *_: () if code.role in roles else None


def another_slot(code, target, snapshot, random):
    """A slot that the program stores to, if it has another."""
    if code.role is not Role.RELOAD:
        return None
    (index,) = [n for n, use in enumerate(code.uses) if not use.address]
    slot = code.uses[index].location
    stored = [c.defs[0].location for c in snapshot.instructions() if c.role is Role.SPILL]
    starts = sorted({other.start for other in stored if other.file == slot.file} - {slot.start}) or [slot.end]
    uses = list(code.uses)
    uses[index] = structs.replace(uses[index], location=structs.replace(slot, start=random.choice(starts)))
    return (structs.replace(code, uses=tuple(uses)),)


# Each gives what replaces an instruction, or None where it does not apply.
MUTATIONS = {
    "a use's register": another_register("uses"),
    "a definition's register": another_register("defs"),
    "a dropped copy": dropped(Role.COPY, Role.PARALLEL_COPY),
    "a dropped store": dropped(Role.SPILL),
    "a dropped reload": dropped(Role.RELOAD),
    "a reload's slot": another_slot,
}


def mutants(snapshot, target, mutate, random):
    """Each with the instruction that was changed, at places in a random order."""
    places = [(b, n) for b, block in enumerate(snapshot.blocks) for n in range(len(block.instructions))]
    for b, n in random.sample(places, len(places)):
        code = snapshot.blocks[b].instructions
        new = mutate(code[n], target, snapshot, random)
        if new is not None:
            block = structs.replace(snapshot.blocks[b], instructions=(*code[:n], *new, *code[n + 1 :]))
            yield code[n], replace(snapshot, blocks=(*snapshot.blocks[:b], block, *snapshot.blocks[b + 1 :]))


def allocated(seed):
    """Targets take turns. Registers are at the fewest that can work or a few more, so that code spills."""
    random = Random(seed)
    names = shipped_targets()
    program = generate(shipped_target(names[seed % len(names)]), INSTRUCTIONS, seed)
    registers = {
        file: count + random.randrange(4) for file, count in sorted(fewest_registers(program).items())
    }
    return allocate(program, Options(registers=registers, prespill=random.random() < 0.7))


@dataclass
class Tally:
    made: Counter = field(default_factory=Counter)
    wrong: Counter = field(default_factory=Counter)  # by the interpreter
    rejected: Counter = field(default_factory=Counter)  # by the validator
    missed: Counter = field(default_factory=Counter)  # wrong, but not rejected
    problems: list = field(default_factory=list)

    def add_program(self, seed):
        function = allocated(seed)
        target, final = function.target, function.snapshots[-1]
        validator = Validator(target)
        failures = [
            f"{snapshot.name}: {failure.kind} at {failure.site}"
            for snapshot in function.snapshots
            for failure in validator.check(snapshot, function.reference_of(snapshot)).failures
        ]
        if problem := failures[0] if failures else disagreement(target, function.snapshots[0], final, seed):
            self.problems.append(f"program {seed} on {target.name}: {problem}")
            return
        random, reference = Random(seed), function.reference_of(final)
        for kind, mutate in MUTATIONS.items():
            for changed, mutant in islice(mutants(final, target, mutate, random), MUTANTS_OF_A_KIND):
                wrong = disagreement(target, reference, mutant, seed)
                rejected = bool(validator.check(mutant, reference).failures)
                self.made[kind] += 1
                self.wrong[kind] += bool(wrong)
                self.rejected[kind] += rejected
                if wrong and not rejected:
                    self.missed[kind] += 1
                    self.problems.append(f"program {seed}, {kind} at {changed.id} is missed: {wrong}")


def measure(seeds):
    tally = Tally()
    for seed in seeds:
        tally.add_program(seed)
    return tally


def main(argv=()):
    parser = ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--programs", type=int, default=1000)
    programs = parser.parse_args(argv).programs
    tally = measure(range(programs))
    print(f"{programs} generated programs of {INSTRUCTIONS} instructions, on {', '.join(shipped_targets())}")
    print(f"{'mutation':<26}{'mutants':>8}{'shown wrong':>13}{'rejected':>10}{'missed':>8}")
    for kind, made in tally.made.items():
        shares = f"{tally.wrong[kind] / made:>13.1%}{tally.rejected[kind] / made:>10.1%}"
        print(f"{kind:<26}{made:>8}{shares}{tally.missed[kind]:>8}")
    print("\n".join(tally.problems) or "The validator and the interpreter accept every unmutated program.")
    if tally.problems:
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:])
