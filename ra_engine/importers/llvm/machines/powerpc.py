"""PowerPC, 32 and 64 bits."""

from ra_engine.importers.llvm.conventions import Conventions
from ra_engine.targets.llvm.records import ImmediateMap, Rewrite

# An insertion that rotates nothing is the same with its inputs exchanged and its mask inverted.
_INVERTED_MASKS = ImmediateMap(
    {
        (0, first, last): (0, (last + 1) % 32, (first - 1) % 32)
        for first in range(32)
        for last in range(32)
        if (last + 1) % 32 != first
    }
)

POWERPC = Conventions(
    zeros=frozenset({"zero", "zero8"}),
    ambient=frozenset({"x2", "r2", "rm"}),  # the table of contents is the same again after any call
    frame_pointer="x31",
    integers=r"LI8?",
    tracks_lanes=True,
    commutes={
        opcode: Rewrite((1, 2), opcode, ("%0", "%2", "%1", "?", "?", "?"), _INVERTED_MASKS)
        for opcode in ("RLWIMI", "RLWIMI_rec")
    },
)
