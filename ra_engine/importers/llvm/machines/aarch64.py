"""AArch64. A scalable register counts as twice its fixed-size part, whatever its real length."""

from ra_engine.importers.llvm.conventions import Conventions

AARCH64 = Conventions(
    unwinder=("csr_aarch64_aapcs_x18", "csr_darwin_aarch64_aapcs"),
    zeros=frozenset({"xzr", "wzr"}),
    ambient=frozenset({"vg"}),
    frame_pointer="fp",
    zero_extends=True,
    integers=r"MOVi(?:32|64)imm",
    tracks_lanes=True,
)
