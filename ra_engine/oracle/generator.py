"""Seeded programs that are valid by construction, for any target, in time linear in their size."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from random import Random

from ra_engine.ir.code import Instruction, Operand, Value
from ra_engine.ir.convention import with_convention_applied
from ra_engine.ir.run import Function, Snapshot
from ra_engine.ir.target import RegisterClass, Target
from ra_engine.oracle import rewritable, statements
from ra_engine.oracle.builder import Builder, Local
from ra_engine.oracle.control_flow import ControlFlowBuilder


@dataclass(frozen=True)
class ProgramShape:
    body: int | None = 5  # the mean count of statements between branches; None for a single block
    depth: int = 4  # how deep branches and loops may nest
    nested_loops: bool = False  # every nest is of loops alone, and goes down to `depth`
    values: int = 12  # how many may be live at once along logical edges
    rewriting: bool = True  # whether to use mutable values, variables, loads and stores


SHAPES = {
    "mixed": ProgramShape(),
    "one-block": ProgramShape(body=None),
    "many-blocks": ProgramShape(body=1),
    "deep-loops": ProgramShape(depth=50, nested_loops=True),
}


def generate(target: Target, instructions: int, seed: int, shape: ProgramShape = SHAPES["mixed"]) -> Function:
    """A function with the one snapshot `input`, of at least so many instructions, and few more."""
    random = Random(seed)
    builder = Builder(target, _locals(target, shape, random), random)
    flow = ControlFlowBuilder(builder, any(local.cls.physical for local in builder.locals))
    mix = statements.WEIGHTS | (rewritable.WEIGHTS if shape.rewriting else {})
    kinds, weights = list(mix), list(accumulate(mix.values()))
    statements.arguments(builder)
    _define_on_some_paths(flow, shape)
    constructs: list[Iterator[None]] = []
    descending = True
    while builder.size < instructions or constructs:
        full = builder.size >= instructions
        if not full and (shape.body is None or not builder.chance(1 / (shape.body + 1))):
            random.choices(kinds, cum_weights=weights)[0](builder)
            continue
        descending = not constructs or (descending if shape.nested_loops else builder.chance(0.4))
        descending &= not full and len(constructs) < shape.depth
        if descending:
            constructs.append(flow.loop() if shape.nested_loops else flow.any_construct())
        elif constructs:
            rewritable.end_scopes(builder)
        if constructs and next(constructs[-1], "closed") is not None:  # else it is at its next body
            constructs.pop()
        builder.depth = len(constructs)
    for value in builder.current:
        builder.keep_observable(value)
    builder.add("return", effect=True)
    program = with_convention_applied(Snapshot("input", builder.blocks()), None, target, returns=())
    return Function(f"generated_{seed}", target, (program,))


def _define_on_some_paths(flow: ControlFlowBuilder, shape: ProgramShape) -> None:
    """A mutable value may be undefined on some paths to its uses, but not on all."""
    builder = flow.builder
    if not any(local.mutable and local.may_be_undefined for local in builder.locals):
        return
    for _ in flow.one_leg() if shape.body else [None]:
        statements.define_mutable_values(builder, may_be_undefined=True)


def _locals(target: Target, shape: ProgramShape, random: Random) -> list[Local]:
    classes = [cls for cls in target.classes.values() if cls.spill]
    main = next((cls for cls in classes if not cls.physical), classes[0])
    chosen = [Local(main, main.size)] * 3
    if shape.rewriting:
        chosen.append(Local(main, rewritable.POINTER_SIZE, mutable=random.random() < 0.5))
    while len(chosen) < shape.values:
        cls = main if random.random() < 0.45 else random.choice(classes)
        mutable = shape.rewriting and random.random() < 0.2
        chosen.append(Local(cls, _size(target, cls, random), mutable, may_be_undefined=random.random() < 0.1))
    return chosen


def _size(target: Target, cls: RegisterClass, random: Random) -> int:
    # Vector registers that hold other registers' spills are AMD's, whose bytes are addressable.
    has_bytes = any(file.holder == cls.file for file in target.files.values())
    if has_bytes and random.random() < 0.2:
        return random.choice((1, 2, 2))
    count = random.choices((1, 2, 3, 4), (12, 4, 1, 2))[0]
    # The engine allocates no callee-saved register, and those between them hold no two long tuples.
    is_broken_up = any(register.file == cls.file for register in target.convention.preserved)
    return cls.size * (min(count, 2) if is_broken_up else count)


def fewest_registers(function: Function) -> dict[str, int]:
    """By file, the registers that the most demanding instruction needs when all else is spilled.

    A file whose lanes take another file's spills has one more, to hold them. Files of values that
    cannot be spilled are left out. The result suits `Target.with_registers`.
    """
    target = function.target
    needed: Counter[str] = Counter()
    for instruction in function.snapshots[0].instructions():
        needed |= _bytes_needed(instruction, target)
    counts = {name: ceil(size / target.files[name].size) for name, size in needed.items()}
    for cls in target.classes.values():
        holder = cls.spill and target.files[target.classes[cls.spill].file].holder
        if holder and cls.file in needed:
            counts[holder] = counts.get(holder, 0) + 1
    return counts


def _bytes_needed(instruction: Instruction, target: Target) -> Counter[str]:
    if instruction.sources:  # a phi can stay in memory, but its sources may have to pass through registers
        return _bytes_at_once(instruction.defs, target)
    defs, uses = instruction.defs, instruction.uses
    reading = [*uses, *(result for result in defs if result.early)]
    writing = [*defs, *(use for use in uses if use.late)]
    # Once in SSA, a defined part lies beside the old whole until they are collected.
    parts = [(part.value, part.size) for part in defs if part.value and part.size < part.value.size]
    writing += [Operand(size, Value("", value.cls, size)) for value, size in parts]
    return _bytes_at_once(reading, target) | _bytes_at_once(writing, target)


def _bytes_at_once(operands: Iterable[Operand], target: Target) -> Counter[str]:
    total: Counter[str] = Counter()
    highest: Counter[str] = Counter()
    for value, fixed, _ in {(one.value, one.fixed, one.tied) for one in operands if one.value}:
        cls = target.classes[value.cls]
        file = target.files[cls.file]
        if fixed and fixed.end <= file.limit * file.size:
            highest[file.name] = max(highest[file.name], fixed.end)
        if cls.spill:
            total[file.name] += value.size
    return total | highest
