"""AMDGPU. Lanes are not told apart: a register holds a value for all of them or for none."""

from ra_engine.importers.llvm.conventions import Conventions

AMDGPU = Conventions(
    ambient=frozenset({"exec", "mode"}),
    shares_undefined=True,
    enables_all_lanes=r"S_OR_SAVEEXEC\w+",
)
