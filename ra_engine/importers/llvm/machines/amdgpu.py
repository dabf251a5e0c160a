"""AMDGPU. Lanes are not told apart: a register holds a value for all of them or for none."""

from ra_engine.importers.llvm.conventions import Conventions

AMDGPU = Conventions(
    ambient=frozenset({"exec", "mode"}),
    has_register_budget=True,
    lane_files=frozenset({"vgpr"}),
    shares_undefined=True,
    spills_like={
        f"SI_SPILL_WWM_{registers}_{access}": f"SI_SPILL_{registers}_{access}"
        for registers in ("V32", "AV32")
        for access in ("SAVE", "RESTORE")
    },
    enables_all_lanes=r"S_OR_SAVEEXEC\w+",
    tracks_lanes=True,
    other_copy="WWM_COPY",
)
