"""ARM and Thumb."""

from ra_engine.importers.llvm.conventions import Conventions
from ra_engine.targets.llvm.records import ImmediateMap, Rewrite

# A conditional move's inputs change places under the opposite condition.
_SELECT = (1, 2), ("%0", "%2", "%1", "?", "%4"), ImmediateMap({(code,): (code ^ 1,) for code in range(14)})

ARM = Conventions(
    tracks_lanes=True,
    commutes={opcode: Rewrite(_SELECT[0], opcode, *_SELECT[1:]) for opcode in ("MOVCCr", "t2MOVCCr")},
)
