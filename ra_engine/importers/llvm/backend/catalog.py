"""The passes that can be checked, and what each may do besides adding, changing and deleting moves.

All may delete an operation that has no effect, and give an operand another register.
"""

from dataclasses import dataclass

PHI_ELIMINATION = "phi-node-elimination"
PROLOGUE = "prologepilog"
SHRINK_WRAP = "shrink-wrap"


@dataclass(frozen=True)
class Liberties:
    splits_edges: bool = False
    deletes: bool = False  # dead code, and that is all it does
    reorders: bool = False  # within a block
    renames: bool = False  # physical registers, to be free to reorder
    commutes: bool = False
    keeps_results: bool = False  # each operation still writes the virtual register that it did
    recomputes: bool = False  # it may repeat or move an operation elsewhere
    expands: bool = False  # a pseudo becomes real instructions
    lays_out: bool = False  # the frame
    reuses: bool = False  # it deletes what computes an address or loads an argument again
    simplifies: bool = False  # an operation that now reads zero
    knows_lanes: bool = False  # it goes by which lanes of a use were defined before the coalescer
    asks_target: bool = False  # a hook of the target may write anything, so what has no rule is no failure


_MOVES_ONLY = Liberties()
_COALESCER = Liberties(commutes=True, recomputes=True)
_EXPANSION = Liberties(expands=True, asks_target=True)

CHECKED = {
    "dead-mi-elimination": Liberties(deletes=True),
    PHI_ELIMINATION: Liberties(splits_edges=True),
    "twoaddressinstruction": Liberties(reorders=True, commutes=True, keeps_results=True, asks_target=True),
    "register-coalescer": _COALESCER,
    "simple-register-coalescing": _COALESCER,
    "rename-independent-subregs": Liberties(knows_lanes=True),
    "machine-scheduler": Liberties(reorders=True, recomputes=True, knows_lanes=True),
    "riscv-dead-defs": _MOVES_ONLY,
    "stack-slot-coloring": _MOVES_ONLY,
    "machine-cp": Liberties(simplifies=True),
    "machinelicm": Liberties(recomputes=True),
    "postra-machine-sink": _MOVES_ONLY,
    SHRINK_WRAP: Liberties(splits_edges=True),
    PROLOGUE: Liberties(lays_out=True, asks_target=True),
    "machine-latecleanup": Liberties(reuses=True),
    "postrapseudos": _EXPANSION,
    "x86-pseudo": _EXPANSION,
    "x86-expand-pseudo": _EXPANSION,
    "aarch64-expand-pseudo": _EXPANSION,
    "riscv-post-ra-expand-pseudo": _EXPANSION,
    "post-RA-sched": Liberties(reorders=True, renames=True),
    "postmisched": Liberties(reorders=True),
    "remove-loads-into-fake-uses": _MOVES_ONLY,
}
