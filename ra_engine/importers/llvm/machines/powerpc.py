"""PowerPC, 32 and 64 bits."""

from ra_engine.importers.llvm.conventions import Conventions

POWERPC = Conventions(
    zeros=frozenset({"zero", "zero8"}),
    ambient=frozenset({"x2", "r2", "rm"}),  # the table of contents is the same again after any call
    frame_pointer="x31",
    integers=r"LI8?",
    tracks_lanes=True,
)
