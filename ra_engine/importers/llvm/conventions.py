"""What no generated table can say of a machine: what its special registers and opcodes mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ra_engine.targets.llvm.records import Rewrite


@dataclass(frozen=True, eq=False)
class Conventions:
    """Patterns must match a whole opcode. Register names come without their `$`."""

    zeros: frozenset[str] = frozenset()  # read as 0, whatever is written to them
    ambient: frozenset[str] = frozenset()  # an instruction that reads only these still makes a constant
    status: frozenset[str] = frozenset()  # and so does one that writes these too, leaving them undefined
    frame_pointer: str = ""  # reserved in any function that has an object of variable size
    # Registers that only a wider mode of the machine has, and those of them that no function reserves.
    wide_mode: tuple[str, str] | None = None
    other_frame_pointer: tuple[str, str] | None = None  # a word that only one ABI's code has, and its own
    unwinder: tuple[str, ...] = ()  # the masks of all that some platform's unwinder restores
    drops_result: str = ""  # above a pad's label, it discards what a call that throws has not returned
    has_register_budget: bool = False  # how many a function may have is no property of the machine
    zero_extends: bool = False  # writing the first 4 or more bytes of a register zeroes the rest
    tracks_lanes: bool = False  # the parts of a register that nothing needs may be given to other values
    shares_undefined: bool = False  # an undefined input may lie in an early-clobber result

    integers: str = ""  # opcodes whose result is their immediate,
    fixed_integers: Mapping[str, int] = field(default_factory=dict)  # those that need none,
    unsigned_integers: Mapping[str, int] = field(default_factory=dict)  # and the bits of an unsigned one
    other_copy: str = ""  # a pseudo that the allocator writes in place of COPY
    false_copies: str = ""  # LLVM calls them copies, but they change the value
    spills_like: Mapping[str, str] = field(
        default_factory=dict
    )  # opcodes that spill or reload as another does
    # By opcode, the folds that LLVM makes only under conditions which the tables' generator does not set up.
    folds: Mapping[str, Rewrite] = field(default_factory=dict)
    commutes: Mapping[str, Rewrite] = field(default_factory=dict)  # and likewise the commutes
    memory_copy: str = ""  # the opcode whose operands are a slot, 0, a size, the slot to copy there, and 0
    plain_loads: str = ""  # foldable loads whose result starts with the bytes of memory, as they are
    # A constant's operands, given the pool, without what differs between its rematerializations.
    constant_operands: Callable[[str, list[str], Mapping[str, str]], list[str]] | None = None

    lane_files: frozenset[str] = frozenset()  # of which a move writes only the lanes that are on
    enables_all_lanes: str = ""  # wrapped around copies of whole-wave registers
    unlisted_pass: str = ""  # with such an opcode in a function, a pass may change code before the rewriter
    # The operands that a reader of flags gets when the comparison's own are swapped.
    swapped_condition: Callable[[str, list[str]], list[str]] | None = None
