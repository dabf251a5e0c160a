"""One architecture, as the releases that a log may be from have it."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from ra_engine.ir.target import Location, RegisterClass, RegisterFile, Target
from ra_engine.targets.go import forms, members, table
from ra_engine.targets.go.storage import VARIADIC, Form

INT, FLOAT, SPECIAL, FLAGS, STACK = "int", "float", "special", "flags", "stack"  # files, and values' classes
FLOAT_BYTES = 8  # vectors are followed by their low eight bytes
_NARROW = ("386", "arm", "mips")
_FREEDOMS = frozenset({"commutative", "rematerializeable"})
_DEMANDS = frozenset({"resultInArg0", "resultNotInArgs", "clobberFlags", "clobbersArg0", "clobbersArg1"})


class Constraint(NamedTuple):
    fixed: Location | None = None
    cls: str | None = None


FREE = Constraint()


class Opcode(Struct, frozen=True):
    inputs: Mapping[int, Constraint] = {}
    outputs: Mapping[int, Constraint] = {}
    clobbers: tuple[Location, ...] = ()
    traits: frozenset[str] = frozenset()
    follows_convention: bool = False  # its further operands, and its results, go where calls pass them
    fixed_register: str | None = None  # it only names a register that never changes
    is_disputed: bool = False  # some of the releases demand more


class Machine:
    def __init__(self, candidates: int, is_leaf: bool, is_strict: bool) -> None:
        self._candidates, self._is_strict, described = candidates, is_strict, members(candidates)
        newest = described[-1]
        self.name, self.releases = newest.architecture, [machine.release for machine in described]
        self.word = 4 if self.name in _NARROW else 8
        self.flags = Location(FLAGS, 0, self.word)
        self.registers: dict[str, Location] = {}
        self._files = {}
        for file, size, lists in (
            (INT, self.word, [machine.integers for machine in described]),
            (FLOAT, FLOAT_BYTES, [machine.floats for machine in described]),
            (SPECIAL, self.word, [machine.special for machine in described]),
        ):
            if names := list(dict.fromkeys(" ".join(reversed(lists)).split())):
                self._files[file] = RegisterFile(file, len(names), size)
                self.registers |= {name: Location(file, at * size, size) for at, name in enumerate(names)}
        allocatable = {name for machine in described for name in machine.allocatable.split()}
        self._allocatable = allocatable - {newest.link} if is_leaf else allocatable
        self.allocatable = tuple(sorted(self.registers[name] for name in self._allocatable))
        self._classes = {
            file: RegisterClass(file, file, size, 1, allowed=self._numbers(file), spill=STACK, binding=False)
            for file, size in ((file.name, file.size) for file in self._files.values())
        }
        self._classes[FLAGS] = RegisterClass(FLAGS, FLAGS, self.word, 1)
        self._classes[STACK] = RegisterClass(STACK, STACK, self.word, 1)
        self._files |= {
            FLAGS: RegisterFile(FLAGS, 1, self.word),
            STACK: RegisterFile(STACK, None, FLOAT_BYTES),
        }
        self._operand_classes: dict[str, RegisterClass] = {}
        self.any_register = self._constraint(self._allocatable)
        self.any_integer = self._constraint(self._in_file(INT))
        self.arguments = {
            INT: [self.registers[name] for name in newest.integer_arguments.split()],
            FLOAT: [self.registers[name] for name in newest.float_arguments.split()],
        }
        self._opcodes: dict[str, Opcode | None] = self._generic_opcodes()

    def describe_releases(self) -> str:
        first, last = self.releases[0], self.releases[-1]
        return first if first == last else f"{first} to {last}"

    def _in_file(self, file: str) -> set[str]:
        return {name for name in self._allocatable if self.registers[name].file == file}

    def _numbers(self, file: str) -> tuple[int, ...]:
        return tuple(
            sorted(self.registers[name].start // self._files[file].size for name in self._in_file(file))
        )

    def _generic_opcodes(self) -> dict[str, Opcode | None]:
        """Those that no machine lowers, and for which the allocator has its own rules."""
        plain = (
            "InitMem Arg ArgIntReg ArgFloatReg Phi Select0 Select1 SelectN VarDef VarKill VarLive KeepAlive"
        )
        opcodes: dict[str, Opcode | None] = dict.fromkeys(f"{plain} InlMark WBend Clobber".split(), Opcode())
        return opcodes | {
            "SP": Opcode(fixed_register="SP"),
            "SB": Opcode(fixed_register="SB"),
            "GetG": Opcode(outputs={0: Constraint(self.registers.get("g"))}),
            "Copy": Opcode({0: self.any_register}, {0: self.any_register}),
            "Convert": Opcode(
                {0: self.any_integer}, {0: self.any_integer}, traits=frozenset({"resultInArg0"})
            ),
            "MakeResult": Opcode(follows_convention=True),
        }

    def opcode(self, name: str) -> Opcode | None:
        if name not in self._opcodes:
            known = [form for candidates, form in forms(name) if candidates & self._candidates]
            self._opcodes[name] = self._agreed(known) if known else None
        return self._opcodes[name]

    def _agreed(self, known: list[Form]) -> Opcode:
        sets = table().sets

        def allowed(sides: list[dict[int, int]]) -> dict[int, set[str]]:
            positions = set.intersection(*map(set, sides))
            return {at: {name for side in sides for name in sets[side[at]].split()} for at in positions}

        inputs, outputs = (
            allowed([dict(form.inputs) for form in known]),
            allowed([dict(form.outputs) for form in known]),
        )
        if not known[0].operands and len(only := outputs.get(0, set())) == 1 and not only & self._allocatable:
            return Opcode(fixed_register=min(only))
        if "fixedReg" in known[0].traits:
            return Opcode(fixed_register="ZERO")
        traits = frozenset.intersection(*(frozenset(form.traits) for form in known))
        of_any = {trait for form in known for trait in form.traits}
        traits |= of_any & (_FREEDOMS | _DEMANDS if self._is_strict else _FREEDOMS)
        clobber_sets = [set(sets[form.clobbers].split()) for form in known]
        lost = set.union(*clobber_sets) if self._is_strict else set.intersection(*clobber_sets)
        clobbers = [location for name, location in self.registers.items() if name in lost]
        is_variadic = any(form.operands == VARIADIC for form in known)
        return Opcode(
            {at: self._constraint(names) for at, names in inputs.items()},
            {at: self._constraint(names & self._allocatable) for at, names in outputs.items()},
            (*clobbers, self.flags) if "clobberFlags" in traits else tuple(clobbers),
            traits,
            follows_convention="call" in traits and is_variadic,
            is_disputed=any(names & self._allocatable - lost for names in clobber_sets)
            or not traits.issuperset(of_any & _DEMANDS),
        )

    def _constraint(self, names: set[str]) -> Constraint:
        locations = tuple(sorted(self.registers[name] for name in names))
        if len(locations) == 1:
            return Constraint(fixed=locations[0])
        name, file = self._class_name(names), self._files[locations[0].file]
        self._operand_classes[name] = RegisterClass(name, file.name, file.size, 1, members=locations)
        return Constraint(cls=name)

    def _class_name(self, names: set[str]) -> str:
        """By its few members, or by how it differs from its file's usual ones: int.no-AX.SP."""
        if names == self._allocatable:
            return "register"
        ordered = [name for name in self.registers if name in names]
        usual = self._in_file(file := self.registers[ordered[0]].file)
        changes = [
            name if name in names else f"no-{name}" for name in self.registers if name in names ^ usual
        ]
        return ".".join(ordered if len(ordered) <= len(changes) else [file, *(changes or ["register"])])

    def target(self, opcodes: Iterable[Opcode], slots: Mapping[str, Location]) -> Target:
        """For a function with these opcodes."""
        constraints = [self.any_register, self.any_integer]
        for opcode in opcodes:
            constraints += [*opcode.inputs.values(), *opcode.outputs.values()]
        used = sorted({constraint.cls for constraint in constraints if constraint.cls})
        classes = self._classes | {name: self._operand_classes[name] for name in used}
        return Target(self.name, self._files, classes, {**self.registers, FLAGS: self.flags, **slots})


@cache
def machine(candidates: int, is_leaf: bool, is_strict: bool = False) -> Machine:
    """Of candidates with one architecture. A leaf function keeps its return address in the link register.

    An opcode overwrites what it does in all of their releases, or with `is_strict`, in any.
    """
    return Machine(candidates, is_leaf, is_strict)
