"""RISC-V. A vector register counts as 8 bytes, whatever its real length."""

from ra_engine.importers.llvm.conventions import Conventions

RISCV = Conventions(
    unwinder=("csr_ilp32d_lp64d",),
    zeros=frozenset({"x0", "x0_w", "x0_h", "x0_pair"}),
    ambient=frozenset({"vl", "vtype"}),
    frame_pointer="x8",
    integers=r"ADDI",
    tracks_lanes=True,
)
