"""What the engine's tests and benchmarks share."""

from random import Random

from ra_engine.ir.text.parse import parse_function
from ra_engine.ir.text.parse_target import shipped_target, shipped_targets
from ra_engine.ir.well_formed import require_well_formed
from ra_engine.oracle.generator import ProgramShape, fewest_registers, generate
from ra_engine.oracle.interpreter import disagreement
from ra_engine.pipeline import Options, allocate
from tests.validating import explained_verdicts


def first_failure(function):
    """The first pass that fails and its first failure, or None."""
    for snapshot, verdict in zip(function.snapshots, explained_verdicts(function), strict=True):
        if verdict.failures:
            return snapshot.name, verdict.failures[0]
    return None


def problem_of(function):
    """What the validator or the interpreter holds against an engine run, or None."""
    for snapshot in function.snapshots:
        require_well_formed(snapshot, function.target)
    if found := first_failure(function):
        return f"{found[0]}: {found[1].message}"
    difference = disagreement(function.target, function.snapshots[0], function.snapshots[-1], paths=3)
    return difference and f"the interpreter disagrees: {difference}"


def allocated(text, **options):
    """A clean run of the engine on `.ra` text."""
    function = allocate(parse_function(text), Options(**options))
    assert problem_of(function) is None
    return function


def snapshot_named(function, name):
    return next(snapshot for snapshot in function.snapshots if snapshot.name == name)


def decisions(function, kind=None):
    made = (decision for snapshot in function.snapshots for decision in snapshot.decisions or ())
    return [decision for decision in made if kind in (None, decision.kind)]


def random_case(seed):
    """A program for any target, with options. Two in five have the fewest registers that can work."""
    random = Random(seed)
    target = shipped_target(random.choice(sorted(shipped_targets())))
    shape = ProgramShape(
        body=random.choice((1, 3, 5)), values=random.choice((5, 8, 12, 20)), rewriting=random.random() < 0.3
    )
    size = random.choice((10, 20, 40, 80))
    program = generate(target, size, seed, shape)
    spare = random.choice((0, 0, 1, 3, 30))
    registers = {file: count + spare for file, count in fewest_registers(program).items()}
    limit = random.choice((None, random.randrange(3 * size)))
    return program, Options(registers, None, limit, prespill=random.random() < 0.7)
